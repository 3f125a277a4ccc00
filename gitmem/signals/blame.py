"""Which memories a command used, and which of them made it fail. In doubt, nobody is blamed."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gitmem.signals.addresses import addresses_in
from gitmem.signals.advice import Advice, advice_of
from gitmem.signals.commands import parse
from gitmem.signals.complaints import complaint, error_lines, is_red_test
from gitmem.signals.programs import calls
from gitmem.signals.uses import Use, uses_of

# After one of these the files are no longer those that the memory spoke of.
_CHANGES_FILES = frozenset({"rm", "mv", "checkout", "switch", "stash", "clean", "reset"})
_REMOTE = frozenset({"ssh", "docker", "docker-compose", "podman", "kubectl"})


@dataclass(frozen=True)
class Blame:
    """`used` is what the command took from the memory, and `evidence` the line of the error."""

    id: str
    used: str
    evidence: str


def used(text: str, command: str) -> frozenset[str]:
    """What of a memory's advice the command acted on. To search for or print a name is no use."""
    return frozenset(use.label for use in uses_of(text, command))


def _in_wrong_folder(use: Use, advice: Advice, root: str, cwd: str) -> bool:
    is_relative = use.kind == "path" or (use.kind == "program" and "/" in use.name)
    if not (use.kind == "verb" or is_relative) or use.name.startswith(("/", "~")):
        return False
    here = posixpath.normpath(posixpath.join(cwd or root, use.folder))
    at_top = here == posixpath.normpath(root)
    if use.kind == "verb" and use.program == "git":
        return False
    told = {
        folder for folder in advice.folders if not use.name.removeprefix("./").startswith(folder)
    }
    told -= {use.label}
    if any(f"/{here}".endswith(f"/{folder}") for folder in told):
        return False
    return bool(told) or not (at_top or any(f"/{here}".endswith(f"/{w}") for w in advice.words))


def _skipped_a_step(use: Use, advice: Advice, uses: Sequence[Use]) -> bool:
    """Whether the memory says what must come first. No such step brings back an option or task."""
    if use.kind in ("flag", "verb"):
        return False
    ran = {each.program for each in uses if each.kind == "program"} | {
        word for each in uses if each.kind == "verb" for word in each.label.split()
    }
    steps = [
        call
        for phrase in advice.phrases
        if phrase.marked
        and ((call := calls(phrase.words)[-1]).arguments or call.path.endswith(".sh"))
        and (phrase.is_code or call.has_subcommands or "/" in call.path)
        and not call.path.startswith("-")
    ]
    runs_it = any(
        use.name.removeprefix("./") in " ".join([c.path, *c.arguments]) for c in steps[:1]
    )
    others = [c for c in steps if not {c.program, *c.verbs[:1]} <= ran]
    serves = use.kind == "port" and any(call.program != use.program for call in others)
    return advice.is_conditional or serves or (advice.has_steps and bool(others) and not runs_it)


def _moved_the_ground(use: Use, command: str) -> bool:
    if use.kind not in ("path", "verb", "program"):
        return False
    earlier = [word for simple in parse(command)[:-1] for word in simple.words[:2]]
    sets_path = any(name == "PATH" for simple in parse(command) for name, _ in simple.variables)
    return sets_path or not _CHANGES_FILES.isdisjoint(earlier)


def _ran_elsewhere(use: Use, advice: Advice, command: str) -> bool:
    """A container or another host has other files and programs than the memory spoke of."""
    starts = {simple.words[0] for simple in parse(command) if simple.words} & _REMOTE
    inside = any({"exec", "run", "ssh"} & set(simple.words[:3]) for simple in parse(command))
    return inside and not use.address and bool(starts) and starts.isdisjoint(advice.words)


def blame(
    texts: Mapping[str, str], command: str, output: str, *, root: str = "", cwd: str = ""
) -> list[Blame]:
    """The memories, by id, that a failed command used and failed because of.

    Pass the project's `root` and the `cwd` where the line started, if they are known. Without them
    the line is taken to start at the top, and any `cd` that the memory does not name to leave it.
    """
    lines = [] if is_red_test(output) else error_lines(output)
    root, cwd = root.replace("\\", "/"), cwd.replace("\\", "/") if root else ""
    only = sum(len(addresses_in(simple.words)) for simple in parse(command)) <= 1
    blamed = []
    for id, text in texts.items() if lines else ():
        advice, uses = advice_of(text), uses_of(text, command)
        for use in dict.fromkeys(uses):
            evidence = complaint(use, lines, only_address=only)
            if evidence and not (
                _in_wrong_folder(use, advice, root, cwd)
                or _skipped_a_step(use, advice, uses)
                or _moved_the_ground(use, command)
                or _ran_elsewhere(use, advice, command)
            ):
                blamed.append(Blame(id, use.label, evidence))
                break
    return blamed
