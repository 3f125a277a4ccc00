"""What a command is about to do: its moments and its purpose."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from gitmem.recall.prompts.patterns import word_set
from gitmem.recall.shell.commands import (
    INTERPRETERS,
    PACKAGE_MANAGERS,
    SHELLS,
    TASK_RUNNERS,
    Call,
    calls,
    parse,
    program_name,
)
from gitmem.records.fields import LONGEST_PATTERN

# No command is the moment `plan`: it is an agent's planning mode or its list of tasks.
MOMENTS = ("commit", "push", "test", "deploy", "plan")
OPENING_A_PULL_REQUEST = ("gh pr create", "glab mr create")

_STARTS = {
    "commit": "git commit, jj commit, hg commit, svn commit, cz commit",
    "push": ", ".join(("git push, jj git push, hg push", *OPENING_A_PULL_REQUEST)),
    "test": """pytest, py.test, unittest, tox, nox, nose2, jest, vitest, mocha, ava, karma, rspec,
        phpunit, pest, ctest, bats, behave, go test, gotestsum, cargo test, cargo nextest, npm t,
        dotnet test, deno test, swift test, flutter test, dart test, zig test, zig build test,
        bazel test, rails test, manage.py test, django-admin test, artisan test, playwright test,
        cypress run, hatch test, ng test, dbt test, mvn verify, mvnw verify, make check, rake spec,
        gradle check, gradlew check, stack test, cabal test, meson test, lein test""",
    "deploy": """kubectl apply, docker stack deploy,
        kubectl replace, kubectl set image, kubectl rollout restart,
        kubectl rollout undo, oc apply, helm install, helm upgrade, helm rollback, helmfile apply,
        helmfile sync, terraform apply, terraform destroy, tofu apply, tofu destroy, pulumi up,
        terragrunt apply, terragrunt run-all apply, ansible-playbook, railway up, argocd app sync,
        skaffold run, wrangler publish, aws ecs update-service, aws lambda update-function-code""",
}
_MOMENT_OF = {
    tuple(start.split()): moment for moment, text in _STARTS.items() for start in text.split(",")
}
_DEPLOYERS = word_set(
    """
    aws az cap cdk eb firebase fly flyctl gcloud kamal netlify sam serverless skaffold sls
    sst vercel wrangler
    """
)
_NAME_PART = re.compile(r"[A-Z]?[a-z\d]+")
_ABOUT_A_TASK = word_set("build check clean docs generate install lint list setup status")
_HARMLESS = ("--help", "--version", "--dry-run", "--collect-only")
_SETTING_UP = word_set(
    """
    cd pushd popd export unset set source . mkdir touch rm cp mv ln chmod kill pkill wait trap exit
    clear
    """
)
_QUOTED_TEXT = re.compile(r"""(?<=\s)(["'])(?P<glob>\*(?:(?!\1).)+\*)\1""")
_SEARCHED = 20_000
_TAKES_ALL = {"add": {"-A", "--all", "-u", "--update"}, "commit": {"-a", "--all"}}
# With these, the paths that a command names are not known.
_IS_EXPANDED = re.compile(r"[$*?{:]")
_LEAVES = re.compile(r"\b(?:cd|pushd|xargs|git -C)\s")
_SHORT_FLAGS = re.compile(r"-[A-Za-z]+")
_SAME_FLAG = {"-f": "--force", "-r": "--recursive", "-R": "--recursive"}


def _named_moments(name: str) -> Iterator[str]:
    """Those of a task or script, such as `test:unit`, `deploy-prod` or `run_tests.sh`."""
    parts = [part.lower() for part in _NAME_PART.findall(name[:100])]
    if _ABOUT_A_TASK.isdisjoint(parts):
        if {"test", "tests", "runtests", "e2e"}.intersection(parts):
            yield "test"
        elif "deploy" in parts:
            yield "deploy"


def _moments(call: Call) -> Iterator[str]:
    program, verbs = call.program, call.verbs
    starts = ((program, *verbs[:count]) for count in range(4))
    yield from (_MOMENT_OF[start] for start in starts if start in _MOMENT_OF)
    for task in call.tasks:
        yield from _named_moments(task)
        if program in PACKAGE_MANAGERS and (task,) in _MOMENT_OF:
            yield _MOMENT_OF[task,]
    if program in _DEPLOYERS and "deploy" in verbs[:3]:
        yield "deploy"
    if program == "vercel" and not verbs:
        yield "deploy"
    if program == "node" and "--test" in call.arguments:
        yield "test"
    if "/" in call.path or "." in program:
        named = set(_named_moments(program))
        yield from named if not {"deploy", "test"} & set(verbs[:1]) else verbs[:1]


def _calls_with_effect(words: Sequence[str]) -> list[Call]:
    found = calls(words)
    harmless = any(word.partition("=")[0] in _HARMLESS for word in words)
    checks_syntax = bool(found) and found[0].program in SHELLS and "-n" in words[1:2]
    return [] if harmless or checks_syntax or (found and found[-1].is_look_up) else found


def moments_of(command: str) -> set[str]:
    """The moments that a shell line brings about. Mentioning one or asking for help is none."""
    found = (call for simple in parse(command) for call in _calls_with_effect(simple.words))
    return {moment for call in found for moment in _moments(call)}


def staged_by(command: str) -> list[str] | None:
    """The paths that a line stages or commits by name. None if it may take any changed file."""
    named: list[str] = []
    for simple in parse(command):
        call = Call(simple.words[0], simple.words[1:]) if simple.words else Call("", ())
        verb = "".join(call.verbs[:1]) if call.program == "git" else ""
        if verb in ("add", "commit"):
            words = call.arguments[call.arguments.index(verb) + 1 :]
            if _flags(words) & _TAKES_ALL[verb]:
                return None
            named += [word for word in words if verb == "commit" or word[:1] != "-"]
            if verb == "add" and (_IS_EXPANDED.search(" ".join(words)) or _LEAVES.search(command)):
                return None
    return named


def _fits(word: str, glob: str) -> bool:
    # fnmatch translates to a regex that does not backtrack across its stars.
    return fnmatchcase(word[:1000], glob)


def _flags(words: Sequence[str]) -> set[str]:
    """`-rf` is `-r` and `-f`, and `--force=x` is also `--force`."""
    flags = {part for word in words if word[:1] == "-" for part in (word, word.partition("=")[0])}
    flags |= {f"-{letter}" for word in words if _SHORT_FLAGS.fullmatch(word) for letter in word[1:]}
    return flags | {long for short, long in _SAME_FLAG.items() if short in flags}


def _has_flag(flags: set[str], glob: str) -> bool:
    if any(_fits(flag, glob) for flag in flags):
        return True
    letters = [f"-{letter}" for letter in glob[1:]] if _SHORT_FLAGS.fullmatch(glob) else [glob]
    return all(letter in flags or _SAME_FLAG.get(letter) in flags for letter in letters)


def _call_matches(globs: Sequence[str], call: Call) -> bool:
    # A message or a script in quotes is no part of the command's name.
    words = [word for word in call.arguments if not any(map(str.isspace, word[:200]))]
    names = (call.path, call.path.removeprefix("./"), program_name(call.path), call.program)
    first = globs[0].removeprefix("./")
    if first.startswith("-"):
        rest = globs
    elif any(_fits(name, first) for name in names) and not (first[0] == "*" and call.is_look_up):
        rest = globs[1:]
        if rest and call.has_subcommands and call.verbs and not rest[0].startswith(("-", "*")):
            opening = (*call.verbs[:1], *call.tasks)
            if not any(_fits(verb, rest[0]) for verb in opening):
                return False
    elif first.startswith("*") and not call.is_look_up:
        rest = globs
    else:
        return False
    flags, remaining = _flags(words), iter(words)
    return all(
        _has_flag(flags, glob) if glob[0] == "-" else any(_fits(word, glob) for word in remaining)
        for glob in rest
        if glob != "*"
    )


def _runs(pattern: str, command: str, words: Sequence[str]) -> bool:
    pattern = pattern[:LONGEST_PATTERN]
    # A message or a query may be in a here-document, so the whole line is searched for it.
    texts = (quoted["glob"].lower() for quoted in _QUOTED_TEXT.finditer(pattern))
    if not all(fnmatchcase(command[:_SEARCHED].lower(), text) for text in texts):
        return False
    globs = [glob.strip("'\"") for glob in _QUOTED_TEXT.sub("", pattern).split()]
    globs = [glob for glob in globs if glob.removeprefix("./")]
    if globs[:1] == ["sudo"]:
        if "sudo " not in command:
            return False
        globs = globs[1:] or ["*"]
    return bool(globs) and any(_call_matches(globs, call) for call in calls(words))


def matches(patterns: str, command: str) -> bool:
    """Whether a line runs a command with these words: globs in order, and flags anywhere.

    There is one pattern to a line. One that starts with `!` takes commands out again. A quoted
    `"*text*"` may be anywhere in the line, in any case.
    """
    lines = patterns.splitlines()
    return any(
        any(_runs(line, command, simple.words) for line in lines if line[:1] != "!")
        and not any(_runs(line[1:], command, simple.words) for line in lines if line[:1] == "!")
        for simple in parse(command)
        if "--help" not in simple.words
    )


def _key(call: Call) -> str | None:
    program, verbs = call.program, call.verbs
    if call.is_look_up or program in INTERPRETERS or program in _SETTING_UP:
        return None
    if program in PACKAGE_MANAGERS and verbs[:1] in (("run",), ("run-script",)):
        return " ".join([program, *(["run"] if call.tasks != ("test",) else []), *call.tasks])
    if program in TASK_RUNNERS:
        return " ".join([program, *verbs[-1:]])
    if program in ("gh", "aws", "gcloud", "az") or verbs[:1] == ("compose",):
        return " ".join([program, *verbs[:2]])
    if program == "uv" and verbs[:1] == ("pip",):
        return " ".join(verbs[:2])
    return " ".join([program, *verbs[: call.has_subcommands]])


def purpose(command: str) -> str | None:
    """A key for what the line does, by which a later success is matched to an earlier failure.

    It names the line's last real command. It is None if the line only reads or sets up.
    """
    for simple in reversed(parse(command)):
        if simple.words and simple.words[0] not in _SETTING_UP:
            asks = not {"--help", "--version"}.isdisjoint(simple.words)
            if not asks and (key := _key(calls(simple.words)[-1])) and "$" not in key:
                return key[:100]
    return None
