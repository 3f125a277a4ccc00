"""Bring other tools' files in, as one commit."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gitmem.importing import removed_lines
from gitmem.importing.candidates import is_unjudged, unknown
from gitmem.importing.changes import is_whole_export
from gitmem.importing.compare import compared_in_full, link_batch
from gitmem.importing.draft import Draft, Problem, as_candidate
from gitmem.importing.followed import BEFORE_ANY_COMMIT, TRAILER, is_ahead_of, marks_for, paths_in
from gitmem.importing.plan import ImportPlan, plan_import
from gitmem.importing.removed_lines import LEFT
from gitmem.importing.stores import shareable_files, sort_out
from gitmem.index.models.embedder import ModelUnavailable
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.branches import Branches
from gitmem.recall.why import events_of
from gitmem.records import lifecycle
from gitmem.records.errors import Refused
from gitmem.records.layout import new_id
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Record, StoreName
from gitmem.records.text import count, one_line
from gitmem.records.violations import Author
from gitmem.remember import compare, frictions
from gitmem.remember.commit import Written, commit_plan, faults_of, parse_reason
from gitmem.store import timeouts

if TYPE_CHECKING:
    from gitmem.importing.agent_notes import Harvest
    from gitmem.importing.sources import Reading

_FILES_NAMED = 20
_FOR_REVIEW = "waits for a person"


@dataclass(frozen=True)
class Imported:
    """`gone` are memories whose statement has left its file, and `retired` the ids of those that
    were retired for it. `proposals` hold what an agent may not import alone. `origins` has, for
    each new candidate, where it came from."""

    records: tuple[Record, ...] = ()
    skipped: int = 0
    problems: tuple[Problem, ...] = ()
    gone: tuple[Record, ...] = ()
    commit: str | None = None
    proposals: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()
    retired: tuple[str, ...] = ()

    @property
    def created(self) -> int:
        return len(self.records)

    @property
    def candidates(self) -> dict[str, int]:
        """How many of the new memories are private candidates, by where they came from."""
        return dict(Counter(self.origins))

    def to_json(self) -> dict[str, Any]:
        return {
            "created": self.created,
            "skipped": self.skipped,
            "problems": [asdict(problem) for problem in self.problems],
            "results": [record.to_json() for record in self.records],
            "gone": [record.id for record in self.gone],
            "retired": list(self.retired),
            "candidates": self.candidates,
            "commit": self.commit,
            "proposals": list(self.proposals),
            "notices": list(self.notices),
        }


def _together(one: Imported, other: Imported) -> Imported:
    sums = {
        name: value + getattr(other, name) for name, value in vars(one).items() if name != "commit"
    }
    return Imported(**sums, commit=one.commit or other.commit)


@dataclass(frozen=True)
class Source:
    """Where some drafts come from, and what their absence from it means.

    `refs` are those of every statement that was read, for whichever store. `followed` are the
    paths to follow from the code commit `in_step` on. With `removed`, the drafts are only what that
    commit added, and these are the refs that it took out.
    """

    files: Sequence[str]
    reason: str = ""
    rule: str | None = None
    refs: Collection[str] = ()
    retires: bool = False
    followed: Sequence[str] = ()
    in_step: str | None = None
    removed: Collection[str] | None = None


def _plan(records: Sequence[Record], new: Sequence[Record], source: Source) -> Plan:
    # Only the files that gave something are named, since the others' memories may be private.
    threads = {record.thread for record in records}
    files = [name for name in source.files if name in threads] or source.files
    names = [one_line(name, 200) for name in files[:_FILES_NAMED]]
    names += [f"and {len(files) - _FILES_NAMED} more"] * (len(files) > _FILES_NAMED)
    ended = Counter(record.status for record in records[len(new) :])
    paragraphs = [
        source.reason,
        "\n- ".join(["Imported from:", *names]) if len(names) > 1 else f"Imported from {names[0]}.",
    ]
    if superseded := ended["superseded"]:
        paragraphs.append(
            f"The source has changed, so this supersedes {superseded} of its memories."
        )
    if retired := ended["retired"]:
        paragraphs.append(f"It no longer says {retired} of its memories, so they are retired.")
    origin = files[0] if len(files) == 1 else f"{len(files)} files"
    title = f"{count(len(new), 'memory', 'memories')} from {origin}" if new else f"Follow {origin}"
    return Plan(
        "import",
        tuple(records),
        "\n\n".join(filter(None, paragraphs)),
        title,
        source.rule,
        {TRAILER: source.in_step or ""},
        code=source.in_step if source.removed is not None else None,
    )


class Importing:
    """The drafts that go to one store."""

    def __init__(
        self,
        request: Request,
        store: StoreName,
        drafts: Sequence[Draft],
        source: Source,
    ) -> None:
        self._request, self._store = request, store
        self._drafts, self._source = drafts, source
        self._import_plan = ImportPlan([], 0, [], [])
        self._proposing = False
        self._restored = {str(draft.fields["id"]) for draft in drafts if is_whole_export(draft)}

    def _permit(self, record: Record, replaced: Sequence[Record]) -> None:
        if self._source.removed is not None:  # a person is asked about what it may not supersede
            record, replaced = replace(record, supersedes=()), ()
        plan = Plan("import", (record, *map(lifecycle.supersede, replaced)))
        author = Author(self._request.is_person, op="import")
        found = list(faults_of(self._request.workspace, self._store, plan, author))
        if fault := next((fault for fault in found if not fault.needs_person), None):
            raise Refused(str(fault))
        if found and not self._proposing:
            raise Refused(_FOR_REVIEW)

    def _existing(self) -> list[Record]:
        stored = (entry.record for entry in self._request.catalog.entries(store=self._store))
        # An import that was undone may be made again, and a line may come back to its file.
        return [
            record
            for record in stored
            if record.has_failed
            or record.status != "retired"
            or not (record.extra.get("undone") or record.lapsed == LEFT)
        ]

    def _new_id(self, record: Record) -> str:
        if self._source.removed is None:
            return new_id()
        return removed_lines.id_for(self._request.workspace, self._store, record)

    def _follows_more(self) -> bool:
        """A file whose statements are all known is followed all the same."""
        from gitmem.importing.sources import is_read_for

        known = paths_in(self._request.stores[self._store])
        return any(
            any(is_read_for(path, file) for path in self._source.followed)
            and not any(is_read_for(path, file) for path in known)
            for file in self._source.files
        )

    def _decide(self) -> Plan | None:
        request, source = self._request, self._source
        existing = self._existing()
        wanted = plan_import(
            self._drafts,
            existing,
            actor=request.actor,
            now=request.now,
            new_id=self._new_id,
            permit=self._permit,
            files=source.files,
            removed=source.removed,
        )
        gone = [record for record in wanted.gone if record.ref not in source.refs]
        targets = {id for record in wanted.records for id in record.supersedes}
        replaced = [old for old in existing if old.id in targets and old.status != "superseded"]
        # What JSON Lines supersede is said outright, and an agent's import is proposed.
        is_explicit = self._proposing or any(draft.form == "entry" for draft in self._drafts)
        if is_explicit:
            records = [*wanted.records, *map(lifecycle.supersede, replaced)]
        else:
            retiring = gone if source.retires else []
            records = removed_lines.consequences(request, wanted.records, replaced, retiring)
        self._import_plan = replace(wanted, records=records[: len(wanted.records)], gone=gone)
        if not (records or self._follows_more()):
            return None
        marks = marks_for(request.stores[self._store], source.followed)
        return replace(_plan(records, self._import_plan.records, source), files=marks)

    def _linked(self) -> Plan | None:
        plan = self._decide()
        if plan is None:
            return None
        asked = [record for record in plan.records if record.about]
        found = link_batch(self._request, self._import_plan.records, self._restored)
        new = (r for r in found if all(set(r.about) != set(one.about) for one in asked))
        return plan.including(*new)

    def _commit(self) -> Written:
        return commit_plan(self._request, self._store, self._linked)

    def run(self, *, dry_run: bool) -> Imported:
        written = Written(self._decide()) if dry_run else self._commit()
        wanted, new_ids = self._import_plan, {record.id for record in self._import_plan.records}
        if written.commit and not timeouts.is_in_hook():
            compare.note_compared(
                self._request.workspace, compared_in_full(wanted.records, self._restored)
            )
        changed = [r for r in (written.plan.records if written.plan else ()) if r.id not in new_ids]
        notices = [frictions.notice(r) for r in changed if r.about and r.status == "open"]
        problems = [problem for problem in wanted.problems if problem.message != _FOR_REVIEW]
        proposals = [written.proposal] if written.proposal else []
        if waiting := len(wanted.problems) - len(problems):
            notices.append(f"{waiting} of these need a person's approval")
        if waiting and not dry_run:
            self._proposing = True
            try:
                proposals += filter(None, [self._commit().proposal])
            except Refused as declined:
                problems.append(Problem(self._source.files[0], None, str(declined)))
        return Imported(
            tuple(wanted.records),
            wanted.skipped,
            tuple(problems),
            tuple(wanted.gone),
            written.commit,
            tuple(proposals),
            tuple(notices),
            retired=tuple(r.id for r in changed if r.lapsed == LEFT and not written.proposal),
        )


class _Candidates(Importing):
    """Candidates. An edited note replaces its own candidate, but none that someone has judged."""

    def _existing(self) -> list[Record]:
        return list(filter(is_unjudged, super()._existing()))


def store_candidates(
    request: Request,
    drafts: Sequence[Draft],
    *,
    dry_run: bool = False,
    why: str | None = None,
    rule: str | None = None,
) -> Imported:
    """Put drafts in the private store as candidates, in one commit, but none that is known."""
    new = unknown(request, list(map(as_candidate, drafts)))
    done = Imported(skipped=len(drafts) - len(new))
    if not new:
        return done
    threads = list(dict.fromkeys(str(draft.fields.get("thread") or draft.path) for draft in new))
    storing = _Candidates(request, "private", new, Source(threads, parse_reason(why), rule))
    # An agent tidies its notes as it likes, so a line that left them is no news.
    return _together(done, replace(storing.run(dry_run=dry_run), gone=()))


def _import_candidates(
    request: Request, harvest: "Harvest", *, dry_run: bool, why: str | None
) -> Imported:
    done = store_candidates(request, harvest.drafts, dry_run=dry_run, why=why)
    origins = tuple(harvest.origins[record.thread or ""] for record in done.records)
    return replace(done, origins=origins, problems=(*harvest.problems, *done.problems))


def _without_former_wordings(workspace: Workspace, drafts: Sequence[Draft]) -> list[Draft]:
    """An export from before an `edit` is out of date, and must not supersede that edit."""
    ids = [str(draft.fields.get("id") or "") for draft in drafts]
    stored = (workspace.catalog.get(one_line(id)) if id else None for id in ids)
    differing = {
        e.id for e, draft in zip(stored, drafts, strict=True) if e and e.text != draft.text
    }
    events = events_of(workspace, differing) if differing else []
    former = {(c.id, c.before) for event in events for c in event.changes if c.field == "text"}
    return [draft for id, draft in zip(ids, drafts, strict=True) if (id, draft.text) not in former]


def _without_ended(workspace: Workspace, drafts: Sequence[Draft]) -> list[Draft]:
    """An old checkout must not bring back the lines that the default branch has since changed."""
    stored = [entry.record for entry in workspace.catalog.entries() if entry.record.is_from_a_file]
    ended = {r.ref for r in stored} - {r.ref for r in stored if r.status in STANDING}
    return [draft for draft in drafts if draft.fields.get("ref") not in ended]


def _embed(workspace: Workspace) -> tuple[str, ...]:
    """Pay for the vectors now, under a progress bar, and not at the first recall."""
    workspace.catch_up()
    try:
        workspace.embed_everything()
    except ModelUnavailable as cause:
        return (f"these can be found by keywords only: {cause}",)
    return ()


def _to_follow(paths: Sequence[Path], root: Path, reading: "Reading") -> list[str]:
    """Those of the named paths that gave Markdown which git shares."""
    from gitmem.importing.sources import is_read_for

    full = (
        path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in paths
    )
    top, shared = root.resolve(), reading.threads.keys() - reading.personal.keys()
    names = (path.relative_to(top).as_posix() for path in full if path.is_relative_to(top))
    return [name for name in names if any(is_read_for(name, file) for file in shared)]


def import_files(
    request: Request,
    paths: Sequence[Path],
    *,
    store: StoreName | None,
    dry_run: bool,
    why: str | None,
    transcripts: bool = False,
) -> Imported:
    """No path means the project's top folder, which also brings in the agents' own notes."""
    # markdown-it is slow to import.
    from gitmem.importing.agent_notes import read_harvest
    from gitmem.importing.sources import read_sources

    reason = parse_reason(why)
    root = request.checkout.work_tree or request.checkout.common_dir
    paths, on_file = paths or [root], partial(request.workspace.progress, "Reading")
    reading = read_sources(paths, root, on_file, shareable_files(request.checkout))
    drafts = _without_former_wordings(request.workspace, reading.drafts)
    branches = Branches(request.checkout)
    is_behind = is_ahead_of(request.stores["project"], branches.fork())
    if is_behind:
        drafts = _without_ended(request.workspace, drafts)
    done = Imported(skipped=len(reading.drafts) - len(drafts), problems=tuple(reading.problems))
    sorted_out = sort_out(request, drafts, reading, store)
    whole = Source(
        files=reading.files,
        reason=reason,
        refs={str(draft.fields.get("ref")) for draft in drafts},
        retires=branches.is_on_default() and not is_behind,
    )
    for name, share in sorted_out.drafts.items():
        source = replace(whole, files=sorted_out.files[name])
        if name == (store or "project") != "user" and (tracked := _to_follow(paths, root, reading)):
            in_step = branches.fork() or BEFORE_ANY_COMMIT
            source = replace(source, followed=tracked, in_step=in_step)
        part = Importing(request, name, share, source).run(dry_run=dry_run)
        notices = (*part.notices, *sorted_out.notices(name, part.records))
        done = _together(done, replace(part, notices=notices))
    is_top = any(path.resolve() == root.resolve() for path in paths)
    harvest = read_harvest(root, notes=is_top, transcripts=transcripts, on_file=on_file)
    done = _together(done, _import_candidates(request, harvest, dry_run=dry_run, why=why))
    if transcripts and not any(
        origin.endswith("transcripts") for origin in harvest.origins.values()
    ):
        done = replace(done, notices=(*done.notices, "no agent has a transcript of this project"))
    if not done.commit:
        return done
    return replace(done, notices=done.notices + _embed(request.workspace))
