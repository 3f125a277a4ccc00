"""Read a command's output: find its errors, and the line that says a given thing is missing."""

import re
from collections.abc import Sequence

from gitmem.learning.failures.addresses import LOOPBACK, Address
from gitmem.learning.failures.uses import Kind, Use
from gitmem.recall.prompts.patterns import wording

_MAX_OUTPUT = 20_000
_MAX_LINE = 500
_MAX_LINES = 400

_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}[A-Za-z]")
_QUOTES = re.compile("[\"'`‘’“”]")
_ASIDE = wording(r"\W*(?:\w+:? )?(?:warn(?:ing)?|hint|tip|note|notice|info|debug|help)\b")
_SUGGESTION = wording(r"did you mean|maybe you meant|perhaps you|\(choose from|most similar")
_RECOVERED = wording(r"\b(?:skipping|ignoring|ignored|falling back|using default|retrying)\b")
_RED_TEST = re.compile(
    r"^(?:FAILED [\w(]|--- FAIL|FAIL[ :\t]|not ok \d|test result: FAILED|E {3})"
    r"|^ {0,8}(?:● .* ›|✖ fail)|\bAssertionError\b|Failures: [1-9]"
    r"|(?:^|[=,;:|] |  )[1-9]\d{0,5} (?:failed|failing|failures?)\b"
)
# In these patterns, § stands for the thing's name, and quotation marks have been removed.
_ABSENT = (
    r"§:? (?:is |was )?(?:not found|does ?no?t exist|(?:could not|cannot) be found)",
    r"(?:no such|unknown|(?:could ?no?t|cannot|unable to) (?:find|locate))(?: [a-z]+){0,3}:? §",
    r"pathspec § did not match",
)
_NO_TARGET = r"no rule to make target §(?!, needed)"
_COMPLAINTS: dict[Kind, re.Pattern[str]] = {
    "path": wording(
        *_ABSENT,
        r"§(?: for reading)?\)?:? (?:\[errno 2\] )?(?:no such file|cannot open: no such file)",
        r"no such file or directory[:,]? (?:\w+ )?§",
        r"§: (?:directory|file) not found",
        r"cant cd to §|could not open input file: §|no file found at §",
        r"(?:file|directory|path|config\w*) (?:not found|does not exist): §",
    ),
    "program": wording(
        r"§: (?:command |executable file )?not found|command not found: §|command § not found",
        r"§:? (?:is not recognized as|no such file)|no such file or directory: §",
        r"no module named §(?!\S)|finding module specification for §",
        r"failed to spawn: §|unknown command:? §",
    ),
    "verb": wording(
        _NO_TARGET,
        r"§ is not an? [\w -]{0,20}command|§: (?:unknown|no such) (?:sub)?command",
        r"(?:unknown|no such|unrecognized|invalid|unsupported|missing) (?:sub)?"
        r"(?:command|task|target|script|choice|operation|lifecycle phase):? §",
        r"(?:command|script|task|target|recipe) § (?:was |is )?not (?:found|defined)",
        r"(?:script|command|task) not found:? §|task § does not exist",
        r"(?:contain recipes?|script named|command named|build task) §",
    ),
    "flag": wording(
        r"(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|unsupported|no such|bad)"
        r"(?: command[ -]line| shorthand| global| cli)? (?:option|flag|switch|argument|parameter)"
        r"(?:s|\(s\))?(?::| --)? (?:-\S+ ){0,5}§",
        r"not defined: §|found argument § which|§:? (?:is unknown|unknown option|invalid option)",
        r"§ (?:option |flag )?(?:is no longer supported|(?:has been|was) removed|does not exist"
        r"|is not (?:a valid|recogni))",
    ),
    "variable": wording(
        r"(?:unknown|unsupported|unrecogni[sz]ed) (?:\w+ )?(?:variable|setting):? §"
    ),
    "name": wording(
        *_ABSENT,
        _NO_TARGET,
        r"(?:distribution found for|satisfies the requirement|version found for) §",
        r"§ (?:is not in (?:this|the npm) registry|was not found in)",
        r"no (?:\w+ ){1,2}(?:named|with the name):? §|\(§\) could not be found",
        r"§ does not appear to be a git|src refspec § does not match",
        r"invalid (?:reference|upstream|choice):? §|does not (?:contain|have) (?:\w+ ){1,2}\w+:? §",
    ),
}
_NO_NAME = wording(
    r"could not (?:resolve|translate) host|(?:unable|failed) to resolve|failure in name resolution",
    r"name or service not known|nodename nor servname|no such host|unknown (?:\w+ server )?host",
    r"enotfound|eai_again|nxdomain",
)
_NO_ANSWER = wording(
    r"connection refused|was refused|no route to host|connect(?:ion)? timed out",
    r"(?:failed to|could ?n[o']?t|can'?t|cannot|unable to) connect",
    r"econnrefused|etimedout|ehostunreach",
)
_TIMEOUT = wording(r"timed? ?out|etimedout")
_NOT_THE_HOST = wording(
    r"proxy|certificate|\bssl\b|\btls\b|authenticat|denied|network is unreachable"
)
_NO_PAGE = wording(
    r"""(?:error|status|http\S{0,4}|response)\W{1,3}(?:404|410)\b|\b404\W{1,3}not found
    |repository .{0,200}not found"""
)
_TROUBLE = wording(
    r"""^(?!npm \S+ (?:code|errno|syscall|path) ).*(?:error\W+\w|ERR!|fatal|not found|no such
    |no rule|cannot|can't|could not|refused|denied|unknown|unrecogni|invalid|missing|failed)"""
)
_SOME_ADDRESS = re.compile(r"\w\.[a-z]{2,}\b|\d\.\d+\.\d+\.\d|localhost|port \d|:\d{2,5}\b|\.sock")


def _lines(output: str) -> list[str]:
    if len(output) > _MAX_OUTPUT:
        output = f"{output[: _MAX_OUTPUT // 2]}\n{output[-_MAX_OUTPUT // 2 :]}"
    return [
        line[:_MAX_LINE].rstrip() for line in _COLOUR.sub("", output).splitlines()[-_MAX_LINES:]
    ]


def is_red_test(output: str) -> bool:
    return any(map(_RED_TEST.search, _lines(output)))


def error_lines(output: str) -> list[str]:
    """The lines that may state a cause."""
    lines = _lines(output)
    kept = (line.strip() for line in lines if not (_ASIDE.match(line) or _RECOVERED.search(line)))
    return list(dict.fromkeys(filter(None, kept)))


def is_timeout(output: str) -> bool:
    return any(map(_TIMEOUT.search, _lines(output)))


def states_trouble(output: str) -> bool:
    return is_red_test(output) or any(map(_TROUBLE.search, error_lines(output)))


def main_error(output: str) -> str:
    """The one line that best says what went wrong."""
    lines = error_lines(output)
    is_traceback = any(line.startswith("Traceback") for line in lines)
    stated = filter(_TROUBLE.search, reversed(lines) if is_traceback else lines)
    return next(stated, lines[-1] if lines else "")


def _spelling(use: Use) -> str:
    name = re.escape(use.name)
    if use.kind == "flag":
        # git and Go print a flag without its dashes.
        return rf"(?<![\w-])-{{0,2}}{re.escape(use.name.lstrip('-'))}(?:=\S*)?(?![\w-])"
    if use.kind in ("path", "program"):
        bare = re.escape(use.name.removeprefix("./").removeprefix("~/"))
        return rf"(?<![\w./-])(?:\./|~/|/\S{{0,200}}/)?{bare}/?(?![\w/-]|\.\w)"
    return rf"(?<![\w./-]){name}(?:@\S+)?(?![\w/=-]|[.:]\w)"


def _names(line: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(word)}(?![\w-]|\.\w)", line, re.IGNORECASE))


def _is_unreachable(use: Use, address: Address, line: str, *, only: bool) -> bool:
    if use.kind == "url":
        return bool(_NO_PAGE.search(line)) and (use.name in line or (only and "://" not in line))
    if _NOT_THE_HOST.search(line):
        return False
    hosts = LOOPBACK if address.is_loopback else (address.host,)
    names_host = any(_names(line, host) for host in hosts)
    names_nothing = only and not _SOME_ADDRESS.search(line)
    if _NO_NAME.search(line):
        return not address.is_loopback and (names_host or names_nothing)
    if not _NO_ANSWER.search(line) or address.port == "?":
        return False
    return names_nothing or (names_host and (use.kind == "host" or _names(line, address.port)))


def complaint(use: Use, lines: Sequence[str], *, only_address: bool) -> str | None:
    """The first line that says the used thing is missing or unreachable.

    Set `only_address` if the command has just one address. An error that names no address is then
    taken to be about that one.
    """
    if use.address:
        found = (x for x in lines if _is_unreachable(use, use.address, x, only=only_address))
        return next(found, None)
    core = use.name.lstrip("-.~/")
    spelling = re.compile(_spelling(use))
    for line in (line for line in lines if core in line):
        claim = _QUOTES.sub("", _SUGGESTION.split(line)[0].replace("§", ""))
        if _COMPLAINTS[use.kind].search(spelling.sub("§", claim)):
            return line
    return None
