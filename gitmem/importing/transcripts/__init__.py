"""Find and read the transcripts and notes that agents keep on disk."""

from gitmem.importing.transcripts.folders import (
    agent_of,
    memory_folders,
    memory_notes,
    shared_folders,
    transcripts_of,
)
from gitmem.importing.transcripts.turns import Turn, codex_exit_code, open_tasks, read_turns

__all__ = [
    "Turn",
    "agent_of",
    "codex_exit_code",
    "memory_folders",
    "memory_notes",
    "open_tasks",
    "read_turns",
    "shared_folders",
    "transcripts_of",
]
