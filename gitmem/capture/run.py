"""`gitmem run capture`: read the unread prompts in batches, draft guards, and judge pairs."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from filelock import FileLock, Timeout

from gitmem.capture import drafting, pairs, requests, schedule
from gitmem.capture.answer import UselessAnswer
from gitmem.capture.findings import Findings
from gitmem.capture.reader import ReaderFailed, Readers
from gitmem.channel import READING
from gitmem.index.ledger import activity
from gitmem.index.ledger.capture import UnreadPrompt
from gitmem.index.request import Request
from gitmem.records.errors import Refused
from gitmem.records.text import count
from gitmem.upkeep.report import JobReport, JobStep

_MOST_PROMPTS = 20
_MOST_CHARACTERS = 20_000
_MOST_RULES = 30
_WAIT_SECONDS = 600


def _next_batch(prompts: Sequence[UnreadPrompt]) -> list[UnreadPrompt]:
    """After a useless answer its prompts go last, in halves, so that one cannot stall the rest."""
    fewest = min(prompt.attempts for prompt in prompts)
    batch = [p for p in prompts if p.attempts == fewest][: max(1, _MOST_PROMPTS >> fewest)]
    sizes = accumulate(len(prompt.text) for prompt in batch)
    return batch[: max(1, sum(size <= _MOST_CHARACTERS for size in sizes))]


class _Capture:
    """One run. After a failure it asks that reader no more, so a hung one costs one timeout."""

    def __init__(self, request: Request, readers: Readers) -> None:
        self._request, self._readers = request, readers
        self.steps: list[JobStep] = []
        self.notices: list[str] = []

    def _unread(self, agent: str, provider: str) -> list[UnreadPrompt]:
        unread = self._request.ledger.unread.all()
        return [prompt for prompt in unread if (prompt.agent, prompt.provider) == (agent, provider)]

    def _is_paused(self) -> bool:
        return activity.is_paused(self._request.folder)

    def _read_batch(self, batch: Sequence[UnreadPrompt]) -> None:
        request, first = self._request, batch[0]
        request.workspace.catch_up()
        memories = requests.memories_for(request, batch)
        try:
            text = requests.for_prompts(batch, memories)
            items = self._readers.ask(request, first.agent, first.provider, text)
        except UselessAnswer:
            request.ledger.unread.count_attempt(batch)
            raise
        request.workspace.catch_up()
        findings = Findings(request, batch, memories, items)
        self.steps += findings.act()
        self.notices += findings.notices
        request.ledger.unread.remove(batch)

    def read(self, agent: str, provider: str) -> bool:
        """False if the reader failed."""
        prompts, read = self._unread(agent, provider), 0
        try:
            while prompts and not self._is_paused():
                self._read_batch(batch := _next_batch(prompts))
                prompts, read = [p for p in prompts if p not in batch], read + len(batch)
        except (ReaderFailed, UselessAnswer) as error:
            self.notices.append(f"{count(len(prompts), 'prompt')} could not be read yet: {error}")
        if read:
            self.steps.append(JobStep("read", f"{count(read, 'prompt')} to {agent}"))
        return not prompts

    def draft(self, agent: str, provider: str, most_calls: int | None) -> bool:
        """False if the reader failed."""
        request, readers = self._request, self._readers
        rules = drafting.undrafted(request, None if readers.uses_own_model else agent)
        starts = range(0, len(rules), _MOST_RULES)[:most_calls]
        try:
            for batch in (rules[at : at + _MOST_RULES] for at in starts if not self._is_paused()):
                items = readers.ask(request, agent, provider, requests.for_rules(batch))
                self.steps += drafting.save(request, batch, items)
        except (ReaderFailed, UselessAnswer) as error:
            self.notices.append(f"guards could not be drafted yet: {error}")
            return False
        return True

    def judge_pairs(self, agent: str, provider: str) -> None:
        request, readers, asked = self._request, self._readers, 0
        pairs.drop_settled(request)
        try:
            while not self._is_paused() and (
                batch := pairs.next_batch(request.workspace, readers, agent, request.now)
            ):
                self.steps += pairs.judge(request, readers, agent, provider, batch)
                asked += len(batch)
        except (ReaderFailed, UselessAnswer) as error:
            self.notices.append(f"memories could not be compared yet: {error}")
        if asked:
            self.steps.append(
                JobStep("read", f"{count(asked, 'pair')} of memories, by {readers.name_of(agent)}")
            )


def _run(request: Request, due_for: str | None) -> _Capture:
    readers = Readers()
    capture = _Capture(request, readers)
    wanted = list(dict.fromkeys(row[:2] for row in request.ledger.unread.waiting()))
    drafters = [
        one
        for one in readers.in_use(request.ledger, request.now)
        if readers.reaches(*one, os.environ)
    ]
    if due_for:
        wanted = [
            (agent, provider)
            for agent, provider in schedule.due(request.workspace, request.now)
            if agent == due_for and readers.reaches(agent, provider, os.environ)
        ]
        drafters = wanted[:1]
    failed = {agent for agent, provider in wanted if not capture.read(agent, provider)}
    for agent, provider in drafters:
        is_sound = agent not in failed and not (failed and readers.uses_own_model)
        if not (is_sound and capture.draft(agent, provider, 1 if due_for else None)):
            continue
        if not due_for or schedule.has_pairs_due(request.workspace, readers, agent, request.now):
            capture.judge_pairs(agent, provider)
    return capture


def run(request: Request, *, dry_run: bool, due_for: str | None = None) -> JobReport:
    """The daemon gives `due_for`: the agent whose environment this process has. Then only that
    agent's prompts are read, and only if their time has come."""
    if os.environ.get(READING):
        raise Refused("the reader cannot start another reader")
    if activity.is_paused(request.folder):
        return JobReport("capture", dry_run, (), ("capture is paused until `gitmem resume`",))
    if dry_run:
        unread = sum(row[-1] for row in request.ledger.unread.waiting())
        steps = [JobStep("read", count(unread, "prompt"))] if unread else []
        if waiting := request.ledger.pairs.waiting():
            steps.append(JobStep("read", f"up to {count(len(waiting), 'pair')} of memories"))
        return JobReport("capture", dry_run, tuple(steps), ())
    try:
        with FileLock(request.folder / "capture", timeout=_WAIT_SECONDS):
            capture = _run(request.as_gitmem(), due_for)
    except Timeout:
        raise Refused(
            "another reader has been running for ten minutes", "try again later"
        ) from None
    return JobReport("capture", dry_run, tuple(capture.steps), tuple(capture.notices))


def after_nightly(request: Request, nightly: JobReport) -> JobReport:
    """Where no daemon runs, this is what reads the day's prompts."""
    if not Readers().names() or activity.is_paused(request.folder):
        return nightly
    read = run(request, dry_run=nightly.dry_run)
    return replace(
        nightly, steps=nightly.steps + read.steps, notices=nightly.notices + read.notices
    )
