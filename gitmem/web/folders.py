"""Lay out folders as a tree."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple


class Folder(NamedTuple):
    """`tokens` is None for a folder that is there only to hold others."""

    path: str
    name: str
    depth: int
    tokens: int | None


def folder_tree(tokens: Mapping[str, int]) -> list[Folder]:
    paths = {p for name in tokens for p in (PurePosixPath(name), *PurePosixPath(name).parents)}
    return [
        Folder(str(path), path.name or ".", len(path.parts), tokens.get(str(path)))
        for path in sorted(paths, key=lambda path: path.parts)
    ]
