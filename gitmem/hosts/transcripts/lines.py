"""JSON Lines that another program writes: huge, half written, and of any shape."""

import codecs
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

Json = dict[str, Any]

# A longer line is an image or a copy of a whole request.
MAX_LINE_BYTES = 8_000_000


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def loaded(data: bytes | str) -> Json:
    """The object that JSON spells, or an empty one."""
    text = data.decode("utf-8-sig", "replace") if isinstance(data, bytes) else data
    try:
        return mapping(json.loads(text, strict=False))
    except (ValueError, RecursionError):
        return {}


def _lines(file: BinaryIO, *, mid_line: bool) -> Iterator[bytes]:
    while line := file.readline(MAX_LINE_BYTES):
        is_cut = len(line) == MAX_LINE_BYTES and not line.endswith(b"\n")
        if not (mid_line or is_cut):
            yield line
        mid_line = is_cut


def _saved_whole(file: BinaryIO) -> list[bytes] | None:
    """The lines of what is not plain JSON Lines: one indented object, or PowerShell's UTF-16."""
    head = file.read(16)
    file.seek(0)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return file.read(MAX_LINE_BYTES).decode("utf-16", "replace").encode().splitlines()
    if head.removeprefix(codecs.BOM_UTF8).startswith((b"{\n", b"{\r")):
        return [file.read(MAX_LINE_BYTES)]
    return None


def objects(path: Path, tail_bytes: int | None = None, holding: bytes = b"") -> Iterator[Json]:
    """Each line that holds these bytes and parses. A file that cannot be read has none."""
    try:
        if not path.is_file():  # opening a pipe would hang
            return
        with path.open("rb") as file:
            whole = _saved_whole(file)
            start = 0 if tail_bytes is None else max(0, file.seek(0, 2) - max(0, tail_bytes))
            # One byte early, so that a line which starts right at the cut is kept.
            file.seek(max(0, start - 1))
            for line in whole or _lines(file, mid_line=start > 0):
                if holding in line and (found := loaded(line)):
                    yield found
    except (OSError, ValueError):
        return
