"""`gitmem diff`: the findings on a change, the most important first."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from gitmem.diff import meaning, tried
from gitmem.diff.meaning import Likeness
from gitmem.diff.sources import CodeChange
from gitmem.diff.vocabulary import is_broad
from gitmem.index import queries
from gitmem.index.request import Request
from gitmem.recall import cites
from gitmem.recall.context import guards, scopes
from gitmem.recall.context.changes import FileChange, of_hunks
from gitmem.recall.gate import Gate
from gitmem.recall.rank import Candidate, Packer, Shortlist
from gitmem.records.guard import describe_guard
from gitmem.records.record import Entry
from gitmem.records.result import JsonResult
from gitmem.records.rights import is_pinned_or_constitutional, is_untrusted
from gitmem.store.git import Git, GitFailed
from gitmem.store.patch import FileDiff, Hunk

Reason = Literal["broken", "reverted", "stale", "applies"]
_USUAL_LIMIT = 5
_MOST_PLACES = 10

# What a memory's cosine with the change gains from each other sign, for the order of findings.
_FOR_A_NAME, _FOR_A_SCOPE, _FOR_A_PIN = 0.3, 0.3, 0.05


@dataclass(frozen=True)
class DiffFinding(JsonResult):
    """`text` is the memory's, and `detail` says what the change does to it. If it `blocks`, the
    change breaks a hard guard."""

    id: str
    path: str
    line: int
    reason: Reason
    kind: str
    store: str
    text: str
    detail: str
    blocks: bool = False


@dataclass(frozen=True)
class Reviewed(JsonResult):
    """`omitted` counts the lesser findings that were left out."""

    results: tuple[DiffFinding, ...]
    omitted: int

    @property
    def blocks(self) -> bool:
        return any(finding.blocks for finding in self.results)


def _finding(entry: Entry, path: str, line: int, reason: Reason, detail: str) -> DiffFinding:
    record = entry.record
    blocks = reason == "broken" and not record.guard_soft
    detail += f"; from {record.followed_from}" if record.followed_from else ""
    return DiffFinding(
        entry.id, path, line, reason, record.kind, entry.store, entry.text, detail, blocks
    )


def _broken(request: Request, files: Sequence[FileDiff]) -> Iterator[tuple[Entry, DiffFinding]]:
    if not (guarded := guards.standing(request.workspace)):
        return
    by_path = {file.path: file for file in files}
    changes = {file.old_path: FileChange() for file in files}  # to move a file is to change it
    changes |= {file.path: of_hunks(file.hunks) for file in files}
    act = guards.Act(changes=changes, ignores_case=request.checkout.ignores_case)
    for entry in guarded:
        blocked = list(guards.against(entry.record, act))[:_MOST_PLACES]
        for one in blocked if guards.is_in_force(request.workspace, entry, request.now) else ():
            file = by_path.get(one.path) or FileDiff(one.path, one.path)
            offence = one.offence.partition("\n")[0]
            lines = (line.number for line in file.added if offence and offence in line.text)
            detail = f"its guard is against {describe_guard(entry.record)}"
            yield entry, _finding(entry, one.path, next(lines, file.first_line), "broken", detail)


def _reverted(request: Request, files: Sequence[FileDiff]) -> Iterator[tuple[Entry, DiffFinding]]:
    lessons = request.catalog.linking_to("", "tried")
    marks = tried.marks_of(files) if lessons else {}
    for entry in lessons:
        if marks.keys().isdisjoint(tried.marks_in(entry.record)):
            continue
        paths = {
            file.path
            for file in files
            if any(scopes.covers(entry.record.paths, path) for path in {file.path, file.old_path})
        }
        if place := tried.brought_back(entry.record, marks, paths):
            yield entry, _finding(entry, *place, "reverted", "this repeats a reverted change")


def _old_file(git: Git, file: FileDiff) -> bytes:
    """A patch from elsewhere may name a version that is not here, and then HEAD's must do."""
    for name in (*filter(str.isalnum, [file.old_blob]), f"HEAD:{file.old_path}"):
        with suppress(GitFailed):
            return git.raw("cat-file", "blob", name)
    return b""


def _changes(hunk: Hunk, block: cites.Block) -> bool:
    """Blank lines and trailing space do not count, as they do not for the cite itself."""
    old, new = ([line.text for line in side] for side in (hunk.removed, hunk.added))
    is_inside = hunk.after < block.last and hunk.after + len(hunk.removed) >= block.first
    return (is_inside or block.is_whole_file) and not cites.is_same_code(old, new)


def _stale(request: Request, change: CodeChange) -> Iterator[tuple[Entry, DiffFinding]]:
    files = {file.old_path: file for file in change.files if file.hunks or file.is_deleted}
    old_file = functools.cache(lambda path: _old_file(change.git, files[path]))
    added = [[line.text for line in hunk.added] for file in change.files for hunk in file.hunks]
    for entry in queries.having(request.catalog, "cites"):
        for cite in entry.record.cites:
            if not (block := cites.block_in(cite, list(files), old_file)):
                continue
            file = files[block.path]
            hunk = next((one for one in file.hunks if _changes(one, block)), None)
            if hunk and not any(map(block.is_in, added)):
                detail = f"this changes {block.place}, which it cites"
                yield entry, _finding(entry, file.path, hunk.line, "stale", detail)


def _score(one: Likeness) -> float:
    record = one.entry.record
    score = one.cosine + (_FOR_A_NAME if one.name else 0) + (_FOR_A_SCOPE if record.paths else 0)
    return score + (_FOR_A_PIN if is_pinned_or_constitutional(record) else 0)


def _by_scope_alone(request: Request, covering: Sequence[Entry], file: FileDiff) -> set[str]:
    """The ids of the memories for a file that need no other sign. A long instruction file, or that
    of a large folder, is mostly about something else, and none is about a picture."""
    root = request.checkout.work_tree
    lines = Counter(entry.record.paths for entry in covering if entry.record.is_from_a_file)
    narrow = {
        paths
        for paths, n in lines.items()
        if file.hunks and n <= _USUAL_LIMIT and not (root and is_broad(paths, root, request.today))
    }
    return {e.id for e in covering if not e.record.is_from_a_file or e.record.paths in narrow}


def _applies(one: Likeness, by_scope: Set[str]) -> bool:
    record = one.entry.record
    if record.kind not in meaning.KINDS or record.when or record.mode_name or record.candidate:
        return False
    is_in_scope = not record.paths or scopes.covers(record.paths, one.path)
    return one.entry.id in by_scope or (one.is_enough and is_in_scope)


def _applying(request: Request, files: Sequence[FileDiff]) -> Iterator[tuple[Entry, DiffFinding]]:
    found, scoped = meaning.likenesses(request, files), scopes.PathScopes(request.catalog)
    by_scope: dict[str, set[str]] = {}
    for file in files:
        covering = list(scoped.at(file.path))
        by_scope[file.path] = _by_scope_alone(request, covering, file)
        found += [Likeness(e, file.path, file.first_line, 0, None, False) for e in covering]
    applying = (one for one in found if _applies(one, by_scope[one.path]))
    for one in sorted(applying, key=lambda one: (-_score(one), one.entry.id)):
        paths = one.entry.record.paths
        detail = f"it is for {', '.join(paths)}" if paths else "it is about what this changes"
        detail = f"it names `{one.name}`" if one.name else detail
        yield one.entry, _finding(one.entry, one.path, one.line, "applies", detail)


def _served(request: Request) -> Callable[[Entry], str | None]:
    """For a memory that may be served, the id that stands for it and its rewordings."""
    shortlist = Shortlist(gate := Gate.of(request))

    def leader(entry: Entry) -> str | None:
        if gate.why_withheld(entry) or is_untrusted(entry.record):
            return None
        place = shortlist.admit(Candidate(entry, {}))
        return place.entry.id if place and not Packer(shortlist).standing_rivals(place) else None

    return leader


def review(
    request: Request, change: CodeChange, *, everything: bool = False, shared: bool = False
) -> Reviewed:
    """A memory is named once, unless its guard is broken in several files. What blocks is never
    left out. With `shared`, only the project store counts."""
    files, leader = change.files, _served(request)
    broken = [pair for pair in _broken(request, files) if pair[0].store == "project" or not shared]
    found = sorted((finding for _, finding in broken), key=lambda finding: not finding.blocks)
    named = {leader(entry) for entry, _ in broken}
    others = (*_reverted(request, files), *_stale(request, change), *_applying(request, files))
    for entry, finding in others:
        if (entry.store == "project" or not shared) and (id := leader(entry)) and id not in named:
            named.add(id)
            found.append(finding)
    most = len(found) if everything else max(_USUAL_LIMIT, sum(one.blocks for one in found))
    return Reviewed(tuple(found[:most]), len(found[most:]))
