"""One step of a conversation, the same for every agent."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True)
class Turn:
    """A message, or a shell command (`text`) with its `output`."""

    role: Literal["user", "agent", "command"]
    text: str
    output: str = ""
    failed: bool = False
    time: datetime | None = None
