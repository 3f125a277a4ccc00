"""What an agent may not do alone."""

from gitmem.model.actor import is_person
from gitmem.model.codec import field_changes
from gitmem.model.record import STANDING, Record

# Counts record use, not content, so anyone may move them.
_COUNTS = frozenset({"hits", "used"})
# Each of these can take a decision out of what is served, or make it say something else.
_SILENCING = frozenset({"text", "kind", "tier", "expires", "paths", "when", "source", "trust"})


def is_guarded(record: Record) -> bool:
    return record.pinned or record.tier == "constitutional"


def is_persons_decision(record: Record) -> bool:
    by_author = record.kind == "decision" and is_person(record.author)
    return record.status in STANDING and (by_author or is_person(record.decided_by or ""))


def _guard_name(record: Record) -> str:
    return "constitutional" if record.tier == "constitutional" else "pinned"


def needs_person(before: Record | None, after: Record) -> str | None:
    """What a person would have to agree to, as a phrase; None where an agent may go ahead."""
    if before is None:
        if is_person(after.author) or after.decided_by:
            return "write a memory in a person's name"
        return f"write a {_guard_name(after)} memory" if is_guarded(after) else None
    changed = field_changes(before, after).keys() - _COUNTS
    if changed and is_guarded(before):
        return f"change the {_guard_name(before)} memory {before.id}"
    if changed and is_guarded(after):
        return f"make {before.id} {_guard_name(after)}"
    if changed & {"author", "decided_by"}:
        return f"change whose word {before.id} is"
    if is_persons_decision(before) and (after.status not in STANDING or changed & _SILENCING):
        return f"overrule {before.id}, which is a person's decision"
    return None
