"""The files that a shell line reads or writes as text."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from gitmem.signals.commands import parse
from gitmem.signals.patterns import word_set
from gitmem.signals.programs import Call

_MAX_FILES = 100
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


def _paths(command: str) -> Iterator[str]:
    folder = ""
    for simple in parse(command):
        words = list(simple.words)
        if words[:1] == ["cd"] and len(words) == 2:
            folder = posixpath.join(folder, words[1])
        named = files_named(Call(words[0], simple.words[1:])) if words else []
        if words[:1] == ["apply_patch"]:
            named = [path.strip() for path in _PATCHED.findall(command[:200_000])]
        for path in (*named, *simple.files):
            yield posixpath.normpath(path if path[:1] == "~" else posixpath.join(folder, path))


def files_read(command: str) -> list[str]:
    """Paths in order, from the folder where the line starts. Those of a search may be folders."""
    real = (p for p in _paths(command) if p != "." and "$" not in p and not p.startswith("/dev/"))
    return list(dict.fromkeys(real))[:_MAX_FILES]
