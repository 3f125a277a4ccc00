"""Have the reader judge the pairs of memories that the local judge could not read."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import Any

from gitmem.capture import requests
from gitmem.capture.answer import UselessAnswer, text_in
from gitmem.capture.reader import DAY, Readers
from gitmem.index.ledger.pairs import Pair
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.gate import are_apart, group_of
from gitmem.records.record import STANDING, Entry
from gitmem.records.secrets.scan import possible_secret
from gitmem.remember import compare, frictions, neighbours, uncompared
from gitmem.remember.neighbours import Judged
from gitmem.remember.sameness import Verdict
from gitmem.upkeep.report import JobStep

_MOST_PAIRS = 40
_MOST_CHARACTERS = 12_000
_LONGEST_TEXT = 1200
_MOST_ATTEMPTS = 2


@dataclass(frozen=True)
class Question:
    pair: Pair
    entry: Entry
    other: Entry


def _is_settled(workspace: Workspace, entry: Entry, other: Entry) -> bool:
    """Whether a person, an agent or another clone's reader has judged the two in the meantime."""
    ones, others = ({e.id for e in group_of(workspace.catalog, side)} for side in (entry, other))
    is_known = other.id in ones or neighbours.in_dispute(workspace, ones, others)
    return is_known or are_apart(entry.record, other.record)


def _question(workspace: Workspace, pair: Pair) -> Question | None:
    """None if there is nothing to ask, or nothing that may be sent."""
    entry, other = map(workspace.catalog.get, (pair.id, pair.other))
    if not (entry and other) or uncompared.key_of(entry.record, other.record) != pair.key:
        return None
    is_live = entry.record.status in STANDING and (
        other.record.status in STANDING or other.record.has_failed
    )
    # A text is never cut short, since a part may say the opposite.
    fits = all(len(e.text) <= _LONGEST_TEXT and not possible_secret(e.text) for e in (entry, other))
    is_open = is_live and fits and not _is_settled(workspace, entry, other)
    return Question(pair, entry, other) if is_open else None


def drop_settled(request: Request) -> None:
    waiting = request.ledger.pairs.waiting()
    request.workspace.catch_up()  # only now, so that it has the memories of all those pairs
    request.ledger.pairs.remove([p for p in waiting if not _question(request.workspace, p)])


def _room(workspace: Workspace, readers: Readers, now: datetime) -> int:
    """How many more pairs the day allows. Half of its calls are kept for prompts."""
    calls_left = readers.calls_left(workspace.ledger.reader_calls.between(now - DAY, now))
    if calls_left * 2 <= readers.settings.daily_calls:
        return 0
    return readers.settings.daily_pairs - workspace.ledger.pairs.count_asked(now - DAY, now)


def next_batch(workspace: Workspace, readers: Readers, agent: str, now: datetime) -> list[Question]:
    """An agent is sent a memory that is not the team's only if it has seen it, or wrote it."""
    most = min(_MOST_PAIRS, _room(workspace, readers, now))
    seen = workspace.ledger.loads.seen_by(agent)

    def may_see(entry: Entry) -> bool:
        is_its_own = entry.record.told_to == agent or entry.record.author == f"agent:{agent}"
        return readers.uses_own_model or entry.store == "project" or entry.id in seen or is_its_own

    batch: list[Question] = []
    for pair in workspace.ledger.pairs.waiting():
        if len(batch) >= most:
            break
        if (one := _question(workspace, pair)) and may_see(one.entry) and may_see(one.other):
            batch.append(one)
    sizes = accumulate(len(one.entry.text + one.other.text) for one in batch)
    return batch[: sum(size <= _MOST_CHARACTERS for size in sizes)]


def _numbers_differ(one: str, other: str) -> bool:
    """Whether each has a number that the other lacks, however its digits are grouped."""
    texts = (
        re.sub(r"(?<=\d)[.,\s](?=\d{3}\b)", "", unicodedata.normalize("NFKC", text))
        for text in (one, other)
    )
    ones, others = ({digits.lstrip("0") for digits in re.findall(r"\d+", t)} - {""} for t in texts)
    return bool(ones - others and others - ones)


def _verdict(question: Question, answer: str) -> Verdict | None:
    """As with the local model, a changed number rules out a rewording whatever the reader says."""
    similarity = question.pair.similarity
    if answer == "conflict":
        return Verdict("conflict", similarity, "the reader found that they cannot both hold")
    if answer == "same" and not _numbers_differ(question.entry.text, question.other.text):
        return Verdict("similar", similarity, "the reader found that they say the same")
    return None


def _answers(batch: Sequence[Question], items: Sequence[dict[str, Any]]) -> list[str]:
    given = {str(item.get("id")): text_in(item, "relation").lower() for item in items}
    answers = [given.get(str(number), "") for number in range(1, len(batch) + 1)]
    if {"same", "conflict", "neither"}.isdisjoint(answers):
        raise UselessAnswer("its answer judged none of the pairs")
    return answers


def _act(request: Request, question: Question, verdict: Verdict, judge: str) -> Iterator[JobStep]:
    if not (now := _question(request.workspace, question.pair)):
        return
    verdict = neighbours.adjusted_by_fields(now.entry.record, now.other.record, verdict)
    found = "conflict" if verdict.relation == "conflict" else "say the same"
    reason = f"The reader, {judge}, found that {now.entry.id} and {now.other.id} {found}."
    for judged in compare.worth_recording(now.entry.record, [Judged(now.other, verdict)]):
        written, opened = compare.record_verdict(request, now.entry, judged, reason)
        for friction in opened:
            yield JobStep("conflict", frictions.notice(friction), (friction.id,), written.commit)
        if written.commit and not opened:
            ids = (now.entry.id, now.other.id)
            yield JobStep("rewording", f"{ids[0]} says the same as {ids[1]}", ids, written.commit)


def judge(
    request: Request, readers: Readers, agent: str, provider: str, batch: Sequence[Question]
) -> Iterator[JobStep]:
    """One call. Raises `ReaderFailed`, or `UselessAnswer`."""
    ledger, pairs = request.ledger, [question.pair for question in batch]
    text = requests.for_pairs([(one.other.text, one.entry.text) for one in batch])
    try:
        answers = _answers(batch, readers.ask(request, agent, provider, text))
    except UselessAnswer:
        ledger.pairs.count_attempt(pairs)
        ledger.pairs.mark_asked([p for p in pairs if p.attempts + 1 >= _MOST_ATTEMPTS], request.now)
        raise
    request.workspace.catch_up()
    answered = list(zip(batch, answers, strict=True))
    # Conflicts go first, since nothing is linked to a group that it contradicts.
    for question, answer in sorted(answered, key=lambda one: one[1] != "conflict"):
        if verdict := _verdict(question, answer):
            yield from _act(request, question, verdict, readers.name_of(agent))
    ledger.pairs.mark_asked(pairs, request.now)
