"""The gate decides which memories are withheld, however well they match a query."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self

from gitmem.index.catalog import Catalog, json_field
from gitmem.index.database import from_json
from gitmem.index.ledger.failures import Suspicion
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.records import measurements
from gitmem.records.following import prevails
from gitmem.records.lifecycle import failure_note
from gitmem.records.record import STANDING, Entry, Record
from gitmem.records.rights import is_protected

_LARGEST_GROUP = 500


def scopes_differ(one: Record, other: Record) -> bool:
    """Two rules for different files or moments can neither repeat nor contradict each other."""
    pairs = ((one.paths, other.paths), (one.when, other.when))
    return one.mode_name != other.mode_name or any(
        mine and theirs and set(mine).isdisjoint(theirs) for mine, theirs in pairs
    )


def are_apart(one: Record, other: Record) -> bool:
    """Whether they were declared distinct, or one supersedes the other."""
    declared = one.id in other.distinct or other.id in one.distinct
    return declared or one.id in other.supersedes or other.id in one.supersedes


def _are_copies(one: Record, other: Record) -> bool:
    """Whether two memories with one text form a group. They need no link, since two clones or two
    stores may each have written it."""
    if are_apart(one, other) or scopes_differ(one, other):
        return False
    if any(record.status == "superseded" and not record.has_failed for record in (one, other)):
        return False
    by_fields = measurements.relation(one, other)
    return by_fields is None or by_fields[0] == "same"


def _linked(catalog: Catalog, record: Record) -> Iterator[Entry]:
    yield from filter(None, map(catalog.get, record.similar))
    yield from catalog.linking_to(record.id, "similar")
    yield from (copy for copy in catalog.with_text(record.text) if _are_copies(record, copy.record))


def group_of(catalog: Catalog, entry: Entry) -> list[Entry]:
    """The memory first, then all its rewordings, in any status."""
    if not entry.record.similar and catalog.is_known_alone(entry):
        return [entry]
    # A note has no group, but it is withheld if it repeats a failed memory word for word.
    if entry.record.kind == "note":
        return [entry, *(copy for copy in catalog.with_text(entry.text) if copy.record.has_failed)]
    if entry.record.kind in ("friction", "prediction", "reference"):
        return [entry]
    members, seen = [entry], {entry.id}
    for member in members:
        for other in _linked(catalog, member.record) if len(members) < _LARGEST_GROUP else ():
            if other.id not in seen:
                seen.add(other.id)
                members.append(other)
    return members


def successors(catalog: Catalog, id: str) -> Iterator[Entry]:
    """The memories that end the supersede chains from this one."""
    pending, seen = [id], {id}
    while pending:
        for entry in catalog.linking_to(pending.pop(), "supersedes"):
            if entry.id not in seen:
                seen.add(entry.id)
                if entry.record.status == "superseded":
                    pending.append(entry.id)
                else:
                    yield entry


def failed_member(group: Sequence[Entry]) -> Record | None:
    """If one wording failed, the whole group is withheld, or the next would be served instead."""
    failed = [member.record for member in group if member.record.has_failed]
    return min(failed, key=lambda record: bool(record.followed_from), default=None)


def _may_suspend(catalog: Catalog, entry: Entry, id: str) -> bool:
    other = catalog.get(id) if catalog.followed else None
    if other and other.store == "followed":
        return prevails(entry.record, other.record)
    return entry.store in ("private", "user")


def open_suspicions(workspace: Workspace) -> Iterator[tuple[Suspicion, Entry]]:
    """A suspicion lapses once its memory has been reworded or is no longer in force."""
    for suspicion in workspace.ledger.suspicions.all():
        entry = workspace.catalog.get(suspicion.id)
        if entry and entry.text == suspicion.text and entry.record.status in STANDING:
            yield suspicion, entry


def can_be_refuted(record: Record) -> bool:
    """A command can show that a fact is stale. That `npm` works does not refute "use pnpm"."""
    return record.kind == "fact" and record.status != "decided" and not is_protected(record)


@dataclass(frozen=True)
class Doubt:
    """A command that used a memory failed on this machine, and `note` says how. The memory is
    refuted if the same command then worked with another value."""

    note: str
    is_refuted: bool


def read_doubts(workspace: Workspace) -> dict[str, Doubt]:
    """By id. A doubt about one wording applies to its whole group."""
    # Where two wordings are in doubt, the one with a replacement comes last, and so wins.
    found = sorted(open_suspicions(workspace), key=lambda pair: bool(pair[0].replacement))
    return {
        member.id: Doubt(one.note, bool(one.replacement) and can_be_refuted(member.record))
        for one, entry in found
        for member in group_of(workspace.catalog, entry)
    }


def clear_doubts(workspace: Workspace, entries: Iterable[Entry]) -> bool:
    """For these memories and their rewordings. True if any was in doubt."""
    ids = [member.id for entry in entries for member in group_of(workspace.catalog, entry)]
    return workspace.ledger.suspicions.clear(ids) > 0


def missing_lines_mark(work_tree: Path) -> str:
    """The name of the ledger mark whose `ids` are the imported memories that this checkout's files
    no longer contain. `importing.follow.notice` keeps it up to date."""
    return f"missing {work_tree}"


class Gate:
    """Says why a memory is withheld on a given day.

    What is local to this machine is read from the ledger when it is first needed, and then kept.
    So make one gate for each request, and not one for each memory.
    """

    def __init__(self, catalog: Catalog, today: date, local: Workspace | None) -> None:
        self.catalog, self.today, self._local = catalog, today, local

    @classmethod
    def local(cls, workspace: Workspace, today: date) -> Self:
        """Also withholds what was refuted on this machine, or is missing from this checkout."""
        return cls(workspace.catalog, today, workspace)

    @classmethod
    def shared(cls, catalog: Catalog, today: date) -> Self:
        """Goes by the stored memories alone, as an eval or a view of the past must."""
        return cls(catalog, today, None)

    @classmethod
    def of(cls, request: Request) -> Self:
        return cls.local(request.workspace, request.today)

    @functools.cached_property
    def doubts(self) -> Mapping[str, Doubt]:
        return read_doubts(self._local) if self._local else {}

    def reread_doubts(self) -> None:
        """Call this after changing the ledger's suspicions."""
        self.__dict__.pop("doubts", None)

    @property
    def refuted(self) -> list[str]:
        return sorted(id for id, doubt in self.doubts.items() if doubt.is_refuted)

    @functools.cached_property
    def missing(self) -> frozenset[str]:
        """The imported memories whose line this checkout's files no longer contain."""
        if not (self._local and (work_tree := self._local.checkout.work_tree)):
            return frozenset()
        saved = self._local.ledger.marks.get(missing_lines_mark(work_tree))
        return frozenset(from_json(saved or "{}").get("ids", ()))

    @functools.cached_property
    def suspended(self) -> Mapping[str, str]:
        """The memories that one of this user's private ones sets aside, each with its id. The
        project's own can set aside a followed one."""
        return {
            id: entry.id
            for entry in self.catalog.linking_to("", "suspends")
            if entry.record.status in STANDING and not entry.record.is_expired(self.today)
            for id in entry.record.suspends
            if _may_suspend(self.catalog, entry, id)
        }

    def why_withheld(self, entry: Entry) -> str | None:
        """One line that opens with the cause, or None if the memory may be served."""
        return self.why_withheld_given(entry.record, failed_member(group_of(self.catalog, entry)))

    def why_withheld_given(self, record: Record, failed: Record | None) -> str | None:
        """The same, for a caller that already knows which member of the group failed, if any."""
        how = f"; it {failure_note(record)}" if record.has_failed else ""
        if record.status == "superseded" or self.catalog.linking_to(record.id, "supersedes"):
            newest = ", ".join(entry.id for entry in successors(self.catalog, record.id))
            return (f"superseded by {newest}" if newest else "superseded") + how
        if record.status not in STANDING:
            return record.status + how
        if record.is_expired(self.today):
            return f"expired after {record.expires}"
        if record.id in self.suspended:
            return f"suspended while {self.suspended[record.id]} applies"
        if record.followed_from and record.id in self.catalog.ignored:
            return "set aside by this project's setting follow.ignore"
        # What failed in a followed repository may well hold in this project.
        if (
            failed
            and not is_protected(record)
            and (record.followed_from or not failed.followed_from)
        ):
            return f"quarantined as a rewording of {failed.id}, which {failure_note(failed)}"
        if record.id in self.missing and record.is_from_a_file:
            return f"withheld in this checkout, where {record.thread} no longer says it"
        if (doubt := self.doubts.get(record.id)) and doubt.is_refuted:
            return f"withheld on this machine: {doubt.note}"
        return None

    def withheld_though_standing(self) -> list[Entry]:
        """Only the memories that some cause points at are read."""
        catalog = self.catalog
        expired = catalog.select(f"{json_field('expires')} < ?", self.today.isoformat())
        rewordings = (one for entry in catalog.failed() for one in group_of(catalog, entry))
        named = {*catalog.targets("supersedes"), *self.suspended, *self.missing, *self.refuted}
        found = {e.id: e for e in (*expired, *rewordings, *filter(None, map(catalog.get, named)))}
        return [e for e in found.values() if e.record.status in STANDING and self.why_withheld(e)]

    def has_failed(self, entry: Entry) -> bool:
        """Whether it was refuted on this machine, or it or a rewording of it was reported bad."""
        return entry.id in self.refuted or failed_member(group_of(self.catalog, entry)) is not None
