"""Bring other tools' files in, as one commit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gitmem.acts.import_stores import shareable_files, sort_out
from gitmem.acts.sifting import is_unjudged, unknown
from gitmem.audit.story import events_of
from gitmem.bridge.changes import is_whole_export
from gitmem.bridge.draft import Draft, Problem, as_candidate
from gitmem.bridge.plan import ImportPlan, plan_import
from gitmem.caller import Caller
from gitmem.errors import Refused
from gitmem.index.embedder import ModelUnavailable
from gitmem.learn import comparing, frictions
from gitmem.learn.batch import compared_in_full, link_batch
from gitmem.learn.frictions import commit_settling
from gitmem.model import lifecycle
from gitmem.model.audit import Act
from gitmem.model.lawful import Author
from gitmem.model.layout import new_id
from gitmem.model.record import Record, StoreName
from gitmem.model.text import count, one_line
from gitmem.workspace import Workspace
from gitmem.write.commit import Written, faults_of, parse_reason

if TYPE_CHECKING:
    from gitmem.bridge.harvest import Harvest

_FILES_NAMED = 20
_FOR_REVIEW = "waits for a person"


@dataclass(frozen=True)
class Imported:
    """`gone` are memories whose statement has left its file. They are kept. `proposals` hold what
    an agent may not import alone. `origins` has, for each new candidate, where it came from."""

    records: tuple[Record, ...] = ()
    skipped: int = 0
    problems: tuple[Problem, ...] = ()
    gone: tuple[Record, ...] = ()
    commit: str | None = None
    proposals: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()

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


def _act(
    records: Sequence[Record], existing: Sequence[Record], files: Sequence[str], reason: str
) -> Act:
    targets = {id for record in records for id in record.supersedes}
    replaced = [old for old in existing if old.id in targets and old.status != "superseded"]
    names = [one_line(name, 200) for name in files[:_FILES_NAMED]]
    names += [f"and {len(files) - _FILES_NAMED} more"] * (len(files) > _FILES_NAMED)
    paragraphs = [
        reason,
        "\n- ".join(["Imported from:", *names]) if len(names) > 1 else f"Imported from {names[0]}.",
        f"The source has changed, so this supersedes {len(replaced)} of its memories."
        * bool(replaced),
    ]
    origin = files[0] if len(files) == 1 else f"{len(files)} files"
    title = f"{count(len(records), 'memory', 'memories')} from {origin}"
    changed = (*records, *map(lifecycle.supersede, replaced))
    return Act("import", changed, "\n\n".join(filter(None, paragraphs)), title)


class _Importing:
    """The drafts that go to one store."""

    rule: str | None = None

    def __init__(
        self,
        workspace: Workspace,
        caller: Caller,
        store: StoreName,
        drafts: Sequence[Draft],
        files: Sequence[str],
        reason: str,
    ) -> None:
        self._workspace, self._caller, self._store = workspace, caller, store
        self._drafts, self._files, self._reason = drafts, files, reason
        self._plan = ImportPlan([], 0, [], [])
        self._proposing = False
        self._restored = {str(draft.fields["id"]) for draft in drafts if is_whole_export(draft)}

    def _permit(self, record: Record, replaced: Sequence[Record]) -> None:
        act = Act("import", (record, *map(lifecycle.supersede, replaced)))
        author = Author(self._caller.is_person, op="import")
        found = list(faults_of(self._workspace, self._store, act, author))
        if fault := next((fault for fault in found if not fault.needs_person), None):
            raise Refused(str(fault))
        if found and not self._proposing:
            raise Refused(_FOR_REVIEW)

    def _existing(self) -> list[Record]:
        stored = (entry.record for entry in self._workspace.catalog.entries(store=self._store))
        # An import that was undone may be made again.
        return [
            r for r in stored if r.has_failed or r.status != "retired" or not r.extra.get("undone")
        ]

    def _decide(self) -> Act | None:
        existing = self._existing()
        self._plan = plan_import(
            self._drafts,
            existing,
            actor=self._caller.actor,
            now=self._caller.now,
            new_id=new_id,
            permit=self._permit,
            files=self._files,
        )
        records = self._plan.records
        # Only the files that gave something are named, since the others' memories may be private.
        threads = {record.thread for record in records}
        named = [name for name in self._files if name in threads] or self._files
        return (
            replace(_act(records, existing, named, self._reason), rule=self.rule)
            if records
            else None
        )

    def _linked(self) -> Act | None:
        act = self._decide()
        return act and act.including(
            *link_batch(self._workspace, self._caller, self._plan.records, self._restored)
        )

    def _commit(self) -> Written:
        return commit_settling(self._workspace, self._caller, self._store, self._linked)

    def run(self, *, dry_run: bool) -> Imported:
        if dry_run:
            self._decide()
        written = Written() if dry_run else self._commit()
        plan, new_ids = self._plan, {record.id for record in self._plan.records}
        if written.commit:
            comparing.note_compared(self._workspace, compared_in_full(plan.records, self._restored))
        opened = [
            r
            for r in (written.act.records if written.act else ())
            if r.about and r.status == "open" and r.id not in new_ids
        ]
        notices = list(map(frictions.notice, opened))
        problems = [problem for problem in plan.problems if problem.message != _FOR_REVIEW]
        proposals = []
        if waiting := len(plan.problems) - len(problems):
            notices.append(f"{waiting} of these need a person's approval")
        if waiting and not dry_run:
            self._proposing = True
            try:
                proposals = list(filter(None, [self._commit().proposal]))
            except Refused as declined:
                problems.append(Problem(self._files[0], None, str(declined)))
        return Imported(
            tuple(plan.records),
            plan.skipped,
            tuple(problems),
            tuple(plan.gone),
            written.commit,
            tuple(proposals),
            tuple(notices),
        )


class _Candidates(_Importing):
    """Candidates. An edited note replaces its own candidate, but none that someone has judged."""

    def _existing(self) -> list[Record]:
        return list(filter(is_unjudged, super()._existing()))


def store_candidates(
    workspace: Workspace,
    caller: Caller,
    drafts: Sequence[Draft],
    *,
    dry_run: bool = False,
    why: str | None = None,
    rule: str | None = None,
) -> Imported:
    """Put drafts in the private store as candidates, in one commit, but none that is known."""
    new = unknown(workspace, caller, list(map(as_candidate, drafts)))
    done = Imported(skipped=len(drafts) - len(new))
    if not new:
        return done
    threads = list(dict.fromkeys(str(draft.fields.get("thread") or draft.path) for draft in new))
    storing = _Candidates(workspace, caller, "private", new, threads, parse_reason(why))
    storing.rule = rule
    # An agent tidies its notes as it likes, so a line that left them is no news.
    return _together(done, replace(storing.run(dry_run=dry_run), gone=()))


def _import_candidates(
    workspace: Workspace, caller: Caller, harvest: "Harvest", *, dry_run: bool, why: str | None
) -> Imported:
    done = store_candidates(workspace, caller, harvest.drafts, dry_run=dry_run, why=why)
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


def _embed(workspace: Workspace) -> tuple[str, ...]:
    """Pay for the vectors now, under a progress bar, and not at the first recall."""
    workspace.catch_up()
    try:
        workspace.embed_everything()
    except ModelUnavailable as cause:
        return (f"these can be found by keywords only: {cause}",)
    return ()


def import_files(
    workspace: Workspace,
    caller: Caller,
    paths: Sequence[Path],
    *,
    store: StoreName | None,
    dry_run: bool,
    why: str | None,
    transcripts: bool = False,
) -> Imported:
    """No path means the project's top folder, which also brings in the agents' own notes."""
    # markdown-it is slow to import.
    from gitmem.bridge.harvest import read_harvest
    from gitmem.bridge.sources import read_sources

    reason = parse_reason(why)
    root = workspace.checkout.work_tree or workspace.checkout.common_dir
    paths, on_file = paths or [root], partial(workspace.progress, "Reading")
    reading = read_sources(paths, root, on_file, shareable_files(workspace.checkout))
    drafts = _without_former_wordings(workspace, reading.drafts)
    done = Imported(skipped=len(reading.drafts) - len(drafts), problems=tuple(reading.problems))
    sorted_out = sort_out(workspace, caller, drafts, reading, store)
    for name, share in sorted_out.drafts.items():
        files = sorted_out.files[name]
        part = _Importing(workspace, caller, name, share, files, reason).run(dry_run=dry_run)
        done = _together(
            done, replace(part, notices=(*part.notices, *sorted_out.notices(name, part.records)))
        )
    is_top = any(path.resolve() == root.resolve() for path in paths)
    harvest = read_harvest(root, notes=is_top, transcripts=transcripts, on_file=on_file)
    done = _together(done, _import_candidates(workspace, caller, harvest, dry_run=dry_run, why=why))
    if transcripts and not any(
        origin.endswith("transcripts") for origin in harvest.origins.values()
    ):
        done = replace(done, notices=(*done.notices, "no agent has a transcript of this project"))
    if not done.commit:
        return done
    return replace(done, notices=done.notices + _embed(workspace))
