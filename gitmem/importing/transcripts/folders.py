"""Find where each agent keeps a project's transcripts and notes."""

import hashlib
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from gitmem.importing.transcripts.formats import Json, mapping, objects, parse_object, string
from gitmem.records.errors import InvalidInput
from gitmem.records.text import decode

_MAX_NOTE_BYTES = 5_000_000
_HEAD_LINES = 50
# Claude Code shortens a folder name that is longer than this, and adds a hash.
_MAX_SLUG = 200
_TOP_HEADING = re.compile(r"^(?=# )", re.MULTILINE)
_BOOKKEEPING = re.compile(
    r"^(?:scope|applies_to):.*|(?<=^# )Task Group: "
    r"|^#+ (?:rollout_summary_files|keywords)\b.*(?:\n(?!#).*)*+",
    re.MULTILINE,
)


def _home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()


def _claude() -> Path:
    return _home("CLAUDE_CONFIG_DIR", ".claude") / "projects"


def _codex() -> Path:
    return _home("CODEX_HOME", ".codex")


def _gemini() -> Path:
    return _home("GEMINI_CLI_HOME", "") / ".gemini"


def agent_of(path: Path) -> str:
    """The name of the agent that owns a file from `transcripts_of` or `memory_notes`."""
    homes = {"Claude Code": _claude(), "Gemini CLI": _gemini(), "Codex": _codex()}
    return next((agent for agent, home in homes.items() if path.is_relative_to(home)), "Cursor")


def _read(path: Path) -> str:
    try:
        fits = path.is_file() and path.stat().st_size <= _MAX_NOTE_BYTES
        return decode(path.read_bytes()) if fits else ""
    except (OSError, InvalidInput):
        return ""


def _checkouts(root: Path) -> list[Path]:
    """The project's work trees. An agent saves a conversation under the one that it ran in."""
    git = root / ".git"
    if pointer := _read(git).removeprefix("gitdir:").strip():
        git = root / pointer
        git = (git / _read(git / "commondir").strip()).resolve()
    linked = [file.parent / _read(file).strip() for file in git.glob("worktrees/*/gitdir")]
    found = [root, *(path.parent for path in [git, *linked] if path.name == ".git")]
    return list(dict.fromkeys([root.absolute(), *(path.resolve() for path in found)]))


def _is_inside(folder: str, checkouts: list[Path]) -> bool:
    """Whether the folder is in this project. A nested repository counts as another project."""
    if "\x00" in folder or not Path(folder).is_absolute():
        return False
    path = Path(os.path.realpath(folder))
    for above in (path, *path.parents):
        if above in checkouts or os.path.lexists(above / ".git"):
            return above in checkouts
    return False


def _slug(folder: Path) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", str(folder))[:_MAX_SLUG]


def _started_in(transcript: Path) -> str:
    heads: Iterator[Json] = islice(objects(transcript), _HEAD_LINES)
    for line in heads:
        facts = mapping(line.get("payload")) or line
        if folder := string(facts.get("cwd")):
            # Skip Codex's sub-agents, because their "user" messages were written by an agent.
            return "" if "subagent" in mapping(facts.get("source")) else folder
    return ""


def _claude_folders(checkouts: list[Path]) -> list[Path]:
    """The folders that may be this project's.

    `a/b` and `a-b` share a name, so check the contents.
    """
    found = (folder for top in checkouts for folder in _claude().glob(f"{_slug(top)}*"))
    return sorted(set(found))


def _gemini_folders(checkouts: list[Path]) -> list[Path]:
    home = _gemini()
    projects = mapping(parse_object(_read(home / "projects.json")).get("projects"))
    names = [name for folder, name in projects.items() if _is_inside(folder, checkouts)]
    # Older versions named the folder by a hash.
    names += [hashlib.sha256(os.fsencode(top)).hexdigest() for top in checkouts]
    return [
        folder
        for folder in sorted(home.glob("tmp/*"))
        if folder.name in names or _is_inside(_read(folder / ".project_root").strip(), checkouts)
    ]


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0


def transcripts_of(root: Path) -> list[Path]:
    """The transcripts of this project, its sub-folders and its worktrees, oldest first."""
    checkouts = _checkouts(root)
    unsure = [
        *(file for folder in _claude_folders(checkouts) for file in folder.glob("*.jsonl")),
        *_codex().glob("sessions/**/rollout-*.jsonl"),
        *_codex().glob("archived_sessions/rollout-*.jsonl"),
    ]
    found = [file for file in unsure if _is_inside(_started_in(file), checkouts)]
    for folder in _gemini_folders(checkouts):
        chats = folder.glob("chats/session-*.json*")
        found += [f for f in chats if next(objects(f), {}).get("kind") != "subagent"]
    for top in checkouts:
        folder = Path.home() / ".cursor/projects" / re.sub("-+", "-", _slug(top)).strip("-")
        found += folder.glob("agent-transcripts/*.jsonl")
        found += folder.glob("agent-transcripts/*/*.jsonl")
    return sorted(set(found), key=lambda path: (_modified(path), path))


def _is_own_claude_folder(folder: Path, checkouts: list[Path]) -> bool:
    places = list(filter(None, map(_started_in, folder.glob("*.jsonl"))))
    if places:
        return any(_is_inside(place, checkouts) for place in places)
    return folder.name in map(_slug, checkouts)


def _is_shared(folder: Path, checkouts: list[Path]) -> bool:
    """Whether another project uses the folder too, as `my_shop` and `my-shop` would."""
    places = filter(None, map(_started_in, folder.glob("*.jsonl")))
    return any(not _is_inside(place, checkouts) for place in places)


def shared_folders(root: Path) -> list[Path]:
    """Claude Code's memory folders that this project shares with another."""
    checkouts = _checkouts(root)
    own = (f for f in _claude_folders(checkouts) if _is_own_claude_folder(f, checkouts))
    return [f / "memory" for f in own if (f / "memory").is_dir() and _is_shared(f, checkouts)]


def _project_sections(text: str, checkouts: list[Path]) -> str:
    """The top sections of Codex's memory that name one of the project's folders."""
    tops = "|".join(re.escape(str(top)) for top in checkouts)
    mention = re.compile(rf"(?<![\w/.-])(?:{tops})(?![\w-]|\.\w)")
    sections = filter(mention.search, _TOP_HEADING.split(text))
    return "".join(_BOOKKEEPING.sub("", section) for section in sections)


def memory_notes(folder: Path, root: Path) -> dict[Path, str]:
    """The text of each note in one of `memory_folders`, as far as it concerns the project."""
    if folder == _codex() / "memories":
        # The other files in that folder are only the sources and the summary of this one.
        notes = {
            folder / "MEMORY.md": _project_sections(_read(folder / "MEMORY.md"), _checkouts(root))
        }
    else:
        notes = {file: _read(file) for file in sorted(folder.rglob("*.md"))}
    return {file: text for file, text in notes.items() if text.strip()}


def memory_folders(root: Path) -> list[Path]:
    """The agents' memory folders that contain something about this project.

    Codex has one folder for all projects, so read them with `memory_notes`.
    """
    checkouts = _checkouts(root)
    claude = [f for f in _claude_folders(checkouts) if _is_own_claude_folder(f, checkouts)]
    folders = [folder / "memory" for folder in (*claude, *_gemini_folders(checkouts))]
    shared = shared_folders(root)
    return [
        f for f in (*folders, _codex() / "memories") if f not in shared and memory_notes(f, root)
    ]
