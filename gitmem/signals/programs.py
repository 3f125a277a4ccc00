"""What well-known programs make of their words: who really runs, and with which subcommand."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gitmem.signals.commands import SHELLS, after_options, program_name
from gitmem.signals.patterns import word_set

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
