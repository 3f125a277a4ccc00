"""A prompt that seems to go against a standing memory gets that memory, and a question.

Only the agent can tell what the words mean, so nothing is stored here.
"""

import re

from gitmem.context import frame
from gitmem.context.loading import Loading
from gitmem.context.reader import Reader
from gitmem.index.terms import terms
from gitmem.learn import neighbours
from gitmem.learn.neighbours import Judged
from gitmem.model.entry import Entry
from gitmem.model.fields import build_record
from gitmem.model.record import Record
from gitmem.model.rights import is_guarded, is_untrusted
from gitmem.model.text import one_line
from gitmem.recall import gate
from gitmem.sameness import Verdict
from gitmem.signals import prompts, rulings

_MOST_INSTRUCTIONS = 4
_LONGEST = 400
_QUESTION = (
    "Check whether this prompt conflicts with the standing memory below. If it does not, keep to "
    "both. Do not silently follow a prompt that does: tell the user, and ask which holds. If they "
    "want the memory changed for good, record that with their words as quote, by remember with "
    "supersedes={id} or by change_status."
)
_BAN = re.compile(
    r"\b(?:never|no|not|don't|avoid) (?:use |any |more )?([^.,;:!\n]{2,80}?)"
    r"(?= until| before| while| during| because|[.,;:!\n]|$)",
    re.IGNORECASE,
)


def _is_instruction(record: Record) -> bool:
    binds = (
        record.kind in ("rule", "hold", "regression")
        or record.status == "decided"
        or is_guarded(record)
    )
    return binds and not (record.extra.get("candidate") or record.mode or is_untrusted(record))


def _forbidding(entry: Entry, draft: Record) -> Judged | None:
    """An order seldom reads like the ban that it breaks: "deploy this" and "no deploys until"."""
    asked = set(terms(draft.text, is_query=True))
    for ban in () if _BAN.search(draft.text) else _BAN.finditer(entry.text):
        if (banned := set(terms(ban[1], is_query=True))) and banned <= asked:
            return Judged(entry, Verdict("conflict", 0, f"one forbids {one_line(ban[1], 40)}"))
    return None


def _opposed(reader: Reader, draft: Record) -> Judged | None:
    catalog = reader.workspace.catalog
    for judged in neighbours.find(reader.workspace, draft):
        entry = judged.entry
        if _is_instruction(entry.record) and not gate.verdict(catalog, entry, reader.today):
            if judged.is_duplicate:
                return None  # it agrees with something that stands, which is another's dispute
            if judged.is_conflict and not rulings.ends_another_thing(draft.text, entry.text):
                return judged
            if judged.verdict.relation == "related" and (forbidding := _forbidding(entry, draft)):
                return forbidding
    holds = (
        hold for hold in catalog.standing("hold") if not gate.verdict(catalog, hold, reader.today)
    )
    return next(filter(None, (_forbidding(hold, draft) for hold in holds)), None)


def check(reader: Reader, loading: Loading, prompt: str) -> bool:
    """True if the prompt seems to go against any standing memory."""
    orders = (f"{order[0].upper()}{order[1:]}." for order in prompts.instructions(prompt))
    said = dict.fromkeys([*orders, *prompts.stated_decisions(prompt)])
    opposed: dict[str, Entry] = {}
    for text in [text for text in said if len(text) <= _LONGEST][:_MOST_INSTRUCTIONS]:
        draft = build_record(text, {}, id="", author=reader.caller.actor, created=reader.caller.now)
        if against := _opposed(reader, draft):
            opposed[against.entry.id] = against.entry
    for id, entry in opposed.items():
        if loading.say_all([frame.notice(_QUESTION.format(id=id)), frame.item(entry.record)]):
            loading.judge(id, "shown", "prompt", "the prompt may go against it")
    return bool(opposed)
