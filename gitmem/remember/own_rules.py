"""Keep what the user has told an agent as their own rule: under their name, and private.

The agent or the reader has said what the words mean. Their quote has been found in a prompt.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from gitmem.index.ledger.capture import HeardRule
from gitmem.index.request import Request
from gitmem.index.terms import term_set
from gitmem.recall.gate import Gate
from gitmem.recall.prompts import pasted
from gitmem.records import lifecycle
from gitmem.records.actor import is_person, person
from gitmem.records.dates import parse_time
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.guard import GUARD_FIELDS, guard_of, has_guard
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Entry, Record, StoreName
from gitmem.records.rights import is_pinned_or_constitutional
from gitmem.records.sharing import quotation
from gitmem.records.text import folded, one_line
from gitmem.remember import compare, drafts, neighbours, quotes, soft_guards, uncompared
from gitmem.remember.commit import Written, commit_plan, store_of
from gitmem.remember.dictation import is_related
from gitmem.remember.neighbours import Judged
from gitmem.remember.quotes import Said
from gitmem.remember.remember import reinforce_plan
from gitmem.remember.results import Remembered
from gitmem.remember.sameness import Verdict
from gitmem.remember.suggestions import Suggestion, suggest

RULE = "told"
_QUOTE_LENGTH = 600
_NEWS_LENGTH = 160
# For a hold whose end the user gave as an event, and not as a day.
_USUAL_HOLD = timedelta(days=14)
_OTHER_SCRIPT = re.compile(r"[^\W\x00-\u024f]")
_BINDING = ("rule", "decision", "hold", "regression")
# It does not quote the rule, since it may be shown in another folder.
_NOT_KEPT = (
    "gitmem did not keep a rule that is only about one folder, since that folder has no memory. "
    "To keep such rules there: gitmem init"
)


@dataclass(frozen=True)
class Instruction:
    """`fields` may have a guard with its examples. `same_as` and `against` name the memories that
    it repeats and contradicts. If `against` is None the model did not say, so the judge decides.
    If it did, it has looked at the memories in `compared`."""

    text: str
    quote: str
    said: Said
    fields: Mapping[str, Any]
    is_personal: bool = False
    same_as: str | None = None
    against: Sequence[str] | None = None
    compared: Sequence[str] = ()
    by_reader: bool = False


def as_user(request: Request, said: Said) -> Request:
    user = person(request.checkout.user[0])
    return replace(request, actor=user, via=f"agent:{said.agent}", session=said.session)


def in_news(record: Record) -> str:
    return f'"{one_line(record.text, _NEWS_LENGTH)}"'


def is_theirs(entry: Entry) -> bool:
    """Whether the user's word alone may replace it."""
    record = entry.record
    is_firm = is_pinned_or_constitutional(record) or (has_guard(record) and not record.guard_soft)
    return entry.store in ("private", "user") and not is_firm


def _draft(request: Request, told: Instruction) -> Record:
    then = parse_time(told.said.time)
    skipped = (*GUARD_FIELDS, *soft_guards.EXAMPLES)
    fields = {name: value for name, value in told.fields.items() if name not in skipped}
    # "Until Friday" is counted from the day on which it was said.
    request = replace(request, now=then)
    fields = drafts.checked_fields(request, fields, is_new=True)
    if fields.get("expires") or fields.get("kind") == "hold":
        fields |= {"kind": "hold", "expires": fields.get("expires") or then.date() + _USUAL_HOLD}
    else:
        fields |= {"kind": fields.get("kind") or "rule", "tier": "strategic"}
    quote = one_line(told.quote, _QUOTE_LENGTH)
    fields |= {"source": "direct", "quote": quote, "told_to": told.said.agent}
    return drafts.new_record(request, told.text, fields)


class _Keeper:
    """Works out what one instruction changes, and commits that."""

    def __init__(self, request: Request, told: Instruction) -> None:
        self._request, self._told = as_user(request, told.said), told
        self._store: StoreName = "user" if told.is_personal else "private"
        self._draft = drafts.placed(request.workspace, _draft(self._request, told), self._store)
        self._reason = quotation(f"agent:{told.said.agent}", str(self._draft.quote))
        self._warnings: list[str] = []
        self._judged: list[Judged] = []
        self._cleared: list[str] = []
        self._heard = request.ledger.heard.in_prompt(told.said.session, told.said.text)
        try:
            self._draft = soft_guards.with_soft_guard(self._draft, told.fields)
        except InvalidInput as error:
            self._warnings.append(f"its guard was left out: {error}")

    def _judge(self) -> list[Judged]:
        """The judge's verdicts, overruled by the model's where it gave one."""
        told, catalog = self._told, self._request.catalog
        judged = {j.entry.id: j for j in neighbours.find(self._request.workspace, self._draft)}
        said_together = {heard.id for heard in self._heard}
        for id, one in judged.items():
            was_cleared = told.against is not None and id in told.compared
            if one.is_conflict and (was_cleared or id in said_together):
                judged[id] = replace(one, verdict=replace(one.verdict, relation="related"))
                if id not in (told.same_as, *(told.against or ())):
                    self._cleared.append(id)
        claims = {told.same_as or "": Verdict("same", 1, "the user said it again")}
        claims |= dict.fromkeys(
            told.against or (), Verdict("conflict", 1, "the user said otherwise")
        )
        for id, verdict in claims.items():
            if (entry := catalog.get(id)) and entry.record.status in STANDING:
                judged[id] = Judged(entry, verdict)
        return [one for one in judged.values() if one.entry.store != "reference"]

    def _repeats(self, judged: Judged) -> bool:
        """Whether a memory in force already says it, with the same weight and reach."""
        entry, draft = judged.entry, self._draft
        stored = entry.record
        is_this_prompts = any(heard.id == entry.id for heard in self._heard)
        # The judge leaves most rewordings as "similar", but the same words need no judge.
        is_same = (
            judged.verdict.relation == "same"
            or (judged.is_duplicate and is_this_prompts)
            or (judged.is_duplicate and folded(str(stored.quote)) == folded(str(draft.quote)))
        )
        binds = entry.is_own_rule or (stored.kind in _BINDING and is_person(stored.author))
        reaches_as_far = (
            (not stored.paths or set(draft.paths) == set(stored.paths))
            and (not stored.when or set(draft.when) == set(stored.when))
            and (not stored.expires or (draft.expires or stored.expires.max) <= stored.expires)
            and (self._store != "user" or entry.store == "user")
        )
        is_served = entry.store != "followed" and not Gate.of(self._request).why_withheld(entry)
        return is_same and binds and is_served and (reaches_as_far or is_this_prompts)

    def _result(self, entry: Entry | Record, action: str, written: Written) -> Remembered:
        told, settled = self._told, self._earlier_words()
        heard = HeardRule(entry.id, told.quote, told.by_reader, action != "reinforced")
        self._request.ledger.heard.note(told.said.session, told.said.text, heard, self._request.now)
        return Remembered(
            id=entry.id,
            action=action,
            commit=written.commit,
            proposal=written.proposal,
            store=store_of(entry) if isinstance(entry, Entry) else self._store,
            neighbours=neighbours.for_writer([j for j in self._judged if j.entry not in settled]),
            superseded=() if isinstance(entry, Entry) else entry.supersedes,
            warnings=tuple(self._warnings),
        )

    def _make_a_hold(self, entry: Entry) -> Written:
        """The agent recorded these words without their end, so what they replaced comes back."""
        request, rule, draft = self._request, entry.record, self._draft
        earlier = list(filter(None, map(request.catalog.get, rule.supersedes)))
        hold = replace(
            rule,
            **{name: getattr(draft, name) for name in ("kind", "tier", "expires", "refresh")},
            supersedes=(),
            suspends=(*rule.suspends, *rule.supersedes),
            distinct=(*rule.distinct, *rule.supersedes),
        )
        records = (hold, *(lifecycle.reinstate(old.record) for old in earlier))
        written = commit_plan(request, store_of(entry), Plan("edit", records, self._reason))
        line = f"gitmem keeps {in_news(hold)} only through {hold.expires}"
        request.ledger.news.add(line, request.now)
        return written

    def is_a_translation(self, entry: Entry) -> bool:
        """Whether it says this in another script, which the judge cannot read. The names in the two
        must agree, since one sentence may hold two rules."""
        texts = (self._draft.text, entry.text)
        is_latin = [not _OTHER_SCRIPT.search(text) for text in texts]
        names = [{term for term in term_set(text) if term.isascii()} for text in texts]
        return is_latin[0] != is_latin[1] and names[is_latin[0]] <= names[is_latin[1]]

    def repeat(self, entry: Entry) -> Remembered:
        """Nothing is committed to a shared memory, since the user did not choose to share this."""
        request, written = self._request, Written()
        is_new = any(heard.id == entry.id and heard.is_new for heard in self._heard)
        if is_new and self._draft.expires and not entry.record.expires:
            written = self._make_a_hold(entry)
        elif entry.store != "project" and all(heard.id != entry.id for heard in self._heard):

            def make_plan() -> Plan:
                stored = request.catalog.find(entry.id).record
                return reinforce_plan(request, self._draft, stored, self._reason)

            written = commit_plan(request, store_of(entry), make_plan)
        was_drafted = request.ledger.drafted_guards.texts().get(entry.id) == entry.text
        if has_guard(self._draft) and not has_guard(entry.record) and not was_drafted:
            soft_guards.save_drafted(request, replace(entry.record, **guard_of(self._draft)))
        return self._result(entry, "reinforced", written)

    def _outlives(self, entry: Entry) -> bool:
        """A rule comes back after a hold, and a personal rule still applies in other projects."""
        is_for_a_while = self._draft.kind == "hold" and entry.record.kind != "hold"
        return is_for_a_while or (entry.store, self._store) == ("user", "private")

    def _earlier_words(self) -> list[Entry]:
        """The user's memories that this contradicts, or says again with a wider reach."""
        return [
            one.entry
            for one in self._judged
            if is_theirs(one.entry) and one.entry.record.status in STANDING
            if one.is_conflict or (one.verdict.relation == "same" and not self._outlives(one.entry))
        ]

    def _plan(self) -> Plan:
        earlier = self._earlier_words()
        suspended = [entry.id for entry in earlier if self._outlives(entry)]
        replaced = [e.record for e in earlier if e.id not in suspended and e.store == self._store]
        others = [one for one in self._judged if one.entry not in earlier]
        record = replace(
            self._draft,
            supersedes=tuple(old.id for old in replaced),
            suspends=tuple(suspended),
            distinct=(*suspended, *self._cleared),
        )
        record, *frictions = neighbours.linked(self._request, record, others)
        records = (record, *map(lifecycle.supersede, replaced), *frictions)
        return Plan("supersede" if replaced else "remember", records, self._reason)

    def _propose(self, doubt: str) -> Remembered:
        request, plan = self._request, self._plan()
        reason = f"{self._reason}\n\nIt was not kept at once, since {doubt}."
        plan = replace(plan, records=tuple(r for r in plan.records if not r.about), reason=reason)
        text, ids = self._draft.text, (self._draft.id,)
        asked = Suggestion(RULE, folded(text), self._store, ids, 0, text, plan)
        if not (name := suggest(request, asked)):
            raise Refused("the user has declined this rule before")
        line = (
            f"gitmem did not keep {in_news(self._draft)}, since {doubt}. "
            f"If it is your rule: gitmem review approve {name}"
        )
        request.ledger.news.add(line, request.now)
        return self._result(self._draft, "proposed", Written(proposal=name))

    def _create(self) -> Remembered:
        request, plan = self._request.as_one_act(), self._plan()
        record, earlier = plan.records[0], self._earlier_words()
        written = commit_plan(request, self._store, plan)
        compare.note_compared(request.workspace, [record])
        # The model that found the rule has already looked at these.
        looked_at = () if self._told.against is None else self._told.compared
        others = [one for one in self._judged if one.entry.id not in looked_at]
        uncompared.note(request, record, others, in_bulk=False)
        # One commit cannot change two stores.
        for entry in earlier:
            if entry.store != self._store and not self._outlives(entry):
                reason = f"The user replaced it with {record.id}, for all their projects."
                ended = Plan("retire", (lifecycle.retire(entry.record),), reason)
                commit_plan(request, store_of(entry), ended)
        if self._told.by_reader and not has_guard(record):
            soft_guards.save_drafted(request, record)  # so that it is not asked for one again
        frictions = [other for other in plan.records if other.about]
        line = _news(record, self._store, earlier, frictions, written.commit or "")
        request.ledger.news.add(line, request.now)
        return self._result(record, "created", written)

    def keep(self) -> Remembered:
        request, told, draft = self._request, self._told, self._draft
        if draft.is_expired(request.today):
            raise Refused(f"it only applied through {draft.expires}")
        neighbours.warm_up(request.workspace, draft.text)
        request.workspace.catch_up()
        self._judged = self._judge()
        if same := next(filter(self._repeats, self._judged), None):
            return self.repeat(same.entry)
        if request.workspace.is_personal and not told.is_personal:
            if request.ledger.marks.claim(f"rule for one folder {request.today}"):
                request.ledger.news.add(_NOT_KEPT, request.now)
            raise Refused(
                "it is only about this folder, which has no gitmem memory to keep it in",
                "the user can run `gitmem init` here",
            )
        if later := [e for e in self._earlier_words() if e.record.created > draft.created]:
            raise Refused(f"the user has since said {later[0].id}")
        if doubt := quotes.doubt(draft.text, told.quote, told.said.text):
            return self._propose(doubt)
        # An agent may want a rule out of its way, which the reader has no cause to.
        may_replace = told.by_reader or is_related(request.workspace, told.quote, draft.text)
        if self._earlier_words() and not may_replace:
            return self._propose("it replaces a rule, and your words do not seem to say so")
        return self._create()


def _news(
    record: Record,
    store: StoreName,
    earlier: Sequence[Entry],
    frictions: Sequence[Record],
    commit: str,
) -> str:
    reach = "all your projects" if store == "user" else "this project"
    line = f"gitmem kept {in_news(record)} for {reach}"
    if record.expires:
        line += f", through {record.expires}"
    if earlier:
        line += f", in place of {in_news(earlier[0].record)}"
    drop = f"undo {commit[:10]}" if record.supersedes else f"retire {record.id}"
    line += f". Drop it: gitmem {drop}. Share it: gitmem publish {record.id}"
    if frictions:
        line += f". It conflicts with another memory: gitmem show {frictions[0].id}"
    return line


def keep(request: Request, told: Instruction, recorded: Sequence[str] = ()) -> Remembered:
    """`recorded` are the rules that have already been kept for these very words."""
    keeper = _Keeper(request, told)
    for entry in filter(None, map(request.catalog.get, recorded)):
        if keeper.is_a_translation(entry):
            return keeper.repeat(entry)
    return keeper.keep()


def withdraw(request: Request, entry: Entry, said: Said, quote: str) -> Written:
    """Retire an own rule, because the user said in a later prompt that it no longer applies."""
    if not (entry.is_own_rule and is_theirs(entry)):
        line = (
            f"gitmem left {in_news(entry.record)} in force, since it is shared or protected. "
            f"To end it: gitmem retire {entry.id} --why REASON"
        )
        request.ledger.news.add(line, request.now)
        raise Refused(f"only a person can end {entry.id}")
    if parse_time(said.time) < entry.record.created or quotes.contains(
        str(entry.record.quote or entry.text), quote
    ):
        raise Refused(f"the quoted words do not end {entry.id}", "quote the later ones that do")
    if not quotes.contains(pasted.surely_typed(said.text), quote):
        raise Refused("the quoted words may have been pasted", "ask the user")
    reason = quotation(f"agent:{said.agent}", one_line(quote, _QUOTE_LENGTH))
    plan = Plan("retire", (lifecycle.retire(entry.record),), reason)
    written = commit_plan(as_user(request, said), store_of(entry), plan)
    undo = f"gitmem undo {(written.commit or '')[:10]}"
    request.ledger.news.add(f"gitmem dropped {in_news(entry.record)}. Keep it: {undo}", request.now)
    return written
