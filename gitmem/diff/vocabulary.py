"""The words of code, and which of them are all over a project and so say nothing about a change."""

import functools
import re
import zlib
from collections import Counter
from contextlib import suppress
from datetime import date
from pathlib import Path

from gitmem.store.git import Git

_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])|[^\W\x00-\x7f]+")
_SAMPLED_FILES, _FEWEST_FILES = 150, 20
_SAMPLED_BYTES = 20_000
_COMMON_SHARE = 0.25


def words_of(code: str) -> list[str]:
    """In lower case, with each name split into its parts."""
    return [word.lower() for word in _WORD.findall(code)]


@functools.lru_cache(maxsize=8)
def common_words(work_tree: Path, day: date) -> frozenset[str]:
    """Those in a quarter of a sample of the files. The answer is kept for the day."""
    names = [name for name in Git(work_tree).fields("ls-files", "-z") if name]
    sample = sorted(names, key=lambda name: zlib.crc32(name.encode(errors="replace")))
    counts: Counter[str] = Counter()
    for name in sample[:_SAMPLED_FILES]:
        if (file := work_tree / name).is_file() and not file.is_symlink():
            with suppress(OSError), file.open("rb") as stream:
                counts.update(set(words_of(stream.read(_SAMPLED_BYTES).decode(errors="replace"))))
    least = _COMMON_SHARE * min(len(names), _SAMPLED_FILES)
    common = (word for word, files in counts.items() if files >= least)
    return frozenset(common if len(names) >= _FEWEST_FILES else ())
