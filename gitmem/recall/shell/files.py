"""The files that a shell line reads, and those that it writes by hand."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gitmem.recall.prompts.patterns import word_set
from gitmem.recall.shell.commands import Call, Command, after_options, parse
from gitmem.recall.shell.words import MAX_CHARACTERS

_MAX_FILES = 100
_LONGEST_PATH = 4096
_GREP = "-A -B -C -m -e -f -d --include --exclude --exclude-dir --regexp --max-count --context"
# With each program, its options that take a value.
_READERS = {
    **dict.fromkeys(word_set("cat tac less more wc tee diff cmp strings xxd vi vim nano uniq"), ""),
    **dict.fromkeys(("head", "tail"), "-n -c --lines --bytes"),
    "nl": "-b -w -s -v -n",
    "bat": "-r -l --line-range --language",
    "cut": "-d -f -c -b",
    "sort": "-k -t",
    "Get-Content": "-TotalCount -Tail -Encoding",
}
# Their first operand is a pattern or a script, unless an option gives it.
_SCRIPTED = {
    **dict.fromkeys(("grep", "egrep", "fgrep", "ag", "ack"), _GREP),
    "rg": f"{_GREP} -g -t -T -r -j -M --glob --iglob --type --type-not --max-depth --sort --color",
    "sed": "-e -f --expression --file",
    "awk": "-F -v -f",
    "perl": "-e",
    **dict.fromkeys(("jq", "yq"), "-f --indent"),
}
_GIVES_SCRIPT = frozenset({"-e", "-f", "--regexp", "--expression", "--file", "--files"})
_PATCHED = re.compile(r"^\*\*\* (?:(?:Update|Add|Delete) File|Move to): (.{1,500})", re.MULTILINE)
_IN_PLACE = re.compile(r"-[A-Za-z]{0,3}i|--in-place")
_SUBSTITUTION = re.compile(r"s([^\w\s.])(?:\\.|(?!\1)[^\\])*+\1(?P<new>(?:\\.|(?!\1)[^\\])*+)\1")


def _operands(words: Sequence[str], valued: str) -> list[str]:
    operands: list[str] = []
    takes_value, remaining = valued.split(), iter(words)
    for word in remaining:
        if word == "--":
            operands.extend(remaining)
        elif word in takes_value:
            next(remaining, None)
        elif word in ("--arg", "--argjson"):
            next(remaining, None), next(remaining, None)
        elif word and not word.startswith(("-", "+")):
            operands.append(word)
    return operands


def files_named(call: Call) -> list[str]:
    """The operands of a program that shows, searches or edits text."""
    program, arguments = call.program, list(call.arguments)
    if program in _READERS:
        return _operands(arguments, _READERS[program])
    if program in _SCRIPTED:
        valued = _SCRIPTED[program]
        given = _GIVES_SCRIPT.intersection([*valued.split(), "--files"]).intersection(arguments)
        return _operands(arguments, valued)[not given :]
    if program == "git" and arguments[:1] in (["diff"], ["show"], ["blame"]) and "--" in arguments:
        return list(arguments[arguments.index("--") + 1 :])
    return []


def _patched(command: str) -> list[str]:
    paths = (path.strip() for path in _PATCHED.findall(command[:MAX_CHARACTERS]))
    return list(dict.fromkeys(paths))[:_MAX_FILES]


def _in_folders(command: str) -> Iterator[tuple[str, Command]]:
    """Each simple command, after the folder that `cd` has led to by then."""
    folder = ""
    for simple in parse(command):
        if simple.words[:1] == ("cd",) and len(simple.words) == 2:
            folder = posixpath.join(folder, simple.words[1])
            if len(folder) > _LONGEST_PATH:  # no shell gets there, and each path would repeat it
                return
        yield folder, simple


def _real_paths(folder: str, names: Sequence[str]) -> Iterator[str]:
    for name in names:
        path = posixpath.normpath(name if name[:1] == "~" else posixpath.join(folder, name))
        if path != "." and "$" not in path and not path.startswith("/dev/"):
            yield path


def files_read(command: str) -> list[str]:
    """Paths in order, from the folder where the line starts. Those of a search may be folders."""
    found: list[str] = []
    patched = _patched(command) if "*** " in command else []
    for folder, simple in _in_folders(command):
        named = files_named(Call(simple.words[0], simple.words[1:])) if simple.words else []
        if simple.words[:1] == ("apply_patch",):
            named = patched
        found += _real_paths(folder, [*named, *simple.files])
    return list(dict.fromkeys(found))[:_MAX_FILES]


@dataclass(frozen=True)
class Writing:
    """`text` is all of the new file if `replaces`, and else what is known to be added."""

    path: str
    text: str = ""
    replaces: bool = False


def _typed_output(call: Call, stdin: str | None) -> str | None:
    """What it prints, if the line itself spells that out."""
    if call.program in ("echo", "printf"):
        return " ".join(after_options(call.arguments)).replace("\\n", "\n")
    if call.program == "tee" or (call.program == "cat" and not call.arguments):
        return stdin
    return None


def _copies(operands: Sequence[str]) -> list[str]:
    *sources, target = operands
    if target.endswith(("/", ".")) or len(sources) > 1:
        return [posixpath.join(target, posixpath.basename(source)) for source in sources]
    return [target]


def _by_operands(call: Call, stdin: str | None) -> Iterator[Writing]:
    program, arguments = call.program, call.arguments
    if program == "git" and arguments[:1] == ("mv",):
        program, arguments = "mv", arguments[1:]
    if program == "touch":
        yield from map(Writing, _operands(arguments, "-d -r -t"))
    elif program in ("cp", "mv") and len(operands := _operands(arguments, "")) > 1:
        yield from map(Writing, _copies(operands))
    elif program == "tee" and stdin is not None:
        replaces = {"-a", "--append"}.isdisjoint(arguments)
        yield from (Writing(path, stdin, replaces) for path in files_named(call))
    elif program in ("sed", "perl") and any(map(_IN_PLACE.match, arguments)):
        scripts = filter(None, (_SUBSTITUTION.match(word[:2000]) for word in arguments))
        new = "\n".join(script["new"] for script in scripts)
        yield from (Writing(path, new) for path in files_named(call))


def files_written(command: str) -> list[Writing]:
    """What a tool's output is redirected to is left out, since that is how a generated file, which
    must not be edited, is meant to change."""
    found: list[Writing] = []
    output = None
    for folder, simple in _in_folders(command):
        stdin = simple.stdin or (output if simple.piped else None)
        call = Call(simple.words[0], simple.words[1:]) if simple.words else Call("", ())
        writings = list(_by_operands(call, stdin))
        if (output := _typed_output(call, stdin)) is not None:
            writings += [Writing(path, output, not appends) for path, appends in simple.outputs]
        found += [
            replace(one, path=path) for one in writings for path in _real_paths(folder, [one.path])
        ]
    return found[:_MAX_FILES]
