"""How many lines an agent's edit is about to change."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitmem.errors import InvalidInput
from gitmem.model.text import decode

_LARGEST = 20_000_000
_SECTION = re.compile(r"(?m)^\*\*\* (Update|Add|Delete) File: (.+?)\s*$")


def _changed(old: str, new: str) -> int:
    """As `git diff` would count, in linear time: the lines that the other side lacks, and those
    that have lost both their neighbours, which is how a moved line shows."""

    def parts(text: str) -> tuple[Counter[object], Counter[object]]:
        lines = text.splitlines()
        return Counter(lines), Counter(zip(["", *lines], [*lines, ""], strict=True))

    (lines, pairs), (new_lines, new_pairs) = parts(old), parts(new)
    return max(
        (lines - new_lines).total(), (new_lines - lines).total(), (pairs - new_pairs).total() // 2
    )


def _text_of(path: Path) -> str:
    with suppress(OSError, InvalidInput, ValueError):
        if path.is_file() and path.stat().st_size < _LARGEST:
            return decode(path.read_bytes())
    return ""


def _of_patch(patch: str, folder: Path) -> Iterator[tuple[str, int]]:
    parts = _SECTION.split(patch)
    for how, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        old, new = (
            "\n".join(line[1:] for line in body.split("\n") if line[:1] == sign) for sign in "-+"
        )
        yield path, _changed(old if how == "Update" else _text_of(folder / path), new)


def changed_lines(
    given: Mapping[str, Any], paths: tuple[str, ...], folder: Path
) -> dict[str, int | None]:
    """By the path as the tool names it. None where the tool's input does not tell."""
    if isinstance(patch := given.get("command"), str):
        return {**dict.fromkeys(paths), **dict(_of_patch(patch, folder))}
    if not paths:
        return {}
    before = after = _text_of(folder / paths[0])
    if isinstance(content := given.get("content", given.get("contents")), str):
        return {paths[0]: _changed(before, content)}
    edits, least = given.get("edits"), None
    for edit in edits if isinstance(edits, list) else [given]:
        old, new = (
            edit.get(key) if isinstance(edit, Mapping) else None
            for key in ("old_string", "new_string")
        )
        if isinstance(old, str) and isinstance(new, str):
            everywhere = old and (edit.get("replace_all") or edit.get("allow_multiple"))
            after = after.replace(old, new, -1 if everywhere else 1)
            least = (least or 0) + _changed(old, new)
    return {paths[0]: None if least is None else max(least, _changed(before, after))}
