"""Write a memory: a new one, a repeat of one that is known, or a replacement."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gitmem.acts import drafting, repeating, replacing
from gitmem.acts.change import Change
from gitmem.acts.dictation import dictated, upholding
from gitmem.caller import Caller
from gitmem.errors import InvalidInput, Refused
from gitmem.learn import comparing, frictions, linking, neighbours
from gitmem.learn.neighbours import Judged, Neighbour
from gitmem.model import lifecycle, loops
from gitmem.model.audit import Act
from gitmem.model.entry import Entry
from gitmem.model.fields import parse_flag, with_fields
from gitmem.model.record import STANDING, Record, StoreName
from gitmem.workspace import Workspace
from gitmem.write import privacy
from gitmem.write.commit import Written, parse_reason


@dataclass(frozen=True)
class Remembered(Change):
    """`action` is "created", "proposed", or "reinforced" where the memory `id` had said this."""

    store: StoreName
    neighbours: tuple[Neighbour, ...]
    superseded: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "store": self.store,
            "neighbours": [neighbour.to_json() for neighbour in self.neighbours],
            "superseded": list(self.superseded),
        }


class _Writing:
    """One call of `remember`. Its plans run under the writers' lock, and may run again.

    A writer who was shown neighbours answers by giving the same text again with a flag. The memory
    that the first call stored is then changed, not doubled.
    """

    def __init__(
        self,
        workspace: Workspace,
        caller: Caller,
        draft: Record,
        given: Mapping[str, Any],
        store: StoreName,
        reason: str,
    ) -> None:
        self._workspace, self._caller, self._store = workspace, caller, store
        self._draft, self._given, self._reason = draft, given, reason
        self.judged: list[Judged] = []

    def _act(self, op: str, records: Sequence[Record], fallback: str = "") -> Act:
        trailer = repeating.conversation_trailer(self._caller, self._draft.thread)
        return Act(op, tuple(records), self._reason or fallback, trailers=trailer)

    def _reinforce(self, stored: Record) -> Act:
        return repeating.reinforcing(
            self._workspace, self._caller, self._draft, stored, self._reason
        )

    def _first_attempt(self, attached: str | None = None) -> Record | None:
        """The standing memory with this very text, if it is linked to or disputes another."""
        for entry in self._workspace.catalog.with_text(self._draft.text):
            others = linking.attached_to(self._workspace, entry.record)
            is_here = entry.store == self._store and entry.record.status in STANDING
            if is_here and (attached in others if attached else others):
                return entry.record
        return None

    def _can_absorb(self, judged: Judged) -> bool:
        stored = judged.entry.record
        if judged.verdict.relation != "same" or judged.entry.store != self._store:
            return False
        in_force = not stored.is_expired(self._caller.now.date())
        return stored.has_failed or (
            in_force and repeating.adds_nothing(self._given, self._draft, stored)
        )

    def plainly(self) -> Act:
        self.judged = neighbours.find(self._workspace, self._draft)
        if same := next(filter(self._can_absorb, self.judged), None):
            return self._reinforce(same.entry.record)
        records = linking.linked(self._workspace, self._caller, self._draft, self.judged)
        conflicts = " ".join(
            f"Conflicts with {id}."
            for friction in records[1:]
            for id in friction.about
            if id != self._draft.id
        )
        return self._act("remember", records, conflicts)

    def same_as(self, id: str) -> Act:
        stored = self._workspace.catalog.find(id).record
        if stored.status not in STANDING and not stored.has_failed:
            raise Refused(f"{id} is {stored.status}, so a repeat of it would not be served")
        act = self._reinforce(stored)
        first = self._first_attempt(id)
        return act.including(lifecycle.retire(first)) if first else act

    def distinct(self) -> Act:
        first = self._first_attempt()
        record = first or self._draft
        judged = neighbours.find(self._workspace, record)
        binding = [j for j in judged if not self._caller.is_person or j.verdict.relation == "same"]
        if failed := linking.failure_repeated(self._workspace, binding):
            raise Refused(
                f"{linking.failure_warning(failed)}; revalidate it, or correct it with --supersedes"
            )
        apart = {j.entry.id for j in judged if j.is_duplicate or j.is_conflict}
        apart |= linking.attached_to(self._workspace, record)
        self.judged = [j for j in judged if j.entry.id not in apart]
        record = replace(record, distinct=tuple(sorted({*record.distinct, *apart})))
        reason = f"Is another thing than {', '.join(sorted(apart))}." if apart else ""
        op = "distinguish" if first else "remember"
        return self._act(op, linking.unlinked(self._workspace, record, apart), reason)

    def superseding(self, ids: Sequence[str]) -> Act:
        targets = [self._workspace.catalog.find(id) for id in ids]
        record = self._draft
        if (first := self._first_attempt(ids[0])) and first.id not in ids:
            kept = {name: getattr(record, name) for name in ("kind", "tier", "status", "pinned")}
            scope = {
                name: getattr(first, name) or getattr(record, name)
                for name in ("topic", "paths", "when")
            }
            record = with_fields(first, {**kept, **scope, **self._given})
        records, self.judged = replacing.superseding(self._workspace, self._caller, record, targets)
        return self._act("supersede", records, f"Replaces {', '.join(ids)}.")


def _named(workspace: Workspace, ids: Sequence[str]) -> list[Entry]:
    return list({entry.id: entry for entry in map(workspace.catalog.find, ids)}.values())


def _home(
    workspace: Workspace, draft: Record, asked: StoreName | None, named: Sequence[Entry]
) -> StoreName:
    name = replacing.common_store(asked, named)
    if name != "project" or not workspace.policy.keeps_private(draft):
        return name
    if named:
        raise Refused(
            f"the policy keeps such a memory private, so it cannot change {named[0].id}; "
            "remember it on its own, and a person can publish it"
        )
    return "private"


def _kept_private(kind: str, named: Sequence[Entry]) -> str:
    untouched = "".join(f", and the shared memory {entry.id} is unchanged" for entry in named[:1])
    return (
        f"this may hold {kind}, so it is in the private store{untouched}; "
        "if it holds none, a person can share it with `gitmem publish`"
    )


def remember(
    workspace: Workspace,
    caller: Caller,
    text: str,
    fields: Mapping[str, object],
    *,
    supersedes: Sequence[str] = (),
    same_as: str | None = None,
    distinct: bool = False,
    store: StoreName | None = None,
    why: str | None = None,
    quote: str | None = None,
) -> Remembered:
    if bool(supersedes) + (same_as is not None) + distinct > 1:
        raise InvalidInput("give only one of supersedes, same-as and distinct")
    given = drafting.checked_fields(workspace, caller, fields, is_new=True)
    if given.get("private") is not None and parse_flag(given["private"]):
        store = store or "private"
    named = _named(workspace, supersedes if same_as is None else [same_as])
    like = named[0].record if supersedes else None
    draft = drafting.new_record(workspace, caller, text, given, like=like)
    said = dictated(
        workspace, caller, quote, why, upholding(workspace, draft, [e.record for e in named])
    )
    caller, reason = said.caller, parse_reason(said.why)
    if said.quote:
        given = given | {"quote": said.quote}
        draft = drafting.new_record(workspace, caller, text, given, like=like)
    name, warnings = _home(workspace, draft, store, named), []
    if name == "private" and not (store or named):
        warnings.append("the policy keeps this in the private store")
    elif name == "project" and (kind := privacy.doubt(workspace, caller, draft)):
        warnings.append(_kept_private(kind, named))
        name, named = "private", []
    draft = drafting.placed(workspace, draft, name)
    if draft.kind != "note" and same_as is None:
        neighbours.warm_up(workspace, draft.text)
    writing = _Writing(workspace, caller, draft, given, name, reason)

    def plan() -> Act:
        if named:
            ids = [entry.id for entry in named]
            return writing.superseding(ids) if supersedes else writing.same_as(ids[0])
        return writing.distinct() if distinct else writing.plainly()

    written = frictions.commit_settling(workspace, caller, name, plan)
    if written.act and not written.proposal and written.act.op != "reinforce":
        comparing.note_compared(workspace, written.act.records[:1])
    return _result(workspace, caller, writing, written, name, warnings)


def _result(
    workspace: Workspace,
    caller: Caller,
    writing: _Writing,
    written: Written,
    name: StoreName,
    about_its_store: Sequence[str],
) -> Remembered:
    assert written.act
    record = written.act.records[0]
    failed = record if record.has_failed else None
    if record.similar and not written.proposal:
        failed = failed or linking.failure_repeated(workspace, writing.judged)
    warnings = [
        f"not served: {linking.failure_warning(failed)}" if failed else "",
        f"not served: it expired after {record.expires}" * record.is_expired(caller.now.date()),
        *loops.wanting(record),
        *about_its_store,
    ]
    return Remembered(
        id=record.id,
        action=written.action("reinforced" if written.act.op == "reinforce" else "created"),
        proposal=written.proposal,
        commit=written.commit,
        store=name,
        neighbours=neighbours.for_writer(writing.judged),
        superseded=record.supersedes
        if written.act.op == "supersede" and not written.proposal
        else (),
        warnings=tuple(filter(None, warnings)),
    )


def known(
    workspace: Workspace, caller: Caller, text: str, fields: Mapping[str, object]
) -> tuple[Neighbour, ...]:
    given = drafting.checked_fields(workspace, caller, fields, is_new=True)
    draft = drafting.new_record(workspace, caller, text, given)
    return neighbours.for_writer(neighbours.find(workspace, draft))
