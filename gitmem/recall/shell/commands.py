"""The commands that a shell line runs, without the wrappers around them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from gitmem.recall.prompts.patterns import word_set
from gitmem.recall.shell.words import Piece, split

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "pwsh", "powershell"})

_MAX_COMMANDS = 200
_MAX_WORDS = 200
_MAX_NESTING = 3
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*+)\+?=(.*)", re.DOTALL)
_SCRIPT_FLAG = re.compile(r"-[a-z]{0,4}c[a-z]{0,2}|-Command")
_KEYWORDS = word_set("! { } if then elif else fi while until do done esac")
_HEADS = frozenset({"for", "case", "select", "function"})
# Each runs the rest of its words. Listed with it are its options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T --user --group",
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "time": "-f -o",
    "timeout": "-s -k --signal --kill-after",
    "nice": "-n",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "xargs": "-I -n -P -L -d -a -s -E",
    "exec": "-a",
    **dict.fromkeys(("nohup", "command", "builtin", "setsid", "caffeinate", "cross-env"), ""),
}


@dataclass(frozen=True)
class Command:
    """`files` are the targets of its redirections, and `variables` what is set in front of it."""

    words: tuple[str, ...]
    variables: tuple[tuple[str, str], ...] = ()
    files: tuple[str, ...] = ()
    piped: bool = False
    outputs: tuple[tuple[str, bool], ...] = ()
    stdin: str = ""


def program_name(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")


def after_options(words: Sequence[str], valued: str = "") -> Sequence[str]:
    """The words from the first that is neither an option nor the value of one in `valued`."""
    at, takes_value = 0, valued.split()
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in takes_value else 1
    return words[at:]


def _bare(piece: Piece) -> Command:
    words: Sequence[str] = piece.words[:_MAX_WORDS]
    variables = []
    while words:
        name = program_name(words[0])
        if assignment := _ASSIGNMENT.fullmatch(words[0]):
            variables.append((assignment[1], assignment[2]))
            words = words[1:]
        elif words[0] in _KEYWORDS:
            words = words[1:]
        elif words[0] in _HEADS:
            words = ()
        elif name in _WRAPPERS and not (name == "command" and {"-v", "-V"} & set(words[1:2])):
            rest = after_options(words[1:], _WRAPPERS[name])[name == "timeout" :]
            if not rest:
                break
            words = rest
        else:
            break
    return Command(
        tuple(words),
        tuple(variables),
        tuple(piece.files),
        piece.piped,
        tuple(piece.outputs),
        piece.stdin,
    )


def _script(words: Sequence[str], stdin: str) -> str | None:
    """The shell code that these words hand to another shell."""
    if words and words[0] == "eval":
        return " ".join(words[1:])
    if not words or program_name(words[0]) not in SHELLS:
        return None
    for at, word in enumerate(words[1:-1], 1):
        if _SCRIPT_FLAG.fullmatch(word):
            return next(iter(after_options(words[at + 1 :])), None)
    return stdin if stdin and not after_options(words[1:]) else None


def _commands(line: str, nesting: int) -> Iterator[Command]:
    for piece in split(line)[:_MAX_COMMANDS]:
        command = _bare(piece)
        script = _script(command.words, piece.stdin) if nesting < _MAX_NESTING else None
        if script is None:
            yield command
            continue
        for inner in _commands(script, nesting + 1):
            yield replace(inner, variables=command.variables + inner.variables)
        yield Command((), files=command.files)


# One hook call asks several questions about the same line, some of them once for each memory.
@lru_cache(maxsize=8)
def parse(line: str) -> tuple[Command, ...]:
    """A command that only sets a variable or redirects has no words."""
    found = (c for c in _commands(line, 0) if c.words or c.variables or c.files)
    return tuple(command for _, command in zip(range(_MAX_COMMANDS), found, strict=False))


def simple_commands(command: str) -> list[list[str]]:
    """The words of each command that a shell line runs. Never raises."""
    return [list(simple.words) for simple in parse(command) if simple.words]


PACKAGE_MANAGERS = frozenset({"npm", "pnpm", "yarn", "bun"})
TASK_RUNNERS = word_set(
    "make gmake just task rake mage invoke inv poe gradle gradlew mvn mvnw sbt mix nx turbo"
)
INTERPRETERS = SHELLS | word_set("python node ruby perl php tsx ts-node source .")
# They show or move text, so a name among their words is only mentioned.
LOOK_UPS = word_set(
    """
    ack ag awk basename bat cat cmp column comm command cut date df diff dirname du echo egrep env
    false fd fgrep file find free grep head hash help history hostname id jq less locate ls lsof man
    md5sum more nl od pgrep printenv printf ps pwd read readlink realpath rg sed seq sha256sum sleep
    sort ss stat strings tac tail tee test tr tree true type uname uniq wc whereis which whoami xxd
    yq [ [[ : vi vim nano apply_patch
    """
)
GIT_LOOK_UPS = word_set(
    """
    blame branch cat-file check-ignore config describe diff grep log ls-files ls-tree merge-base
    reflog remote rev-list rev-parse shortlog show show-ref status
    """
)

_VERSIONED = re.compile(r"(python|pip|ruby|php)[\d.]*|(py)")
_VERB = re.compile(r"[A-Za-z:][\w:.-]{0,60}")
_UV = "--with --python -p --project --directory --group --extra --package --env-file --from"
_COMPOSE = "-f --file -p --project-name --profile --env-file"
_CONTAINER = "-e --env -u --user -w --workdir -v --volume"
# Words that run the program named next, and their options that take a value.
_RUNNERS = {
    "uv run": _UV,
    "uvx": _UV,
    "npx": "-p --package",
    "conda run": "-n --name -p",
    "coverage run": "--source",
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "pipx run", "rye run"), ""),
    **dict.fromkeys(("hatch run", "pixi run", "bundle exec", "bunx", "pnpx", "npm exec"), ""),
    **dict.fromkeys(("pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "xvfb-run"), ""),
}
# The options that may come before a subcommand and take a value.
_GLOBAL_OPTIONS = {
    "git": "-C -c --git-dir --work-tree --namespace",
    "npm": "--prefix -w --workspace",
    "pnpm": "--filter -F -C --dir",
    "yarn": "--cwd",
    "bun": "--cwd --filter",
    "make": "-C -f --directory --file -I",
    "just": "-f --justfile -d",
    "kubectl": "-n --namespace --context --kubeconfig --cluster",
    "helm": "-n --namespace --kube-context",
    "docker": f"--context -H --host {_COMPOSE}",
    "docker-compose": _COMPOSE,
    "aws": "--profile --region --endpoint-url",
    "gcloud": "--project",
    "gh": "-R --repo",
    "go": "-C",
    "uv": "--project --directory",
    "mvn": "-pl -f -P -s",
    "mvnw": "-pl -f -P -s",
    "gradle": "-p -x",
    "gradlew": "-p -x",
    "alembic": "-c -n",
    "pulumi": "-C -s",
}
_WITH_SUBCOMMANDS = word_set(
    """
    ansible-galaxy apt apt-get az bazel brew buf bundle cargo cdk composer conda dbt deno
    django-admin dotnet firebase flask flutter fly flyctl hatch heroku hg jj kamal manage.py netlify
    next oc pdm pip pipenv playwright podman poetry pre-commit prisma rails railway ruff sam
    serverless sls svn swift systemctl terraform terragrunt tofu twine vercel vite wrangler zig
    artisan
    """
).union(_GLOBAL_OPTIONS, TASK_RUNNERS)


@dataclass(frozen=True)
class Call:
    """A program as it was named (`path`), and the words that it gets."""

    path: str
    arguments: tuple[str, ...]

    @property
    def program(self) -> str:
        name = program_name(self.path)
        versioned = _VERSIONED.fullmatch(name)
        return (versioned[1] or "python") if versioned else name

    @property
    def verbs(self) -> tuple[str, ...]:
        """The plain words that open its arguments: subcommands, targets or a script's name."""
        verbs: list[str] = []
        rest: Sequence[str] = self.arguments
        valued = _GLOBAL_OPTIONS.get(self.program, "")
        while rest := after_options(rest, valued) if self._skips_options(verbs) else rest:
            if _VERB.fullmatch(rest[0]):
                verbs.append(rest[0])
            elif not (rest[0].startswith("+") or ("=" in rest[0] and self.program in TASK_RUNNERS)):
                break
            rest = rest[1:]
        return tuple(verbs)

    def _skips_options(self, verbs: list[str]) -> bool:
        return not verbs or self.program in TASK_RUNNERS or verbs in (["compose"], ["run"])

    @property
    def has_subcommands(self) -> bool:
        return self.program in _WITH_SUBCOMMANDS

    @property
    def tasks(self) -> tuple[str, ...]:
        """The project's own scripts or targets that it names."""
        verbs = self.verbs
        if self.program in TASK_RUNNERS:
            return verbs
        if self.program not in PACKAGE_MANAGERS | {"deno", "composer", "mise"}:
            return ()
        if verbs[:1] == ("workspace",):
            verbs = verbs[2:]
        return verbs[1:2] if verbs[:1] in (("run",), ("run-script",), ("task",)) else verbs[:1]

    @property
    def is_look_up(self) -> bool:
        if self.program == "git":
            return not GIT_LOOK_UPS.isdisjoint(self.verbs[:1])
        return self.program in LOOK_UPS and self.path.rpartition("/")[0] in ("", "/bin", "/usr/bin")


def _run_by(call: Call) -> Sequence[str]:
    """The words of the program or script that this call only starts."""
    program, words = call.program, call.arguments
    for name, rest in ((f"{program} {''.join(words[:1])}", words[1:]), (program, words)):
        if name in _RUNNERS:
            return after_options(rest, _RUNNERS[name])
    if program in INTERPRETERS:
        rest = tuple(after_options(words, "-X -W -r -o --require --import --loader"))
        inline = not {"-c", "-e", "-p", "-E", "--eval", "--test", "-"}.isdisjoint(
            words[: len(words) - len(rest)]
        )
        return () if inline else rest
    if program in ("docker", "podman", "docker-compose"):
        verbs = ("compose", *call.verbs) if program == "docker-compose" else call.verbs
        if verbs[:1] == ("exec",) or verbs[:2] in (("compose", "exec"), ("compose", "run")):
            start = words.index("exec" if "exec" in verbs[:2] else "run")
            return after_options(words[start + 1 :], _CONTAINER)[1:]
    return ()


def calls(words: Sequence[str]) -> list[Call]:
    """Outermost first: `uv run python -m pytest` is a call of uv, of python and of pytest."""
    found: list[Call] = []
    while words and len(found) < 6:
        found.append(Call(words[0], tuple(words[1:])))
        words = _run_by(found[-1])
    return found
