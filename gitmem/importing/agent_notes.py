"""Read the notes and transcripts that agents have kept about a project."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from gitmem.importing.candidates import from_turns
from gitmem.importing.draft import Draft, Origin, Problem
from gitmem.importing.markdown.pages import read_markdown
from gitmem.importing.transcripts import (
    agent_of,
    memory_folders,
    memory_notes,
    read_turns,
    transcripts_of,
)
from gitmem.importing.transcripts.folders import shared_folders
from gitmem.recall.prompts.prose import without_frames
from gitmem.records.errors import InvalidInput
from gitmem.records.text import printable

# This matches a line of an index that only links to another note. That note is read anyway.
_POINTER = re.compile(r"^[ \t]*[-*+] +\[[^\]\n]{0,200}\]\((?!\w+://)[^)\n]{1,200}\.md\).*", re.M)


@dataclass
class AgentNotes:
    """`origins` describes where each thread came from, such as "Codex's transcripts"."""

    drafts: list[Draft] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    origins: dict[str, str] = field(default_factory=dict)
    has_transcripts: bool = False


def thread_of(path: Path, name: str) -> str:
    """The thread for an agent's file. It omits the folder, which contains the user's name."""
    return printable(f"{agent_of(path).lower().replace(' ', '-')}/{name}")


def _add_note(file: Path, text: str, folder: Path, agent_notes: AgentNotes) -> None:
    thread = thread_of(file, f"memory/{file.relative_to(folder).as_posix()}")
    origin = Origin(printable(file.as_posix()), thread, file.name)
    agent_notes.origins[thread] = f"{agent_of(file)}'s memory"
    try:
        found = list(read_markdown(_POINTER.sub("", without_frames(text)), "memory", origin))
    except InvalidInput as error:
        found = [Problem(origin.path, None, str(error))]
    # A draft of the form "entry" would be a copy of one of gitmem's own files, so it is left out.
    agent_notes.drafts.extend(d for d in found if isinstance(d, Draft) and d.form != "entry")
    agent_notes.problems.extend(item for item in found if isinstance(item, Problem))


def _add_notes(root: Path, agent_notes: AgentNotes) -> None:
    for folder in memory_folders(root):
        for file, text in memory_notes(folder, root).items():
            _add_note(file, text, folder, agent_notes)
    for folder in shared_folders(root):
        message = (
            "Claude Code keeps another project's notes in this folder too, so none were imported; "
            "name the files that are this project's"
        )
        agent_notes.problems.append(Problem(printable(folder.as_posix()), None, message))


def read_agent_notes(
    root: Path, *, notes: bool, transcripts: bool, on_file: Callable[[int, int], None]
) -> AgentNotes:
    agent_notes = AgentNotes()
    if notes:
        _add_notes(root, agent_notes)
    files = transcripts_of(root) if transcripts else []
    agent_notes.has_transcripts = bool(files)
    for done, file in enumerate(files, 1):
        thread = thread_of(file, file.stem)
        agent_notes.origins[thread] = f"{agent_of(file)}'s transcripts"
        agent_notes.drafts.extend(from_turns(read_turns(file), thread))
        on_file(done, len(files))
    return agent_notes
