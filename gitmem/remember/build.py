"""Build a plan's commit in the object database. Nothing here moves a branch."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from gitmem import __version__
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.records import codec, layout
from gitmem.records.actor import AGENT_EMAIL, GITMEM, actor_name
from gitmem.records.errors import InvalidInput
from gitmem.records.plan import Plan, format_message
from gitmem.records.record import Record
from gitmem.records.rights import is_pinned_or_constitutional
from gitmem.store import history, merge
from gitmem.store.folders import shipped
from gitmem.store.merge import Merge
from gitmem.store.objects import Signature
from gitmem.store.store import Store


class PlannedMemories:
    """The stored memories, as they would be with a plan's `records` committed."""

    def __init__(
        self, workspace: Workspace, records: Sequence[Record], store: str = "project"
    ) -> None:
        self._catalog, self._store = workspace.catalog, store
        self._changed = {record.id: record for record in records}
        self._successors: dict[str, list[Record]] = {}
        for record in records:
            for id in record.supersedes:
                self._successors.setdefault(id, []).append(record)

    def get(self, id: str) -> Record | None:
        stored = None if id in self._changed else self._catalog.get(id)
        return stored.record if stored else self._changed.get(id)

    def successors(self, id: str) -> list[Record]:
        stored = self._catalog.linking_to(id, "supersedes")
        unchanged = [entry.record for entry in stored if entry.id not in self._changed]
        return unchanged + self._successors.get(id, [])

    def core_memories(self) -> list[Record]:
        stored = {
            entry.id: entry.record
            for entry in self._catalog.authoritative()
            if entry.store == self._store
        }
        return list(filter(is_pinned_or_constitutional, (stored | self._changed).values()))


def starting_files() -> dict[str, bytes]:
    """Return the files of a store's first commit."""
    names = {layout.README_PATH: "branch-README.md", layout.POLICY_PATH: "gitmem.toml"}
    return {path: (shipped("templates") / name).read_bytes() for path, name in names.items()}


def signature(request: Request) -> Signature:
    user = request.checkout.user
    email = user[1] if request.is_person else AGENT_EMAIL
    # If the policy lists signers, a signature proves a person, so an agent's commit is not signed.
    is_present = request.is_person and request.via != GITMEM
    sign = is_present or not request.policy.people_signers
    return Signature((actor_name(request.actor), email), user, request.now, sign)


def _files(
    workspace: Workspace, store: Store, tip: str | None, plan: Plan
) -> dict[str, bytes | None]:
    files: dict[str, bytes | None] = {} if tip else {**starting_files()}
    names_in = functools.cache(functools.partial(store.names_in, tip))
    for record in plan.records:
        old = workspace.catalog.in_store(store.name, record.id)
        if old and tip:
            birth = functools.cache(functools.partial(store.birth, tip, old.path))
            files[old.path] = codec.rewrite(
                store.read(tip, old.path) or b"", old.path, record, birth
            )
        else:
            files[layout.place(record, names_in)] = codec.render(record)
    if any(len(data or b"") > codec.MAX_FILE_BYTES for data in files.values()):
        # Otherwise the file would be committed, and then skipped by every reader.
        raise InvalidInput(
            f"a memory with its fields is over {codec.MAX_FILE_BYTES:,} bytes", "shorten them"
        )
    return files | dict(plan.files)


def build_commit(request: Request, store: Store, parents: Sequence[str], plan: Plan) -> str:
    # The user store serves every project, so one project's commit would mean nothing there.
    code = request.checkout.head()[0] if store.name != "user" else None
    files = _files(request.workspace, store, parents[0] if parents else None, plan)
    # Commits from before this trailer existed may contain private words, so `sync` shows a person
    # the commits that lack it.
    plan = replace(
        plan, trailers={**plan.trailers, "Via": request.via or "", "Version": __version__}
    )
    message = format_message(plan, actor=request.actor, code=plan.code or code)
    return store.write_commit(parents, files, signature(request), message)


def join(request: Request, store: Store, ours: str, theirs: str, title: str) -> tuple[str, Merge]:
    """Return a commit that contains both: one of the two if it already does, or else a merge."""
    for older, newer in ((theirs, ours), (ours, theirs)):
        if history.is_ancestor(store.git, older, newer):
            return newer, Merge()
    merged = merge.merge(store, ours, theirs)
    return build_commit(request, store, [ours, theirs], merge.as_plan(merged, title)), merged
