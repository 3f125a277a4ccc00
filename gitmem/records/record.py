"""The record of one memory, and the entry that says where it is kept."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from datetime import date, datetime
from itertools import compress
from operator import itemgetter, ne
from typing import Any, Literal

from gitmem.records.dates import format_time

Kind = Literal[
    "rule",
    "decision",
    "fact",
    "measurement",
    "lesson",
    "regression",
    "skill",
    "hold",
    "prediction",
    "friction",
    "note",
]
Status = Literal["open", "active", "decided", "quarantined", "superseded", "retired"]
Tier = Literal["constitutional", "strategic", "operational"]
Source = Literal["direct", "observed", "inferred", "external"]
Stance = Literal["consensus", "observed", "inferred", "speculative", "contrarian"]
GuardedMoment = Literal["commit", "push", "deploy", "finish"]
StoreName = Literal["project", "private", "user"]

STANDING: tuple[Status, ...] = ("open", "active", "decided")
ENDED = ("superseded", "retired")
STARTING_TRUST: dict[Source, float] = {
    "direct": 1.0,
    "observed": 0.8,
    "inferred": 0.7,
    "external": 0.5,
}
# A memory from one of these sources gains weight once a person has reviewed it.
UNVERIFIED_SOURCES: tuple[Source, ...] = ("inferred", "external")
# Each good outcome closes this share of the gap to full trust.
TRUST_GAIN = 0.2

# The order of the fields in a file. Lines that often change are kept apart by lines that do not, so
# that a forge's plain text merge succeeds. Custom fields go between the two groups.
LEADING_FIELDS = (
    *("id", "status", "kind", "tier", "pinned", "decided_by", "reviewed"),
    *("topic", "thread", "position"),
    *("ref", "own_from", "stance", "paths", "when", "cites", "supersedes", "expires", "refresh"),
    *("similar", "distinct", "about", "branch", "work", "check"),
    *("guard_paths", "guard_command", "guard_lines", "guard_added", "guard_run", "guard_before"),
    *("guard_soft", "told_to", "suspends", "lapsed", "decays"),
    *("failure", "failed", "was", "quarantines", "failed_checks"),
)
TRAILING_FIELDS = (
    *("source", "author", "trust", "created", "hits", "used", "last_shown"),
    *("good", "unhelpful", "bad", "repeats", "conversations", "breaches"),
)
# Counts of use. They say nothing about the content, and a merge adds up those of both sides.
COUNTS = ("hits", "good", "unhelpful", "bad", "repeats", "conversations", "breaches")


@dataclass(frozen=True, kw_only=True)
class Record:
    """One memory: its text and its fields. `extra` has the fields that gitmem does not know."""

    id: str
    text: str
    status: Status
    kind: Kind | Literal["reference"]
    tier: Tier
    source: Source
    author: str
    trust: float
    created: datetime
    pinned: bool = False
    decided_by: str | None = None
    reviewed: str | None = None
    topic: str | None = None
    thread: str | None = None
    position: int | None = None
    ref: str | None = None
    own_from: int | None = None
    stance: Stance | None = None
    paths: tuple[str, ...] = ()
    when: tuple[str, ...] = ()
    cites: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    expires: date | None = None
    refresh: date | None = None
    hits: int = 0
    used: date | None = None
    last_shown: date | None = None
    similar: tuple[str, ...] = ()
    distinct: tuple[str, ...] = ()
    about: tuple[str, ...] = ()
    branch: str | None = None
    work: tuple[str, ...] = ()
    check: str | None = None
    guard_paths: tuple[str, ...] = ()
    guard_command: str | None = None
    guard_lines: int = 0
    guard_added: str | None = None
    guard_run: str | None = None
    guard_before: GuardedMoment | None = None
    guard_soft: bool = False
    told_to: str | None = None
    suspends: tuple[str, ...] = ()
    lapsed: str | None = None
    decays: bool = False
    failure: str | None = None
    failed: datetime | None = None
    was: Status | None = None
    quarantines: int = 0
    failed_checks: int = 0
    good: int = 0
    unhelpful: int = 0
    bad: int = 0
    repeats: int = 0
    conversations: int = 1
    breaches: int = 0
    # The name of the followed repository that it is read from. No file has this field.
    followed_from: str | None = None
    # The fields of single kinds. Each keeps its JSON value as it was written, since the first
    # release let a file give these names any value.
    # Flags
    candidate: object = None
    undone: object = None
    wrap_up: object = None
    # Of a decision
    quote: object = None
    reopened_by: object = None
    # Of a skill, and of a rule that belongs to a mode
    name: object = None
    description: object = None
    mode: object = None
    # Of a lesson, a regression and a hold
    did: object = None
    trouble: object = None
    fix: object = None
    incident: object = None
    case: object = None
    release: object = None
    tried: object = None
    # Of a prediction, and of the lesson that it left
    confidence: object = None
    due: object = None
    uncertain: object = None
    result: object = None
    happened: object = None
    difference: object = None
    lesson: object = None
    prediction: object = None
    # Of a measurement
    subject: object = None
    value: object = None
    unit: object = None
    scope: object = None
    window: object = None
    method: object = None
    measured_by: object = None
    final: object = None
    # By which an import knows a memory again, and finds what it replaces
    digest: object = None
    version_of: object = None
    label: object = None
    replaces: object = None
    replaced_by: object = None
    extra: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def unchecked(cls, values: Mapping[str, Any]) -> "Record":
        """A quicker `Record(**values)`, which is slow because it sets frozen fields one by one."""
        record = object.__new__(cls)
        object.__setattr__(record, "__dict__", {**_UNSET, **values})
        return record

    def with_values(self, **values: object) -> "Record":
        """A quicker `dataclasses.replace`, for loops over many records."""
        return self.unchecked(vars(self) | values)

    def fields(self) -> dict[str, Any]:
        """The fields that are set, as JSON values, in the order of the file."""
        values = vars(self)
        return {**_leading(values), **self.details, **_trailing(values)}

    @property
    def details(self) -> dict[str, Any]:
        """The fields of its kind that are set, and those that gitmem does not know."""
        values = vars(self)
        names = filter(values.__contains__, DETAIL_FIELDS)
        own = {name: values[name] for name in names if values[name] is not None}
        return {**own, **self.extra}

    def with_details(self, values: Mapping[str, object]) -> "Record":
        own: dict[str, Any] = {name: values[name] for name in values.keys() & DETAIL_FIELDS}
        others = {name: value for name, value in values.items() if name not in own}
        return replace(self, extra={**self.extra, **others}, **own)

    def to_json(self) -> dict[str, Any]:
        """The fields and the text: one line of an export."""
        return {**self.fields(), "text": self.text}

    def is_expired(self, today: date) -> bool:
        return self.expires is not None and self.expires < today

    @property
    def trust_ceiling(self) -> float:
        """The most trust that its source and its good outcomes allow."""
        return round(1 - (1 - STARTING_TRUST[self.source]) * (1 - TRUST_GAIN) ** self.good, 3)

    @property
    def mode_name(self) -> str | None:
        """The named set of directives that a rule belongs to."""
        return str(self.mode).lower() if self.kind == "rule" and self.mode else None

    @property
    def is_from_a_file(self) -> bool:
        """Whether it was imported from Markdown, rather than from an agent's notes or JSON."""
        is_json = (self.thread or "").lower().endswith((".json", ".jsonl", ".ndjson"))
        return (self.ref or "").startswith("md:") and not (is_json or self.candidate is not None)

    @property
    def gist(self) -> str:
        """The text to embed. An imported statement's outer headings would blur its vector."""
        if not self.own_from:
            return self.text
        context, own = self.text[: self.own_from], self.text[self.own_from :]
        nearest = context.rfind(self.topic) if self.topic else 0
        return context[max(nearest, 0) :] + own

    @property
    def where_and_when(self) -> str:
        """Where and when it applies, in words. Empty if that is everywhere and always."""
        places = f"only for {', '.join(self.paths)}" if self.paths else ""
        moments = f"applies at: {', '.join(self.when)}" if self.when else ""
        return "; ".join(filter(None, [places, moments]))

    @property
    def has_failed(self) -> bool:
        """Whether a bad outcome took it out of service, and no revalidation has cleared it."""
        return self.status == "quarantined" or (bool(self.failure) and self.status not in STANDING)


DETAIL_FIELDS = tuple(f.name for f in fields(Record) if f.type is object)
# A field at its default is left out of the file, except `hits`, which every record shows.
_DEFAULTS = {
    f.name: f.default
    for f in fields(Record)
    if f.default is not MISSING and f.name not in ("hits", *DETAIL_FIELDS)
}
_UNSET = {**_DEFAULTS, "hits": 0}


def _json_value(value: object) -> object:
    if isinstance(value, datetime):
        return format_time(value)
    if isinstance(value, date):
        return value.isoformat()
    return list(value) if isinstance(value, tuple) else value


def _picker(names: tuple[str, ...]) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
    """Return a function that gives those of the named values that are set, as JSON values."""
    get, defaults = itemgetter(*names), [_DEFAULTS.get(name, MISSING) for name in names]
    return lambda values: {
        name: value if type(value := values[name]) in (str, int) else _json_value(value)
        for name in compress(names, map(ne, get(values), defaults))
    }


_leading, _trailing = _picker(LEADING_FIELDS), _picker(TRAILING_FIELDS)


@dataclass(frozen=True)
class Entry:
    """A record and where it is kept.

    `path` is the file on the store's branch, or in the work tree for a reference section.
    """

    record: Record
    store: StoreName | Literal["reference", "followed"]
    path: str

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def text(self) -> str:
        return self.record.text

    @property
    def is_own_rule(self) -> bool:
        """Whether this machine's user told it to an agent. A shared file may only claim so."""
        return self.record.told_to is not None and self.store in ("private", "user")

    def to_json(self) -> dict[str, Any]:
        origin = {"followed_from": name} if (name := self.record.followed_from) else {}
        return {**self.record.to_json(), "store": self.store, **origin, "path": self.path}
