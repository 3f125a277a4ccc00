"""Apply each change that the default branch makes to a followed file, a commit for a commit."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from gitmem.acts.import_stores import sort_out
from gitmem.acts.importing import Importing, Source
from gitmem.bridge import followed
from gitmem.bridge.draft import Draft
from gitmem.bridge.sources import Reading, is_read_for
from gitmem.caller import Caller
from gitmem.follow import versions
from gitmem.follow.versions import Version
from gitmem.hosts.includes import PAGE_SUFFIXES
from gitmem.model.actor import GITMEM, person
from gitmem.model.audit import Act
from gitmem.model.record import StoreName
from gitmem.store import history, trees
from gitmem.store.store import Store
from gitmem.workspace import Workspace
from gitmem.write.commit import commit_act

_RECENT_IMPORTS = 20
# A clone that is further behind takes the older changes in one step.
_MOST_STEPS = 12


def _base(workspace: Workspace, store: Store, tip: str, seen: str | None) -> str | None:
    """The newest commit of `tip` that the memory is in step with. None is before the first."""
    code = workspace.stores["project"]
    selection = (f"-{_RECENT_IMPORTS}", f"--grep=^Gitmem-{followed.TRAILER}: ", store.tip() or "")
    imports = list(history.commits(store.git, *selection))
    named = {commit.message.trailers.get(followed.TRAILER, "") for commit in imports}
    known = [
        oid for oid in (*named, seen) if oid and oid.isalnum() and code.objects.has_commit(oid)
    ]
    if known:
        return code.git.maybe("merge-base", tip, *known) or tip
    if followed.BEFORE_ANY_COMMIT in named:
        return None
    # The commits that were named have been rebased since, or have not come here yet.
    return (history.tip_at(code.git, tip, imports[-1].time) if imports else None) or tip


def _changes(code: Store, base: str | None, tip: str) -> list[tuple[str, list[str]]]:
    """The commits of the branch's own line, oldest first, each with the paths that it changed."""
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
        if text.startswith("/"):  # no path does
            found.append((text[1:], []))
        elif text:
            found[-1][1].append(text)
    return found


def _renamed(code: Store, before: str | None, commit: str, paths: Sequence[str]) -> list[str]:
    """The new names of followed files and folders."""
    gone = [p for p in paths if p != "." and not trees.entry_at(code.objects, commit, p)]
    if not (before and gone):
        return []
    listed = ("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", before, commit)
    fields = code.git.fields(*listed)
    moves = zip(fields[1::3], fields[2::3], strict=False)
    return [new for old, new in moves if any(is_read_for(path, old) for path in gone)]


def _author(code: Store, commit: str, now: datetime) -> Caller:
    """A line is the word of whoever committed it, as a memory that is committed by hand is."""
    name = code.git.text("log", "-1", "--format=%an", commit)
    actor = person(name)
    return Caller(GITMEM if name.endswith("[bot]") else actor, now, via=GITMEM)


def _modest(draft: Draft) -> Draft:
    """A line cannot pin itself by a tag, since an agent may have written it."""
    fields = {k: v for k, v in draft.fields.items() if k != "pinned" and v != "constitutional"}
    return replace(draft, fields=fields)


def _apply(
    workspace: Workspace,
    caller: Caller,
    home: StoreName,
    before: Version,
    after: Version,
    source: Source,
) -> None:
    added = [_modest(draft) for ref, draft in after.by_ref.items() if ref not in before.by_ref]
    added.sort(key=lambda draft: (draft.path, draft.fields.get("position", 0)))
    removed = before.by_ref.keys() - after.by_ref.keys()
    if not (added or removed):
        return
    source = replace(source, files=list(after.drafts | before.drafts), removed=removed)
    asked = None if home == "project" else home
    shares = sort_out(workspace, caller, added, Reading(), asked).drafts
    if removed and workspace.stores["private"].tip():
        shares.setdefault("private", [])
    for name, drafts in shares.items():
        own = source if name == home else replace(source, followed=())
        Importing(workspace, caller, name, drafts, own).run(dry_run=False)


def follow(
    workspace: Workspace,
    now: datetime,
    store: Store,
    tip: str,
    seen: str | None,
    *,
    trusts_seen: bool,
) -> None:
    """`seen` is where this branch stood when it was last followed here."""
    code, paths = workspace.stores["project"], followed.paths_in(store)
    is_rewritten = (
        seen and code.objects.has_commit(seen) and not history.is_ancestor(code.git, seen, tip)
    )
    base = seen if is_rewritten else _base(workspace, store, tip, seen if trusts_seen else None)
    if base == tip:
        return
    changes = [(tip, [])] if is_rewritten else _changes(code, base, tip)
    threads = {*workspace.catalog.targets("file"), *workspace.catalog.targets("old file")}

    def may_matter(name: str) -> bool:
        return (
            name in threads
            or name.lower().endswith(PAGE_SUFFIXES)
            or any(is_read_for(p, name) for p in paths)
        )

    if not is_rewritten and not any(may_matter(name) for _, names in changes for name in names):
        return
    before = versions.at_commit(code, base, paths) if base else versions.NOTHING

    def matters(name: str) -> bool:
        return name in before.awaited or any(is_read_for(path, name) for path in paths)

    left = sum(any(map(matters, names)) for _, names in changes)
    for commit, names in changes:
        if not is_rewritten:
            left -= (does_matter := any(map(matters, names)))
            # A commit from before a merge may lack what the memory has already followed.
            if (
                not does_matter
                or left >= _MOST_STEPS
                or (base and not history.is_ancestor(code.git, base, commit))
            ):
                continue
        moved = _renamed(code, base, commit, paths)
        paths = [*paths, *moved]
        after = versions.at_commit(code, commit, paths).after(before)
        caller = _author(code, commit, now)
        source = Source(
            files=(),
            reason=f"Follows the code commit {commit[:10]}.",
            rule=followed.RULE,
            retires=True,
            followed=moved,
            in_step=commit,
        )
        _apply(workspace, caller, store.name, before, after, source)
        if marks := followed.marks_for(store, moved):
            trailers = {followed.TRAILER: commit}
            act = Act(
                "import",
                (),
                source.reason,
                f"Follow {moved[0]}",
                followed.RULE,
                trailers,
                marks,
                code=commit,
            )
            commit_act(workspace, caller, store.name, functools.partial(replace, act))
        base, before = commit, after
