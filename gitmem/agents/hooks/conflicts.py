"""When a prompt may go against a standing memory, show the memory and ask.

Only the agent can tell what the words mean, so nothing is stored here.
"""

import re

from gitmem.index.terms import share_in, term_set
from gitmem.recall.context import frame
from gitmem.recall.context.builder import ContextBuilder
from gitmem.recall.prompts import intent, prose
from gitmem.records.fields import build_record
from gitmem.records.negation import PROHIBITION
from gitmem.records.record import Entry, Record
from gitmem.records.rights import is_pinned_or_constitutional, is_untrusted
from gitmem.records.text import one_line
from gitmem.remember import neighbours
from gitmem.remember.neighbours import Judged
from gitmem.remember.sameness import Verdict

_MOST_SENTENCES = 4
_LONGEST_SENTENCE = 400
_ASK_ABOUT_CONFLICT = (
    "Check whether this prompt conflicts with the standing memory below. If it does not, keep to "
    "both. Do not silently follow a prompt that does: tell the user, and ask which applies. If "
    "they want the memory changed for good, record that with their words as quote, by remember "
    "with supersedes={id} or by change_status."
)
_BAN = re.compile(
    rf"\b(?:{PROHIBITION}|not) (?:use |any |more )?([^.,;:!\n]{{2,80}}?)"
    r"(?= until| before| while| during| because|[.,;:!\n]|$)",
    re.IGNORECASE,
)


def _is_instruction(record: Record) -> bool:
    binds = (
        record.kind in ("rule", "hold", "regression")
        or record.status == "decided"
        or is_pinned_or_constitutional(record)
    )
    return binds and not (record.candidate or record.mode_name or is_untrusted(record))


def _forbidding(entry: Entry, draft: Record) -> Judged | None:
    """Match by keywords, since "deploy this" reads little like "no deploys until Friday"."""
    asked = term_set(draft.text)
    for ban in () if _BAN.search(draft.text) else _BAN.finditer(entry.text):
        if share_in(term_set(ban[1]), asked) == 1:
            return Judged(entry, Verdict("conflict", 0, f"one forbids {one_line(ban[1], 40)}"))
    return None


def _opposed(builder: ContextBuilder, draft: Record) -> Judged | None:
    catalog = builder.request.catalog
    for judged in neighbours.find(builder.request.workspace, draft):
        entry = judged.entry
        if _is_instruction(entry.record) and not builder.gate.why_withheld(entry):
            if judged.is_duplicate:
                return None  # the prompt agrees with a memory in force, so it is not at fault
            if judged.is_conflict and not intent.ends_another_thing(draft.text, entry.text):
                return judged
            if judged.verdict.relation == "related" and (forbidding := _forbidding(entry, draft)):
                return forbidding
    holds = (hold for hold in catalog.standing("hold") if not builder.gate.why_withheld(hold))
    return next(filter(None, (_forbidding(hold, draft) for hold in holds)), None)


def warn_of_conflicts(builder: ContextBuilder, prompt: str) -> None:
    said = [
        sentence
        for sentence in dict.fromkeys(prose.sentences(prompt))
        if not (intent.is_small_talk(sentence) or intent.is_unsettled(sentence))
    ]
    opposed: dict[str, Entry] = {}
    for text in [text for text in said if len(text) <= _LONGEST_SENTENCE][:_MOST_SENTENCES]:
        draft = build_record(
            text, {}, id="", author=builder.request.actor, created=builder.request.now
        )
        if against := _opposed(builder, draft):
            opposed[against.entry.id] = against.entry
    for id, entry in opposed.items():
        if builder.add_lines(
            [frame.notice(_ASK_ABOUT_CONFLICT.format(id=id)), frame.item(entry.record)]
        ):
            builder.record(id, "shown", "prompt", "the prompt may go against it")
