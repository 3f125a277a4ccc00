"""Have the reader draft soft guards for a person's rules that have none, such as imported ones."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from gitmem.capture import requests
from gitmem.capture.answer import text_in
from gitmem.index.request import Request
from gitmem.recall.gate import Gate
from gitmem.records.actor import is_person
from gitmem.records.errors import InvalidInput
from gitmem.records.guard import describe_guard, has_guard
from gitmem.records.record import Entry
from gitmem.records.rights import is_untrusted
from gitmem.records.text import count
from gitmem.remember import quotes, soft_guards
from gitmem.upkeep.report import JobStep

_KINDS = ("rule", "decision", "regression", "hold")


def undrafted(request: Request, agent: str | None) -> list[Entry]:
    """With an `agent`, only the rules that it has already seen."""
    seen = request.ledger.loads.seen_by(agent) if agent else None
    looked_at, gate = request.ledger.drafted_guards.texts(), Gate.of(request)

    def wants_one(entry: Entry) -> bool:
        record = entry.record
        # Only a person's word may stop an act.
        is_vouched = is_person(record.author) or record.reviewed or record.decided_by
        applies = record.status != "open" and not (record.mode_name or is_untrusted(record))
        is_new = not has_guard(record) and looked_at.get(entry.id) != entry.text
        is_seen = (
            seen is None or entry.id in seen or (entry.is_own_rule and record.told_to == agent)
        )
        return bool(is_vouched and applies and is_new and is_seen)

    wanting = filter(wants_one, request.catalog.standing(*_KINDS))
    return [e for e in wanting if requests.fits_a_request(e) and not gate.why_withheld(e)]


def _item_for(rule: Entry, items: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A model may name the rule by its words in place of its id."""
    for item in items:
        words = text_in(item, "text") or text_in(item, "quote")
        if item["id"] == rule.id if "id" in item else quotes.contains(rule.text, words):
            return item
    return {}


def save(
    request: Request, rules: Sequence[Entry], items: Sequence[dict[str, Any]]
) -> Iterator[JobStep]:
    made = 0
    for rule in rules:
        record = rule.record
        with suppress(InvalidInput):
            record = soft_guards.with_soft_guard(record, _item_for(rule, items))
        soft_guards.save_drafted(request, record)
        if has_guard(record):
            made += 1
            yield JobStep("guard", f"{rule.id} blocks once {describe_guard(record)}", (rule.id,))
    if made:
        line = f"gitmem drafted soft guards for {count(made, 'rule')}. See them: gitmem guards"
        request.ledger.news.add(line, request.now)
