"""The policy file, `gitmem.toml`: the format version and the settings that a team shares."""

import base64
import difflib
import functools
import operator
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PureWindowsPath
from typing import Any, Literal

from gitmem.records.dates import parse_schedule
from gitmem.records.errors import InvalidInput, StoreError
from gitmem.records.fields import choice, parse_count, parse_field, parse_flag, parse_globs
from gitmem.records.layout import POLICY_PATH
from gitmem.records.record import Record
from gitmem.records.text import decode, folded, one_line

MAX_POLICY_BYTES = 200_000
_MOST_DOTS = 200
_PROTECTING_TABLES = ("private", "review", "people")
_LARGEST_SETTING = 1_000_000
# Agents cut off longer context, so a larger budget could never be used.
MOST_CORE_TOKENS = 2400
BYTES_PER_TOKEN = 4
FORMAT_VERSION = 1
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Policy:
    """Each attribute is a setting: `recall_model` is `model` in the table `[recall]`."""

    tiers_refresh_months: int = 3
    checks_timeout_seconds: int = 60
    recall_model: str = DEFAULT_MODEL
    recall_multilingual: bool = True
    sameness_entailment: bool = True
    reference_folders: tuple[str, ...] = ()
    budgets_core_tokens: int = MOST_CORE_TOKENS
    private_kinds: tuple[str, ...] = ()
    private_topics: tuple[str, ...] = ()
    private_sources: tuple[str, ...] = ()
    review_everything: bool = False
    review_kinds: tuple[str, ...] = ()
    review_topics: tuple[str, ...] = ()
    review_sources: tuple[str, ...] = ()
    people_signers: tuple[str, ...] = ()
    sync_timeout_seconds: int = 30
    sync_every_minutes: int = 5
    sync_push_everything: bool = False
    follow_urls: tuple[str, ...] = ()
    follow_ignore: tuple[str, ...] = ()
    agents_wrap_up: str = "trouble"
    agents_checklist: tuple[str, ...] = ()
    schedule_nightly: str = "23:00"
    schedule_weekly: str = "sunday 23:30"
    decay_operational_days: int = 30
    decay_strategic_days: int = 0
    decay_kinds: tuple[str, ...] = ()
    decay_sources: tuple[str, ...] = ()
    weekly_items: int = 5
    weekly_lesson_lines: int = 300

    def _terms(self) -> dict[str, int]:
        """Map kinds, sources and tiers to their days to decay. Their names never collide."""
        tiers = {"operational": self.decay_operational_days, "strategic": self.decay_strategic_days}
        pairs = (term.split("=") for term in (*self.decay_kinds, *self.decay_sources))
        return tiers | {name: int(days) for name, days in pairs}

    def days_to_decay(self, record: Record) -> int:
        """Return how many days the record may go unused, where 0 means for ever.

        The setting for its kind or its source applies, or the smaller if both have one. Otherwise
        the setting for its tier applies.
        """
        terms = self._terms()
        own = [terms[name] for name in (record.kind, record.source) if name in terms]
        return min(own) if own else terms.get(record.tier, 0)

    @property
    def shortest_decay(self) -> int:
        return min(filter(None, self._terms().values()), default=0)

    @property
    def decaying_tiers(self) -> tuple[str, ...]:
        reaches_further = self.decay_strategic_days or self.decay_kinds or self.decay_sources
        return ("operational", "strategic") if reaches_further else ("operational",)

    def keeps_private(self, record: Record) -> bool:
        """A topic that resembles a listed one counts too, because sharing cannot be undone."""
        return _matches(record, self.private_kinds, self.private_topics, self.private_sources) or (
            bool(record.topic)
            and any(_is_near(record.topic or "", one) for one in self.private_topics)
        )

    @property
    def has_private_settings(self) -> bool:
        return bool(self.private_kinds or self.private_topics or self.private_sources)

    def wants_review(self, record: Record) -> bool:
        chosen = _matches(record, self.review_kinds, self.review_topics, self.review_sources)
        return chosen or self.review_everything


def _topics(written: Sequence[str]) -> set[str]:
    """Split lists of topics and normalise each, so that "Customer data" equals "customer-data"."""
    parts = (part for text in written for part in re.split("[,;，、|]", text))
    return {folded(part).strip() or part.strip() for part in parts} - {""}


def _is_near(topic: str, listed: str) -> bool:
    """Whether a topic resembles a listed one.

    `salaries/2027` and `salary` resemble `salaries`, and `salaries` resembles `salaries hr`.
    """
    own, wanted = (
        {re.sub("(?<=...)(?:ies|es|s|y|e)$", "", word) for word in folded(text).split()}
        for text in (topic, listed)
    )
    is_within = bool(own and wanted) and (own <= wanted or wanted <= own)
    return is_within or fnmatchcase(topic.casefold(), listed.casefold())


def _matches(
    record: Record, kinds: Sequence[str], topics: Sequence[str], sources: Sequence[str]
) -> bool:
    on_topic = bool(topics) and not _topics([record.topic or ""]).isdisjoint(_topics(topics))
    return on_topic or record.kind in kinds or record.source in sources


def ssh_key(signer: str) -> str | None:
    """Return an SSH key's type and data without its comment, or None if it is not a valid key."""
    kind, data, *_ = [*signer.split(), "", ""]
    with suppress(ValueError):
        rest, parts = base64.b64decode(data, validate=True), []
        # The data is a series of length-prefixed strings. The first one repeats the type.
        while len(rest) >= (end := 4 + int.from_bytes(rest[:4])):
            parts.append(rest[4:end])
            rest = rest[end:]
        if not rest and len(parts) > 1 and parts[0] == kind.encode():
            return f"{kind} {data}"
    return None


def gpg_fingerprint(signer: str) -> str | None:
    digits = signer.replace(" ", "").upper()
    return digits if re.fullmatch(r"[0-9A-F]{40}|[0-9A-F]{64}", digits) else None


def parse_signers(value: object) -> tuple[str, ...]:
    signers = parse_globs(value)
    for signer in signers:
        if not (ssh_key(signer) or gpg_fingerprint(signer)):
            raise InvalidInput(
                f"{one_line(signer, 40)!r} is not a key",
                "give the whole line of an SSH .pub file, or a GPG key's full fingerprint",
            )
    return signers


def _list_parser(field: str) -> Callable[[object], tuple[str, ...]]:
    return lambda value: tuple(parse_field(field, item) for item in parse_globs(value))


def _days_parser(field: str) -> Callable[[object], tuple[str, ...]]:
    def parse(value: object) -> tuple[str, ...]:
        items = (
            [f"{k}={v}" for k, v in value.items()]
            if isinstance(value, dict)
            else parse_globs(value)
        )
        pairs = [item.partition("=") for item in items]
        if any(not (name.strip() and equals) for name, equals, _ in pairs):
            raise InvalidInput(f"write each as {field.upper()}=DAYS, such as note=14 or external=7")
        return tuple(f"{parse_field(field, name)}={parse_count(days)}" for name, _, days in pairs)

    return parse


def _lines(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else str(value).split(";")
    return tuple(filter(None, (one_line(str(item), 200) for item in items)))


def _words(value: object) -> tuple[str, ...]:
    """Any value passes, or one bad address would make the whole policy unreadable."""
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    return tuple(dict.fromkeys(filter(None, (str(item).strip().rstrip("/") for item in items))))


def _schedule(value: object) -> str:
    return str(value).strip().lower() if parse_schedule(value) else "off"


def _name(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InvalidInput("it must be a name")
    return value.strip()


def _folders(value: object) -> tuple[str, ...]:
    for folder in parse_globs(value):
        # Windows' rules cover both kinds of slash, and drive letters.
        if PureWindowsPath(folder).anchor or ".." in PureWindowsPath(folder).parts:
            raise InvalidInput(f"{folder!r} must be a folder inside the project, such as 'docs'")
    return tuple(PureWindowsPath(folder).as_posix() for folder in parse_globs(value))


_SETTINGS: dict[str, Callable[[object], object]] = {
    "tiers.refresh_months": parse_count,
    "checks.timeout_seconds": parse_count,
    "recall.model": _name,
    "recall.multilingual": parse_flag,
    "sameness.entailment": parse_flag,
    "reference.folders": _folders,
    "budgets.core_tokens": parse_count,
    **{f"private.{field}s": _list_parser(field) for field in ("kind", "topic", "source")},
    "review.everything": parse_flag,
    **{f"review.{field}s": _list_parser(field) for field in ("kind", "topic", "source")},
    "people.signers": parse_signers,
    "sync.timeout_seconds": parse_count,
    "sync.every_minutes": parse_count,
    "sync.push_everything": parse_flag,
    "follow.urls": _words,
    "follow.ignore": _words,
    "agents.wrap_up": choice(Literal["trouble", "always", "never"]),
    "agents.checklist": _lines,
    "schedule.nightly": _schedule,
    "schedule.weekly": _schedule,
    "decay.operational_days": parse_count,
    "decay.strategic_days": parse_count,
    **{f"decay.{field}s": _days_parser(field) for field in ("kind", "source")},
    "weekly.items": parse_count,
    "weekly.lesson_lines": parse_count,
}


def _parse_setting(key: str, value: object) -> Any:
    if key not in _SETTINGS:
        close = difflib.get_close_matches(key, _SETTINGS, n=1)
        fix = f"did you mean {close[0]!r}?" if close else f"use one of {', '.join(_SETTINGS)}"
        raise InvalidInput(f"{key!r} is not a setting", fix)
    try:
        parsed = _SETTINGS[key](value)
        if isinstance(parsed, int) and parsed > _LARGEST_SETTING:
            raise InvalidInput(f"it must be {_LARGEST_SETTING:,} or less")
        return parsed
    except InvalidInput as error:
        raise error.within(f"{key}: ") from None


def _check_version(version: object) -> None:
    if parse_count(version) > FORMAT_VERSION:
        raise StoreError(
            f"this memory is in format version {version}, and this gitmem reads up to version "
            f"{FORMAT_VERSION}",
            "upgrade gitmem by running your install command again with --upgrade",
        )


def _tables(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_POLICY_BYTES:
        raise InvalidInput(f"it is over {MAX_POLICY_BYTES:,} bytes")
    text = decode(data)
    # The memory that tomllib needs for a dotted key grows with the square of its number of parts.
    if any(line.count(".") > _MOST_DOTS for line in text.split("\n")):
        raise InvalidInput(f"a line has over {_MOST_DOTS} dots")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # Before Python 3.14, tomllib gives the line only in its message.
        line = re.search(r"at line (\d+)", str(error))
        raise InvalidInput(str(error), line=int(line[1]) if line else None) from None


def _flatten(tables: dict[str, Any], above: str = "") -> Iterator[tuple[str, object]]:
    for name, value in tables.items():
        if isinstance(value, dict) and above + name not in _SETTINGS:
            yield from _flatten(value, f"{above}{name}.")
        else:
            yield above + name, value


def _setting_name(key: str) -> str:
    """Return the setting that a key means. Private settings may be in any case, or singular."""
    parts = re.split(r"[\s._-]+", key.strip().casefold())
    spelt = ".".join(parts[-2:]).removesuffix("s") + "s"
    return spelt if spelt in _SETTINGS and spelt.startswith("private.") else key


def _line_of(data: bytes, key: str) -> int:
    table, _, name = key.rpartition(".")
    lines = list(enumerate(decode(data).split("\n"), 1))
    start = next((n for n, line in lines if table and line.strip("[] ").startswith(table)), 1)
    return next((n for n, line in lines[start - 1 :] if name in line.partition("#")[0]), start)


def _parse_at_line(data: bytes, key: str, setting: str, value: object) -> Any:
    try:
        return _parse_setting(setting, value)
    except InvalidInput as error:
        line = _line_of(data, key)
        raise error.within(f"at line {line}, ", line=line) from None


def _intended_protection(key: str) -> str | None:
    """If an unknown key looks like a typo of a private, review or people setting, return that."""
    table, _, name = key.casefold().partition(".")
    protecting = [one for one in _SETTINGS if one.startswith(_PROTECTING_TABLES)]
    in_table = difflib.get_close_matches(table, _PROTECTING_TABLES, n=1, cutoff=0.7)
    if in_table or table.startswith(_PROTECTING_TABLES) or "privat" in name:
        return difflib.get_close_matches(key.casefold(), protecting, n=1, cutoff=0)[0]
    # A forgotten heading leaves the key in another table, or in none.
    last = (name or table).removesuffix("s") + "s"
    return next((one for one in protecting if one.endswith(f".{last}")), None)


@functools.lru_cache(maxsize=16)
def typo_warning(data: bytes) -> str | None:
    """Warn of a misspelt setting that was meant to protect something. The file must parse."""
    for key, _ in _flatten(_tables(data)):
        if _setting_name(key) not in _SETTINGS and (setting := _intended_protection(key)):
            return (
                f"{POLICY_PATH} has {one_line(key)!r} at line {_line_of(data, key)}, which is not "
                f"a setting; did you mean {setting!r}? No new text is shared until that line is "
                "fixed by a commit on gitmem/main"
            )
    return None


@functools.lru_cache(maxsize=16)
def parse_policy(data: bytes) -> Policy:
    """Unknown settings are ignored: a teammate may run a later gitmem of the same format."""
    try:
        tables = _tables(data)
        _check_version(tables.get("format_version", FORMAT_VERSION))
        known: dict[str, Any] = {}
        for key, value in _flatten(tables):
            if (setting := _setting_name(key)) in _SETTINGS:
                parsed = _parse_at_line(data, key, setting, value)
                # Only the private settings have several spellings, and they are all lists.
                known[setting] = (*known[setting], *parsed) if setting in known else parsed
    except InvalidInput as error:
        raise error.within(f"{POLICY_PATH} cannot be read: ") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{POLICY_PATH} cannot be read: {error}") from None
    return Policy(**{key.replace(".", "_"): value for key, value in known.items()})


def settings(policy: Policy) -> dict[str, Any]:
    """Return every setting by its dotted name."""
    values = {key: getattr(policy, key.replace(".", "_")) for key in _SETTINGS}
    return {
        key: list(value) if isinstance(value, tuple) else value for key, value in values.items()
    }


def with_setting(data: bytes, key: str, value: str | int | bool | Sequence[str]) -> bytes:
    """Return the policy file with one setting changed. Its comments are kept."""
    # Imported here because settings are rarely changed.
    import tomlkit

    parsed = _parse_setting(key, value)
    table, _, name = key.partition(".")
    document = tomlkit.parse(decode(data))
    for other in [other for other, _ in _flatten(document) if _setting_name(other) == key != other]:
        # Remove other spellings of the key, or their values would be added to the new one.
        *tables, last = other.split(".")
        del functools.reduce(operator.getitem, tables, document)[last]
    if not isinstance(document.get(table), dict):
        document[table] = tomlkit.table()
    document[table][name] = list(parsed) if isinstance(parsed, tuple) else parsed
    return tomlkit.dumps(document).encode()


def merge_policies(base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, list[str]]:
    """Apply our changed settings to their file. Also return the settings in which theirs won."""
    try:
        old, mine, other = (settings(parse_policy(data)) for data in (base, ours, theirs))
    except InvalidInput:
        return theirs, ["an unreadable file"]
    if not base:
        # The two stores have no common history. One that an older gitmem started has a larger
        # default budget, which must not count as a change.
        for side in (mine, other):
            side["budgets.core_tokens"] = min(side["budgets.core_tokens"], MOST_CORE_TOKENS)
    changed = [key for key in mine if mine[key] not in (old[key], other[key])]
    for key in changed:
        if other[key] == old[key]:
            theirs = with_setting(theirs, key, mine[key])
    return theirs, [key for key in changed if other[key] != old[key]]
