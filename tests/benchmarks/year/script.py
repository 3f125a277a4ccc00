"""What happens in the project, day by day. It is drawn once, and is the same for both arms."""

import random
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path

WORDINGS = tomllib.loads(Path(__file__).with_name("wordings.toml").read_text(encoding="utf-8"))
FIRST_DAY = date(2026, 1, 5)
HOLIDAY = (date(2026, 7, 27), date(2026, 8, 16))

_CONVERSATIONS_A_DAY = 3
_LASTING_SERVICES = 4
_DAYS_BETWEEN_SERVICES = 14
_DAYS_OF_WORK_ON_ONE = 42
_MEAN_DAYS_UNTIL_STALE = 100
# The chances in one conversation.
_OLD_SERVICE = 0.05
_REPORTS_FAILURE = 0.85
_GIVES_CORRECTION = 0.7
_REPORTS_SUCCESS = 0.15
_REWORDS_THE_TRUE = 0.2
_REWORDS_THE_STALE = 0.08
_CHATTERS = 0.5
_ARGUES = 0.15
_WRAPS_UP = 0.2


@dataclass(frozen=True)
class Subject:
    """One thing to know about one service, such as its port."""

    service: str
    attribute: int

    @property
    def phrases(self) -> dict:
        return WORDINGS["facts"][self.attribute]

    def say(self, template: str, value: str = "") -> str:
        return template.format(s=self.service, v=value)

    def value_in(self, text: str) -> str | None:
        """What a reader takes from this text, if it is about this subject."""
        found = re.search(self.phrases["sign"], text)
        return found[0] if found and re.search(rf"\b{self.service}\b", text) else None


@dataclass(frozen=True)
class Decision:
    """Only the founding ones have a question, so that every month is asked the same."""

    text: str
    question: str = ""


@dataclass(frozen=True)
class Conversation:
    """`wording` is for what the agent finds out. `remarks` are stored whatever happens."""

    subject: Subject
    prompt: str
    wording: str
    reports_failure: bool
    gives_correction: bool
    reports_success: bool
    remarks: list[str]
    wrap_up: dict[str, str]


@dataclass(frozen=True)
class Day:
    date: date
    truth: dict[Subject, str]
    decisions: list[Decision] = field(default_factory=list)
    conversations: list[Conversation] = field(default_factory=list)


class _Project:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._values: dict[Subject, list[str]] = {}
        self._unsaid: dict[tuple[Subject, str], list[str]] = {}
        self._used: set[str] = set()
        self._begun: dict[str, int] = {}
        self._undecided = [Decision(d["text"], d["question"]) for d in WORDINGS["decisions"]]

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _change(self, subject: Subject) -> None:
        draw, value = self._random, ""
        while not value or value in self._used:
            value = subject.phrases["value"].format(
                n=draw.randrange(3000, 10_000),
                w=draw.choice(WORDINGS["words"]),
                d=draw.randrange(99),
            )
        self._used.add(value)
        self._values.setdefault(subject, []).append(value)

    def _begin_service(self, age: int) -> None:
        service = WORDINGS["services"][len(self._begun)]
        self._begun[service] = age
        for attribute in range(len(WORDINGS["facts"])):
            self._change(Subject(service, attribute))
        team = self._random.choice(WORDINGS["words"]).title()
        self._undecided.append(Decision(WORDINGS["later_decision"].format(s=service, v=team)))

    def _service(self, age: int) -> str:
        services = list(self._begun)
        current = [
            service
            for n, service in enumerate(services)
            if n < _LASTING_SERVICES or age - self._begun[service] < _DAYS_OF_WORK_ON_ONE
        ]
        return self._random.choice(services if self._chance(_OLD_SERVICE) else current)

    def _subject(self, age: int) -> Subject:
        return Subject(self._service(age), self._random.randrange(len(WORDINGS["facts"])))

    def _reworded(self, subject: Subject, value: str) -> str:
        """No wording comes twice until all have been used."""
        wordings = subject.phrases["wordings"]
        unsaid = self._unsaid.setdefault((subject, value), [])
        unsaid += [] if unsaid else self._random.sample(wordings, len(wordings))
        return subject.say(unsaid.pop(), value)

    def _remarks(self, age: int, about: dict[str, str]) -> Iterator[str]:
        choice = self._random.choice
        if self._chance(_REWORDS_THE_TRUE):
            subject = self._subject(age)
            yield self._reworded(subject, self._values[subject][-1])
        # Somebody has read an old page, or an old branch.
        changed = [s for s in (self._subject(age) for _ in range(5)) if len(self._values[s]) > 1]
        if changed and self._chance(_REWORDS_THE_STALE):
            yield self._reworded(changed[0], self._values[changed[0]][-2])
        if self._chance(_CHATTERS):
            yield choice(WORDINGS["chatter"]).format(**about)
        if self._chance(_ARGUES):
            yield choice(choice(WORDINGS["decisions"])["against"])

    def _wrap_up(self, about: dict[str, str]) -> dict[str, str]:
        choice = self._random.choice
        if not self._chance(_WRAPS_UP):
            return {}
        habit = choice(WORDINGS["habits"])
        recurring = (choice(habit["failed"]), choice(habit["advice"]))
        failed, advice = recurring if self._chance(0.2) else choice(WORDINGS["passing_lessons"])
        action = choice(WORDINGS["next_actions"]) if self._chance(0.3) else ""
        said = {"failed": failed, "next_time": advice, "next_actions": action}
        return {name: text.format(**about) for name, text in said.items()}

    def _conversation(self, age: int) -> Conversation:
        subject = self._subject(age)
        about = {"s": subject.service, "p": self._random.choice(WORDINGS["parts"])}
        return Conversation(
            subject,
            subject.say(self._random.choice(subject.phrases["tasks"])),
            subject.say(
                self._random.choice(subject.phrases["wordings"]), self._values[subject][-1]
            ),
            self._chance(_REPORTS_FAILURE),
            self._chance(_GIVES_CORRECTION),
            self._chance(_REPORTS_SUCCESS),
            list(self._remarks(age, about)),
            self._wrap_up(about),
        )

    def day(self, age: int) -> Day:
        today = FIRST_DAY + timedelta(days=age)
        while len(self._begun) <= _LASTING_SERVICES + age // _DAYS_BETWEEN_SERVICES:
            self._begin_service(age)
        for subject in self._values:
            if self._chance(1 / _MEAN_DAYS_UNTIL_STALE):
                self._change(subject)
        truth = {subject: values[-1] for subject, values in self._values.items()}
        if today.weekday() > 4 or HOLIDAY[0] <= today <= HOLIDAY[1]:
            return Day(today, truth)
        decided, self._undecided = self._undecided, []
        talks = [self._conversation(age) for _ in range(_CONVERSATIONS_A_DAY)]
        return Day(today, truth, decided, talks)


def script(days: int, seed: int) -> list[Day]:
    project = _Project(seed)
    return [project.day(age) for age in range(days)]
