"""Know a reverted patch again, wherever its lines have moved to.

A lesson keeps a sample of the patch in `tried`: `+HASH` for a line that it added, and `-HASH` for
one that it removed. So no code is copied to the branch, and a shallow clone needs no history.
"""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from gitmem.records.record import Record
from gitmem.store.patch import FileDiff

_SAMPLE = 24
# A shorter line, such as `return 0;`, is in any patch.
_TELLING_LENGTH = 12
_SHARE = 0.5
# Fewer lines than this could be in another file by chance.
_ENOUGH_ANYWHERE = 3
_WORD = re.compile(r"\w")

# Each mark's file and line, and the length of its text.
Marks = dict[str, list[tuple[str, int, int]]]


def hash_of(line: str) -> str:
    return hashlib.sha256("".join(line.split()).encode(errors="replace")).hexdigest()[:8]


def marks_of(files: Iterable[FileDiff]) -> Marks:
    """The lines that a change adds and removes. One that only moves is neither."""
    found: Marks = {}
    net: Counter[str] = Counter()
    for file in files:
        for hunk in file.hunks:
            for sign, lines in (("+", hunk.added), ("-", hunk.removed)):
                for number, text in lines:
                    if _WORD.search(text):
                        net[hashed := hash_of(text)] += 1 if sign == "+" else -1
                        place = (file.path, number if sign == "+" else hunk.line, len(text.strip()))
                        found.setdefault(sign + hashed, []).append(place)
    return {m: places for m, places in found.items() if net[m[1:]] * int(f"{m[0]}1") > 0}


def opposite(mark: str) -> str:
    return ("-" if mark[0] == "+" else "+") + mark[1:]


def sample(patch: Marks, after_revert: Collection[str]) -> list[str]:
    """`after_revert` are the hashes of the lines that its files had once it was taken back. Added
    lines say the most, since ordinary work removes any line in time."""
    telling = [m for m in patch if patch[m][0][2] >= _TELLING_LENGTH]
    added = [m for m in patch if m[0] == "+" and m[1:] not in after_revert]
    removed = [m for m in telling if m[0] == "-"]
    chosen = [m for m in added if m in telling] or removed or added or telling or list(patch)
    return chosen[:: math.ceil(len(chosen) / _SAMPLE) or 1]


def marks_in(record: Record) -> list[str]:
    return [mark for mark in str(record.tried or "").split() if mark[0] in "+-"]


def is_in_place(marks: Sequence[str], lines: Collection[str]) -> bool:
    """Whether files with these lines' hashes look as the patch would leave them."""
    applied = sum((mark[1:] in lines) == (mark[0] == "+") for mark in marks)
    return applied > len(marks) * _SHARE


def brought_back(record: Record, change: Marks, paths: Collection[str]) -> tuple[str, int] | None:
    """The first place at which the change repeats the patch. `paths` are the lesson's files."""
    marks = marks_in(record)
    may_be_anywhere = len(marks) >= _ENOUGH_ANYWHERE
    places = [
        place
        for mark in marks
        for place in [
            one
            for one in change.get(mark, ())
            if one[0] in paths or (may_be_anywhere and mark[0] == "+")
        ][:1]
    ]
    return places[0][:2] if places and len(places) >= len(marks) * _SHARE else None
