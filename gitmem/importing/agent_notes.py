"""Read what the agents kept of a project: their own notes, and their transcripts."""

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

# An index's line that only points to a note beside it, which is read in full.
_POINTER = re.compile(r"^[ \t]*[-*+] +\[[^\]\n]{0,200}\]\((?!\w+://)[^)\n]{1,200}\.md\).*", re.M)


@dataclass(frozen=True)
class Harvest:
    """`origins` says in words where each thread is from, such as "Codex's transcripts"."""

    drafts: list[Draft] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    origins: dict[str, str] = field(default_factory=dict)


def thread_of(path: Path, name: str) -> str:
    """Without the folder, whose name holds the user's own."""
    return printable(f"{agent_of(path).lower().replace(' ', '-')}/{name}")


def _take_note(file: Path, text: str, folder: Path, harvest: Harvest) -> None:
    thread = thread_of(file, f"memory/{file.relative_to(folder).as_posix()}")
    origin = Origin(printable(file.as_posix()), thread, file.name)
    harvest.origins[thread] = f"{agent_of(file)}'s memory"
    try:
        found = list(read_markdown(_POINTER.sub("", without_frames(text)), "memory", origin))
    except InvalidInput as error:
        found = [Problem(origin.path, None, str(error))]
    # An entry would be a copy of one of gitmem's own files.
    harvest.drafts.extend(d for d in found if isinstance(d, Draft) and d.form != "entry")
    harvest.problems.extend(item for item in found if isinstance(item, Problem))


def read_harvest(
    root: Path, *, notes: bool, transcripts: bool, on_file: Callable[[int, int], None]
) -> Harvest:
    harvest = Harvest()
    for folder in memory_folders(root) if notes else ():
        for file, text in memory_notes(folder, root).items():
            _take_note(file, text, folder, harvest)
    for folder in shared_folders(root) if notes else ():
        message = (
            "Claude Code keeps another project's notes in this folder too, so none were imported; "
            "name the files that are this project's"
        )
        harvest.problems.append(Problem(printable(folder.as_posix()), None, message))
    files = transcripts_of(root) if transcripts else []
    for done, file in enumerate(files, 1):
        thread = thread_of(file, file.stem)
        harvest.origins[thread] = f"{agent_of(file)}'s transcripts"
        harvest.drafts.extend(from_turns(read_turns(file), thread))
        on_file(done, len(files))
    return harvest
