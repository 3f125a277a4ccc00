"""The model that reads: which one may see an agent's prompts, and each call that is made to it."""

import os
import subprocess
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from gitmem.agents import one_shot
from gitmem.agents.connect import reading
from gitmem.agents.connect.run import Journal
from gitmem.agents.profiles import AGENTS
from gitmem.capture.answer import UselessAnswer, items_in
from gitmem.index.ledger.capture import ReaderCall
from gitmem.index.ledger.conversations import KEPT
from gitmem.index.ledger.ledger import Ledger
from gitmem.index.request import Request
from gitmem.recall.context import frame
from gitmem.records.dates import format_time
from gitmem.records.errors import InvalidInput
from gitmem.records.secrets.scan import without_secrets
from gitmem.records.text import count, one_line
from gitmem.upkeep import language_model

DAY = timedelta(days=1)
_MOST_TOKENS = 4_000


class ReaderFailed(Exception):
    """The model could not be asked. What it was to read waits for another try."""


class Readers:
    """The user's own `[model]` reads if it may see private text, and else each agent reads what
    was said to it."""

    def __init__(self) -> None:
        self.why_off: str | None = None
        self.settings, self.model = reading.CaptureSettings(), language_model.ModelSettings()
        try:
            self.settings, self.model = reading.read_settings(), language_model.read_settings()
        except InvalidInput as error:
            self.why_off = str(error)
        if not self.settings.read:
            self.why_off = "capture.read is false in your settings"
        self.uses_own_model = self.model.is_set and self.model.allow_private
        told = Journal().told  # those with a cheap model come first
        self.agents = [agent for agent in one_shot.MODELS if agent in told]

    def names(self) -> list[str]:
        if self.why_off:
            return []
        return ["your own [model]"] if self.uses_own_model else list(map(self.name_of, self.agents))

    def name_of(self, agent: str) -> str:
        if self.uses_own_model:
            return "the model that the user has set"
        return f"{AGENTS[agent].title} ({self._model_of(agent) or one_shot.MODELS[agent]})"

    def in_use(self, ledger: Ledger, now: datetime) -> list[tuple[str, str]]:
        """Each agent that can read, with the provider of its latest conversation."""
        if self.uses_own_model:
            return [] if self.why_off else [("model", "")]
        recent = reversed(ledger.conversations.since(now - KEPT))
        latest = {c.agent: c.provider for c in recent if c.provider}
        return [(agent, provider) for agent, provider in latest.items() if not self.why_none(agent)]

    def why_none(self, agent: str) -> str | None:
        """Why nothing can read what was said to this agent."""
        if self.why_off or self.uses_own_model or agent in self.agents:
            return self.why_off
        if agent in one_shot.MODELS:
            return f"reading starts once you have run `gitmem connect {agent}` on this machine"
        return f"{AGENTS[agent].title} has no command that can read them"

    def reaches(self, agent: str, provider: str, environment: Mapping[str, str]) -> bool:
        return self.uses_own_model or one_shot.reaches(agent, provider, environment)

    def calls_left(self, calls: list[ReaderCall]) -> int:
        """`calls` are those of the last day."""
        return self.settings.daily_calls - len(calls)

    def _model_of(self, agent: str) -> str | None:
        return str(self.settings.models[agent]) if agent in self.settings.models else None

    def _call(self, agent: str, provider: str, text: str) -> one_shot.Answer:
        if self.uses_own_model:
            return one_shot.Answer(language_model.ask_model(self.model, text, _MOST_TOKENS), None)
        seconds = self.settings.timeout_seconds
        try:
            return one_shot.ask(agent, provider, text, model=self._model_of(agent), timeout=seconds)
        except subprocess.TimeoutExpired:
            raise OSError(f"it gave no answer in {count(seconds, 'second')}") from None

    @property
    def for_the_project(self) -> str | None:
        """The agent to ask about the project's own history, which any of them could read itself."""
        if self.why_off:
            return None
        return "model" if self.uses_own_model else next(iter(self.agents), None)

    def ask(self, request: Request, agent: str, provider: str, text: str) -> list[dict[str, Any]]:
        """Raises `ReaderFailed`, or `UselessAnswer`."""
        calls, now = request.ledger.reader_calls, request.now
        if cause := self.why_none(agent):
            raise ReaderFailed(cause)
        if not self.reaches(agent, provider, os.environ):
            raise ReaderFailed("they were said to another provider than this environment names")
        if self.calls_left(calls.between(now - DAY, now)) <= 0:
            raise ReaderFailed(
                f"the cap of {count(self.settings.daily_calls, 'call')} a day is met"
            )
        # Noted first, so that a call counts even if this process is killed.
        number = calls.note(ReaderCall(format_time(now), agent, 0, "it was cut off"))
        tokens = 0
        try:
            answer = self._call(agent, provider, text)
            tokens = answer.tokens or frame.tokens(text + answer.text)
            items = items_in(answer.text)
        except (OSError, UselessAnswer) as error:
            cause = one_line(without_secrets(str(error)), 300)
            calls.finish(number, tokens, cause)
            raise (ReaderFailed if isinstance(error, OSError) else UselessAnswer)(cause) from None
        calls.finish(number, tokens, None)
        return items
