"""Find which memories a command used, and which of them may have caused it to fail."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gitmem.learning.failures.addresses import LOOPBACK, addresses_in
from gitmem.learning.failures.advice import Advice, advice_of
from gitmem.learning.failures.errors import complaint, error_lines, is_red_test, main_error
from gitmem.learning.failures.uses import Kind, Use, uses_of
from gitmem.recall.shell.commands import LOOK_UPS, Call, calls, parse

# Longer output comes from a program that did run, and mentions names that are not the cause.
_MAX_LINES = 8
_MAX_VALUES = 40
_PARTS = re.compile(r"[\s=,;'\"()]+")
_URL = re.compile(r"(?:\w+://)?(?P<host>[\w.-]*)(?::(?P<port>\d{2,5}))?(?P<path>/[^?#\s]*)?")
# If one of these follows a name, as in a stack frame or a build step, the thing does exist.
_WAS_FOUND = re.compile(r""":\d+[:)]|\(\d+,|["'], line \d|\] Error \d|` failed""")
_MAX_USES = 40
# After one of these, the files may no longer be the ones that the memory describes.
_CHANGES_FILES = frozenset({"rm", "mv", "checkout", "switch", "stash", "clean", "reset"})
_REMOTE = frozenset({"ssh", "docker", "docker-compose", "podman", "kubectl"})


def _is_a_name(word: str) -> bool:
    """Whether the word looks like an identifier, which an error would not contain by chance."""
    return len(word) > 3 and bool(re.search(r"\d|\w[-_./:@]\w|^--\w|^/\w", word))


def _pattern(value: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-]){re.escape(value)}(?![\w-]|\.\w)")


def _contains(text: str, value: str) -> bool:
    return value in text and bool(_pattern(value).search(text))


def values_in(command: str) -> list[str]:
    """The arguments in a line, whole and in parts. Program names and look-ups are left out."""
    words: list[str] = []
    for simple in parse(command):
        if (ran := calls(simple.words)) and not ran[-1].is_look_up:
            words += [*(value for _, value in simple.variables), *ran[-1].arguments]
    found: list[str] = []
    for word in words:
        for part in filter(None, _PARTS.split(word[:500])):
            url = _URL.fullmatch(part) if re.search(r"://|:\d|^localhost", part) else None
            pieces: Sequence[str | None]
            if url:
                pieces = url.groups()
            elif "_" in part:
                pieces = (part.removeprefix("./"), part.rpartition(".")[2])
            else:
                pieces = (part.removeprefix("./"),)
            found += [piece.rstrip("/") for piece in (part, *pieces) if piece]
    return [value for value in dict.fromkeys(found) if len(value) > 2][:_MAX_VALUES]


def _line_naming(value: str, output: str) -> str | None:
    """The line of a short error that names the value."""
    lines = [] if is_red_test(output) else error_lines(output)
    if len(lines) > _MAX_LINES:
        return None
    for line in lines:
        found = _pattern(value).search(line) if value in line else None
        if (
            found
            and not line.lower().startswith((">", "$", "+", "usage"))
            and not _WAS_FOUND.match(line, found.end())
        ):
            return line
    return None


def is_named_in(value: str, output: str) -> bool:
    return _is_a_name(value) and _line_naming(value, output) is not None


def advised(text: str, command: str) -> list[str]:
    """The command's values that the text recommends."""
    advice = " ".join(advice_of(text).words)
    return [v for v in values_in(command) if v not in LOOPBACK and _contains(advice, v)]


def _suspect_value(text: str, command: str, output: str) -> tuple[str, str] | None:
    """A value from the text that the command may have failed on, and the error's line."""
    shared = advised(text, command)
    for value in shared:
        is_marked = _is_a_name(value) or re.search(rf"[`\"]{re.escape(value)}[`\"]", text)
        if is_marked and (line := _line_naming(value, output)):
            return value, line
    # A very short error may be about a path even though it does not repeat the path.
    places = [value for value in shared if "/" in value and _is_a_name(value)]
    if places and not is_red_test(output) and 0 < len(error_lines(output)) <= 2:
        return places[0], main_error(output)
    return None


@dataclass(frozen=True)
class Blame:
    """`used` is what the command took from the memory, and `evidence` is the line of the error.

    `kind` is None if the error only mentions that thing, without saying that it is missing.
    """

    id: str
    used: str
    kind: Kind | None
    evidence: str


def used(text: str, command: str) -> frozenset[str]:
    """The parts of a memory's advice that the command used.

    Searching or printing does not count.
    """
    return frozenset(use.label for use in uses_of(advice_of(text), command))


def _in_wrong_folder(use: Use, advice: Advice, root: str, cwd: str) -> bool:
    is_path = use.kind == "path" or (use.kind == "program" and "/" in use.name)
    is_task = use.kind == "verb" and use.program != "git"
    if not (is_task or is_path) or use.name.startswith(("/", "~")):
        return False
    # People often name a file without its folder, so the agent may just have looked in the wrong
    # one.
    if is_path and use.program in LOOK_UPS and "/" not in use.name:
        return True
    here = posixpath.normpath(posixpath.join(cwd or root, use.folder))
    told = [f for f in advice.folders if not use.label.removeprefix("./").startswith(f)]
    if any(f"/{here}".endswith(f"/{folder}") for folder in told):
        return False
    return bool(told) or here != posixpath.normpath(root)


def _steps(advice: Advice) -> Iterator[Call]:
    """The commands that the advice says to run."""
    for phrase in advice.phrases:
        call = calls(phrase.words)[-1]
        is_plain = call.arguments and (phrase.is_code or call.has_subcommands)
        if phrase.marked and call.path[:1] != "-" and (is_plain or call.path.endswith(".sh")):
            yield call


def _skipped_a_step(use: Use, advice: Advice, command: str) -> bool:
    """Whether the command skipped a step that the memory requires.

    No step adds a flag or a task.
    """
    if use.kind in ("flag", "verb"):
        return False
    ran = {(c.program, *c.verbs[:1]) for simple in parse(command) for c in calls(simple.words)}
    was_run = [(step.program, *step.verbs[:1]) in ran for step in _steps(advice)]
    # A port is closed until its server is started, whichever of the two the memory names first.
    is_unstarted = use.kind == "port" and not all(was_run)
    return advice.is_conditional or is_unstarted or (advice.has_steps and was_run[:1] == [False])


def _changed_files_or_path(use: Use, command: str) -> bool:
    if use.kind not in ("path", "verb", "program"):
        return False
    earlier = [word for simple in parse(command)[:-1] for word in simple.words[:2]]
    sets_path = any(name == "PATH" for simple in parse(command) for name, _ in simple.variables)
    return sets_path or not _CHANGES_FILES.isdisjoint(earlier)


def _ran_elsewhere(use: Use, advice: Advice, command: str) -> bool:
    """Whether it ran in a container or on another host, where files and programs differ."""
    starts = {simple.words[0] for simple in parse(command) if simple.words} & _REMOTE
    inside = any({"exec", "run", "ssh"} & set(simple.words[:3]) for simple in parse(command))
    return inside and not use.address and bool(starts) and starts.isdisjoint(advice.words)


def _is_excused(use: Use, text: str, command: str, root: str, cwd: str) -> bool:
    advice = advice_of(text, plain=True)
    return (
        _in_wrong_folder(use, advice, root, cwd)
        or _skipped_a_step(use, advice_of(text), command)
        or _changed_files_or_path(use, command)
        or _ran_elsewhere(use, advice, command)
    )


def blame(
    texts: Mapping[str, str], command: str, output: str, *, root: str = "", cwd: str = ""
) -> list[Blame]:
    """The memories that a failed command used and that may have caused the failure.

    `texts` maps ids to texts. Pass the project's `root` and the command's `cwd` if they are known.
    Otherwise the command is assumed to start in the top folder, and to leave it with any `cd` that
    the memory does not name.
    """
    lines = [] if is_red_test(output) else error_lines(output)
    if not lines:
        return []
    root, cwd = root.replace("\\", "/"), cwd.replace("\\", "/") if root else ""
    only = sum(len(addresses_in(simple.words)) for simple in parse(command)) <= 1
    blamed = []
    for id, text in texts.items():
        advice = advice_of(text, plain=True)
        if advice.is_about_elsewhere:
            continue
        uses = uses_of(advice, command)[:_MAX_USES]
        excused = [use for use in uses if _is_excused(use, text, command, root, cwd)]
        complaints = (
            Blame(id, use.label, use.kind, evidence)
            for use in uses
            if use not in excused and (evidence := complaint(use, lines, only_address=only))
        )
        if found := next(complaints, None):
            blamed.append(found)
        elif not excused and (named := _suspect_value(text, command, output)):
            blamed.append(Blame(id, named[0], None, named[1]))
    return blamed
