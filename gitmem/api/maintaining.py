"""The part of the API that closes loops: jobs, the journal, evals, guards and resolutions."""

from collections.abc import Sequence
from datetime import date

from gitmem.acts import evaluating
from gitmem.acts.change import Change
from gitmem.acts.evaluating import Evaluated
from gitmem.api.handle import Handle, several, up_to_date
from gitmem.caller import require_person
from gitmem.context import guards
from gitmem.errors import InvalidInput, NotFound, Refused
from gitmem.ledger import activity
from gitmem.loops import calibration, resolving
from gitmem.loops.calibration import Calibration
from gitmem.loops.improving import Improved, Improving
from gitmem.loops.resolving import Resolved
from gitmem.loops.scoring import Criteria
from gitmem.model.audit import Act
from gitmem.model.dates import parse_day_past
from gitmem.model.guard import has_guard
from gitmem.upkeep import jobs, journals, revising
from gitmem.upkeep.journals import Journal
from gitmem.upkeep.report import Job, JobReport
from gitmem.write.commit import commit_act, parse_reason, store_of


class Maintaining(Handle):
    @up_to_date
    def run(self, job: Job, *, dry_run: bool = False) -> JobReport:
        """Run the nightly or the weekly job. A second run adds nothing."""
        return jobs.run(self._workspace, self._caller(), job, dry_run=dry_run)

    @up_to_date
    def journal_days(self) -> Sequence[date]:
        """The days that have a journal, the latest first."""
        return journals.days(self._workspace.stores["project"])

    @up_to_date
    def journal(self, day: date | str | None = None) -> Journal:
        """One day's journal from every clone, as one page. By default the latest."""
        known = self.journal_days()
        wanted = (
            parse_day_past(day, self._now().astimezone().date()) if day else next(iter(known), None)
        )
        if wanted is None or wanted not in known:
            latest = f"the latest is of {known[0]}" if known else "`gitmem run nightly` writes one"
            raise NotFound(f"there is no journal{f' of {wanted}' * bool(day)}; {latest}")
        return journals.merged(self._workspace.stores["project"], wanted)

    @up_to_date
    def eval(self, *, approve: str | None = None, dry_run: bool = False) -> Evaluated:
        """Run every case. `approve` quotes a case's command, to let it run on this machine.

        A dry run records no point of the trend, and runs no command.
        """
        return evaluating.evaluate(
            self._workspace, self._caller(), approve=approve, dry_run=dry_run
        )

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
        return evaluating.add_case(self._workspace, self._caller(), values)

    @up_to_date
    def drop_case(self, name: str, *, why: str) -> Change:
        """Remove an eval case that no longer matters. For people only."""
        return evaluating.drop_case(self._workspace, self._caller(), name, why)

    @up_to_date
    def override(self, id: str, *, why: str) -> Change:
        """Lift a memory's guard in this clone for an hour. For people only."""
        workspace, caller = self._workspace, self._caller()
        require_person(caller, "override a guard")
        entry, reason = workspace.catalog.find(id), parse_reason(why, required=True)
        if not has_guard(entry.record):
            raise Refused(f"{entry.id} has no guard")
        act = Act("override", reason=reason, title=entry.text, trailers={"About": entry.id})
        written = commit_act(workspace, caller, store_of(entry), lambda: act)
        guards.override(workspace, entry.id, caller.now)
        activity.note(workspace.folder, caller.now, "guard", f"{entry.id} was overridden", ok=True)
        return Change.of(entry.id, "overridden", written)

    @up_to_date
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
    ) -> Resolved:
        """Close a loop. A hold is released, or renewed `until`. A prediction was right, wrong or
        void. A friction ends with one side kept, both scoped, or dismissed. A regression
        recurred."""
        details = {"until": until, "difference": difference, "lesson": lesson, "keep": keep}
        given = {**details, "scopes": several(scopes)}
        return resolving.resolve(self._workspace, self._caller(), id, result, why, quote, given)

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
        entry = self._workspace.catalog.find(id)
        improving = Improving(self._workspace, self._caller(), entry)
        private = entry.store != "project"
        sets_criteria = any(value is not None for value in (criteria, goal, rounds, scorer))
        if (revision is not None) + stop + (sets_criteria or by_model) > 1:
            raise InvalidInput("do one thing at a time: set the criteria, give a revision, or stop")
        if stop:
            return improving.stop()
        if revision is not None:
            return improving.revise(revision, diagnosis)
        drafter = revising.drafter_for(private=private) if by_model else None
        if sets_criteria or not improving.is_running:
            goal, rounds = 1.0 if goal is None else goal, 6 if rounds is None else rounds
            state = improving.start(Criteria(criteria or "", goal, rounds, scorer))
        else:
            state = improving.so_far()
        if drafter is None:
            return state
        return revising.revise_to_the_end(improving, state, drafter, private=private)
