"""A plan for one commit, and its commit message, which must make sense in plain `git log`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gitmem.records.record import Record
from gitmem.records.secrets.scan import possible_secret
from gitmem.records.text import one_line, printable

_SUBJECT_LENGTH = 72
# An import can touch thousands of memories, and its diff already names them all.
_MAX_ID_TRAILERS = 20
# Lines of a reason that git or a script could take for a trailer, a patch or a comment.
_STRUCTURAL = r"(?= *(?:gitmem-|---|#|diff -|index: ))"
_TRAILER = re.compile(r"Gitmem-([A-Za-z-]+): (.*)")


@dataclass(frozen=True)
class Plan:
    """One change, which becomes one commit. The first record is the one that it is about.

    If `suggests` is set, the plan always becomes a proposal, with that value as its key.
    `private_reason` is the full reason, for when `reason` omits what must stay on this machine.
    """

    op: str
    records: tuple[Record, ...] = ()
    reason: str = ""
    title: str | None = None
    rule: str | None = None
    trailers: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, bytes | None] = field(default_factory=dict)
    suggests: str | None = None
    private_reason: str = ""
    # The commit of the code that the plan is about, if it is not the one checked out.
    code: str | None = None
    # True if the records only move between stores, which settles no friction.
    is_a_move: bool = False

    def including(self, *records: Record) -> "Plan":
        """Return the plan with these records added. Each replaces any record with its id."""
        return replace(self, records=tuple({r.id: r for r in (*self.records, *records)}.values()))


@dataclass(frozen=True)
class Message:
    """A parsed commit message. A commit that was made by hand has no `Op` trailer."""

    subject: str
    reason: str
    trailers: Mapping[str, str]


def format_message(plan: Plan, *, actor: str, code: str | None) -> str:
    title = plan.title or plan.records[0].text
    # A commit made by hand let the secret in. Do not copy it into this message.
    if possible_secret(title):
        title = "a memory that contains a secret"
    trailers = [
        ("Op", plan.op),
        *(("Id", record.id) for record in plan.records[:_MAX_ID_TRAILERS]),
        ("Actor", actor),
        ("Rule", plan.rule),
        *plan.trailers.items(),
        ("Code", code),
    ]
    paragraphs = [
        f"{plan.op}: {one_line(title, _SUBJECT_LENGTH - len(plan.op) - 2)}",
        re.sub(f"(?im)^{_STRUCTURAL}", " ", printable(plan.reason)),
        "\n".join(f"Gitmem-{key}: {one_line(value, 400)}" for key, value in trailers if value),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def parse_message(message: str) -> Message:
    subject, _, body = message.strip().partition("\n")
    reason, _, last = f"\n{body}".rpartition("\n\n")
    found = [match for line in last.split("\n") if (match := _TRAILER.fullmatch(line))]
    trailers = {match[1]: match[2] for match in reversed(found)}
    # A squash merge joins several messages, and the trailers of one do not describe the whole.
    if not trailers or re.search("(?m)^Gitmem-Op: ", reason):
        return Message(subject, re.sub(r"(?m)^ *Gitmem-[\w-]+: .*\n?", "", body).strip(), {})
    return Message(subject, re.sub(f"(?im)^ {_STRUCTURAL}", "", reason.strip("\n")), trailers)
