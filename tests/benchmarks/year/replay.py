"""Play the script to a new repository through the public API, and measure each month."""

import os
import random
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from pathlib import Path
from statistics import mean
from unittest import mock

import gitmem
from gitmem.recall.context.frame import tokens
from gitmem.records.record import STANDING
from tests.benchmarks.year import person
from tests.benchmarks.year.agent import Agent, Attempt
from tests.benchmarks.year.script import Day, Decision

_PERSON, _AGENT = "human:alice", "agent:claude-code"


@dataclass
class Month:
    """A mistake is `repeated` if that very value had failed before. `recall` is the share of the
    founding decisions in the top five for their question, and `first` the share that lead it."""

    name: str
    tasks: int = 0
    looked_up: int = 0
    mistakes: int = 0
    repeated: int = 0
    repeated_after_report: int = 0
    active: int = 0
    core_tokens: int = 0
    recall: float = 0
    first: float = 0
    decisions_in_core: float = 0
    cpu_seconds: Counter[str] = field(default_factory=Counter)


@dataclass
class Arm:
    """`repeats` tells of each one after a report. `retirements` counts them by `why`'s rule.
    `overtaken` tells of each time that a decision did not lead, though it had in the first month.
    """

    months: list[Month] = field(default_factory=list)
    repeats: list[str] = field(default_factory=list)
    overtaken: list[str] = field(default_factory=list)
    retirements: Counter[str] = field(default_factory=Counter)
    suggestions: Counter[str] = field(default_factory=Counter)
    answers: Counter[str] = field(default_factory=Counter)


def _act_as(actor: str, day: date, hour: int, session: str = "") -> None:
    now = f"{day}T{hour:02}:00:00Z"
    os.environ.update(GITMEM_ACTOR=actor, GITMEM_NOW=now, GITMEM_SESSION=session)


def _cpu_seconds() -> float:
    return sum(os.times()[:4])


class _Replay:
    def __init__(self, memory: gitmem.Memory, folder: Path, seed: int, *, loop: bool) -> None:
        self._memory, self._folder, self._loop = memory, folder, loop
        self._draw = random.Random(seed)
        self._decisions: dict[str, Decision] = {}
        self._led_at_first: list[str] = []
        self._failed: set[str] = set()
        self._reported: dict[str, tuple[date, str]] = {}
        self.arm = Arm()

    @contextmanager
    def _timed(self, part: str) -> Iterator[None]:
        start = _cpu_seconds()
        yield
        self.arm.months[-1].cpu_seconds[part] += _cpu_seconds() - start

    def _score(self, attempt: Attempt, today: date) -> None:
        month, belief = self.arm.months[-1], attempt.belief
        month.tasks += 1
        month.looked_up += belief is None
        if not (belief and attempt.failed):
            return
        month.mistakes += 1
        month.repeated += belief.value in self._failed
        self._failed.add(belief.value)
        if belief.value in self._reported:
            month.repeated_after_report += 1
            self.arm.repeats.append(
                self._account_of(belief.id, today, *self._reported[belief.value])
            )
        if attempt.reported:
            self._reported.setdefault(belief.value, (today, belief.id))

    def _account_of(self, id: str, today: date, reported_on: date, reported_id: str) -> str:
        records = {entry.id: entry.record for entry in self._memory.list()}
        served = records[id]
        return (
            f"{today}: {served.text!r} ({id}, written {served.created.date()}), though "
            f"{records[reported_id].text!r} ({reported_id}) was reported on {reported_on}"
        )

    def _work(self, day: Day) -> None:
        _act_as(_PERSON, day.date, 8)
        for decision in day.decisions:
            self._decisions[self._memory.remember(decision.text, kind="decision").id] = decision
        if self._loop and day.date.weekday() == 0:
            with self._timed("review"):
                self.arm.answers += person.review(self._memory, day.truth, self._draw)
        for n, talk in enumerate(day.conversations):
            session = f"{day.date}-{n}"
            _act_as(_AGENT, day.date, 9 + 2 * n, session)
            with self._timed("conversations"):
                agent = Agent(self._memory, self._folder, session, talk, loop=self._loop)
                attempt = agent.work(day.truth[talk.subject])
            self._score(attempt, day.date)

    def _run_jobs(self, today: date) -> None:
        _act_as(_PERSON, today, 23)
        with self._timed("nightly"):
            self._memory.run("nightly")
        if today.weekday() == 6:
            with self._timed("weekly"):
                steps = self._memory.run("weekly").steps
            self.arm.suggestions.update(step.rule for step in steps if step.proposal)

    def _measure(self, today: date) -> None:
        _act_as(_PERSON, today, 22)
        memory, month, decisions = self._memory, self.arm.months[-1], self._decisions
        core = memory.context()
        answers = {
            id: memory.recall(decision.question, k=5).results
            for id, decision in decisions.items()
            if decision.question
        }
        month.active = sum(entry.record.status in STANDING for entry in memory.list())
        month.core_tokens = tokens(core.text)
        month.recall = mean(id in [m.id for m in found] for id, found in answers.items())
        leading = [id for id, found in answers.items() if found and found[0].id == id]
        month.first = len(leading) / len(answers)
        self._led_at_first = self._led_at_first or leading
        self.arm.overtaken += [
            f"{month.name}: {decisions[id].question!r}, by {[m.text for m in answers[id][:1]]}"
            for id in self._led_at_first
            if id not in leading
        ]
        month.decisions_in_core = len(decisions.keys() & set(core.ids)) / len(decisions)

    def live(self, name: str, days: Sequence[Day]) -> None:
        self.arm.months.append(Month(name))
        # A read makes a day count toward decay, so none is made on a day off.
        last_at_work = next((day for day in reversed(days) if day.conversations), days[-1])
        for day in days:
            if day.conversations:
                self._work(day)
            if day is last_at_work:
                self._measure(day.date)
            if self._loop:
                self._run_jobs(day.date)

    def explain_retirements(self) -> None:
        for entry in self._memory.list(status="retired"):
            *_, event = (
                event
                for event in self._memory.why(entry.id).events
                if any(
                    (change.id, change.field, change.after) == (entry.id, "status", "retired")
                    for change in event.changes
                )
            )
            by_a_caller = event.actor in (_PERSON, _AGENT)
            cause = f"with its {event.op}, by {event.actor}" if by_a_caller else "UNEXPLAINED"
            self.arm.retirements[f"{entry.record.kind}: {event.rule or cause}"] += 1


@contextmanager
def _apart_from_the_user(folder: Path) -> Iterator[None]:
    """Neither their memories, nor their drafting model, nor their time zone."""
    own = {"GITMEM_USER_STORE": "user.git", "GITMEM_SETTINGS": "settings.toml"}
    own["GITMEM_DATA_DIR"] = "data"
    paths = {name: str(folder / ".git" / file) for name, file in own.items()}
    reset_zone = getattr(time, "tzset", lambda: None)
    with mock.patch.dict(os.environ, paths, TZ="UTC"):
        reset_zone()
        yield
    reset_zone()


def replay(days: Sequence[Day], folder: Path, seed: int, *, loop: bool) -> Arm:
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    with _apart_from_the_user(folder), gitmem.Memory(folder) as memory:
        _act_as(_PERSON, days[0].date, 7)
        memory.init()
        playing = _Replay(memory, folder, seed, loop=loop)
        for name, some in groupby(days, lambda day: f"{day.date:%b}"):
            playing.live(name, list(some))
        playing.explain_retirements()
    return playing.arm
