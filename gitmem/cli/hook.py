"""Answer one hook, in the daemon or in the hook's own process."""

import json
import os

from gitmem.agents.protocol import folder_of
from gitmem.cli.hook_errors import event_in, note_failure
from gitmem.index.models.embedder import ModelUnavailable
from gitmem.memory import Memory
from gitmem.records.errors import GitmemError


def answer(agent: str, data: bytes, repository: str | None) -> str:
    """JSON, or nothing. A failure is logged, and the agent never hears of it."""
    try:
        event = event_in(data)
        folder = folder_of(event) or os.environ.get("CURSOR_PROJECT_DIR")
        with Memory(folder, anywhere=True) as memory:
            reply = memory.hook(agent, event)
        return json.dumps(reply) if reply else ""
    except Exception as error:
        is_expected = isinstance(error, GitmemError | ModelUnavailable)
        cause = str(error) if is_expected else f"unexpected {type(error).__name__}: {error}"
        note_failure(repository, data, cause)
        return ""
