"""Write a memory: a new one, a repeat of one that is known, or a replacement."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.why import events_of
from gitmem.records import kinds, lifecycle
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.fields import parse_flag, with_fields
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, STARTING_TRUST, Entry, Record, StoreName
from gitmem.records.rights import is_pinned_or_constitutional
from gitmem.records.text import one_line
from gitmem.remember import compare, drafts, neighbours, privacy, supersede, uncompared
from gitmem.remember.commit import Written, commit_plan, parse_reason
from gitmem.remember.dictation import check_states, dictated
from gitmem.remember.neighbours import Judged, Neighbour
from gitmem.remember.results import Remembered

# These say where a repeat came from, and add nothing to what it says.
_ORIGIN_FIELDS = ("source", "thread", "position", "created", "trust")


def conversation_mark(name: str) -> str:
    """Hash a conversation's name, so that a session's id is not shared."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]


def conversation_trailer(request: Request, thread: str | None) -> dict[str, str]:
    """Return the trailer that identifies the conversation. With no session, each day is one."""
    name = thread or request.session or f"{request.actor} {request.today}"
    return {"Conversation": conversation_mark(name)}


def adds_nothing(given: Mapping[str, Any], draft: Record, stored: Record) -> bool:
    """Whether the stored memory already has every field that the request gave."""
    new, old = draft.fields(), stored.fields()
    names = given.keys() - set(_ORIGIN_FIELDS)
    # These fields were already compared, with their units converted.
    if draft.kind == "measurement":
        names -= {"subject", "scope", "window", "value", "unit"}
    # A cite's last part is only the commit at which it was made.
    cites = [{cite.rsplit("-", 3)[0] for cite in record.cites} for record in (draft, stored)]
    return cites[0] <= cites[1] and all(
        new.get(name) == old.get(name) for name in names - {"cites"}
    )


def reinforce_plan(request: Request, draft: Record, stored: Record, reason: str) -> Plan:
    """Plan to count a repeat of a stored memory.

    A repeat does not raise trust or count as a use. Trust rises only if a person other than the
    author repeats it with a better source.
    """
    trailer = conversation_trailer(request, draft.thread)
    conversations = {
        e.conversation for e in events_of(request.workspace, {stored.id}) if e.op != "outcome"
    }
    record = replace(
        stored,
        repeats=stored.repeats + 1,
        conversations=stored.conversations + (trailer["Conversation"] not in conversations),
    )
    confirms = request.is_person and request.actor != stored.author and stored.status in STANDING
    if (
        confirms
        and STARTING_TRUST[draft.source] > STARTING_TRUST[stored.source]
        and not is_pinned_or_constitutional(stored)
    ):
        record = lifecycle.with_source(record, draft.source)
    wording = "Said again." if draft.text == stored.text else f"Said again as: {draft.text}"
    return Plan(
        "reinforce",
        (record,),
        f"{wording}\n\n{reason}".strip(),
        one_line(stored.text),
        trailers=trailer,
    )


class _Planner:
    """Makes the plan for one call of `remember`. It runs under the writers' lock, and may rerun.

    A writer who was shown neighbours may send the same text again with a flag, such as
    `--distinct`. The plan then changes the memory that the first call stored, and adds no second
    one.
    """

    def __init__(
        self,
        request: Request,
        draft: Record,
        given: Mapping[str, Any],
        store: StoreName,
        reason: str,
    ) -> None:
        self._request, self._store = request, store
        self._draft, self._given, self._reason = draft, given, reason
        self.judged: list[Judged] = []

    def _plan(self, op: str, records: Sequence[Record], fallback: str = "") -> Plan:
        trailer = conversation_trailer(self._request, self._draft.thread)
        return Plan(op, tuple(records), self._reason or fallback, trailers=trailer)

    def _reinforce(self, stored: Record) -> Plan:
        return reinforce_plan(self._request, self._draft, stored, self._reason)

    def _first_attempt(self, attached: str | None = None) -> Record | None:
        """Find what an earlier call stored: this exact text, with a link, an open friction, or a
        neighbour that could not be compared."""
        for entry in self._request.catalog.with_text(self._draft.text):
            others = neighbours.attached_to(self._request.workspace, entry.record)
            others |= self._request.ledger.pairs.others_of(entry.id)
            is_here = entry.store == self._store and entry.record.status in STANDING
            if is_here and (attached in others if attached else others):
                return entry.record
        return None

    def _can_absorb(self, judged: Judged) -> bool:
        """Whether the draft can be counted as a repeat of this neighbour."""
        stored = judged.entry.record
        if judged.verdict.relation != "same" or judged.entry.store != self._store:
            return False
        in_force = not stored.is_expired(self._request.today)
        return stored.has_failed or (in_force and adds_nothing(self._given, self._draft, stored))

    def by_default(self) -> Plan:
        self.judged = neighbours.find(self._request.workspace, self._draft)
        if same := next(filter(self._can_absorb, self.judged), None):
            return self._reinforce(same.entry.record)
        records = neighbours.linked(self._request, self._draft, self.judged)
        conflicts = " ".join(
            f"Conflicts with {id}."
            for friction in records[1:]
            for id in friction.about
            if id != self._draft.id
        )
        return self._plan("remember", records, conflicts)

    def same_as(self, id: str) -> Plan:
        stored = self._request.catalog.find(id).record
        if stored.status not in STANDING and not stored.has_failed:
            raise Refused(f"{id} is {stored.status}, so a repeat of it would not be served")
        plan = self._reinforce(stored)
        first = self._first_attempt(id)
        return plan.including(lifecycle.retire(first)) if first else plan

    def distinct(self) -> Plan:
        first = self._first_attempt()
        record = first or self._draft
        judged = neighbours.find(self._request.workspace, record)
        binding = [j for j in judged if not self._request.is_person or j.verdict.relation == "same"]
        if failed := neighbours.failure_repeated(self._request.workspace, binding):
            raise Refused(
                neighbours.failure_warning(failed),
                "revalidate it, or correct it with --supersedes",
            )
        apart = {j.entry.id for j in judged if j.is_duplicate or j.is_conflict}
        apart |= {j.entry.id for j in neighbours.uncompared(judged)}
        apart |= neighbours.attached_to(self._request.workspace, record)
        self.judged = [j for j in judged if j.entry.id not in apart]
        record = replace(record, distinct=tuple(sorted({*record.distinct, *apart})))
        reason = f"Is another thing than {', '.join(sorted(apart))}." if apart else ""
        op = "distinguish" if first else "remember"
        return self._plan(op, neighbours.unlinked(self._request.workspace, record, apart), reason)

    def supersede(self, ids: Sequence[str]) -> Plan:
        targets = [self._request.catalog.find(id) for id in ids]
        record = self._draft
        if (first := self._first_attempt(ids[0])) and first.id not in ids:
            kept = {name: getattr(record, name) for name in ("kind", "tier", "status", "pinned")}
            scope = {
                name: getattr(first, name) or getattr(record, name)
                for name in ("topic", "paths", "when")
            }
            record = with_fields(first, {**kept, **scope, **self._given})
        records, self.judged = supersede.replace_memories(self._request, record, targets)
        return self._plan("supersede", records, f"Replaces {', '.join(ids)}.")


def _find_all(workspace: Workspace, ids: Sequence[str]) -> list[Entry]:
    return list({entry.id: entry for entry in map(workspace.catalog.find, ids)}.values())


def _choose_store(
    workspace: Workspace, draft: Record, asked: StoreName | None, named: Sequence[Entry]
) -> StoreName:
    name = supersede.common_store(asked, named)
    if name != "project" or not workspace.policy.keeps_private(draft):
        return name
    if named:
        raise Refused(
            f"the policy keeps such a memory private, so it cannot change {named[0].id}",
            "remember it on its own, and a person can publish it",
        )
    return "private"


def _private_store_warning(kind: str, named: Sequence[Entry]) -> str:
    untouched = f", and the shared memory {named[0].id} is unchanged" if named else ""
    return (
        f"this may contain {kind}, so it is in the private store{untouched}; "
        "if it does not, a person can share it with `gitmem publish`"
    )


def remember(
    request: Request,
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
    given = drafts.checked_fields(request, fields, is_new=True)
    if given.get("private") is not None and parse_flag(given["private"]):
        store = store or "private"
    named = _find_all(request.workspace, supersedes if same_as is None else [same_as])
    like = named[0].record if supersedes else None
    draft = drafts.new_record(request, text, given, like=like)
    said = dictated(
        request, quote, why, check_states(request.workspace, draft, [e.record for e in named])
    )
    request, reason = said.request, parse_reason(said.why)
    if said.quote:
        given = given | {"quote": said.quote}
        draft = drafts.new_record(request, text, given, like=like)
    name, warnings = _choose_store(request.workspace, draft, store, named), []
    if name == "private" and not (store or named):
        warnings.append("the policy keeps this in the private store")
    elif name == "project" and (kind := privacy.sensitive_content(request, draft)):
        warnings.append(_private_store_warning(kind, named))
        name, named = "private", []
    draft = drafts.placed(request.workspace, draft, name)
    if draft.kind != "note" and same_as is None:
        neighbours.warm_up(request.workspace, draft.text)
    planner = _Planner(request, draft, given, name, reason)

    def make_plan() -> Plan:
        if named:
            ids = [entry.id for entry in named]
            return planner.supersede(ids) if supersedes else planner.same_as(ids[0])
        return planner.distinct() if distinct else planner.by_default()

    written = commit_plan(request, name, make_plan)
    if written.plan and not written.proposal and written.plan.op != "reinforce":
        compare.note_compared(request.workspace, written.plan.records[:1])
        uncompared.note(request, written.plan.records[0], planner.judged, in_bulk=False)
    return _result(request, planner, written, name, warnings)


def _result(
    request: Request,
    planner: _Planner,
    written: Written,
    name: StoreName,
    store_warnings: Sequence[str],
) -> Remembered:
    assert written.plan
    record = written.plan.records[0]
    failed = record if record.has_failed else None
    if record.similar and not written.proposal:
        failed = failed or neighbours.failure_repeated(request.workspace, planner.judged)
    warnings = []
    if failed:
        warnings.append(f"not served: {neighbours.failure_warning(failed)}")
    if record.is_expired(request.today):
        warnings.append(f"not served: it expired after {record.expires}")
    warnings += [*kinds.missing_field_warnings(record), *store_warnings]
    has_superseded = written.plan.op == "supersede" and not written.proposal
    return Remembered(
        id=record.id,
        action=written.action("reinforced" if written.plan.op == "reinforce" else "created"),
        proposal=written.proposal,
        commit=written.commit,
        store=name,
        neighbours=neighbours.for_writer(planner.judged),
        superseded=record.supersedes if has_superseded else (),
        warnings=tuple(warnings),
    )


def known(request: Request, text: str, fields: Mapping[str, object]) -> tuple[Neighbour, ...]:
    """Return the stored memories that a text repeats, contradicts or is near. Nothing is
    written."""
    given = drafts.checked_fields(request, fields, is_new=True)
    draft = drafts.new_record(request, text, given)
    return neighbours.for_writer(neighbours.find(request.workspace, draft))
