"""Find the parts of a memory's advice that a command used."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from gitmem.learning.failures.addresses import Address, addresses_in
from gitmem.learning.failures.advice import Advice, Phrase
from gitmem.recall.prompts.patterns import word_set
from gitmem.recall.shell.commands import (
    INTERPRETERS,
    LOOK_UPS,
    PACKAGE_MANAGERS,
    Call,
    Command,
    calls,
    parse,
)
from gitmem.recall.shell.files import files_named
from gitmem.recall.shell.moments import moments_of

Kind = Literal["program", "verb", "flag", "path", "host", "port", "url", "variable", "name"]

_MAX_COMMANDS = 20
_GENERIC = INTERPRETERS | LOOK_UPS | word_set("git cd cp mv rm mkdir curl wget ssh make npm pip")
_ALSO_ENGLISH = word_set("make just go task bundle next black convert watch install")
_GROUPS = word_set("run run-script compose pip workspace task")
_TWO_VERBS = frozenset({"gh", "aws", "gcloud", "az"})
_WRITERS = word_set("tee vi vim nano touch mkdir rm rmdir mv chmod apply_patch echo printf")
_TEXT_OPTIONS = word_set("-m --message --title --body --grep -k --data --data-raw")
_FOLDER_OPTIONS = word_set("-C --prefix --cwd --dir --directory --filter --workspace -w")
_TOO_COMMON = word_set(
    "--help --version origin main master head true false test tests src all . .. /"
)
_TAKES = {
    "git gh": "branch branche remote tag",
    "npm pnpm yarn bun pip uv poetry cargo go apt apt-get brew": "package library crate dependency",
    "psql pg_dump mysql mongosh": "database db role",
    "kubectl helm oc": "namespace context cluster deployment service release chart",
    "docker docker-compose podman": "service container image",
    "aws gcloud az": "profile bucket project function",
}
_PATH = re.compile(r"[\w.~@+-]*(?:/[\w.@+-]+)+/?|[\w.-]*\.[A-Za-z]\w{0,7}|[\w.-]+/")
_VARIABLE = re.compile(r"\$\{?([A-Z][A-Z\d_]{2,60})")
_VERSION = re.compile(r"(?<=\w)(?:[=<>~]=|@(?=[\d^~]|latest)|\[).*")
_PART = re.compile(r"[a-z\d]{3,}")


@dataclass(frozen=True)
class Use:
    """One thing that a command used. `label` is shown to the user, and `name` is sought in errors.

    `folder` is the folder that the line had changed to, and `program` the one that received it.
    """

    kind: Kind
    label: str
    name: str
    program: str = ""
    folder: str = ""
    address: Address | None = None


def _path(word: str) -> str:
    return word.partition("::")[0].removeprefix("./").rstrip("/")


def _naming_verbs(call: Call) -> tuple[str, ...]:
    verbs = call.verbs
    if call.program in _TWO_VERBS or (verbs and verbs[0] in _GROUPS):
        return verbs[:2]
    return verbs[:1]


def _is_same_program(told: Call, ran: Call) -> bool:
    if "/" in _path(told.path) or "/" in _path(ran.path):
        return f"/{_path(ran.path)}".endswith(f"/{_path(told.path)}")
    return told.program == ran.program and (told.path[:2] != "./" or ran.path[:2] == "./")


def _follows(told: Call, ran: Call, *, is_code: bool) -> bool:
    """Whether the subcommands agree. In prose, the words after a program may not be subcommands."""
    if not _is_same_program(told, ran):
        return False
    if told.tasks and ran.tasks and told.program != "npm":
        return told.tasks[0] in ran.tasks
    verbs = _naming_verbs(told)
    if told.program == "npm" and told.tasks in (("test",), ("start",)):
        return told.tasks == ran.tasks
    return verbs == ran.verbs[: len(verbs)] or not (is_code or told.has_subcommands)


def _matching_calls(phrase: Phrase, ran: Sequence[Call]) -> list[tuple[Call, Call]]:
    """Pair the phrase's calls with the line's. Empty unless the line ran the phrase as written."""
    told = calls(phrase.words)
    if not (phrase.marked or told[0].verbs) or (
        not phrase.marked and told[0].program in _ALSO_ENGLISH and told[0].verbs[0].isalpha()
    ):
        return []
    pairs, remaining = [], iter(ran)
    for call in told:
        starts_another = call is not told[-1]
        for candidate in remaining:
            if _is_same_program(call, candidate) and (
                starts_another or _follows(call, candidate, is_code=phrase.is_code)
            ):
                pairs.append((call, candidate))
                break
        else:
            return []
    return pairs


def _command_uses(phrase: Phrase, ran: Sequence[Call]) -> Iterator[Use]:
    pairs = _matching_calls(phrase, ran)
    if not pairs:
        return
    told, call = pairs[-1]
    verbs = _naming_verbs(told)
    if not (set(verbs) <= set(call.verbs) or told.tasks):
        verbs = ()
    label = " ".join([told.path, *verbs])
    if call.is_look_up and not verbs:
        return
    if verbs and (phrase.marked or call.has_subcommands):
        yield from (Use("verb", label, verb, call.program) for verb in verbs if verb != "run")
    for _, each in pairs:
        if each.program not in _GENERIC and (phrase.marked or (verbs and call.has_subcommands)):
            yield Use("program", label, each.path, each.program)


def _flag_name(word: str) -> str:
    return word.partition("=")[0]


def _same_place(flag: str, told: Sequence[str], ran: Call) -> bool:
    """Whether the flag is on the same side of the subcommand and of `--`, and so means the same."""
    told, words = list(map(_flag_name, told)), list(map(_flag_name, ran.arguments))
    separators = [word for word in (*ran.verbs[:1], "--") if word in told]
    return all(
        (separator in words and words.index(separator) < words.index(flag))
        == (told.index(separator) < told.index(flag))
        for separator in separators
    )


@lru_cache(maxsize=1)
def _is_about(advice: Advice, call: Call) -> bool:
    """Whether the advice is about this command. This decides for a flag that it names by itself."""
    others = [c for p in advice.phrases if (c := calls(p.words)[-1]).program == call.program]
    if call.has_subcommands and any(other.verbs for other in others):
        return any(_follows(other, call, is_code=True) for other in others)
    subject = " ".join([call.program.rpartition(".")[0] or call.program, *_naming_verbs(call)])
    named = {*_PART.findall(subject.lower())} - {"run"}
    said = {part.removesuffix("s") for part in _PART.findall(" ".join(advice.words).lower())}
    if any(word in PACKAGE_MANAGERS - {call.program} for word in advice.words):
        return False
    rivals = any(p.is_code and p.marked and p.words[0][0].isalpha() for p in advice.phrases)
    if not rivals:
        named |= moments_of(" ".join([call.path, *call.verbs]))
    return bool(others) or any(name.removesuffix("s") in said for name in named)


def _flag_uses(advice: Advice, phrase: Phrase, ran: Sequence[Call]) -> Iterator[Use]:
    given = {_flag_name(word) for word in ran[0].arguments if word.startswith("-")}
    flags = sorted(given.intersection(map(_flag_name, phrase.words)) - {"-", "--"})
    if not flags:
        return
    pairs = _matching_calls(replace(phrase, marked=True), ran)
    head = calls(phrase.words)[0]
    is_loose = head.path.startswith("-") or not (phrase.marked or head.has_subcommands)
    is_loose = is_loose and not pairs and _is_about(advice, ran[-1])
    for flag in flags:
        owners = [call for call in ran if flag in map(_flag_name, call.arguments)]
        if pairs:
            told, call = pairs[-1] if pairs[-1][1] in owners else pairs[0]
            theirs = flag in map(_flag_name, told.arguments) and call in owners
            fits = theirs and _same_place(flag, told.arguments, call)
        else:
            fits = is_loose
        if fits and flag not in _TOO_COMMON:
            yield Use("flag", flag, flag, owners[-1].program)


def _address_uses(advice: Advice, words: Sequence[str], program: str) -> Iterator[Use]:
    known = addresses_in(advice.words)
    for ran in addresses_in(words):
        local = ran if ran.host else replace(ran, host="localhost")
        same = [told for told in known if told.same_host(local)]
        ports = {told.port for told in same}
        if ran.port and ran.port in ports:
            yield Use("port", f"{local.host}:{ran.port}", ran.port, program, address=local)
        elif ran.port and local.is_loopback and Address("", ran.port) in known:
            yield Use("port", f"port {ran.port}", ran.port, program, address=local)
        if same and not local.is_loopback and (not ran.port or ports & {ran.port, ""}):
            # If the command used another port than the memory gave, only the host name can be
            # blamed.
            exact = replace(ran, port=ran.port if ran.port in ports else "?")
            yield Use("host", ran.host, ran.host, program, address=exact)
        if ran.url and any(ran.url.endswith(told.url) for told in same if told.url):
            yield Use("url", ran.url, ran.url, program, address=ran)


def _values(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each word that is neither an option nor free text, with the word before it."""
    before = ""
    for word in words:
        if "=" in word and "==" not in word and "://" not in word.partition("=")[0]:
            before, _, word = word.partition("=")
        is_text = before in _TEXT_OPTIONS or any(map(str.isspace, word[:200]))
        if word and not word.startswith("-") and not is_text:
            yield before, word
        before = word


def _is_of_its_kind(advice: Advice, program: str, option: str) -> bool:
    """Whether the memory is about what the program takes.

    A table and a package may share a name.
    """
    kinds = (nouns.split() for programs, nouns in _TAKES.items() if program in programs.split())
    return not advice.nouns.isdisjoint([program, option.lstrip("-"), *next(kinds, ())])


def _value_uses(advice: Advice, words: Sequence[str], program: str) -> Iterator[Use]:
    told = list(_values(advice.words))
    paths = {_path(word) for _, word in told if _PATH.fullmatch(word[:300].partition("::")[0])}
    alone = {p.words[0] for p in advice.phrases if p.is_code and len(p.words) == 1}
    for before, word in _values(words):
        path = _path(word)
        whole = next(
            (p for p in paths if word[0] == "/" and "/" in p and path.endswith(f"/{p}")), ""
        )
        if word.lower() in _TOO_COMMON or addresses_in([word]):
            continue
        if path in paths or whole:
            yield Use("path", whole or path, path, program)
        elif before in ("cd", "-C") and (path in alone or ("cd", word) in told):
            yield Use("path", path, path, program)
        for name in dict.fromkeys([word, _VERSION.sub("", word)]):
            stands_out = name in alone or (not name.isalpha() and name in advice.words)
            fits = (before, name) in told or (
                stands_out and _is_of_its_kind(advice, program, before)
            )
            is_argument = before and not before.isupper()
            if is_argument and fits and len(name) > 1 and not name.isdigit():
                yield Use("name", name, word, program)


def _variable_uses(advice: Advice, command: Command) -> Iterator[Use]:
    told = dict(word.lstrip("$").partition("=")[::2] for word in advice.words)
    exported = [w.partition("=")[::2] for w in command.words[1:] if command.words[0] == "export"]
    read = [(name, "") for word in command.words for name in _VARIABLE.findall(word[:500])]
    for name, value in (*command.variables, *exported, *read):
        agrees = name in told and (not value or told[name] in ("", value) or "{" in told[name])
        if agrees and name.isupper() and name not in ("PATH", "HOME", "PWD"):
            yield Use("variable", name, name)


def _uses(advice: Advice, command: Command) -> Iterator[Use]:
    ran = calls(command.words)
    program = ran[-1].program if ran else ""
    edits = program in ("sed", "perl") and any(w.startswith(("-i", "-pi")) for w in command.words)
    if program in _WRITERS or edits or "--help" in command.words:
        return
    if ran:
        for phrase in advice.phrases:
            yield from _command_uses(phrase, ran)
            yield from _flag_uses(advice, phrase, ran)
    if ran and (ran[-1].is_look_up or (program == "git" and ran[-1].verbs[:1] == ("add",))):
        opened = command.words[1:] if program == "ls" else files_named(ran[-1])
        yield from (use for use in _value_uses(advice, opened, program) if use.kind == "path")
        return
    words = [*(f"{name}={value}" for name, value in command.variables), *command.words]
    yield from _variable_uses(advice, command)
    yield from _address_uses(advice, words, program)
    verbs = {name for call in ran for name in (call.program, *call.tasks)}
    verbs |= {verb for call in ran if call.has_subcommands for verb in call.verbs[:1]}
    for use in _value_uses(advice, words, program):
        if use.kind == "path" or use.label not in verbs:
            yield use


def uses_of(advice: Advice, line: str) -> list[Use]:
    folder, found = "", []
    for command in parse(line)[:_MAX_COMMANDS]:
        words = command.words
        moved = [value for before, value in _values(words) if before in _FOLDER_OPTIONS]
        for use in _uses(advice, command):
            elsewhere = moved[:1] if use.kind == "verb" else []
            found.append(replace(use, folder=posixpath.join(folder, *elsewhere)))
        if words[:1] in (("cd",), ("pushd",)):
            folder = posixpath.join(folder, words[-1] if words[1:] else "~")
    return list(dict.fromkeys(found))
