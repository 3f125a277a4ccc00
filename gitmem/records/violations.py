"""Check a change of one memory against the policy. Writes, git hooks and sync all use this."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from gitmem.records import rights
from gitmem.records.codec import field_changes
from gitmem.records.lifecycle import is_exhausted
from gitmem.records.policy import BYTES_PER_TOKEN, MOST_CORE_TOKENS, Policy
from gitmem.records.record import STANDING, Record
from gitmem.records.secrets.scan import SECRET_FIX, field_lines, find_secret, may_hold_secret

CORE_FIX = "shorten, unpin or retire some"

# The bytes that the core adds for its headings, and for each memory's label.
_FRAME_BYTES, _LABEL_BYTES = 280, 60
_SERVED_FIELDS = ("trouble", "fix", "release", "uncertain")
_TRUST_ROUNDING = 0.005
# What a bad outcome changes. It must take effect at once, so it never waits for review.
_QUARANTINE = frozenset({"status", "was", "failure", "failed", "quarantines", "trust"})


class Memories(Protocol):
    """The other memories, as they are once the change is made."""

    def get(self, id: str) -> Record | None: ...

    def successors(self, id: str) -> list[Record]: ...

    def core_memories(self) -> list[Record]: ...


@dataclass(frozen=True)
class Fault:
    """One way in which a change breaks the policy. `line`, or else `field`, says where.

    If `needs_person` is set, the change can be proposed instead, and `change` describes the part
    that needs a person.
    """

    field: str
    problem: str
    fix: str
    needs_person: bool = False
    is_secret: bool = False
    change: str = ""
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.problem}; {self.fix}"


@dataclass(frozen=True)
class Author:
    """Who made a change. `claims_person` is for a person's name without a signature to prove it."""

    is_person: bool
    claims_person: bool = False
    op: str | None = None


def _check_secrets(new: dict[str, object]) -> Iterator[Fault]:
    if not may_hold_secret("\n".join(field_lines(new))):
        return
    for name, value in new.items():
        if kind := find_secret(
            str(value) if name == "text" else "\n".join(field_lines({name: value}))
        ):
            where = "the text" if name == "text" else "a field"
            yield Fault(
                name, f"{where} contains what looks like {kind}", SECRET_FIX, is_secret=True
            )


def _check_supersedes(after: Record, added: set[str], memories: Memories) -> Iterator[Fault]:
    for id in sorted(added):
        if memories.get(id) is None:
            yield Fault(
                "supersedes", f"it supersedes {id}, which does not exist", "correct that id"
            )
    pending, seen = list(added), set()
    while pending:
        if (id := pending.pop()) == after.id:
            yield Fault("supersedes", "its supersedes lead back to itself", "remove one link")
            return
        if id not in seen and (older := memories.get(id)):
            seen.add(id)
            pending += older.supersedes


def _check_status(
    before: Record, after: Record, author: Author, memories: Memories
) -> Iterator[Fault]:
    if "superseded" in (before.status, after.status):
        newer = memories.successors(after.id)
        if after.status == "superseded" and not newer:
            fix = "name it under `supersedes` in its replacement, or retire it"
            yield Fault("status", "it is marked superseded, but nothing supersedes it", fix)
        if after.status != "superseded" and newer:
            problem = f"it is marked {after.status}, but {newer[0].id} supersedes it"
            yield Fault("status", problem, "use `gitmem undo` to take a supersede back")
    if before.has_failed and not after.has_failed:
        is_allowed = author.is_person or (author.op == "revalidate" and not is_exhausted(before))
        if after.failure or not is_allowed:
            fix = f"run `gitmem revalidate {after.id}`, or supersede it"
            yield Fault("status", "it leaves quarantine with no revalidation", fix)


def core_room(policy: Policy) -> int:
    """Return the size limit of the core, in bytes."""
    return min(policy.budgets_core_tokens, MOST_CORE_TOKENS) * BYTES_PER_TOKEN


def _core_size(record: Record | None) -> int:
    if (
        record is None
        or record.status not in STANDING
        or not rights.is_pinned_or_constitutional(record)
    ):
        return 0
    details = [
        record.where_and_when,
        *(str(record.details.get(name) or "") for name in _SERVED_FIELDS),
    ]
    served = record.text + "".join(f"\n({detail})" for detail in details if detail)
    return len(served.replace("\n", "\n  ").encode()) + _LABEL_BYTES


def core_overflow(core: list[Record], policy: Policy) -> str | None:
    room = core_room(policy)
    size = _FRAME_BYTES + sum(map(_core_size, core))
    return f"{size:,} bytes, which overflows the core's {room:,}" if core and size > room else None


def _check_core_size(
    before: Record | None, after: Record, policy: Policy, memories: Memories
) -> Iterator[Fault]:
    grows = _core_size(after) > _core_size(before)
    if grows and (overflow := core_overflow(memories.core_memories(), policy)):
        problem = f"constitutional and pinned memories would take {overflow}"
        yield Fault("pinned" if after.pinned else "tier", problem, CORE_FIX)


def _missing_review(before: Record | None, after: Record, policy: Policy) -> str | None:
    changed = rights.content_changes(before, after) if before else {"text"}
    if after.kind == "friction" or not changed or (after.has_failed and changed <= _QUARANTINE):
        return None
    if any(record and policy.wants_review(record) for record in (before, after)):
        return "make this change without the review that the policy asks for"
    return None


def _check_rights(
    before: Record | None, after: Record, author: Author, policy: Policy, memories: Memories
) -> Iterator[Fault]:
    what = rights.needs_person(before, after, memories.get, claims_person=author.claims_person)
    if what := what or (None if author.claims_person else _missing_review(before, after, policy)):
        changed = (
            rights.content_changes(before, after)
            if before
            else {"pinned" if after.pinned else "tier"}
        )
        yield person_only_fault(min(changed, default="text"), what, author)
    elif before and before.source != after.source == "direct" and not author.claims_person:
        yield person_only_fault("source", f"make {after.id} a person's direct word", author)


def person_only_fault(field: str, what: str, author: Author) -> Fault:
    if author.claims_person:
        problem = f"only a listed signer may {what}"
        return Fault(
            field,
            problem,
            "sign the commit with a key in people.signers",
            needs_person=True,
            change=what,
        )
    fix = "make the change with gitmem, which proposes it to a person"
    return Fault(field, f"an agent may not {what}", fix, needs_person=True, change=what)


def check_change(
    before: Record | None, after: Record, author: Author, policy: Policy, memories: Memories
) -> Iterator[Fault]:
    """Yield the faults that a change introduces. Old ones are ignored, so they can be repaired."""
    new = after.to_json()
    if before:
        new = {name: value for name, (_, value) in field_changes(before, after).items()}
    yield from _check_secrets(new)
    if before is None and after.status == "retired" and not (after.supersedes or after.failure):
        # Such a memory is never served, and cannot stop another from being served.
        return
    if new.keys() & {"tier", "expires"} and after.tier == "constitutional" and after.expires:
        yield Fault("expires", "a constitutional memory never expires", "drop the date or the tier")
    if new.keys() & {"kind", "expires"} and after.kind == "hold" and not after.expires:
        yield Fault(
            "expires",
            "a hold needs an expiry",
            "give one such as 2027-01-15 or 14d, or make it a rule",
        )
    # When a person imports a memory, it keeps the trust that the other tool gave it.
    inherited = before is None and after.ref is not None and author.is_person
    allowed = max(after.trust_ceiling, before.trust if before and "source" not in new else 0)
    if after.trust > allowed + _TRUST_ROUNDING and not inherited:
        problem = f"its trust is above the {after.trust_ceiling} that its source and outcomes allow"
        yield Fault("trust", problem, "lower it, and let good outcomes raise it")
    yield from _check_supersedes(
        after, set(after.supersedes) - set(before.supersedes if before else ()), memories
    )
    if before and (before.status, before.has_failed) != (after.status, after.has_failed):
        yield from _check_status(before, after, author, memories)
    yield from _check_core_size(before, after, policy, memories)
    if not author.is_person:
        yield from _check_rights(before, after, author, policy, memories)
