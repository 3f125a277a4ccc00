"""Find the imported memories whose line is missing from this checkout.

A line that the default branch gained after this checkout forked does not count as missing.
"""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from gitmem.importing import followed, versions
from gitmem.importing.versions import Version
from gitmem.index.workspace import Workspace
from gitmem.recall.branches import Branches
from gitmem.recall.context.agent_files import PAGE_SUFFIXES
from gitmem.records.guard import has_guard
from gitmem.records.record import STANDING, Record
from gitmem.records.rights import is_pinned_or_constitutional
from gitmem.records.text import folded
from gitmem.store import history

_MAX_NEW_FILES = 20


class _WorkTreeComparison:
    """Compares the followed files in the work tree with those on the default branch."""

    def __init__(self, workspace: Workspace, root: Path, branches: Branches) -> None:
        self._workspace, self._root, self._branches = workspace, root, branches
        self._code, self._fork = workspace.stores["project"], branches.fork()
        stores = (self._code, workspace.stores["private"])
        self._paths = [path for store in stores for path in followed.paths_in(store)]

    def _at(self, commit: str | None) -> Version:
        return versions.at_commit(self._code, commit, self._paths) if commit else versions.NOTHING

    @functools.cached_property
    def _at_the_fork(self) -> Version:
        return self._at(self._fork)

    @functools.cached_property
    def _at_the_tips(self) -> list[Version]:
        return [self._at(tip) for tip in {*self._branches.default_refs().values()} - {self._fork}]

    @functools.cached_property
    def _is_behind(self) -> bool:
        tips = self._branches.default_refs().values()
        return bool(tips) and all(followed.is_ahead_of(self._code, tip) for tip in tips)

    @functools.cached_property
    def _deleted(self) -> set[str]:
        """The files deleted since the fork.

        Those that a sparse checkout omits are not among them.
        """
        listed = ("diff-index", "-z", "--name-only", "--no-renames", "--diff-filter=D")
        return set(self._workspace.checkout.git.fields(*listed, self._fork) if self._fork else ())

    def _here(self, threads: Sequence[str]) -> Version:
        """Read the work tree.

        If a file was deleted, read the new pages too, in case it was renamed.
        """
        names, new = self._workspace.checkout.files(), []
        if self._fork and any(
            not (self._root / t).exists() and t in self._deleted for t in threads
        ):
            pages = (name for name in names if name.lower().endswith(PAGE_SUFFIXES))
            new = [n for n in pages if not history.entry_at(self._code.objects, self._fork, n)]
        return versions.in_work_tree(self._root, [*self._paths, *new[:_MAX_NEW_FILES]], names)

    def _is_missing(self, record: Record, here: Version) -> bool:
        if record.thread in here.unreadable or here.has_under_another_title(record):
            return False
        if draft := self._at_the_fork.by_ref.get(record.ref or ""):
            is_reworded = folded(record.text) != folded(draft.text)
            is_seen = (self._root / draft.path).exists() or draft.path in self._deleted
            return is_seen and not is_reworded and draft.path not in here.unreadable
        # It was imported from work that has not reached the default branch.
        is_newer = self._is_behind or any(record.ref in tip.by_ref for tip in self._at_the_tips)
        return here.lacks(record) and not is_newer

    def missing(self, records: Sequence[Record]) -> tuple[list[Record], bool]:
        here = self._here(list({record.thread or "" for record in records}))
        absent = [record for record in records if record.ref not in here.by_ref]
        return [record for record in absent if self._is_missing(record, here)], not absent


def _personal(workspace: Workspace, root: Path, threads: Sequence[str]) -> Iterator[Record]:
    """The missing lines of untracked files, which have no commits and so are read directly."""
    tracked = set(workspace.checkout.git.fields("ls-files", "-z", "--cached", "--", *threads))
    for thread in (name for name in threads if name not in tracked and (root / name).is_file()):
        here = versions.in_work_tree(root, [thread], [thread])
        entries = workspace.catalog.linking_to(thread, "file")
        yield from (e.record for e in entries if e.store == "private" and here.lacks(e.record))


def _may_be_withheld(record: Record) -> bool:
    is_a_persons = is_pinned_or_constitutional(record) or has_guard(record) or record.decided_by
    return record.status in STANDING and not is_a_persons


def find(
    workspace: Workspace, root: Path, branches: Branches, watched: Sequence[str]
) -> tuple[list[str], bool]:
    """The ids of the missing memories, and whether the followed files contain every ref."""
    entries = (entry for name in watched for entry in workspace.catalog.linking_to(name, "file"))
    records = [e.record for e in entries if e.store != "user" and _may_be_withheld(e.record)]
    shared, is_whole = _WorkTreeComparison(workspace, root, branches).missing(records)
    personal = filter(_may_be_withheld, _personal(workspace, root, watched))
    return sorted({record.id for record in (*shared, *personal)}), is_whole
