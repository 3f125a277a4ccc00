"""The one public API. Every door calls it, and holds no logic of its own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal

from gitmem import doctor
from gitmem.acts import change, importing, remember, restoring, setup, undo
from gitmem.acts.change import Change
from gitmem.acts.importing import Imported
from gitmem.acts.outcome import Outcome, Reported, report
from gitmem.acts.remember import Remembered
from gitmem.acts.revalidate import revalidate
from gitmem.api.assisting import Assisting
from gitmem.api.handle import AnyPath, several, up_to_date
from gitmem.api.maintaining import Maintaining
from gitmem.api.teamwork import Teamwork
from gitmem.audit import story
from gitmem.audit.events import Event
from gitmem.audit.private_words import with_quote
from gitmem.audit.story import Story
from gitmem.bridge.export import to_jsonl, to_markdown
from gitmem.errors import GitmemError, InvalidInput
from gitmem.hosts.diagnosis import Finding
from gitmem.learn.neighbours import Neighbour
from gitmem.ledger.receipts import Receipt
from gitmem.model import lifecycle
from gitmem.model.dates import parse_time
from gitmem.model.fields import parse_field, parse_store
from gitmem.model.policy import settings
from gitmem.model.record import Kind, Record, Source, Status, StoreName, Tier
from gitmem.recall import search
from gitmem.recall.receipts import leave_receipt
from gitmem.recall.search import Recall
from gitmem.recall.show import Shown, listed, shown
from gitmem.status import Overview, overview, status_line

# Inside the class, `list` is a method.
_Listed = list[Shown]
_Events = list[Event]


class Memory(Assisting, Maintaining, Teamwork):
    """The memory that one repository sees: its project, private and user stores.

    An id may be shortened to a unique prefix. Expected failures raise a `GitmemError`.
    Keep one object for many calls: it holds the model and the index.
    """

    def init(self) -> bool:
        """Create the memory branch. Returns False where there already is one."""
        with self._lock:
            self._leave_enclosing_project()
            return setup.init(self._workspace, self._caller()) is not None

    @up_to_date
    def remember(
        self,
        text: str,
        *,
        kind: Kind | None = None,
        tier: Tier | None = None,
        source: Source | None = None,
        topic: str | None = None,
        paths: str | Sequence[str] = (),
        when: str | Sequence[str] = (),
        cites: str | Sequence[str] = (),
        expires: date | str | None = None,
        supersedes: str | Sequence[str] = (),
        same_as: str | None = None,
        distinct: bool = False,
        fields: Mapping[str, object] | None = None,
        store: StoreName | None = None,
        why: str | None = None,
        quote: str | None = None,
    ) -> Remembered:
        """Store a memory, in the project store unless `store` or `supersedes` says otherwise.

        It is compared with what is known first. To answer the neighbours that come back, give the
        same text again with `same_as`, `supersedes` or `distinct`. An agent that gives a `quote`
        from the user's prompt records a decision as theirs.
        """
        named = {"kind": kind, "tier": tier, "source": source, "topic": topic}
        given = {**named, "paths": paths, "when": when, "cites": cites, "expires": expires}
        return remember.remember(
            self._workspace,
            self._caller(),
            text,
            {**(fields or {}), **{name: value for name, value in given.items() if value}},
            supersedes=several(supersedes),
            same_as=same_as,
            distinct=distinct,
            store=store and parse_store(store),
            why=why,
            quote=quote,
        )

    @up_to_date
    def known(
        self, text: str, *, fields: Mapping[str, object] | None = None
    ) -> Sequence[Neighbour]:
        """The neighbours that `remember` would find. Writes nothing."""
        return remember.known(self._workspace, self._caller(), text, fields or {})

    @up_to_date
    def outcome(
        self,
        outcome: Outcome,
        ids: str | Sequence[str] = (),
        *,
        receipt: str | None = None,
        why: str | None = None,
        instead: str | None = None,
    ) -> Reported:
        """Report what came of a memory. `bad` quarantines it; `instead` supersedes it too."""
        workspace, caller = self._workspace, self._caller()
        return report(
            workspace, caller, outcome, several(ids), receipt=receipt, why=why, instead=instead
        )

    @up_to_date
    def revalidate(
        self,
        id: str,
        *,
        why: str | None = None,
        approve: str | None = None,
        cites: str | Sequence[str] = (),
    ) -> Change:
        """Confirm a memory on the evidence in `why`, or by its check, which `approve` must quote
        the first time. This ends a quarantine, and fingerprints changed code again."""
        workspace, caller = self._workspace, self._caller()
        return revalidate(workspace, caller, id, why=why, approve=approve, cites=several(cites))

    @up_to_date
    def receipt(self, id: str) -> Receipt:
        """What one read showed, for what, and to whom."""
        return self._workspace.ledger.receipts.get(id)

    @up_to_date
    def recall(
        self,
        query: str,
        *,
        k: int = 10,
        kind: Kind | Literal["reference"] | None = None,
        as_of: datetime | date | str | None = None,
        rerank: bool = False,
    ) -> Recall:
        """The `k` best answers, or none. With `as_of`, from what was known at that time.

        With `rerank` a second model orders them, which is better and far slower.
        """
        workspace, caller = self._workspace, self._caller()
        query = search.parse_query(query)
        if k < 1:
            raise InvalidInput("k must be 1 or more")
        if as_of is None:
            workspace.catch_up_reference()
        moment = caller.now if as_of is None else parse_time(as_of, end_of_day=True)
        corpus = workspace.corpus if as_of is None else workspace.corpus_at(moment)
        wanted = kind if kind == "reference" else parse_field("kind", kind)
        found = search.recall(
            workspace, corpus, query, k=k, kind=wanted, today=moment.date(), rerank=rerank
        )
        ids = [match.id for match in found.results]
        return replace(
            found,
            receipt=leave_receipt(workspace, caller, query, ids, ids if as_of is None else ()),
        )

    @up_to_date
    def show(self, id: str) -> Shown:
        """One memory, whatever its status, with what a reader should be warned of."""
        if "#" in id:
            self._workspace.catch_up_reference()
        return with_quote(
            self._workspace.stores["private"], shown(self._workspace, self._caller(), id)
        )

    @up_to_date
    def list(
        self,
        *,
        kind: Kind | None = None,
        status: Status | None = None,
        store: StoreName | None = None,
    ) -> _Listed:
        """Memories of every status, oldest first."""
        entries = self._workspace.catalog.entries(
            store=store and parse_store(store),
            kind=parse_field("kind", kind),
            status=parse_field("status", status),
        )
        return listed(self._workspace.catalog, entries, self._caller().now.date())

    @up_to_date
    def edit(
        self,
        id: str,
        text: str | None = None,
        *,
        fields: Mapping[str, object] | None = None,
        why: str | None = None,
    ) -> Change:
        """Mend a memory's wording or fields; None removes a field. If it is wrong, supersede it."""
        return change.edit(self._workspace, self._caller(), id, text, fields or {}, why)

    @up_to_date
    def _change(self, op: str, id: str, step: Callable[[Record], Record], why: str) -> Change:
        return change.change(self._workspace, self._caller(), op, id, step, why)

    @up_to_date
    def _rule_on(self, op: str, id: str, why: str, quote: str | None) -> Change:
        return change.rule_on(self._workspace, self._caller(), op, id, why, quote)

    def decide(self, id: str, *, why: str, quote: str | None = None) -> Change:
        """Settle a matter. It stays ahead of later chatter until it is reopened or superseded."""
        return self._rule_on("decide", id, why, quote)

    def reopen(self, id: str, *, why: str, quote: str | None = None) -> Change:
        """Put a decision back in question, or bring a retired memory back."""
        return self._rule_on("reopen", id, why, quote)

    def retire(self, id: str, *, why: str, quote: str | None = None) -> Change:
        """Stop serving a memory. Its file and history stay."""
        return self._rule_on("retire", id, why, quote)

    def pin(self, id: str, *, why: str) -> Change:
        """Put a memory beyond every automatic change, and every agent's."""
        return self._change("pin", id, lifecycle.pin, why)

    def unpin(self, id: str, *, why: str) -> Change:
        return self._change("unpin", id, lifecycle.unpin, why)

    @up_to_date
    def undo(self, commit: str, *, why: str | None = None) -> Change:
        """Take back one commit by a new one. A memory that it created is retired."""
        return undo.undo(self._workspace, self._caller(), commit, why)

    @up_to_date
    def why(self, id_or_question: str) -> Story:
        """A memory's life, with all that it replaced or was replaced by."""
        asked = search.parse_query(id_or_question)
        return story.why(self._workspace, asked, self._caller().now.date())

    @up_to_date
    def log(self, *, limit: int | None = None) -> _Events:
        """The events of all three stores, oldest first; with `limit`, only the newest."""
        if limit is not None and limit < 1:
            raise InvalidInput("the limit must be 1 or more")
        return story.log(self._workspace, limit)

    @up_to_date
    def status(self, *, download: bool = False) -> Overview:
        """What is stored, and what is amiss. With `download`, fetch any model that is missing."""
        return overview(self._workspace, self._now(), download=download)

    @up_to_date
    def status_line(self) -> str:
        """One short line for an agent's status bar."""
        return status_line(self._workspace)

    def doctor(self, *, restore: bool = False, let_go: bool = False) -> Sequence[Finding]:
        """Check each link from the memory to the agents. One that is broken names its fix.

        A deleted branch is restored, and with `restore` so is what a rewind dropped. With
        `let_go`, both are given up.
        """
        if restore and let_go:
            raise InvalidInput("lost commits are either restored or let go; choose one")
        checkout = self._workspace.checkout
        with self._lock:
            if let_go:
                restoring.let_go(self._workspace, self._caller())
            restored = [*restoring.deleted_branches(self._workspace)]
            if restore:
                restored += restoring.dropped_commits(self._workspace, self._caller())
        try:
            found = self.status()
        except GitmemError as error:
            cause, _, fix = str(error).partition("; ")
            return [
                Finding("memory", False, cause, fix or None),
                *doctor.of_agents(checkout.work_tree),
            ]
        with self._lock:
            return [
                *(Finding("memory", True, done) for done in restored),
                *doctor.of_memory(found),
                *doctor.of_branches(self._workspace, self._now()),
                doctor.of_daemon(checkout.common_dir),
                *doctor.of_agents(checkout.work_tree),
                *doctor.of_use(self._workspace, found, self._now()),
            ]

    @up_to_date
    def notices(self) -> Sequence[str]:
        """What is missing from every answer just now, such as a file that cannot be read."""
        return self._workspace.notices()

    @up_to_date
    def import_files(
        self,
        paths: AnyPath | Sequence[AnyPath] = (),
        *,
        store: StoreName | None = None,
        dry_run: bool = False,
        why: str | None = None,
        transcripts: bool = False,
    ) -> Imported:
        """Turn files and folders into memories, in one commit. A second import adds nothing.

        No path means the project's top folder. With that folder come the agents' own notes, and
        with `transcripts` what their conversations teach, both as private candidates. Files that
        git ignores, or from outside the project, stay private unless `store` is given.
        """
        return importing.import_files(
            self._workspace,
            self._caller(),
            [Path(path) for path in several(paths)],
            store=store and parse_store(store),
            dry_run=dry_run,
            why=why,
            transcripts=transcripts,
        )

    def export(
        self, *, format: Literal["jsonl", "markdown"] = "jsonl", store: StoreName = "project"
    ) -> str:
        """One store as text. JSON Lines imports again with nothing lost."""
        if format not in ("jsonl", "markdown"):
            raise InvalidInput(f"{format!r} is not an export format; use jsonl or markdown")
        records = [entry.record for entry in self.list(store=store)]
        return to_jsonl(records, parse_store(store)) if format == "jsonl" else to_markdown(records)

    @up_to_date
    def policy(self) -> dict[str, Any]:
        """Every setting by its dotted name, such as `reference.folders`."""
        return settings(self._workspace.policy)

    @up_to_date
    def set_policy(
        self, key: str, value: str | int | bool | Sequence[str], *, why: str | None = None
    ) -> Change:
        """Change one setting by a commit. The result's `id` is the key."""
        return Change.of(
            key, "set", setup.set_policy(self._workspace, self._caller(), key, value, why)
        )
