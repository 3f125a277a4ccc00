"""Find the fixes for failed commands in the day's conversations, where nobody recorded them."""

from pathlib import Path

from gitmem.importing import transcripts
from gitmem.importing.candidates import from_turns
from gitmem.importing.write import store_candidates
from gitmem.index.ledger import activity
from gitmem.index.ledger.conversations import KEPT
from gitmem.records.text import count
from gitmem.upkeep.report import JobStep, Run

RULE = "unrecorded"
_TAIL_BYTES = 20_000_000


def glean(run: Run) -> None:
    workspace, ledger = run.request.workspace, run.request.ledger
    if activity.is_paused(workspace.folder):
        return
    for conversation in reversed(ledger.conversations.since(run.request.now - KEPT)):
        state = f"{conversation.last} {len(ledger.conversations.prompts(conversation.session))}"
        if conversation.gleaned == state or conversation.was_paused or not conversation.transcript:
            continue
        turns = transcripts.read_turns(Path(conversation.transcript), tail_bytes=_TAIL_BYTES)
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
            ledger.conversations.amend(conversation.session, gleaned=state)
