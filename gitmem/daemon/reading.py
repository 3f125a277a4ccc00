"""Start the reader when prompts are due, in the environment that their agent's hooks had."""

import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from gitmem.capture.reader import Readers
from gitmem.daemon.api import DaemonMemory
from gitmem.daemon.background import Background

_MOST_ENVIRONMENTS = 8
# A run that crashes before it calls the reader leaves its prompts due.
_SECONDS_AFTER_A_CRASH = 600


class Reading:
    """It has a queue of its own, so that a hung reader keeps no sync waiting.

    An environment has the agent's sign-in and provider. It is kept in memory only.
    """

    def __init__(self, repository: Path, look_again: Callable[[], None]) -> None:
        self._repository, self._look_again = repository, look_again
        self._background = Background(repository, self._finished)
        self._own = dict(os.environ)
        self._environments: dict[str, list[Mapping[str, str]]] = {}
        self._not_before, self._was_asked_meanwhile = 0.0, False

    def note_hook(self, agent: str, environment: Mapping[str, str]) -> None:
        earlier = [one for one in self._environments.get(agent, []) if one != environment]
        self._environments[agent] = [environment, *earlier][:_MOST_ENVIRONMENTS]

    def _finished(self, has_succeeded: bool) -> None:
        if not has_succeeded:
            self._not_before = time.monotonic() + _SECONDS_AFTER_A_CRASH
        elif self._was_asked_meanwhile:
            self._look_again()

    def start_if_due(self) -> None:
        self._was_asked_meanwhile = self._background.is_busy
        if self._was_asked_meanwhile or time.monotonic() < self._not_before:
            return
        for agent, provider in DaemonMemory(self._repository).due_to_be_read():
            for environment in (*self._environments.get(agent, ()), self._own):
                if Readers().reaches(agent, provider, environment):
                    arguments = ("run", "capture", "--due-for", agent)
                    self._background.soon(*arguments, environment=environment)
                    return

    def stop(self) -> None:
        self._background.stop()
