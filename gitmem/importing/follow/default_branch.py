"""Apply the default branch's changes to followed files, with one commit for each code commit."""

import functools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from gitmem.importing import followed, removed_lines, versions
from gitmem.importing.draft import Draft
from gitmem.importing.removed_lines import differs_only_in_title
from gitmem.importing.sources import FilesRead, is_read_for
from gitmem.importing.stores import choose_stores
from gitmem.importing.versions import Version
from gitmem.importing.write import Source, StoreImport
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.context.agent_files import PAGE_SUFFIXES
from gitmem.recall.gate import successors
from gitmem.records.actor import GITMEM, person
from gitmem.records.layout import PURGES
from gitmem.records.record import STANDING, Record
from gitmem.store import history
from gitmem.store.store import Store

# A clone that is more commits behind than this applies the older changes in one step.
_MAX_STEPS = 12
_UNKNOWN = "unknown"


def _base(workspace: Workspace, store: Store, tip: str, seen: str | None) -> str | None:
    """The newest ancestor of `tip` that the store has followed.

    None means that the import came before the first commit, and `_UNKNOWN` that this clone lacks
    the history.
    """
    code = workspace.stores["project"]
    imports = followed.recent_imports(store)
    named = {name for _, name in imports}
    known = [oid for oid in (*named, seen) if oid and code.objects.has_commit(oid)]
    if known:
        return code.git.maybe("merge-base", tip, *known) or tip
    if followed.BEFORE_ANY_COMMIT in named:
        return None
    # The named commits have been rebased or have not been fetched yet, so go by the time instead.
    return (history.tip_at(code.git, tip, imports[-1][0]) if imports else tip) or _UNKNOWN


def _changes(code: Store, base: str | None, tip: str) -> list[tuple[str, list[str]]]:
    """The branch's first-parent commits, oldest first, each with the paths that it changed."""
    options = (
        "--first-parent",
        "--diff-merges=first-parent",
        "--root",
        "--no-renames",
        "--reverse",
    )
    span = f"{base}..{tip}" if base else tip
    fields = code.git.fields("log", "-z", "--name-only", "--format=/%H", *options, span, "--")
    found: list[tuple[str, list[str]]] = []
    for text in (field.lstrip("\n") for field in fields):
        if text.startswith("/"):  # this is a commit, since no path starts with a slash
            found.append((text[1:], []))
        elif text:
            found[-1][1].append(text)
    return found


def _renamed(code: Store, before: str | None, commit: str, paths: Sequence[str]) -> list[str]:
    """The new names of followed files and folders."""
    gone = [p for p in paths if p != "." and not history.entry_at(code.objects, commit, p)]
    if not (before and gone):
        return []
    listed = ("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", before, commit)
    fields = code.git.fields(*listed)
    moves = zip(fields[1::3], fields[2::3], strict=False)
    return [new for old, new in moves if any(is_read_for(path, old) for path in gone)]


def _author(workspace: Workspace, commit: str, now: datetime) -> Request:
    """A request in the name of the commit's author, who is responsible for the lines in it."""
    name = workspace.checkout.git.text("log", "-1", "--format=%an", commit)
    actor = person(name)
    return Request(workspace, GITMEM if name.endswith("[bot]") else actor, now, via=GITMEM)


def _without_pin(draft: Draft) -> Draft:
    """Ignore tags that pin a line or make it constitutional. An agent may have written them."""
    fields = {k: v for k, v in draft.fields.items() if k != "pinned" and v != "constitutional"}
    return replace(draft, fields=fields)


class _Follower:
    """Moves one store along the default branch, from one commit to the next."""

    def __init__(self, workspace: Workspace, now: datetime, store: Store, base: str | None) -> None:
        self._workspace, self._now, self._store = workspace, now, store
        self._code, self._paths = workspace.stores["project"], followed.paths_in(store)
        self.commit = base

    @functools.cached_property
    def _version(self) -> Version:
        if self.commit is None:
            return versions.NOTHING
        return versions.at_commit(self._code, self.commit, self._paths)

    @functools.cached_property
    def _threads(self) -> set[str]:
        return set(self._workspace.catalog.targets("file"))

    def reads(self, name: str) -> bool:
        """Whether the file is followed, or is included by a file that is followed."""
        if any(is_read_for(path, name) for path in self._paths):
            return True
            # Check the name first, because finding the includes means reading every followed file.
        is_a_page = name in self._threads or name.lower().endswith(PAGE_SUFFIXES)
        return is_a_page and name in self._version.looked_for

    def _stored(self, threads: Iterable[str]) -> list[Record]:
        catalog = self._workspace.catalog
        return [entry.record for name in threads for entry in catalog.linking_to(name, "file")]

    def _was_ended_from_elsewhere(self, record: Record, after: Version) -> bool:
        """Whether an import of work that never reached the default branch ended the memory."""
        if record.status != "superseded":
            return record.lapsed == removed_lines.LEFT and record.status == "retired"
        later = [entry.record for entry in successors(self._workspace.catalog, record.id)]
        return all(one.thread == record.thread and after.lacks(one) for one in later)

    def step(self, commit: str, changed: Sequence[str]) -> None:
        moved = _renamed(self._code, self.commit, commit, self._paths)
        before, self._paths = self._version, [*self._paths, *moved]
        read = versions.at_commit(self._code, commit, self._paths)
        after = read.after(before)
        # Also correct what was imported from a work tree's copy of a changed file and never merged.
        stored = [] if followed.is_ahead_of(self._store, commit) else self._stored(changed)
        standing = [record for record in stored if record.status in STANDING]
        ended = (
            r for r in stored if r.ref in after.by_ref and self._was_ended_from_elsewhere(r, read)
        )
        added = (after.by_ref.keys() - before.by_ref.keys()) | (
            {r.ref or "" for r in ended} - {r.ref for r in standing}
        )
        removed = before.by_ref.keys() - after.by_ref.keys()
        # A memory that a person worked on keeps its old ref when only the title changes.
        left = [before.by_ref[ref] for ref in removed]
        removed |= {
            record.ref or ""
            for record in standing
            if read.lacks(record)
            or (
                record.ref not in after.by_ref
                and any(differs_only_in_title(record, one) for one in left)
            )
        }
        self._apply(commit, after, added, removed, list(after.drafts | before.drafts), moved)

    def start_at(self, tip: str) -> None:
        """Compare the files at `tip` with the store, when there is no history, as in a shallow
        clone.
        """
        if followed.is_ahead_of(self._store, tip):
            return
        after = versions.at_commit(self._code, tip, self._paths)
        stored = self._stored(self._threads)
        deleted = {
            name
            for name in self._threads - after.looked_for
            if any(is_read_for(path, name) for path in self._paths)
        }
        standing = (record for record in stored if record.status in STANDING)
        removed = {r.ref or "" for r in standing if after.lacks(r) or r.thread in deleted}
        removed -= after.by_ref.keys()
        # A line that has no memory may have been purged, so add nothing if there has been a purge.
        has_purges = self._store.names_in(self._store.tip(), PURGES)
        added = set() if has_purges else after.by_ref.keys() - {record.ref for record in stored}
        self._apply(tip, after, added, removed, [*after.drafts, *deleted])

    def drop_outdated(self, tip: str) -> None:
        """Retire lines that a clone with older code wrote, and that have been changed since."""
        name = self._store.name
        standing = (record for record in self._stored(self._threads) if record.status in STANDING)
        written = [r for r in standing if removed_lines.came_from_default_branch(name, r)]
        if written and not followed.is_ahead_of(self._store, tip):
            after = versions.at_commit(self._code, tip, self._paths)
            removed = {record.ref or "" for record in written if after.lacks(record)}
            self._apply(tip, after, (), removed, list(after.drafts))

    def _apply(
        self,
        commit: str,
        after: Version,
        added: Collection[str],
        removed: Collection[str],
        files: Sequence[str],
        moved: Sequence[str] = (),
    ) -> None:
        drafts = [_without_pin(after.by_ref[ref]) for ref in added]
        drafts.sort(key=lambda draft: (draft.path, draft.fields.get("position", 0)))
        source = Source(
            files=files,
            reason=f"Follows the code commit {commit[:10]}.",
            rule=followed.RULE,
            refs=after.by_ref.keys(),
            retires=True,
            followed=moved,
            in_step=commit,
            removed=removed,
        )
        if added or removed or moved:
            self._write(_author(self._workspace, commit, self._now), drafts, source)
            self._workspace.catch_up()
        self.commit, self._version = commit, after

    def _write(self, request: Request, added: Sequence[Draft], source: Source) -> None:
        workspace, home = self._workspace, self._store.name
        asked = None if home == "project" else home
        shares = choose_stores(request, added, FilesRead(), asked).drafts
        if source.removed and workspace.stores["private"].tip():
            shares.setdefault("private", [])
        for name, drafts in shares.items():
            own = source if name == home else replace(source, followed=())
            StoreImport(request, name, drafts, own).run(dry_run=False)


def follow(
    workspace: Workspace,
    now: datetime,
    store: Store,
    tip: str,
    seen: str | None,
    *,
    trusts_seen: bool,
) -> None:
    """Follow the branch up to `tip`. `seen` is its tip when this clone last followed it."""
    code = workspace.stores["project"]
    if seen and code.objects.has_commit(seen) and not history.is_ancestor(code.git, seen, tip):
        _Follower(workspace, now, store, seen).step(tip, ())  # it was amended, rebased or reset
        return
    base = _base(workspace, store, tip, seen if trusts_seen else None)
    if base == _UNKNOWN:
        _Follower(workspace, now, store, None).start_at(tip)
        return
    follower = _Follower(workspace, now, store, base)
    changes = _changes(code, base, tip) if base != tip else []
    was_behind = seen is not None and base is not None and base != seen
    left = sum(any(map(follower.reads, names)) for _, names in changes)
    for commit, names in changes:
        if not any(map(follower.reads, names)):
            continue
        left -= 1
        # A commit from before a merge may lack changes that were already followed, so it is
        # skipped.
        is_later = not follower.commit or history.is_ancestor(code.git, follower.commit, commit)
        if is_later and left < _MAX_STEPS:
            follower.step(commit, names)
    if not trusts_seen or was_behind:
        follower.drop_outdated(tip)
