"""Find what was said in the day's conversations that nobody recorded."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from gitmem.importing import transcripts
from gitmem.importing.candidates import from_turns
from gitmem.importing.transcripts import Turn
from gitmem.importing.write import store_candidates
from gitmem.index.ledger import activity
from gitmem.index.ledger.conversations import KEPT, Conversation
from gitmem.learning import similar_advice
from gitmem.records.dates import parse_time
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import build_record
from gitmem.records.layout import derived_id
from gitmem.records.plan import Plan
from gitmem.records.record import Record
from gitmem.records.secrets.scan import without_secrets
from gitmem.records.text import count, folded, one_line
from gitmem.remember import neighbours
from gitmem.remember.suggestions import Suggestion, suggest
from gitmem.upkeep.report import JobStep, Run

RULE = "unrecorded"
_TAIL_BYTES = 20_000_000
_TURNS_FOR_A_MODEL = 30
_MOST_EXTRACTED = 3
_EXTRACT = (
    "Below is a conversation between a user and a coding agent. List up to three things in it that "
    "a later conversation should know: a correction by the user, a decision, or a fix for a failed "
    "command. Answer with a JSON list of strings, each one sentence that makes sense alone, or []."
)


def _turns(run: Run, conversation: Conversation) -> list[Turn]:
    """A checkpoint is made from these same two sources. What was said during a pause is left
    out."""
    heard = run.request.ledger.conversations.prompts(conversation.session)
    path = Path(conversation.transcript or "")
    turns: list[Turn] = []
    if conversation.transcript and not conversation.was_paused:
        with suppress(OSError, InvalidInput):
            turns = transcripts.read_turns(path, tail_bytes=_TAIL_BYTES)
    return turns or [Turn("user", prompt.text, time=parse_time(prompt.time)) for prompt in heard]


def _extracted(run: Run, turns: Sequence[Turn]) -> Iterator[Record]:
    said = [
        {"from": t.role, "text": one_line(without_secrets(f"{t.text} {t.output}"), 400)}
        for t in turns[-_TURNS_FOR_A_MODEL:]
    ]
    if (answer := run.drafter.ask(_EXTRACT, said, private=True)) is None:
        return
    texts: object = None
    with suppress(ValueError, RecursionError):
        texts = json.loads(match[0]) if (match := re.search(r"(?s)\[.*\]", answer)) else None
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        run.drafter.reject("it was not a JSON list of sentences")
        return
    source = " ".join(turn["text"] for turn in said).lower()
    for text in (one_line(text, 400) for text in texts[:_MOST_EXTRACTED]):
        if len(text.split()) < 3 or any(
            name not in source for name in similar_advice.specifics(text)
        ):
            run.drafter.reject("it named something that the conversation does not")
            continue
        record = build_record(
            text,
            {"kind": "lesson"},
            id=derived_id(folded(text)),
            author=run.request.actor,
            created=run.request.now,
        )
        if not any(
            judged.is_duplicate for judged in neighbours.find(run.request.workspace, record)
        ):
            yield record


def _propose(run: Run, record: Record) -> None:
    plan = Plan("remember", (record,), "A model drew this from a conversation.")
    suggestion = Suggestion("extracted", record.id, "private", (record.id,), 0, record.text, plan)
    if not run.request.catalog.get(record.id) and (name := suggest(run.request, suggestion)):
        run.steps.append(JobStep("extracted", record.text, (record.id,), proposal=name))


def glean(run: Run) -> None:
    workspace, ledger = run.request.workspace, run.request.ledger
    if activity.is_paused(workspace.folder):
        return
    for conversation in reversed(ledger.conversations.since(run.request.now - KEPT)):
        state = f"{conversation.last} {len(ledger.conversations.prompts(conversation.session))}"
        if conversation.gleaned == state:
            continue
        turns = _turns(run, conversation)
        drafts = from_turns(turns, f"{conversation.agent}/{conversation.session}")
        why = f"Found on {run.today}, and recorded by nobody."
        done = store_candidates(run.request, drafts, dry_run=run.dry_run, why=why, rule=RULE)
        if done.records:
            summary = f"{count(len(done.records), 'private candidate')} to review"
            run.steps.append(
                JobStep(RULE, summary, tuple(record.id for record in done.records), done.commit)
            )
        if not run.dry_run:
            workspace.catch_up()
            for record in _extracted(run, turns) if turns else ():
                _propose(run, record)
            ledger.conversations.amend(conversation.session, gleaned=state)
