"""Tell whether a command that worked is a changed form of one that failed, and what was changed."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from gitmem.learning.failures import blame
from gitmem.learning.failures.addresses import Address, addresses_in
from gitmem.learning.failures.errors import complaint, error_lines, is_red_test
from gitmem.learning.failures.uses import Kind, Use
from gitmem.recall.shell.commands import Call, calls, parse, program_name

_MAX_CHANGES = 2
_MAX_WORDS = 60
# Anything larger is not a small change, and would be slow to compare.
_MAX_CHANGED_CHARACTERS = 4000
_NO_EFFECT_FLAGS = frozenset({"--help", "--version", "--dry-run", "--collect-only"})
# These bypass a refusal without fixing its cause, so they are never suggested as a fix.
_OVERRIDES = re.compile(
    r"--(?:force|no-verify|insecure|break-system-packages|skip|ignore|allow)[\w=-]*|-f"
    r"|[\w-]+=(?:0|false|off|no)|\w*(?:SKIP|IGNORE|FORCE)\w*=.*"
)
# These repair the files, after which the original command would work too.
_AUTO_FIXES = re.compile(r"--(?:fix|write|update)[\w=-]*|-u")
# These may come first in a line, and have no lasting effect on the project.
_SETUP_COMMANDS = frozenset({"cd", "pushd", "source", ".", "export", "nvm", "conda", "pyenv"})
_ENVIRONMENT = re.compile(
    r"(?<![a-z])(?:(prod)(?:uction)?|(st)(?:aging|age|g)|(dev|qa|uat|sandbox))(?![a-z])",
    re.IGNORECASE,
)
_NAMED_KINDS: tuple[Kind, ...] = ("program", "verb", "flag", "path", "name")
_BETWEEN_COMMANDS = "&&"


@dataclass(frozen=True)
class Retry:
    """The failed line lost the words `removed`, and gained the words `added`.

    `is_named` means that the error named a removed word as missing or unreachable.
    """

    removed: tuple[str, ...]
    added: tuple[str, ...]
    is_named: bool


def words_of(line: str) -> list[str]:
    """The words that decide what a line does, without its filters and its look-ups."""
    words: list[str] = []
    for command in parse(line):
        if command.words and calls(command.words)[-1].is_look_up:
            continue
        if command.words or command.variables:
            if words:
                words.append(_BETWEEN_COMMANDS)
            words += [*(f"{name}={value}" for name, value in command.variables), *command.words]
    return words


def _calls(line: str) -> list[Call]:
    """The calls of the line's last command that is not a look-up, outermost first."""
    found = (calls(command.words) for command in parse(line) if command.words)
    return next((each for each in reversed(list(found)) if not each[-1].is_look_up), [])


def shows_its_result(line: str) -> bool:
    """Whether the exit status is the real command's.

    It is not in `make | tail` or `make || true`.
    """
    commands = [command for command in parse(line) if command.words]
    return bool(commands) and not calls(commands[-1].words)[-1].is_look_up and "||" not in line


def _mentions(word: str, address: Address) -> bool:
    has_host = address.host and address.host in word.lower()
    return bool(has_host or (address.port and address.port in word))


def _is_named(words: Sequence[str], failed: Sequence[str], errors: Sequence[str]) -> bool:
    """Whether the errors name any of the words."""
    addresses = addresses_in(failed)
    for address in addresses:
        if word := next((word for word in words if _mentions(word, address)), ""):
            kinds: tuple[Kind, ...] = ("host", "port", "url")
            uses = (Use(kind, word, address.url or word, address=address) for kind in kinds)
            if any(complaint(use, errors, only_address=len(addresses) == 1) for use in uses):
                return True
    names = dict.fromkeys(name for word in words for name in (word, *word.split("=", 1)) if name)
    return any(
        complaint(Use(kind, name, name), errors, only_address=False)
        for name in names
        for kind in _NAMED_KINDS
    )


def _operands(call: Call) -> list[str]:
    """The call's arguments, without options and their values."""
    pairs = zip(("", *call.arguments), call.arguments, strict=False)
    return [word for before, word in pairs if word[:1] != "-" and before[:1] != "-"]


def _does_the_same_job(failed: Call, worked: Call) -> bool:
    """Whether two calls do the same job.

    Sharing a word, like `mypy src` and `ruff src`, is not enough.
    """
    before, after = _operands(failed), _operands(worked)
    if failed.program == worked.program:
        return before == after
    if not (failed.has_subcommands and worked.has_subcommands):
        return False
    # This matches `npm install` with `pnpm install`, and `pip install x` with `uv add x`.
    return bool(before) and before[-1:] == after[-1:]


def environments(line: str) -> set[str]:
    """The environments that a line names, such as staging or production."""
    return {"".join(groups).lower() for groups in _ENVIRONMENT.findall(line)}


def _is_a_workaround(
    failed: str, worked: str, removed: Sequence[str], added: Sequence[str]
) -> bool:
    """Whether the second line merely avoided the failure, instead of correcting the first line."""
    starts = [
        {c.words[0] for c in parse(line) if c.words and not calls(c.words)[-1].is_look_up}
        for line in (failed, worked)
    ]
    has_a_new_step = _BETWEEN_COMMANDS in added and _SETUP_COMMANDS.isdisjoint(
        starts[1] - starts[0]
    )
    return (
        has_a_new_step
        or _BETWEEN_COMMANDS in removed
        or not _NO_EFFECT_FLAGS.isdisjoint(added)
        or "prod" in environments(worked) - environments(failed)
        or (not removed and any(_OVERRIDES.fullmatch(w) or _AUTO_FIXES.fullmatch(w) for w in added))
    )


def retry_of(failed: str, output: str, worked: str, *, is_next: bool) -> Retry | None:
    """Describe the change, if `worked` is `failed` with a small change that explains its success.

    `is_next` means that no other command, which might be the real fix, ran in between.
    """
    before, after = words_of(failed), words_of(worked)
    old, new = _calls(failed), _calls(worked)
    if not (old and new) or before == after or max(len(before), len(after)) > _MAX_WORDS:
        return None
    steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    changes = [step for step in steps if step[0] != "equal"]
    removed = tuple(word for _, i, j, _, _ in changes for word in before[i:j])
    added = tuple(word for _, _, _, i, j in changes for word in after[i:j])
    is_large = (
        len(changes) > _MAX_CHANGES or len("".join(removed + added)) > _MAX_CHANGED_CHARACTERS
    )
    if is_large or _is_a_workaround(failed, worked, removed, added):
        return None
    if is_red_test(output):
        # Running fewer tests is not a fix, but running the same ones in another environment is.
        is_same_call = (old[-1].program, old[-1].arguments) == (new[-1].program, new[-1].arguments)
        is_fix = is_next and is_same_call
        return Retry(removed, added, is_named=False) if is_fix else None
    errors = error_lines(output)
    is_same_job = _does_the_same_job(old[-1], new[-1])
    # Compare the spelling too, because `python` and `python3` have no word in common.
    names = [program_name(word).replace("-", " ") for word in (before[0], after[0])]
    is_alike = len(changes) < len(steps) or SequenceMatcher(None, names[0], names[1]).ratio() > 0.6
    if is_alike and _is_named(removed, before, errors):
        return Retry(removed, added, is_named=True)
    is_of_one_program = old[-1].program == new[-1].program and is_next
    if is_of_one_program and any(blame.is_named_in(word, output) for word in removed):
        return Retry(removed, added, is_named=True)
    if is_same_job and not removed and _is_named(before[:1], before, errors):
        return Retry((before[0],), added, is_named=True)  # a missing program was given a runner
    # Whether a git command works depends on the state of the repository.
    is_fix = is_same_job and is_next and old[-1].program != "git"
    return Retry(removed, added, is_named=False) if is_fix else None


def _program(line: str) -> list[str]:
    return [call.program for call in _calls(line)[:1]]


def repeats(line: str, failed: str, retry: Retry) -> bool:
    """Whether a line repeats the mistake.

    If the error named the wrong word, other words may differ.
    """
    words = words_of(line)
    if words == words_of(failed):
        return True
    if not retry.is_named or _program(line) != _program(failed):
        return False
    has_the_fix = bool(retry.added) and set(retry.added) <= set(words)
    return set(retry.removed) <= set(words) and not has_the_fix


def replaced_value(retry: Retry, used: str) -> str | None:
    """The words that replaced the value `used`, which the failed line took from a memory."""
    if not retry.is_named or len(retry.removed) != len(retry.added) or not retry.added:
        return None
    parts = {posixpath.normpath(part) for part in re.split(r"[\s:]+", used) if part}
    for old, new in zip(retry.removed, retry.added, strict=True):
        changed = set(re.split(r"[\s:=@]+", old)) - set(re.split(r"[\s:=@]+", new))
        if not any(part in word or word in part for part in parts for word in changed if word):
            return None  # something else was changed too, and may be the real fix
    return " ".join(retry.added)
