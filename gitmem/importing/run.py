"""`gitmem import`: read the files, choose a store for each statement, and write them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gitmem.importing.draft import Draft
from gitmem.importing.followed import BEFORE_ANY_COMMIT, is_ahead_of, paths_in
from gitmem.importing.head_start import HeadStart
from gitmem.importing.stores import choose_stores, shareable_files
from gitmem.importing.write import Imported, Source, StoreImport, combine, store_candidates
from gitmem.index.models.embedder import ModelUnavailable
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.branches import Branches
from gitmem.recall.why import events_of
from gitmem.records.record import STANDING, StoreName
from gitmem.records.text import one_line
from gitmem.remember.commit import parse_reason

if TYPE_CHECKING:
    from gitmem.importing.agent_notes import AgentNotes
    from gitmem.importing.sources import FilesRead


def _import_candidates(
    request: Request, agent_notes: "AgentNotes", *, dry_run: bool, why: str | None
) -> Imported:
    done = store_candidates(request, agent_notes.drafts, dry_run=dry_run, why=why)
    origins = tuple(agent_notes.origins[record.thread or ""] for record in done.records)
    return replace(done, origins=origins, problems=(*agent_notes.problems, *done.problems))


def _without_former_wordings(workspace: Workspace, drafts: Sequence[Draft]) -> list[Draft]:
    """Leave out texts that have since been edited, so that an old export does not undo the edit."""
    ids = [str(draft.fields.get("id") or "") for draft in drafts]
    stored = (workspace.catalog.get(one_line(id)) if id else None for id in ids)
    differing = {
        e.id for e, draft in zip(stored, drafts, strict=True) if e and e.text != draft.text
    }
    events = events_of(workspace, differing) if differing else []
    former = {(c.id, c.before) for event in events for c in event.changes if c.field == "text"}
    return [draft for id, draft in zip(ids, drafts, strict=True) if (id, draft.text) not in former]


def _without_ended(workspace: Workspace, drafts: Sequence[Draft]) -> list[Draft]:
    """Leave out ended lines, so that an old checkout does not bring them back."""
    stored = [entry.record for entry in workspace.catalog.entries() if entry.record.is_from_a_file]
    ended = {r.ref for r in stored} - {r.ref for r in stored if r.status in STANDING}
    return [draft for draft in drafts if draft.fields.get("ref") not in ended]


def _still_on_the_default_branch(
    request: Request, branches: Branches, drafts: Sequence[Draft]
) -> set[str]:
    """The refs of lines that this checkout has changed, but that the default branch still has."""
    from gitmem.importing import versions

    store, tips = request.stores["project"], branches.default_refs()
    is_the_only_view = branches.is_on_default() and any(r.startswith("refs/heads/") for r in tips)
    if is_the_only_view or not (paths := paths_in(store)):
        return set()
    there = {ref for tip in tips.values() for ref in versions.at_commit(store, tip, paths).by_ref}
    return there - {str(draft.fields.get("ref")) for draft in drafts}


def _embed(workspace: Workspace) -> tuple[str, ...]:
    """Compute the vectors now, with a progress bar, so that the first recall is not slow."""
    workspace.catch_up()
    try:
        workspace.embed_everything()
    except ModelUnavailable as cause:
        return (f"these can be found by keywords only: {cause}",)
    return ()


def _to_follow(paths: Sequence[Path], root: Path, files_read: "FilesRead") -> list[str]:
    """The named paths that gave at least one Markdown file that git shares."""
    from gitmem.importing.sources import is_read_for

    full = (
        path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in paths
    )
    top, shared = root.resolve(), files_read.threads.keys() - files_read.personal.keys()
    names = (path.relative_to(top).as_posix() for path in full if path.is_relative_to(top))
    return [name for name in names if any(is_read_for(name, file) for file in shared)]


def _write_to_stores(
    request: Request,
    paths: Sequence[Path],
    root: Path,
    files_read: "FilesRead",
    *,
    store: StoreName | None,
    dry_run: bool,
    reason: str,
) -> Imported:
    drafts = _without_former_wordings(request.workspace, files_read.drafts)
    branches = Branches(request.checkout)
    is_behind = is_ahead_of(request.stores["project"], branches.fork())
    if is_behind:
        drafts = _without_ended(request.workspace, drafts)
    done = Imported(
        skipped=len(files_read.drafts) - len(drafts), problems=tuple(files_read.problems)
    )
    choices = choose_stores(request, drafts, files_read, store)
    whole = Source(
        files=files_read.files,
        reason=reason,
        refs={str(draft.fields.get("ref")) for draft in drafts},
        retires=branches.is_on_default() and not is_behind,
        kept=_still_on_the_default_branch(request, branches, drafts),
    )
    for name, store_drafts in choices.drafts.items():
        source = replace(whole, files=choices.files[name])
        if name == (store or "project") != "user" and (
            tracked := _to_follow(paths, root, files_read)
        ):
            in_step = branches.fork() or BEFORE_ANY_COMMIT
            source = replace(source, followed=tracked, in_step=in_step)
        part = StoreImport(request, name, store_drafts, source).run(dry_run=dry_run)
        notices = (*part.notices, *choices.notices(name, part.records))
        done = combine(done, replace(part, notices=notices))
    return done


def import_files(
    request: Request,
    paths: Sequence[Path],
    *,
    store: StoreName | None,
    dry_run: bool,
    why: str | None,
    transcripts: bool = False,
) -> Imported:
    """Import the paths, or else the project's top folder, which includes the agents' own notes."""
    # These imports are deferred because markdown-it is slow to load.
    from gitmem.importing.agent_notes import read_agent_notes
    from gitmem.importing.sources import read_sources

    reason = parse_reason(why)
    root = request.checkout.work_tree or request.checkout.common_dir
    paths, on_file = paths or [root], partial(request.workspace.progress, "Reading")
    files_read = read_sources(paths, root, on_file, shareable_files(request.checkout))
    with HeadStart() as head_start:
        if not dry_run:
            head_start.begin(request.workspace, files_read.drafts)
        done = _write_to_stores(
            request, paths, root, files_read, store=store, dry_run=dry_run, reason=reason
        )
    if done.commit:
        head_start.save(request.workspace.vectors, done.records)
    is_top = any(path.resolve() == root.resolve() for path in paths)
    agent_notes = read_agent_notes(root, notes=is_top, transcripts=transcripts, on_file=on_file)
    done = combine(done, _import_candidates(request, agent_notes, dry_run=dry_run, why=why))
    if transcripts and not agent_notes.has_transcripts:
        done = replace(done, notices=(*done.notices, "no agent has a transcript of this project"))
    if not done.commit:
        return done
    return replace(done, notices=done.notices + _embed(request.workspace))
