"""Write the drafts of an import to one store, as one commit."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from gitmem.importing import removed_lines
from gitmem.importing.candidates import is_unreviewed_candidate, without_known
from gitmem.importing.changes import is_whole_export
from gitmem.importing.draft import Draft, Problem, as_candidate
from gitmem.importing.followed import TRAILER, marker_files, paths_in
from gitmem.importing.link_rewordings import compared_in_full, link_batch
from gitmem.importing.plan import ImportPlan, NeedsReview, plan_import
from gitmem.importing.removed_lines import LEFT
from gitmem.index.request import Request
from gitmem.records import lifecycle
from gitmem.records.errors import Refused
from gitmem.records.layout import new_id
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Record, StoreName
from gitmem.records.text import count, one_line
from gitmem.records.violations import Author
from gitmem.remember import compare, frictions
from gitmem.remember.commit import Written, check_plan, commit_plan, parse_reason
from gitmem.store import timeouts

_MAX_FILES_NAMED = 20


@dataclass(frozen=True)
class Imported:
    """The result of an import.

    `gone` are the memories whose statement has left its file, and `retired` has the ids of those
    that were retired as a result. `proposals` contain what an agent may not import without
    approval. `origins` says where each new candidate came from.
    """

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


def combine(one: Imported, other: Imported) -> Imported:
    sums = {
        name: value + getattr(other, name) for name, value in vars(one).items() if name != "commit"
    }
    return Imported(**sums, commit=one.commit or other.commit)


@dataclass(frozen=True)
class Source:
    """Where a set of drafts came from, and what to do about the lines that are missing from it."""

    files: Sequence[str]
    reason: str = ""
    rule: str | None = None
    # These are the refs of every statement that was read, whichever store it goes to.
    refs: Collection[str] = ()
    # If this is true, a memory is retired when its line has left its file.
    retires: bool = False
    # These paths are followed from the code commit `in_step` onwards.
    followed: Sequence[str] = ()
    in_step: str | None = None
    # If this is set, the drafts are only what `in_step` added, and these are the refs it deleted.
    removed: Collection[str] | None = None
    # The default branch still has these refs, so an import from another branch must not end them.
    kept: Collection[str] = ()


def _plan(records: Sequence[Record], new: Sequence[Record], source: Source) -> Plan:
    # Name only the files that gave records, because the other files' memories may be private.
    threads = {record.thread for record in records}
    files = [name for name in source.files if name in threads] or source.files
    names = [one_line(name, 200) for name in files[:_MAX_FILES_NAMED]]
    if len(files) > _MAX_FILES_NAMED:
        names.append(f"and {len(files) - _MAX_FILES_NAMED} more")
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
        paragraphs.append(
            f"This retires {count(retired, 'memory', 'memories')} whose line is gone."
        )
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


def _without_superseding(record: Record, kept: Collection[str]) -> Record:
    """Mark the record as distinct from the `kept` versions, instead of superseding them."""
    if not (waiting := [id for id in record.supersedes if id in kept]):
        return record
    others = tuple(id for id in record.supersedes if id not in kept)
    return replace(record, supersedes=others, distinct=(*record.distinct, *waiting))


class StoreImport:
    """Imports drafts into one store. What needs a person's approval becomes a proposal."""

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
        # When following a commit, a protected memory gets a friction instead of being superseded.
        if self._source.removed is not None:
            record, replaced = replace(record, supersedes=()), ()
        plan = Plan("import", (record, *map(lifecycle.supersede, replaced)))
        author = Author(self._request.is_person, op="import")
        found = list(check_plan(self._request.workspace, self._store, plan, author))
        if fault := next((fault for fault in found if not fault.needs_person), None):
            raise Refused(str(fault))
        if found and not self._proposing:
            raise NeedsReview("a person must approve this statement")

    def _existing(self) -> list[Record]:
        """The stored records to compare the drafts with.

        Undone imports and removed lines, with their earlier wordings, are left out so that they can
        be imported again.
        """
        stored = {e.id: e.record for e in self._request.catalog.entries(store=self._store)}
        ended = [r for r in stored.values() if r.status == "retired" and not r.has_failed]
        left = [record for record in ended if record.lapsed == LEFT]
        for record in (*left, *(r for r in ended if r.undone)):
            stored.pop(record.id, None)
        for record in left:
            for old in filter(None, map(stored.get, record.supersedes)):
                is_wording = old.is_from_a_file and old.thread == record.thread
                if is_wording and old.status == "superseded" and not old.has_failed:
                    left.append(stored.pop(old.id))
        return list(stored.values())

    def _new_id(self, record: Record) -> str:
        if self._source.removed is None:
            return new_id()
        return removed_lines.id_for(self._request.workspace, self._store, record)

    def _follows_more(self) -> bool:
        """Whether a file becomes followed. That needs a commit even if it has no new statement."""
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
        same = removed_lines.unchanged_lines(request, self._drafts, existing, source.refs)
        staying = {record.id for record in same.values()}
        wanted = plan_import(
            [draft for draft in self._drafts if draft.fields.get("ref") not in same],
            [
                record
                for record in existing
                if record.status not in STANDING or record.id not in staying
            ],
            actor=request.actor,
            now=request.now,
            new_id=self._new_id,
            permit=self._permit,
            files=source.files,
            removed=source.removed,
        )
        kept = {old.id for old in existing if old.ref in source.kept and old.status in STANDING}
        records = [_without_superseding(record, kept) for record in wanted.records]
        wanted = replace(wanted, records=records, skipped=wanted.skipped + len(same))
        gone = [record for record in wanted.gone if record.ref not in source.refs]
        targets = {id for record in wanted.records for id in record.supersedes}
        replaced = [old for old in existing if old.id in targets and old.status != "superseded"]
        # No friction is needed if JSON Lines name what they supersede, or if a person reviews the
        # change.
        is_explicit = self._proposing or any(draft.form == "entry" for draft in self._drafts)
        if is_explicit:
            records = [*wanted.records, *map(lifecycle.supersede, replaced)]
        else:
            retiring = [old for old in gone if source.retires and old.id not in kept]
            records = removed_lines.records_to_write(request, wanted.records, replaced, retiring)
            if source.removed is not None:
                records += removed_lines.frictions_to_close(request, self._drafts, existing)
        self._import_plan = replace(wanted, records=records[: len(wanted.records)], gone=gone)
        if not (records or self._follows_more()):
            return None
        marks = marker_files(request.stores[self._store], source.followed)
        return replace(_plan(records, self._import_plan.records, source), files=marks)

    def _linked(self) -> Plan | None:
        with self._request.catalog.steady():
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
            workspace = self._request.workspace
            compare.note_compared(
                workspace, compared_in_full(workspace, wanted.records, self._restored)
            )
        changed = []
        if written.plan:
            changed = [record for record in written.plan.records if record.id not in new_ids]
        notices = [frictions.notice(r) for r in changed if r.about and r.status == "open"]
        problems = list(wanted.problems)
        proposals = [written.proposal] if written.proposal else []
        if wanted.needing_review:
            notices.append(f"{wanted.needing_review} of these need a person's approval")
        if wanted.needing_review and not dry_run:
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


class _CandidateImport(StoreImport):
    """Imports candidates. An edited note replaces its old candidate, unless that was reviewed."""

    def _existing(self) -> list[Record]:
        return list(filter(is_unreviewed_candidate, super()._existing()))


def store_candidates(
    request: Request,
    drafts: Sequence[Draft],
    *,
    dry_run: bool = False,
    why: str | None = None,
    rule: str | None = None,
) -> Imported:
    """Save the drafts that are not known yet as candidates in the private store, in one commit."""
    new = without_known(request, list(map(as_candidate, drafts)))
    done = Imported(skipped=len(drafts) - len(new))
    if not new:
        return done
    threads = list(dict.fromkeys(str(draft.fields.get("thread") or draft.path) for draft in new))
    storing = _CandidateImport(request, "private", new, Source(threads, parse_reason(why), rule))
    # Agents rewrite their notes freely, so lines that have left them are not reported.
    return combine(done, replace(storing.run(dry_run=dry_run), gone=()))
