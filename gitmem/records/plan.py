"""A plan for one commit, and its commit message. Plain `git log` must read as a story."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gitmem.records.record import Record
from gitmem.records.secrets.scan import possible_secret
from gitmem.records.text import one_line, printable

_SUBJECT_LENGTH = 72
# An import can touch thousands. Its diff names them all.
_MAX_ID_TRAILERS = 20
# Lines of a reason that git or a script could take for a trailer, a patch or a comment.
_STRUCTURAL = r"(?= *(?:gitmem-|---|#|diff -|index: ))"
_TRAILER = re.compile(r"Gitmem-([A-Za-z-]+): (.*)")


@dataclass(frozen=True)
class Plan:
    """One change, which becomes one commit. The first record is the one that it is about.

    One that `suggests` is proposed whoever makes it, under that key. `private_reason` is the
    reason in full, where `reason` leaves out what must stay on this machine.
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
    # The code commit that it is about, where that is not the one checked out.
    code: str | None = None
    # Its records are on their way from one store to another, so nothing about them is settled.
    is_a_move: bool = False

    def including(self, *records: Record) -> "Plan":
        """The act with these records added, or put in place of their earlier states."""
        return replace(self, records=tuple({r.id: r for r in (*self.records, *records)}.values()))


@dataclass(frozen=True)
class Message:
    """A commit message in parts. One made by hand has no `Op` trailer."""

    subject: str
    reason: str
    trailers: Mapping[str, str]


def format_message(plan: Plan, *, actor: str, code: str | None) -> str:
    title = plan.title or plan.records[0].text
    if possible_secret(title):  # a hand-made commit let it in, and it must not spread
        title = "a memory that holds a secret"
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
    # A forge's squash strings several messages together. None of them speaks for the whole.
    if not trailers or re.search("(?m)^Gitmem-Op: ", reason):
        return Message(subject, re.sub(r"(?m)^ *Gitmem-[\w-]+: .*\n?", "", body).strip(), {})
    return Message(subject, re.sub(f"(?im)^ {_STRUCTURAL}", "", reason.strip("\n")), trailers)
