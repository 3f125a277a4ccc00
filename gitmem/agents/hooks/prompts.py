"""When a prompt corrects the agent or goes against a memory, show the memory and ask.

Only the agent can tell what the words mean, so nothing is stored here.
"""

import re

from gitmem.index.terms import share_in, term_set, terms
from gitmem.learning import breaches
from gitmem.recall.context import frame
from gitmem.recall.context.builder import ContextBuilder
from gitmem.recall.prompts import intent
from gitmem.records.fields import build_record
from gitmem.records.negation import PROHIBITION
from gitmem.records.record import Entry, Record
from gitmem.records.rights import is_pinned_or_constitutional, is_untrusted
from gitmem.records.text import one_line
from gitmem.remember import neighbours
from gitmem.remember.neighbours import Judged
from gitmem.remember.sameness import Verdict

_MOST_SUSPECTS = 8
_PROMPT_LENGTH = 1000
_ASK_WHAT_MISLED = (
    "The user seems to be correcting you. You were given the memories below. If one of them misled "
    "you, report outcome bad for its id, with the correction. If none did, leave them be."
)


def _may_have_misled(builder: ContextBuilder, prompt: str) -> list[Entry]:
    """The shown memories that share most words with the correction. Ties go to the latest."""
    catalog, said = builder.request.catalog, term_set(prompt)
    ranked = []
    for order, (id, load) in enumerate(builder.in_context.items()):
        entry = catalog.get(id) if load.verdict == "shown" else None
        if entry and entry.store != "reference" and entry.record.kind != "friction":
            shared = len(said.intersection(terms(entry.text)))
            ranked.append(((shared, load.via != "core", order), entry))
    entries = (entry for _, entry in sorted(ranked, key=lambda pair: pair[0], reverse=True))
    return [e for e in entries if not builder.gate.why_withheld(e)][:_MOST_SUSPECTS]


def ask_what_misled(builder: ContextBuilder, prompt: str) -> None:
    if entries := _may_have_misled(builder, prompt):
        items = [frame.reminder(entry.record) for entry in entries]
        builder.add_lines([frame.notice(_ASK_WHAT_MISLED), *items])


def add_broken_rule(builder: ContextBuilder, prompt: str) -> None:
    """Show the rule that a correction is about. Only a wrap-up counts it as broken."""
    request = builder.request
    if entry := breaches.broken(request, prompt[:_PROMPT_LENGTH], is_correction=True):
        builder.add_memory(entry, "prompt", "the correction is about it")


_MOST_INSTRUCTIONS = 4
_LONGEST_INSTRUCTION = 400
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


def warn_of_conflicts(builder: ContextBuilder, prompt: str) -> bool:
    """True if the prompt seems to go against any standing memory."""
    orders = (f"{order[0].upper()}{order[1:]}." for order in intent.instructions(prompt))
    said = dict.fromkeys([*orders, *intent.stated_decisions(prompt)])
    opposed: dict[str, Entry] = {}
    for text in [text for text in said if len(text) <= _LONGEST_INSTRUCTION][:_MOST_INSTRUCTIONS]:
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
    return bool(opposed)
