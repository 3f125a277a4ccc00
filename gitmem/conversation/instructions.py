"""When the user's words go against a standing memory, the agent must not silently obey the
later."""

import re
from dataclasses import replace

from gitmem.context import frame
from gitmem.context.loading import Loading
from gitmem.context.reader import Reader
from gitmem.index.terms import terms
from gitmem.learn import frictions, neighbours
from gitmem.learn.neighbours import Judged
from gitmem.learn.suggesting import derived_id
from gitmem.model.actor import person
from gitmem.model.audit import Act
from gitmem.model.entry import Entry
from gitmem.model.fields import build_record
from gitmem.model.record import Record
from gitmem.model.rights import is_guarded, is_untrusted
from gitmem.model.secrets import find_secret
from gitmem.model.text import folded, one_line
from gitmem.recall import gate
from gitmem.sameness import Verdict
from gitmem.signals import prompts, rulings
from gitmem.write.commit import commit_act

_MOST_INSTRUCTIONS = 4
_LONGEST = 400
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


def _open_friction(reader: Reader, draft: Record, against: Judged) -> Record | None:
    """The words are a prompt's, so both they and the friction stay private. None if the user has
    settled this very question before."""
    workspace = reader.workspace
    friction = frictions.for_conflict(
        reader.caller, against.entry.record, draft, against.verdict.reason
    )
    friction = replace(friction, id=derived_id(against.entry.id, draft.id))
    if earlier := workspace.catalog.get(friction.id):
        return earlier.record if earlier.record.status == "open" else None
    for waiting in frictions.open_about(workspace, against.entry.id):
        side = workspace.catalog.get(waiting.record.about[-1])
        is_overheard = side is not None and side.record.extra.get("candidate")
        if (
            side
            and is_overheard
            and not any(j.is_conflict for j in neighbours.judge(workspace, draft, [side]))
        ):
            return waiting.record
    records = (friction,) if workspace.catalog.get(draft.id) else (draft, friction)
    act = Act("friction", records, f"An instruction conflicts with {against.entry.id}.")
    commit_act(
        workspace,
        replace(reader.caller, actor=draft.author, via=reader.caller.actor),
        "private",
        lambda: act,
    )
    return friction


def check(reader: Reader, loading: Loading, prompt: str) -> list[str]:
    """Returns the frictions that are to be put to the user."""
    orders = (f"{order[0].upper()}{order[1:]}." for order in prompts.instructions(prompt))
    said = dict.fromkeys([*orders, *prompts.stated_decisions(prompt)])
    fields = {"kind": "rule", "status": "open", "tier": "operational", "candidate": True}
    opened, warned = [], set()
    for text in [t for t in said if len(t) <= _LONGEST and not find_secret(t)][:_MOST_INSTRUCTIONS]:
        draft = build_record(
            text,
            fields,
            id=derived_id(folded(text)),
            author="human:user",
            created=reader.caller.now,
        )
        if (against := _opposed(reader, draft)) is None or against.entry.id in warned:
            continue
        warned.add(against.entry.id)
        draft = replace(draft, author=person(reader.workspace.checkout.user[0]))
        friction = _open_friction(reader, draft, against) if reader.is_capturing else None
        if friction or not reader.is_capturing:
            note = (
                f" The friction {friction.id} holds both; this side is {friction.about[-1]}."
                if friction
                else ""
            )
            warning = (
                f'The instruction "{one_line(text, 160)}" conflicts with the standing '
                "memory below. Do not "
                f"silently follow the later one: tell the user, and ask which holds.{note}"
            )
            if loading.say_all([frame.notice(warning), frame.item(against.entry.record)]):
                loading.judge(
                    against.entry.id, "shown", "prompt", "an instruction conflicts with it"
                )
            opened += [friction.id] if friction else []
    return opened
