"""What an agent's editing tool is about to change, read from the tool's input."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitmem.recall.context.changes import FileChange, between
from gitmem.records.errors import InvalidInput
from gitmem.records.text import decode

_LARGEST_FILE = 20_000_000
_SECTION = re.compile(r"(?m)^\*\*\* (Update|Add|Delete) File: (.+?)\s*$")


def text_of(path: Path) -> str:
    with suppress(OSError, InvalidInput, ValueError):
        if path.is_file() and path.stat().st_size < _LARGEST_FILE:
            return decode(path.read_bytes())
    return ""


def _by_patch(patch: str, folder: Path) -> Iterator[tuple[str, FileChange]]:
    parts = _SECTION.split(patch)
    for how, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        old, new = (
            "\n".join(line[1:] for line in body.split("\n") if line[:1] == sign) for sign in "-+"
        )
        yield path, between(old if how == "Update" else text_of(folder / path), new)


def _by_replacements(given: Mapping[str, Any], before: str) -> FileChange:
    edits, after, steps = given.get("edits"), before, []
    for edit in edits if isinstance(edits, list) else [given]:
        old, new = (
            edit.get(key) if isinstance(edit, Mapping) else None
            for key in ("old_string", "new_string")
        )
        if isinstance(old, str) and isinstance(new, str):
            everywhere = old and (edit.get("replace_all") or edit.get("allow_multiple"))
            after = after.replace(old, new, -1 if everywhere else 1)
            steps.append(between(old, new))
    if not steps:
        return FileChange()
    whole = between(before, after)
    lines = max(sum(step.lines or 0 for step in steps), whole.lines or 0)
    # Some tools find the old text even where its spacing differs from the file's.
    return FileChange(lines, lambda: whole.added() or "\n".join(step.added() for step in steps))


def changes_of(
    given: Mapping[str, Any], paths: tuple[str, ...], folder: Path
) -> dict[str, FileChange]:
    """By the path as the tool names it."""
    if isinstance(patch := given.get("command"), str):
        return {**dict.fromkeys(paths, FileChange()), **dict(_by_patch(patch, folder))}
    if not paths:
        return {}
    before = text_of(folder / paths[0])
    if isinstance(content := given.get("content", given.get("contents")), str):
        return {paths[0]: between(before, content)}
    if isinstance(cell := given.get("new_source"), str):
        return {paths[0]: FileChange(None, lambda: cell)}
    return {paths[0]: _by_replacements(given, before)}
