"""`gitmem import --transcripts`: have the reader read the prompts of past conversations."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gitmem.agents.hooks.listening import last_said
from gitmem.agents.profiles import AGENTS
from gitmem.capture import run
from gitmem.capture.reader import Readers
from gitmem.importing import transcripts
from gitmem.importing.write import Imported
from gitmem.index.ledger import activity
from gitmem.index.ledger.capture import UnreadPrompt
from gitmem.index.ledger.conversations import KEPT
from gitmem.index.request import Request
from gitmem.recall.prompts import intent, pasted
from gitmem.records.dates import format_time
from gitmem.records.text import count, folded


def _prompts_in(file: Path, request: Request) -> Iterator[UnreadPrompt]:
    agent = next(name for name, one in AGENTS.items() if one.title == transcripts.agent_of(file))
    turns = transcripts.read_turns(file)
    for at, turn in enumerate(turns):
        if turn.role == "user" and not intent.is_small_talk(text := pasted.as_kept(turn.text)):
            time = format_time(min(turn.time or request.now, request.now))
            before = last_said(turns[max(0, at - 3) : at])
            yield UnreadPrompt(file.stem, agent, "", time, text, before, stage="ended")


def _never_read(request: Request) -> list[UnreadPrompt]:
    """Conversations that were paused at some point are left out."""
    root = request.checkout.work_tree or request.checkout.common_dir
    recent = request.ledger.conversations.since(request.now - KEPT)
    paused = {Path(c.transcript) for c in recent if c.was_paused and c.transcript}
    files = (file for file in transcripts.transcripts_of(root) if file not in paused)
    found = sorted((p for file in files for p in _prompts_in(file, request)), key=lambda p: p.time)
    latest = {folded(prompt.text): prompt for prompt in found}
    return [p for p in latest.values() if not request.ledger.unread.was_ever_added(p.text)]


def read(request: Request, done: Imported, *, dry_run: bool) -> Imported:
    """Returns the import's result, with the rules that were kept."""
    readers, prompts, notices = Readers(), _never_read(request), list(done.notices)
    paused = "capture is paused" if activity.is_paused(request.folder) else None
    for agent, number in Counter(prompt.agent for prompt in prompts).items():
        these = f"{count(number, 'prompt')} to {AGENTS[agent].title}"
        if cause := paused or readers.why_none(agent):
            notices.append(f"the rules in {these} were not looked for: {cause}")
            prompts = [prompt for prompt in prompts if prompt.agent != agent]
        elif dry_run:
            notices.append(f"a model would read {these}, and the rules in them would be kept")
    if dry_run or not prompts:
        return replace(done, notices=tuple(notices))
    for prompt in prompts:
        request.ledger.unread.add(prompt)
    report = run.run(request, dry_run=False)
    kept = [step for step in report.steps if step.rule == "kept"]
    if kept:
        notices.append(
            f"{count(len(kept), 'rule')} that you had told your agents now apply, for you alone; "
            "see them with `gitmem list --private` and `gitmem list --user`"
        )
    return replace(
        done,
        records=(*done.records, *(request.catalog.find(step.ids[0]).record for step in kept)),
        commit=done.commit or next((step.commit for step in reversed(kept)), None),
        proposals=(*done.proposals, *(step.proposal for step in report.steps if step.proposal)),
        notices=(*notices, *report.notices),
    )
