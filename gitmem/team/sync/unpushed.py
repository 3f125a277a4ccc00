"""Rewrite unpushed commits to keep something off the remote. This needs no forced push."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.records import codec
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.layout import is_memory_path
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING
from gitmem.records.secrets.scan import field_lines, find_secret
from gitmem.remember.build import signature
from gitmem.remember.commit import commit_plan
from gitmem.remember.proposals import proposal_file_at
from gitmem.store import carried, history, last_tip, merge
from gitmem.store.history import Commit
from gitmem.store.store import REF, Store, work_tree_on
from gitmem.team.erase.cleanup import FETCHED_REFS, OWN_REFS
from gitmem.team.erase.traces import GONE, Traces

_UNDOES = re.compile(r"(?m)^(Gitmem-Undoes: )([0-9a-f]{40,64})$")
_LINKS = ("supersedes", "similar", "distinct")


class Cleaner(Protocol):
    def file(self, path: str, data: bytes) -> bytes | None:
        """The file as it may be shared, or None to remove it."""

    def message(self, commit: Commit, raw: str) -> str | None:
        """The message as it may be shared, or None if the whole commit should be dropped."""


class WithoutMemories:
    """Removes some memories, and each friction, proposal, eval case and line that mentions them.

    Memories in `only_edited` keep their files. Only quotations of them are removed.
    """

    def __init__(self, traces: Sequence[Traces], only_edited: Collection[str] = ()) -> None:
        self._traces = traces
        self._ids = {one.id for one in traces} - set(only_edited)

    def _memory(self, path: str, data: bytes) -> bytes | None:
        if codec.id_in(data, path) in self._ids:
            return None
        with suppress(InvalidInput):
            record = codec.parse(data, path)
            if record.about and any(one.id in record.about for one in self._traces):
                return None
            links = {n: tuple(i for i in getattr(record, n) if i not in self._ids) for n in _LINKS}
            if (unlinked := replace(record, **links)) != record:  # type: ignore[arg-type]
                return codec.rewrite(data, path, unlinked)
        return data

    def file(self, path: str, data: bytes) -> bytes | None:
        if is_memory_path(path):
            return self._memory(path, data)
        for traces in self._traces:
            if (cleaned := traces.file(path, data)) is None:
                return None
            data = cleaned[1]
        return data.replace(f"- {GONE}\n".encode(), b"")

    def message(self, commit: Commit, raw: str) -> str | None:
        if not commit.changes and self._ids & set(commit.message.trailers.get("About", "").split()):
            return None
        for traces in self._traces:
            raw = traces.message(raw, set())
        return raw


def pushed_tips(store: Store) -> list[str]:
    """The remotes' tips at the last fetch, and the commits of which they have copies."""
    tips = sorted(set(store.refs(FETCHED_REFS).values()))
    return [*tips, *(oid for tip in tips for oid in carried.carried(store, tip))]


def traces_of(store: Store, ids: Iterable[str], commits: Iterable[Commit]) -> list[Traces]:
    """The traces of each memory, from the versions of it that these commits wrote."""
    written = [(c.path, c.new.oid) for x in commits for c in x.changes if c.new and c.new.is_file]
    versions: dict[str, list[tuple[str, bytes]]] = {id: [] for id in ids}
    blobs = store.objects.read_blobs([oid for _, oid in written])
    for (path, _), data in zip(written, blobs, strict=True):
        if is_memory_path(path):
            versions.get(codec.id_in(data, path), []).append((path, data))
    return [Traces(id, found) for id, found in versions.items()]


class _Copier:
    def __init__(self, workspace: Workspace, store: Store, cleaner: Cleaner) -> None:
        self._workspace, self._store, self._cleaner = workspace, store, cleaner
        self.new: dict[str, str] = {}

    def _changed(self, commit: Commit) -> dict[str, bytes | None]:
        changes = history.changed_files(
            self._store.objects, next(iter(commit.parents), None), commit.oid
        )
        return {path: self._store.read(commit.oid, path) for path, _, _ in changes}

    def copy(
        self, commit: Commit, parents: list[str], files: dict[str, bytes | None] | None = None
    ) -> str:
        """Copy a commit with `files`, or with its own. If no change is left, return the parent."""
        store = self._store
        header, _, raw = store.git.text("cat-file", "commit", commit.oid).partition("\n\n")
        files = self._changed(commit) if files is None else files
        cleaned = {path: data and self._cleaner.file(path, data) for path, data in files.items()}
        message = self._cleaner.message(commit, raw + "\n")
        if (parents, cleaned, message) == (list(commit.parents), files, raw + "\n"):
            return commit.oid
        if parents:
            cleaned = {p: data for p, data in cleaned.items() if data != store.read(parents[0], p)}
        if len(parents) == 1 and (message is None or (files and not cleaned)):
            return parents[0]
        by = signature(Request(self._workspace, commit.actor, commit.time))
        # Sign the copy only if the original was signed, or it would pass for a person's commit.
        by = replace(by, author=(commit.author, commit.email), sign="\ngpgsig" in header)
        message = _UNDOES.sub(lambda m: m[1] + self.new.get(m[2], m[2]), message or raw)
        return store.write_commit(parents, cleaned, by, message)


def refuse_if_checked_out(store: Store) -> None:
    folders = (work_tree_on(store.git_dir, ref) for ref in store.refs(*OWN_REFS))
    if (folder := next(filter(None, folders), None)) or store.is_waiting():
        raise Refused(
            f"this rewrites commits of the memory, which is checked out in {folder or 'a folder'}",
            "commit there, remove that checkout, and run this again",
        )


def _own_refs(store: Store) -> dict[str, str]:
    refuse_if_checked_out(store)
    return store.refs(*OWN_REFS)


def _move(store: Store, refs: Mapping[str, str], new: Mapping[str, str | None]) -> None:
    commands = [
        f"update {ref} {tip} {refs[ref]}\n" if tip else f"delete {ref} {refs[ref]}\n"
        for ref, tip in new.items()
        if tip != refs[ref]
    ]
    store.git.raw(
        "update-ref", "-m", "gitmem: keep back", "--stdin", stdin="".join(commands).encode()
    )
    last_tip.forget(store)


def _should_keep_ref(store: Store, ref: str, tip: str) -> bool:
    """A proposal about a removed memory has lost its proposal file, so its branch is deleted
    too."""
    return (
        ref == REF
        or "/improving/" in ref
        or bool(proposal_file_at(store, tip, ref.rpartition("/")[2]))
    )


def rewrite(workspace: Workspace, store: Store, cleaner: Cleaner) -> None:
    """Clean every commit that no remote has, on the branch and in proposals."""
    with store.writing():
        refs, copier = _own_refs(store), _Copier(workspace, store, cleaner)
        pushed = (f"^{tip}" for tip in pushed_tips(store))
        for commit in history.commits(store.git, *refs.values(), *pushed):
            parents = list(dict.fromkeys(copier.new.get(oid, oid) for oid in commit.parents))
            copier.new[commit.oid] = copier.copy(commit, parents)
        moved = {ref: copier.new.get(tip, tip) for ref, tip in refs.items()}
        changed = {ref: tip for ref, tip in moved.items() if tip != refs[ref]}
        _move(
            store,
            refs,
            {r: t if _should_keep_ref(store, r, t) else None for r, t in changed.items()},
        )
    workspace.catch_up()


def replay(
    workspace: Workspace, store: Store, onto: str, without: Sequence[str], cleaner: Cleaner
) -> None:
    """Rebase this clone's own commits onto `onto`, leaving out every commit that `without`
    reaches."""
    with store.writing():
        refs, copier = _own_refs(store), _Copier(workspace, store, cleaner)
        known = [f"^{oid}" for oid in (onto, *without, *carried.carried(store, onto))]

        def copied(tip: str, *selection: str) -> str:
            for commit in history.commits(store.git, "--no-merges", *selection, *known):
                base = next(iter(commit.parents), None)
                files = merge.three_way(store, base, tip, commit.oid).files
                tip = copier.new[commit.oid] = copier.copy(commit, [tip], files)
            return tip

        new: dict[str, str | None] = {REF: (main := copied(onto, refs[REF]))}
        for ref in refs.keys() - {REF}:
            tip = copied(main, refs[ref], f"^{refs[REF]}")
            new[ref] = tip if tip != main and _should_keep_ref(store, ref, tip) else None
        _move(store, refs, new)
    workspace.catch_up()


def keep_privately(request: Request, ids: Iterable[str], reason: str) -> None:
    """Copy memories of the project store to the private one, before they leave the branch."""
    found = filter(None, (request.catalog.in_store("project", id) for id in ids))
    records = tuple(
        replace(entry.record, supersedes=())
        for entry in found
        if entry.record.status in STANDING
        and not entry.record.about
        and not find_secret("\n".join(field_lines(entry.record.to_json())))
    )
    if records:
        commit_plan(request, "private", Plan("undo", records, reason, is_a_move=True))
