"""Merge two histories. The result depends on the commits alone, so it can be checked.

Counts are merged by their growth since the base, so the base must hold all that both sides have.
"""

import functools
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from gitmem.model.audit import Act
from gitmem.store import counting, history
from gitmem.store.carrying import carried
from gitmem.store.combining import Merge, combine
from gitmem.store.history import Commit
from gitmem.store.objects import Signature
from gitmem.store.store import Store

_NOBODY = ("gitmem", "gitmem@gitmem.invalid")


def _write_base(store: Store, parents: Sequence[str], files: Mapping[str, bytes | None]) -> str:
    nobody = Signature(_NOBODY, _NOBODY, datetime(2000, 1, 1, tzinfo=UTC))
    return store.write_commit(parents, files, nobody, "A common base\n")


def _undos(store: Store, span: str) -> dict[str, Commit]:
    """The undos that are in force, by the commit that each takes back."""
    undos: dict[str, Commit] = {}
    for commit in reversed(list(history.commits(store.git, "--grep=^Gitmem-Undoes: ", span))):
        if commit.oid not in undos and (undone := commit.message.trailers.get("Undoes")):
            undos[undone] = commit
    return undos


def _with_shared_undos(store: Store, base: str, ours: str, theirs: str) -> str:
    """Where both sides took back one commit, its counts come off once."""
    mine = _undos(store, f"{base}..{ours}")
    shared = mine.keys() & _undos(store, f"{base}..{theirs}").keys() if mine else set()
    if not (shared := shared and shared - _undos(store, base).keys()):
        return base
    growth = counting.GrowthSums()
    for undone in sorted(shared):
        growth.add(counting.record_changes(store, mine[undone]))
    return _write_base(store, [base], counting.grown_files(store, base, growth.sums))


def three_way(store: Store, base: str | None, ours: str, theirs: str) -> Merge:
    return combine(store, base and _with_shared_undos(store, base, ours, theirs), ours, theirs)


def _bases(store: Store, ours: str, theirs: str) -> set[str]:
    """A commit of ours that theirs carried counts as its ancestor."""
    found = store.git.maybe("merge-base", "--all", ours, theirs, *carried(store, theirs))
    return set((found or "").split())


def holds(store: Store, tip: str, commit: str) -> bool:
    """Whether a tip has the commit, as it is or as a copy."""
    return any(history.is_ancestor(store.git, commit, oid) for oid in (tip, *carried(store, tip)))


def _as_one(store: Store, bases: set[str]) -> str | None:
    def combined(one: str, other: str) -> str:
        # Either of them may be the one that carries commits of the other.
        base = _as_one(store, _bases(store, one, other) | _bases(store, other, one))
        return _write_base(store, [one, other], three_way(store, base, one, other).files)

    needed = sorted(bases)
    for base in sorted(bases):
        if any(other != base and holds(store, other, base) for other in needed):
            needed.remove(base)
    return functools.reduce(combined, needed) if needed else None


def merge(store: Store, ours: str, theirs: str) -> Merge:
    return three_way(store, _as_one(store, _bases(store, ours, theirs)), ours, theirs)


def as_act(merged: Merge, title: str) -> Act:
    return Act("sync", reason="\n".join(merged.clashes), title=title, files=merged.files)
