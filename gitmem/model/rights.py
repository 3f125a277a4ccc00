"""What an agent may not do alone."""

from collections.abc import Callable

from gitmem.model.actor import is_person
from gitmem.model.codec import field_changes
from gitmem.model.record import COUNTS, STANDING, Record

# Finds another memory as it will be once the change is made.
Lookup = Callable[[str], Record | None]

# These record use and report trouble. They change nothing that a reader is given.
_BOOKKEEPING = frozenset({*COUNTS, "used", "failed_checks"})
_REPORT = frozenset({"failure", "failed"})
# Each of these can take a decision out of what is served, or make it say something else.
_SILENCING = frozenset({"text", "kind", "tier", "expires", "paths", "when", "source", "check"})
_ENDED = ("superseded", "retired")


def is_guarded(record: Record) -> bool:
    return record.pinned or record.tier == "constitutional"


def is_persons_decision(record: Record) -> bool:
    by_author = record.kind == "decision" and is_person(record.author)
    return by_author or is_person(record.decided_by or "")


def is_protected(record: Record) -> bool:
    """No agent can stop it from being served."""
    return is_guarded(record) or (record.status in STANDING and is_persons_decision(record))


def _guard_name(record: Record) -> str:
    return "constitutional" if record.tier == "constitutional" else "pinned"


def is_moot(friction: Record, lookup: Lookup) -> bool:
    """One side has been superseded or retired, so there is nothing left to settle."""
    return any((side := lookup(id)) and side.status in _ENDED for id in friction.about)


def _about_a_friction(before: Record, changed: set[str], lookup: Lookup) -> str | None:
    if (
        not before.about
        or before.status != "open"
        or (changed == {"status"} and is_moot(before, lookup))
    ):
        return None
    sides = [side for id in before.about if (side := lookup(id))]
    if len(before.about) == 1 or any(is_protected(side) or side.failure for side in sides):
        return f"settle the friction {before.id}, which is for a person"
    return None


def _about_a_new_memory(record: Record, lookup: Lookup) -> str | None:
    if is_person(record.author) or record.decided_by:
        return "write a memory in a person's name"
    if is_guarded(record):
        return f"write a {_guard_name(record)} memory"
    replaced = [old for id in record.supersedes if (old := lookup(id)) and not old.has_failed]
    if record.source == "external" and any(old.source != "external" for old in replaced):
        return "let an external source displace a more trusted one"
    return None


def needs_person(before: Record | None, after: Record, lookup: Lookup) -> str | None:
    """What a person would have to agree to, as a phrase; None where an agent may go ahead."""
    if before is None:
        return _about_a_new_memory(after, lookup)
    changed = (
        field_changes(before, after).keys() - _BOOKKEEPING - (_REPORT if after.failure else set())
    )
    if not changed:
        return None
    if is_guarded(before):
        return f"change the {_guard_name(before)} memory {before.id}"
    if is_guarded(after):
        return f"make {before.id} {_guard_name(after)}"
    if changed & {"author", "decided_by"}:
        return f"change whose word {before.id} is"
    lowered = after.status not in STANDING or after.trust < before.trust
    if is_protected(before) and (lowered or changed & {*_SILENCING, "failure"}):
        return f"overrule {before.id}, which is a person's decision"
    if before.failure and "check" in changed:
        return f"change the check of {before.id} while it is failing"
    return _about_a_friction(before, changed, lookup)
