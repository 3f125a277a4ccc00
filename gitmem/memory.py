"""The public API. The command line, the MCP server, the hooks and the web page all call it."""

import functools
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import Any, Concatenate, Literal, ParamSpec, Self, TypeVar

from gitmem.agents import protocol
from gitmem.agents.connect.diagnosis import Finding
from gitmem.agents.connect.run import Connection, connect
from gitmem.agents.connect.run import Journal as Connections
from gitmem.agents.export.changes import Exported
from gitmem.agents.export.run import stop_ignoring_skills, to_agent_files, update_skill_files
from gitmem.agents.hooks import delivery, handler, listening
from gitmem.agents.hooks.delivery import Delivery
from gitmem.agents.profiles import profile_of
from gitmem.agents.protocol import HookEvent, Reply
from gitmem.capture import old_prompts, reverts
from gitmem.capture import run as capture
from gitmem.capture.reviews import fetch_reviews, learn_from_reviews
from gitmem.diff import findings, sources
from gitmem.diff.findings import Reviewed
from gitmem.doctor import diagnose
from gitmem.importing.export import to_jsonl, to_markdown
from gitmem.importing.follow import notice
from gitmem.importing.run import import_files
from gitmem.importing.write import Imported, combine
from gitmem.inbox import matter, verdicts
from gitmem.inbox.effects import Effects
from gitmem.inbox.items import Item, inbox
from gitmem.inbox.matter import Matter
from gitmem.inbox.verdicts import Answers
from gitmem.index.catalog import Catalog
from gitmem.index.database import Progress
from gitmem.index.ledger import activity
from gitmem.index.ledger.reads import Receipt
from gitmem.index.place import Place, has_personal_memory
from gitmem.index.recovery import with_recovery
from gitmem.index.request import (
    Request,
    agents_actor,
    current_actor,
    current_session,
    current_time,
    require_person,
)
from gitmem.index.workspace import Workspace
from gitmem.installation import first_run
from gitmem.installation.first_run import Offer
from gitmem.learning import calibration, evals, guard_use, resolve, wrap_up
from gitmem.learning.calibration import Calibration
from gitmem.learning.evals import Evaluated
from gitmem.learning.guard_use import Guard
from gitmem.learning.improve import Improved
from gitmem.learning.outcome import Outcome, Reported, report
from gitmem.learning.resolve import Resolved
from gitmem.learning.revalidate import revalidate
from gitmem.learning.wrap_up import WrappedUp
from gitmem.recall import languages, search, why
from gitmem.recall.context import builder, inspect
from gitmem.recall.context.builder import Context, ContextQuery
from gitmem.recall.context.inspect import Inspection, Rehearsal
from gitmem.recall.events import Event
from gitmem.recall.gate import Gate
from gitmem.recall.log import EventFilter, log
from gitmem.recall.private_words import with_quote
from gitmem.recall.search import Recall
from gitmem.recall.show import Shown, listed, shown
from gitmem.recall.tour import Tour, tour
from gitmem.recall.why import Story
from gitmem.records import lifecycle
from gitmem.records.actor import parse_actor
from gitmem.records.dates import parse_time
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.fields import parse_field, parse_store
from gitmem.records.following import Followed
from gitmem.records.kinds import WrapUp, unless_nothing
from gitmem.records.policy import settings
from gitmem.records.record import Kind, Record, Source, Status, StoreName, Tier
from gitmem.remember import change, compare, remember, through_agent
from gitmem.remember.neighbours import Neighbour
from gitmem.remember.results import Change, Remembered
from gitmem.status import Overview, model_problems, overview, status_line
from gitmem.store import timeouts
from gitmem.store.checkout import NoMemory
from gitmem.store.store import BRANCH
from gitmem.team import check, follow, publish, review, safe_copy, setup, undo, upstream
from gitmem.team.check import Checked
from gitmem.team.forge import PullRequest
from gitmem.team.git_hooks import install
from gitmem.team.git_hooks.install import Installed
from gitmem.team.git_hooks.pre_commit import note_whether_guarded
from gitmem.team.purge import Purged, purge
from gitmem.team.review import Proposal
from gitmem.team.sync.questions import Answer, parse_answer
from gitmem.team.sync.run import Synced, find_teams_memory, land_waiting_writes, sync
from gitmem.upkeep import embed, jobs, journal_files, language_model
from gitmem.upkeep.journal_files import Journal
from gitmem.upkeep.report import Job, JobReport

_FETCHED = f"refs/remotes/*/{BRANCH}"

_P = ParamSpec("_P")
_R = TypeVar("_R")
_M = TypeVar("_M", bound="Memory")

AnyPath = str | os.PathLike[str]

_NO_ANSWERS = Answers()


def several(value: AnyPath | Sequence[AnyPath]) -> Sequence[str]:
    return [os.fspath(one) for one in ([value] if isinstance(value, str | os.PathLike) else value)]


# Inside the class, `list` is a method.
_Listed = list[Shown]
_Events = list[Event]


def _topic(given: str | None) -> str | None:
    return given or os.environ.get("GITMEM_TOPIC")


_Method = Callable[Concatenate[_M, _P], _R]


def _prepared(method: _Method[_M, _P, _R], stores: Sequence[str | None]) -> _Method[_M, _P, _R]:
    """In a folder without a memory, the method works if its `store` is among `stores`."""

    @functools.wraps(method)
    def wrapper(self: _M, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        store = kwargs.get("store")
        return self._call(
            lambda: method(self, *args, **kwargs),
            is_personal=store == "user" and store in stores,
            may_be_personal=store in stores,
        )

    return wrapper


def up_to_date(method: _Method[_M, _P, _R]) -> _Method[_M, _P, _R]:
    """Bring the index up to date before the method runs. A damaged index is rebuilt from git."""
    return _prepared(method, ())


def in_any_folder(method: _Method[_M, _P, _R]) -> _Method[_M, _P, _R]:
    """Like `up_to_date`. Where there is no project's memory, it works on the user store."""
    return _prepared(method, (None, "user"))


def in_any_folder_if_asked(method: _Method[_M, _P, _R]) -> _Method[_M, _P, _R]:
    """Like `in_any_folder`, but only if the caller names the user store."""
    return _prepared(method, ("user",))


class Memory:
    """The memory that one repository sees: its project, private and user stores.

    An id may be shortened to a unique prefix. Expected failures raise a `GitmemError`.
    Keep one object for many calls: it keeps the model and the index loaded.
    """

    def __init__(
        self,
        path: AnyPath | None = None,
        *,
        actor: str | None = None,
        session: str | None = None,
        clock: Callable[[], datetime] | None = None,
        progress: Progress | None = None,
        anywhere: bool = False,
    ) -> None:
        """Open the repository around `path`, or around the current folder.

        `actor` is `human:NAME` or `agent:NAME`, and `session` names the conversation. They and
        `clock` default to what the environment says. `progress(task, done, total)` follows
        long work. With `anywhere`, a folder outside any repository opens too, for the user store.
        """
        self._place = Place(None if path is None else Path(path), progress, anywhere=anywhere)
        self._actor = parse_actor(actor) if actor else None
        self._session = session
        self._clock = clock or current_time
        self._lock = threading.RLock()
        self._has_mended_hooks = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the index files."""
        with self._lock:
            self._place.close()

    @property
    def _workspace(self) -> Workspace:
        return self._place.workspace

    def _now(self) -> datetime:
        return parse_time(self._clock())

    def _request(self) -> Request:
        actor = self._actor or current_actor(self._workspace.checkout)
        return Request(self._workspace, actor, self._now(), self._session or current_session())

    def _call(self, work: Callable[[], _R], *, is_personal: bool, may_be_personal: bool) -> _R:
        """Without a project's memory here, a call that `is_personal` uses the user store at once.
        One that `may_be_personal` first looks for the team's memory."""
        place = self._place

        def attempt() -> _R:
            self._catch_up()
            private = self._workspace.stores["private"]
            tip = private.tip()
            try:
                return work()
            finally:
                if private.tip() != tip:
                    safe_copy.keep_level(self._workspace, self._now)

        with self._lock:
            was_personal = place.is_personal
            try:
                place.is_personal |= is_personal and not place.has_project
                try:
                    return with_recovery(self._workspace, attempt)
                except NoMemory:
                    is_possible = may_be_personal and has_personal_memory()
                    if place.is_personal or place.has_project or not is_possible:
                        raise
                place.is_personal = True
                return with_recovery(self._workspace, attempt)
            finally:
                place.is_personal = was_personal

    def _catch_up(self) -> None:
        self._workspace.follow_free_space()
        if self._workspace.is_personal:
            self._workspace.catch_up()
            return
        if not self._has_mended_hooks:
            self._has_mended_hooks = True
            install.repair(self._workspace.checkout)
        project = self._workspace.stores["project"]
        # A hook never waits for the network.
        if project.tip() is None and (not timeouts.is_in_hook() or project.refs(_FETCHED)):
            find_teams_memory(self._workspace)
        if project.is_waiting():
            land_waiting_writes(self._request())
        self._workspace.catch_up()
        safe_copy.keep_level(self._workspace, self._now)
        notice.look(self._workspace, self._now)

    def init(self, *, download: bool = True) -> bool:
        """Create the memory branch, and fetch any model that is missing.

        Returns False where there already is a branch. If a download fails, `status` says why.
        """
        with self._lock:
            self._place.leave_enclosing_project()
            created = setup.init(self._request()) is not None
            if download:
                self._download_models()
            return created

    @up_to_date
    def _download_models(self) -> None:
        model_problems(self._workspace, download=True)

    @in_any_folder
    def announce_download(self) -> Sequence[str]:
        """Have the multilingual model downloaded in the background, if it is needed and missing.
        The first time, this returns what the person must be told."""
        return languages.announcement(self._request())

    def is_used_by_person(self) -> bool:
        """Whether the caller is a person, and not an agent."""
        return self._request().is_person

    def plan_setup(self) -> Offer:
        """The agents and the instruction files that `set_up` would take in. For people only."""
        with self._lock:
            self._place.leave_enclosing_project()
            require_person(self._request(), "agree to the whole set-up")
            return with_recovery(self._workspace, lambda: first_run.offer(self._workspace))

    @up_to_date
    def set_up(self, offer: Offer) -> tuple[Imported | None, Sequence[Connection]]:
        """After `init`, import and connect what was offered. For people only."""
        require_person(self._request(), "agree to the whole set-up")
        # Since the offer, `init` may have found the team's memory on the remote.
        imports = offer.files and first_run.files_to_import(self._workspace)
        imported = self.import_files() if imports else None
        return imported, [connect(agent.name, Path(offer.root or "")) for agent in offer.agents]

    # Write

    @in_any_folder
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
        from the user's prompt records a decision as theirs, or a rule as their own and private.
        """
        named = {"kind": kind, "tier": tier, "source": source, "topic": topic}
        given = {**named, "paths": paths, "when": when, "cites": cites, "expires": expires}
        values = {**(fields or {}), **{name: value for name, value in given.items() if value}}
        how: dict[str, Any] = {"same_as": same_as, "distinct": distinct, "quote": quote}
        how |= {"supersedes": several(supersedes), "store": store and parse_store(store)}
        request = self._request()
        own_rule = through_agent.remember(request, text, values, **how)
        return own_rule or remember.remember(request, text, values, why=why, **how)

    @in_any_folder
    def known(
        self, text: str, *, fields: Mapping[str, object] | None = None
    ) -> Sequence[Neighbour]:
        """The similar or conflicting memories that `remember` would find. Writes nothing."""
        return remember.known(self._request(), text, fields or {})

    @in_any_folder
    def edit(
        self,
        id: str,
        text: str | None = None,
        *,
        fields: Mapping[str, object] | None = None,
        why: str | None = None,
    ) -> Change:
        """Fix a memory's wording or fields; None removes a field. If it is wrong, supersede it."""
        return change.edit(self._request(), id, text, fields or {}, why)

    @in_any_folder
    def _change(self, op: str, id: str, step: Callable[[Record], Record], why: str) -> Change:
        return change.change(self._request(), op, id, step, why)

    @in_any_folder
    def _rule_on(self, op: str, id: str, why: str | None, quote: str | None) -> Change:
        return change.rule_on(self._request(), op, id, why, quote)

    def decide(self, id: str, *, why: str, quote: str | None = None) -> Change:
        """Mark a memory as decided. It outranks later remarks until reopened or superseded."""
        return self._rule_on("decide", id, why, quote)

    def reopen(self, id: str, *, why: str, quote: str | None = None) -> Change:
        """Put a decision back in question, or bring a retired memory back."""
        return self._rule_on("reopen", id, why, quote)

    def retire(self, id: str, *, why: str | None = None, quote: str | None = None) -> Change:
        """Stop serving a memory. Its file and history stay. Only an own rule needs no `why`."""
        return self._rule_on("retire", id, why, quote)

    def pin(self, id: str, *, why: str) -> Change:
        """Protect a memory from agents and from all automatic changes."""
        return self._change("pin", id, lifecycle.pin, why)

    def unpin(self, id: str, *, why: str) -> Change:
        return self._change("unpin", id, lifecycle.unpin, why)

    @in_any_folder
    def undo(self, commit: str, *, why: str | None = None) -> Change:
        """Take back the act that made this commit. A memory that it created is retired."""
        return undo.undo(self._request(), commit, why)

    @in_any_folder
    def override(self, id: str, *, why: str) -> Change:
        """Lift a memory's guard in this clone for an hour. For people only."""
        return change.override(self._request(), id, why)

    @in_any_folder
    def guards(self) -> Sequence[Guard]:
        """The guards in force here, each with how often it blocked an act and was overridden."""
        return guard_use.listed(self._workspace, self._now())

    @in_any_folder
    def drop_guard(self, id: str, *, why: str | None = None) -> Change:
        """Remove a memory's guard, and keep the memory. For people only."""
        return change.drop_guard(self._request(), id, why)

    # Read

    @in_any_folder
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
        return search.answer(self._request(), query, k=k, kind=kind, as_of=as_of, rerank=rerank)

    @in_any_folder
    def show(self, id: str) -> Shown:
        """One memory, whatever its status, with what a reader should be warned of."""
        if "#" in id:
            self._workspace.catch_up_reference()
        return with_quote(self._workspace.stores["private"], shown(self._request(), id))

    @in_any_folder
    def list(
        self,
        *,
        kind: Kind | None = None,
        status: Status | None = None,
        store: StoreName | None = None,
        followed: bool = False,
    ) -> _Listed:
        """Memories of every status, oldest first. With `followed`, those of other repositories."""
        if store and followed:
            raise InvalidInput("a followed memory is in none of this project's stores")
        wanted = functools.partial(
            Catalog.entries,
            store=store and parse_store(store),
            kind=parse_field("kind", kind),
            status=parse_field("status", status),
        )
        catalog = self._workspace.catalog
        entries = catalog.in_followed(wanted) if followed else wanted(catalog)
        return listed(Gate.of(self._request()), entries, self._workspace.checkout)

    @in_any_folder
    def receipt(self, id: str) -> Receipt:
        """What one read showed, for what, and to whom."""
        return self._workspace.ledger.receipts.get(id)

    @in_any_folder
    def why(self, id_or_question: str) -> Story:
        """A memory's history, with all that it replaced or was replaced by."""
        asked = search.parse_query(id_or_question)
        return why.why(self._workspace, asked, self._request().today)

    @in_any_folder
    def log(
        self,
        *,
        limit: int | None = None,
        skip: int = 0,
        op: str | None = None,
        actor: str | None = None,
    ) -> _Events:
        """The events of all three stores, oldest first. With `limit`, only the newest, after
        leaving out the very newest `skip`. `actor` may be any part of a name."""
        return log(self._workspace, EventFilter(op, actor), limit, skip)

    # Learn

    @in_any_folder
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
        request = self._request()
        return report(request, outcome, several(ids), receipt=receipt, why=why, instead=instead)

    @in_any_folder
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
        request = self._request()
        return revalidate(request, id, why=why, approve=approve, cites=several(cites))

    @up_to_date
    def wrap_up(
        self,
        *,
        did: str | None = None,
        failed: str | None = None,
        fix: str | None = None,
        next_time: str | None = None,
        next_actions: str | Sequence[str] = (),
        store: StoreName | None = None,
    ) -> WrappedUp:
        """Close a piece of work with its lesson. With no `next_time` and no `fix` there is none."""
        said = WrapUp(*map(unless_nothing, (did, failed, fix, next_time)))
        actions = list(dict.fromkeys(filter(None, map(unless_nothing, several(next_actions)))))
        home = store and parse_store(store)
        return wrap_up.wrap_up(self._request(), said, actions, home)

    @in_any_folder
    def resolve(
        self,
        id: str,
        result: str,
        *,
        why: str,
        until: date | str | None = None,
        difference: str | None = None,
        lesson: str | None = None,
        keep: str | None = None,
        scopes: str | Sequence[str] = (),
        quote: str | None = None,
        share: bool = False,
    ) -> Resolved:
        """Record how an open matter ended. A hold is released, or renewed `until`. A prediction
        was right, wrong or void. A friction ends with one side kept, both scoped, or dismissed. A
        regression recurred. A private side is kept for you alone, unless you `share` it."""
        details = {"until": until, "difference": difference, "lesson": lesson, "keep": keep}
        given = {**details, "scopes": several(scopes), "share": share}
        return verdicts.with_warnings(
            self._request(), id, lambda asked: resolve.resolve(asked, id, result, why, quote, given)
        )

    @up_to_date
    def calibration(self) -> Calibration:
        """The Brier score and reliability of resolved predictions, by topic and by author too."""
        return calibration.calibration(self._workspace)

    @up_to_date
    def improve(
        self,
        id: str,
        revision: str | None = None,
        *,
        diagnosis: str | None = None,
        criteria: str | None = None,
        goal: float | None = None,
        rounds: int | None = None,
        scorer: str | None = None,
        by_model: bool = False,
        stop: bool = False,
    ) -> Improved:
        """Start improving a skill or rule, or score its next `revision`.

        The first call fixes `criteria`, `goal`, `rounds` and `scorer`. Without a scorer, the
        memory's eval cases score it. With `by_model`, the configured model does the revising.
        """
        given = {"about": criteria, "goal": goal, "rounds": rounds, "command": scorer}
        return language_model.improve(
            self._request(), id, revision, diagnosis, given, by_model=by_model, stop=stop
        )

    @up_to_date
    def eval(self, *, approve: str | None = None, dry_run: bool = False) -> Evaluated:
        """Run every case. `approve` quotes a case's command, to let it run on this machine.

        A dry run records no point of the trend, and runs no command.
        """
        return evals.evaluate(self._request(), approve=approve, dry_run=dry_run)

    @up_to_date
    def add_case(
        self,
        situation: str,
        *,
        serve: str | Sequence[str] = (),
        withhold: str | Sequence[str] = (),
        command: str | None = None,
        expect: str | Sequence[str] = (),
        reject: str | Sequence[str] = (),
    ) -> Change:
        """Add an eval case. The result's `id` is its name."""
        lists = {"serve": serve, "withhold": withhold, "expect": expect, "reject": reject}
        values = {
            "situation": situation,
            "command": command,
            **{k: several(v) for k, v in lists.items()},
        }
        return evals.add_case(self._request(), values)

    @up_to_date
    def drop_case(self, name: str, *, why: str) -> Change:
        """Remove an eval case that no longer matters. For people only."""
        return evals.drop_case(self._request(), name, why)

    # Import and export

    @in_any_folder_if_asked
    def import_files(
        self,
        paths: AnyPath | Sequence[AnyPath] = (),
        *,
        store: StoreName | None = None,
        dry_run: bool = False,
        why: str | None = None,
        transcripts: bool = False,
        history: bool = False,
        reviews: bool = False,
    ) -> Imported:
        """Turn files and folders into memories, in one commit. A second import adds nothing.

        No path means the project's top folder. With that folder come the agents' own notes, as
        private candidates. With `transcripts`, their conversations are read too, and with `history`
        the project's reverts. With `reviews`, advice that maintainers keep giving is proposed.
        Files that git ignores, or from outside the project, stay private unless `store` is given.
        """
        request, store = self._request(), store and parse_store(store)
        # This comes first, so that nothing is written if the forge cannot be read.
        fetched = fetch_reviews(request, dry_run=dry_run) if reviews else None
        done = import_files(
            request,
            [Path(path) for path in several(paths)],
            store=store,
            dry_run=dry_run,
            why=why,
            transcripts=transcripts,
        )
        if history:
            done = combine(done, reverts.learn(request, store, dry_run=dry_run))
        if fetched:
            done = combine(done, learn_from_reviews(request, fetched, store, dry_run=dry_run))
        if transcripts:
            done = old_prompts.read(request, done, dry_run=dry_run)
        said = () if dry_run else languages.announcement(request)
        return replace(done, notices=(*done.notices, *said))

    def export(
        self, *, format: Literal["jsonl", "markdown"] = "jsonl", store: StoreName = "project"
    ) -> str:
        """One store as text. JSON Lines imports again with nothing lost."""
        if format not in ("jsonl", "markdown"):
            raise InvalidInput(f"{format!r} is not an export format", "use jsonl or markdown")
        records = [entry.record for entry in self.list(store=store)]
        return to_jsonl(records, parse_store(store)) if format == "jsonl" else to_markdown(records)

    @up_to_date
    def export_to_agents(self, file: AnyPath = "AGENTS.md", *, dry_run: bool = False) -> Exported:
        """For agents without hooks: keep a marked block in `file`, with rule files and skills."""
        if not dry_run:
            compare.compare_a_few(self._request())
            stop_ignoring_skills(self._workspace)
        return to_agent_files(self._workspace, Path(file), self._now().date(), dry_run=dry_run)

    # Serve agents

    @in_any_folder
    def context(
        self,
        *,
        paths: AnyPath | Sequence[AnyPath] = (),
        when: str | Sequence[str] = (),
        prompt: str | None = None,
        topic: str | None = None,
        modes: str | Sequence[str] = (),
    ) -> Context:
        """The core, or else what these files, moments, modes and this prompt call for.

        Within a session, nothing is given twice, and what is now withheld is taken back.
        """
        query = ContextQuery(several(paths), several(when), prompt, _topic(topic), several(modes))
        return builder.context(self._request(), query)

    @up_to_date
    def tour(self, folder: AnyPath | None = None) -> Tour:
        """One page for a newcomer: the standing decisions, the rules and the traps, by folder."""
        return tour(self._request(), None if folder is None else str(folder))

    @up_to_date
    def inspect(
        self,
        *,
        paths: AnyPath | Sequence[AnyPath] = (),
        when: str | Sequence[str] = (),
        prompt: str | None = None,
        topic: str | None = None,
        agent: str | None = None,
        id: str | None = None,
    ) -> Inspection:
        """What loads where and what it costs, and why each memory would or would not load.

        With `agent`, what that program loads from its own files is left out. With `id`, only
        that memory is explained.
        """
        query = ContextQuery(several(paths), several(when), prompt, _topic(topic))
        only = self._workspace.catalog.find(id) if id else None
        return inspect.inspect(self._rehearsal(agent, topic), query, only)

    def _rehearsal(self, agent: str | None, topic: str | None = None) -> Rehearsal:
        directive = [] if activity.is_paused(self._workspace.folder) else [listening.DIRECTIVE]
        host = agent and profile_of(agent).name
        return Rehearsal(self._request(), host, _topic(topic), directive)

    @in_any_folder
    def delivery(self, id: str, session: str) -> Delivery:
        """Whether that conversation was shown this memory, and if not, why not."""
        return delivery.delivery(self._workspace, self._workspace.catalog.find(id), session)

    def hook(self, agent: str, event: Mapping[str, Any]) -> dict[str, Any]:
        """Answer one hook event, in that agent's own form. Empty where there is nothing to say."""
        if (parsed := protocol.parse(agent, event)) is None:
            return {}
        with timeouts.in_hook():
            # Only `connect --user` lets hooks act in a folder that has no memory.
            is_personal = not self._place.has_project and (agent, "") in Connections().connections
            reply = self._call(
                lambda: self._answer(parsed), is_personal=is_personal, may_be_personal=False
            )
            return protocol.render(parsed, reply)

    def _answer(self, event: HookEvent) -> Reply:
        request = Request(self._workspace, agents_actor(event.agent), self._now(), event.session)
        return handler.handle(request, event, _topic(None))

    @in_any_folder
    def pause(self) -> bool:
        """Stop all capture in this clone. Memory is still served. False if it was paused."""
        return activity.set_paused(self._workspace.folder, paused=True)

    @in_any_folder
    def resume(self) -> bool:
        """Capture again. For people only. False if it was not paused."""
        if not self._request().is_person:
            raise Refused("only a person can switch capture on again", "ask them to run this")
        return activity.set_paused(self._workspace.folder, paused=False)

    # Work as a team

    @in_any_folder_if_asked
    def sync(
        self,
        remote: str | None = None,
        *,
        store: StoreName = "project",
        push: bool = True,
        confirm: Callable[[str], bool] | None = None,
        answer: Answer | None = None,
    ) -> Synced:
        """Fetch, merge and push. Nothing goes to a remote until a person has synced with it.

        That first time, `confirm` is told what will leave the machine, and may say no. Where the
        result is `stopped`, a person gives the `answer` "share" or "keep-back".
        """
        request, name = self._request(), parse_store(store)
        own = functools.partial(
            sync,
            request,
            remote,
            store=name,
            push=push,
            confirm=confirm,
            answer=parse_answer(answer),
        )
        synced = follow.with_sync(request, remote, own) if name == "project" else own()
        self._pass_on_changes()
        return synced

    @up_to_date
    def follow(self, url: str, *, why: str | None = None) -> Followed:
        """Use another repository's memory here, read-only, or agree to one that a teammate has
        added. For people only."""
        followed = follow.follow(self._request(), url, why)
        self._pass_on_changes()
        return followed

    @up_to_date
    def unfollow(self, url: str, *, why: str | None = None) -> Followed:
        """Take a repository out of the policy, by its address or its name. For people only."""
        stopped = follow.unfollow(self._request(), url, why)
        self._pass_on_changes()
        return stopped

    @up_to_date
    def following(self) -> Sequence[Followed]:
        return follow.listed(self._workspace)

    @up_to_date
    def propose(
        self, id: str, *, why: str, bad: bool = False, to: str | None = None
    ) -> PullRequest:
        """Propose a shared memory to a followed repository, or with `bad` the quarantine of one of
        its own. For people only."""
        return upstream.propose(self._request(), id, why, to=to, bad=bad)

    def _pass_on_changes(self) -> None:
        """Pass new skills on to the agents' files, and new guards to the git hook."""
        self._workspace.catch_up()
        if not self._workspace.is_personal:
            update_skill_files(self._workspace, self._now().date())
            note_whether_guarded(self._workspace)

    @up_to_date
    def publish(self, id: str, *, why: str | None = None) -> Change:
        """Move a private memory to the project store, without its history. For people only."""
        id, written = publish.publish(self._request(), id, why)
        return Change.of(id, "published", written)

    @in_any_folder
    def purge(self, id: str, *, why: str | None = None) -> Purged:
        """Take a memory out of history, here and on the remote, by a forced push. For people only.

        It cannot be undone. The result says where the text may still be.
        """
        return purge(self._request(), id, why)

    @up_to_date
    def diff(
        self,
        range: str | None = None,
        *,
        staged: bool = False,
        patch: str | None = None,
        everything: bool = False,
        shared: bool = False,
    ) -> Reviewed:
        """What the memory says about a change: by default the work tree and branch against the
        default branch. With `shared`, no private memory is named."""
        if (range is not None) + staged + (patch is not None) > 1:
            raise InvalidInput("give only one of a range, --staged and a patch")
        request = self._request()
        if patch is None:
            change = sources.of_git(request.checkout, range, staged=staged)
        else:
            change = sources.of_patch(request.checkout, patch)
        return findings.review(request, change, everything=everything, shared=shared)

    @in_any_folder
    def inbox(self) -> Sequence[Item]:
        """All that waits for a person, the most important first. For people only."""
        require_person(self._request(), "review the inbox")
        return inbox(self._workspace, self._now())

    @in_any_folder
    def matter(self, id: str) -> Matter:
        """An item of the inbox, or any memory, with the verdicts that fit it. For people only."""
        require_person(self._request(), "review the inbox")
        return matter.find(self._request(), id)

    @in_any_folder
    def plan_verdict(self, id: str, verdict: str, answers: Answers = _NO_ANSWERS) -> Effects:
        """What a verdict would do now. Nothing is written. For `undo`, `id` is a commit."""
        return verdicts.plan(self._request(), id, verdict, answers)

    @in_any_folder
    def give_verdict(
        self, id: str, verdict: str, answers: Answers = _NO_ANSWERS, *, seen: str | None = None
    ) -> Change:
        """`seen` is the checksum of its plan. If that has changed, the verdict is refused."""
        done = verdicts.give(self._request(), id, verdict, answers, seen)
        self._pass_on_changes()
        return done

    @in_any_folder
    def proposals(self, name: str | None = None) -> Sequence[Proposal]:
        """What waits for approval, oldest first, or the one with this name. For people only."""
        require_person(self._request(), "review proposals")
        return (
            review.proposals(self._workspace)
            if name is None
            else [review.find(self._workspace, name)]
        )

    @in_any_folder
    def approve(self, name: str, *, why: str | None = None) -> Change:
        """Put a proposal in force. For people only. The result's `id` is its name."""
        proposal, written = review.approve(self._request(), name, why)
        self._pass_on_changes()
        return Change.of(proposal.name, "approved", written)

    @in_any_folder
    def decline(self, name: str, *, why: str) -> Change:
        """Turn a proposal down, so that it is not made again. For people only."""
        proposal, written = review.decline(self._request(), name, why)
        return Change.of(proposal.name, "declined", written)

    @up_to_date
    def push_proposals(
        self,
        name: str | None = None,
        *,
        remote: str | None = None,
        together: bool = False,
        confirm: Callable[[str], bool] | None = None,
        answer: Answer | None = None,
    ) -> Synced:
        """Sync, publish one proposal's branch or all, and open their pull requests.

        With `together`, all go out as one.
        """
        return publish.push_proposals(
            self._request(),
            name,
            remote,
            confirm,
            together=together,
            answer=parse_answer(answer),
        )

    def check(self, range: str | None = None, *, as_proposal: bool = False) -> Checked:
        """Judge commits by the policy: `A..B`, or by default what is staged or not yet shared.

        With `as_proposal`, a person's approval is taken as given.
        """
        with self._lock:
            return check.commits(self._request(), range, as_proposal=as_proposal)

    def check_hook(self, hook: str, argument: str | None = None, stdin: str = "") -> Checked:
        """Do the work of one of gitmem's git hooks, on what git handed to it."""
        with self._lock:
            return check.for_hook(self._request(), hook, argument, stdin)

    def install_hooks(self, *, server: bool = False) -> Installed:
        """Install the git hooks beside any others, or with `server`, pre-receive."""
        if not server and self._workspace.stores["project"].tip():
            self._pass_on_changes()
        return install.install(self._workspace.checkout, server=server)

    def uninstall_hooks(self) -> Installed:
        """For people only."""
        require_person(self._request(), "remove the hooks")
        return install.uninstall(self._workspace.checkout)

    # Maintain

    @up_to_date
    def status(self, *, download: bool = False) -> Overview:
        """What is stored, and what is amiss. With `download`, fetch any model that is missing."""
        return overview(self._workspace, self._now(), download=download)

    @up_to_date
    def status_line(self) -> str:
        """One short line for an agent's status bar."""
        return status_line(self._workspace, self._now())

    @in_any_folder
    def notices(self) -> Sequence[str]:
        """Problems that affect every answer just now, such as a file that cannot be read."""
        return self._workspace.notices()

    def doctor(self, *, restore: bool = False, let_go: bool = False) -> Sequence[Finding]:
        """Check each step between the memory and the agents, and say how to fix a broken one.

        A deleted branch is restored, and with `restore` so is what a rewind dropped. With
        `let_go`, both are given up.
        """
        with self._lock:
            return diagnose(self._request(), self.status, restore=restore, let_go=let_go)

    @up_to_date
    def policy(self) -> dict[str, Any]:
        """Every setting by its dotted name, such as `reference.folders`."""
        return settings(self._workspace.policy)

    @up_to_date
    def set_policy(
        self, key: str, value: str | int | bool | Sequence[str], *, why: str | None = None
    ) -> Change:
        """Change one setting by a commit. The result's `id` is the key."""
        return Change.of(key, "set", setup.set_policy(self._request(), key, value, why))

    @in_any_folder
    def run(self, job: Job, *, dry_run: bool = False, due_for: str | None = None) -> JobReport:
        """Run a job now. A second run adds nothing. Only the daemon gives `due_for`."""
        request = self._request()
        if job == "capture":
            return capture.run(request, dry_run=dry_run, due_for=due_for)
        if job == "embed":
            return embed.run(request, dry_run=dry_run)
        if request.workspace.is_personal:
            raise NoMemory
        done = jobs.run(request, job, dry_run=dry_run)
        return capture.after_nightly(request, done) if job == "nightly" else done

    @up_to_date
    def journal_days(self) -> Sequence[date]:
        """The days that have a journal, the latest first."""
        return journal_files.days(self._workspace.stores["project"])

    @up_to_date
    def journal(self, day: date | str | None = None) -> Journal:
        """One day's journal from every clone, as one page. By default the latest."""
        return journal_files.of_day(self._request(), day)
