"""Connect an agent to gitmem, and disconnect it."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gitmem.agents.connect import entries, reading, settings, trust
from gitmem.agents.connect.json_text import JsonText
from gitmem.agents.file_edits import (
    Edit,
    apply,
    check_writable,
    read_file,
    real,
    remove_empty_folders,
)
from gitmem.agents.profiles import AGENTS, Site, profile_of, site_of
from gitmem.recall.context.marks import file_mark
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.result import JsonResult
from gitmem.store.folders import shipped


def _digest(content: bytes | None) -> str:
    return hashlib.sha256(content or b"").hexdigest()


def _shared_start(one: bytes, other: bytes) -> int:
    differences = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


class Journal:
    """A lost or damaged journal costs only the return of an empty file, folder or key, and turns
    the reader off. `told` are the agents for which `connect` has said what the reader does."""

    def __init__(self) -> None:
        self.path = entries.own_folder() / "connections.json"
        self._before = read_file(self.path)
        self.connections: set[tuple[str, str]] = set()
        self.empty_folders: set[Path] = set()
        self.told: set[str] = set()
        self._patches: dict[str, tuple[str, int, int, bytes]] = {}
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            saved = json.loads(self._before or b"")
            self.connections = {(str(agent), str(root)) for agent, root in saved["connections"]}
            self.told = set(map(str, saved.get("told", ())))
            self.empty_folders = set(map(Path, saved["empty_folders"]))
            for path, (digest, head, tail, middle) in saved["patches"].items():
                self._patches[path] = (digest, int(head), int(tail), bytes.fromhex(middle))

    def note_file(self, path: Path, original: bytes | None, undone: bytes | None) -> None:
        """`undone` is what taking our entries out again would leave. Only the difference is kept,
        since settings can contain keys."""
        self._patches.pop(str(real(path)), None)
        if original is not None and original != undone:
            left = undone or b""
            head = _shared_start(original, left)
            tail = _shared_start(original[head:][::-1], left[head:][::-1])
            middle = original[head : len(original) - tail]
            self._patches[str(real(path))] = (_digest(undone), head, tail, middle)

    def original(self, path: Path, undone: bytes | None) -> bytes | None:
        patch = self._patches.pop(str(real(path)), None)
        if not patch or patch[0] != _digest(undone):
            return undone
        _, head, tail, middle = patch
        left = undone or b""
        return left[:head] + middle + left[len(left) - tail :]

    def note_folder_of(self, file: Path) -> None:
        with suppress(OSError):
            folder = next(parent for parent in file.parents if parent.exists())
            if not any(folder.iterdir()):
                self.empty_folders.add(folder)

    def edit(self) -> Edit:
        saved: dict[str, Any] = {
            "connections": sorted(self.connections),
            "told": sorted(self.told),
            "empty_folders": sorted(map(str, self.empty_folders)),
            "patches": {path: [*p[:3], p[3].hex()] for path, p in sorted(self._patches.items())},
        }
        content = json.dumps(saved, indent=2).encode() + b"\n" if self.connections else None
        return Edit(self.path, self._before, content, 0o600)


@dataclass(frozen=True)
class Connection(JsonResult):
    """The files that changed, or would, and what is left for the user to do."""

    agent: str
    scope: str
    written: tuple[str, ...]
    removed: tuple[str, ...]
    notices: tuple[str, ...]
    dry_run: bool


def is_connected(site: Site) -> bool:
    """By its hooks or its server. A file that cannot be parsed counts if it names the hook."""
    if any(entries.runs_server(server_in(site, file)) for file in site.servers):
        return True
    with suppress(InvalidInput):
        content = read_file(site.hooks) or b""
        if site.agent.plugin:
            return entries.is_our_plugin(content)
        try:
            hooks = settings.parse(site.hooks, content, site.agent)
            return bool(entries.hooks_in(hooks, site.agent))
        except InvalidInput:
            text = content.replace(b"\0", b"").decode(errors="replace")
            return entries.runs_hook(text, site.agent.name)
    return False


def server_in(site: Site, file: Path) -> Any:
    return settings.peek(file, site.agent, site.servers[file], "gitmem")


def usage_skill() -> bytes:
    return (shipped("templates") / "usage-skill.md").read_text(encoding="utf-8").encode()


def is_usage_skill(content: bytes | None) -> bool:
    return file_mark((content or b"").decode(errors="replace")) == "connected"


def _has_own_status_line(site: Site) -> bool:
    files = (site.hooks, site.status_line, site_of(site.agent, None).hooks)
    lines = (settings.peek(file, site.agent, "statusLine") for file in files if file)
    return any(line and not entries.is_our_status_line(line) for line in lines)


def _rewritten(site: Site, path: Path, content: bytes | None, *, connect: bool) -> bytes | None:
    """The file with our entries, or without them. None if it would be empty."""
    document = settings.parse(path, content, site.agent)
    original = document.text
    with settings.blaming(path):
        if path == site.hooks and site.agent.events and isinstance(document, JsonText):
            (entries.add_hooks if connect else entries.remove_hooks)(document, site.agent)
        if path in site.servers and connect:
            entries.add_server(document, site.servers[path], site.agent)
        elif path in site.servers:
            entries.remove_server(document, site.servers[path])
        if path == site.status_line and isinstance(document, JsonText):
            wanted = connect and not _has_own_status_line(site)
            (entries.add_status_line if wanted else entries.remove_status_line)(document)
    if document.text == original:
        return content
    is_left_empty = document.is_empty and not path.is_symlink()
    return None if is_left_empty else settings.encode(document, content)


def _plugin_edit(site: Site, *, connect: bool) -> Edit:
    before = read_file(site.hooks)
    if before is not None and not entries.is_our_plugin(before):
        if connect:
            raise Refused(f"{site.hooks} is not gitmem's own", "give that plugin another name")
        return Edit(site.hooks, before, before)
    wanted = entries.plugin(site.agent) if connect else None
    is_current = before and before.replace(b"\r\n", b"\n") == wanted
    return Edit(site.hooks, before, before if is_current else wanted)


def _settings_edits(site: Site, journal: Journal, *, connect: bool) -> Iterator[Edit]:
    if site.agent.plugin:
        yield _plugin_edit(site, connect=connect)
    hooks = None if site.agent.plugin else site.hooks
    for path in dict.fromkeys(filter(None, (hooks, *site.servers, site.status_line))):
        before = read_file(path)
        after = _rewritten(site, path, before, connect=connect)
        if after != before and not connect:
            after = journal.original(path, after)
        elif after != before and _rewritten(site, path, before, connect=False) == before:
            journal.note_file(path, before, _rewritten(site, path, after, connect=False))
        # An agent will keep its login in some of the user's own files.
        yield Edit(path, before, after, 0o666 if site.root else 0o600)


def _finish(
    site: Site, edits: list[Edit], journal: Journal, notices: list[str], dry_run: bool
) -> Connection:
    changes = [edit for edit in edits if edit.changes]
    everything = [edit for edit in (*changes, journal.edit()) if edit.changes]
    for edit in everything:
        check_writable(edit)
    if not dry_run:
        apply(everything)
        keep = {Path.home(), site.root or Path.home(), *journal.empty_folders}
        for edit in everything:
            if edit.after is None:
                remove_empty_folders(edit.path, keep)
    return Connection(
        site.agent.name,
        site.scope,
        tuple(str(edit.path) for edit in changes if edit.after is not None),
        tuple(str(edit.path) for edit in changes if edit.after is None),
        tuple(notices),
        dry_run,
    )


def _left_to_do(site: Site) -> Iterator[str]:
    if fault := settings.byte_order_fault(site.hooks, site.agent):
        yield str(fault)
    if (loaded := trust.as_loaded(site)) != site and not loaded.hooks.exists():
        yield f"Codex takes a linked worktree's hooks from {loaded.hooks}; connect there too"
    yield from trust.steps(site)
    if site.root and is_connected(everywhere := site_of(site.agent, None)):
        yield (
            f"{site.agent.title} is also connected for all your projects, so a hook may run twice; "
            f"`{everywhere.command('disconnect')}` ends that"
        )
    if site.status_line and _has_own_status_line(site):
        yield "your status line was kept; `gitmem statusline` prints a piece that you can add to it"
    elif site.status_line and site.root:
        yield "the status line is in .claude/settings.local.json, which is yours: do not commit it"


def connect(agent: str, root: Path | None, *, dry_run: bool = False) -> Connection:
    """For the project at `root`, or with None for all the user's projects."""
    site, journal = site_of(profile_of(agent), root), Journal()
    edits = list(_settings_edits(site, journal, connect=True))
    skill = read_file(site.skill)
    if skill is not None and not is_usage_skill(skill):
        raise Refused(f"{site.skill} is not gitmem's own", "give that skill another name")
    if (skill or b"").replace(b"\r\n", b"\n") != usage_skill():  # git may check it out as CRLF
        edits.append(Edit(site.skill, skill, usage_skill()))
    edits += [Edit(path, read_file(path), new, 0o777) for path, new in entries.scripts().items()]
    for edit in edits:
        if edit.before is None:
            journal.note_folder_of(edit.path)
    journal.connections.add((agent, str(root or "")))
    journal.told.add(agent)
    return _finish(site, edits, journal, [*_left_to_do(site), reading.notice(site.agent)], dry_run)


def _shares_skill(site: Site) -> bool:
    others = (site_of(agent, site.root) for agent in AGENTS.values() if agent != site.agent)
    return any(real(other.skill) == real(site.skill) and is_connected(other) for other in others)


def disconnect(agent: str, root: Path | None, *, dry_run: bool = False) -> Connection:
    site, journal = site_of(profile_of(agent), root), Journal()
    edits = list(_settings_edits(site, journal, connect=False))
    skill = read_file(site.skill)
    if is_usage_skill(skill) and not _shares_skill(site):
        edits.append(Edit(site.skill, skill, None))
    this = (agent, str(root or ""))
    if this in journal.connections:
        journal.connections.remove(this)
        journal.told &= {name for name, _ in journal.connections}
        if not journal.connections:
            edits += [Edit(path, read_file(path), None) for path in entries.scripts()]
    notices = []
    if root and is_connected(everywhere := site_of(site.agent, None)):
        notices.append(
            f"{site.agent.title} is still connected for all your projects; "
            f"`{everywhere.command('disconnect')}` ends that"
        )
    return _finish(site, edits, journal, notices, dry_run)
