"""What the agents keep on disk of their conversations, and of their own memory."""

from gitmem.hosts.transcripts.folders import memory_folders, memory_notes, transcripts_of
from gitmem.hosts.transcripts.reading import codex_exit_code, open_tasks, read_turns
from gitmem.hosts.transcripts.turn import Turn

__all__ = [
    "Turn",
    "codex_exit_code",
    "memory_folders",
    "memory_notes",
    "open_tasks",
    "read_turns",
    "transcripts_of",
]
