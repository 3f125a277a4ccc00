"""The words and scopes that are all over a project, and so say nothing about one change."""

import functools
import re
import zlib
from collections import Counter
from contextlib import suppress
from datetime import date
from pathlib import Path

from gitmem.recall.context import scopes
from gitmem.store.git import Git

_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])|[^\W\x00-\x7f]+")
_SAMPLED_FILES, _FEWEST_FILES = 150, 20
_SAMPLED_BYTES = 20_000
_COMMON_SHARE, _BROAD_SHARE = 0.25, 0.1


def words_of(code: str) -> list[str]:
    """In lower case, with each name split into its parts."""
    return [word.lower() for word in _WORD.findall(code)]


@functools.lru_cache(maxsize=8)
def _sample(work_tree: Path, day: date) -> list[str]:
    """Some of the project's files, kept for the day. A small project gives none."""
    names = [name for name in Git(work_tree).fields("ls-files", "-z") if name]
    names.sort(key=lambda name: zlib.crc32(name.encode(errors="replace")))
    return names[:_SAMPLED_FILES] if len(names) >= _FEWEST_FILES else []


@functools.lru_cache(maxsize=8)
def common_words(work_tree: Path, day: date) -> frozenset[str]:
    sample = _sample(work_tree, day)
    counts: Counter[str] = Counter()
    for file in (work_tree / name for name in sample):
        if file.is_file() and not file.is_symlink():
            with suppress(OSError), file.open("rb") as stream:
                counts.update(set(words_of(stream.read(_SAMPLED_BYTES).decode(errors="replace"))))
    return frozenset(word for word, files in counts.items() if files >= _COMMON_SHARE * len(sample))


@functools.lru_cache(maxsize=1024)
def is_broad(globs: tuple[str, ...], work_tree: Path, day: date) -> bool:
    sample = _sample(work_tree, day)
    covered = sum(scopes.covers(globs, name) for name in sample)
    return covered >= max(_BROAD_SHARE * len(sample), _FEWEST_FILES // 2)
