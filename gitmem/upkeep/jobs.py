"""Run a job, and tell when one is due. The steps of the nightly job are listed here."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import get_args

from filelock import FileLock, Timeout

from gitmem.index import queries
from gitmem.index.ledger import activity
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.cites import CitedCode
from gitmem.records.dates import Schedule, format_time, parse_schedule, parse_time
from gitmem.records.errors import InvalidInput, Refused, StoreError
from gitmem.records.text import count, one_line
from gitmem.remember import compare, frictions
from gitmem.store import packing
from gitmem.team.git_hooks.pre_commit import note_whether_guarded
from gitmem.upkeep import decay, hits, journal_writer, suggest_cleanup, transcripts
from gitmem.upkeep.language_model import Drafter
from gitmem.upkeep.report import Job, JobReport, JobStep, Run
from gitmem.upkeep.weekly import lapse, weekly


def _find_stale(run: Run) -> None:
    checkout = run.request.checkout
    if checkout.work_tree:
        code = CitedCode(checkout, checkout.work_tree)
        for entry in queries.having(run.request.catalog, "cites"):
            if warning := next(filter(None, map(code.warning, entry.record.cites)), None):
                run.steps.append(JobStep("cited-code", f"{entry.id} is {warning}", (entry.id,)))


def nightly(run: Run) -> None:
    hits.fold(run)
    transcripts.glean(run)
    decay.retire(run)
    lapse(run)
    journal_writer.write(run)
    if due := suggest_cleanup.due_for_refresh(run):
        summary = f"{len(due):,} due to be confirmed, which the weekly job puts up for review"
        run.steps.append(JobStep("refresh", summary, tuple(entry.id for entry in due)))
    _find_stale(run)
    if not run.dry_run:
        note_whether_guarded(run.request.workspace)
        for store in run.request.stores.values():
            packing.pack_if_due(store)


_WAIT_SECONDS = 600
# Another job may be waiting for its turn.
_COMPARING_SECONDS = 480
# A last success this far ahead was noted by a wrong clock.
_SKEW = timedelta(days=1)
# The daemon may be about to run a job that has just become due.
_GRACE = timedelta(hours=1)
# A clone this young has not missed a job that it has never run.
_NEW_CLONE = timedelta(days=14)


def _read_history(workspace: Workspace) -> None:
    """So that `why` need not. A partial clone that is offline cannot, and the job goes on."""
    for store in workspace.stores.values():
        with suppress(StoreError):
            workspace.timeline.catch_up(store)


def _compare(run: Run) -> None:
    if run.dry_run:
        return
    for friction in compare.compare_all(run.request, _COMPARING_SECONDS):
        run.steps.append(JobStep(compare.RULE, frictions.notice(friction), (friction.id,)))


def _summary(steps: list[JobStep]) -> str:
    proposed = sum(1 for step in steps if step.proposal)
    made = sum(1 for step in steps if step.commit and not step.proposal)
    parts = []
    if made:
        parts.append(f"made {count(made, 'change')} (see `gitmem log`)")
    if proposed:
        parts.append(f"proposed {count(proposed, 'change')} (see `gitmem review list`)")
    return " and ".join(parts) or "ran, and changed nothing"


def run(request: Request, job: Job, *, dry_run: bool) -> JobReport:
    if job not in get_args(Job):
        raise InvalidInput(
            f"{one_line(job)!r} is not a job", "use nightly, weekly, compare, capture or embed"
        )
    running = Run(request.as_gitmem(), dry_run, Drafter(is_wanted=not dry_run))
    try:
        with FileLock(request.folder / "job", timeout=_WAIT_SECONDS):
            request.workspace.catch_up()
            _read_history(request.workspace)
            _compare(running)
            if job != "compare":
                (nightly if job == "nightly" else weekly)(running)
    except Timeout:
        raise Refused(
            "another job has been running here for ten minutes", "try again later"
        ) from None
    except Exception as error:
        activity.note(request.folder, request.now, job, f"failed: {error}", ok=False)
        raise
    notices = (*running.notices, *running.drafter.notices)
    if not dry_run and job != "compare":
        request.ledger.marks.set(f"job {job}", format_time(request.now))
        detail = "; ".join([_summary(running.steps), *running.drafter.notices])
        activity.note(request.folder, request.now, job, detail, ok=True)
    return JobReport(job, dry_run, tuple(running.steps), notices)


def _beginning(workspace: Workspace) -> datetime:
    marks, store = workspace.ledger.marks, workspace.stores["project"]
    if (began := marks.get("began")) is None:
        stamps = store.git.text("log", "--max-parents=0", "--format=%at", store.tip() or "").split()
        marks.set("began", began := format_time(datetime.fromtimestamp(min(map(int, stamps)), UTC)))
    return parse_time(began)


def _next_time(schedule: Schedule, after: datetime) -> datetime:
    from apscheduler.triggers.cron import CronTrigger  # slow to import

    trigger = CronTrigger(day_of_week=schedule.weekday, hour=schedule.hour, minute=schedule.minute)
    moment: datetime = trigger.get_next_fire_time(None, after + timedelta(seconds=1))
    return moment


def due(workspace: Workspace, now: datetime) -> Iterator[tuple[Job, datetime]]:
    """Each job that has missed its time since its last success, with the first time it missed.
    However many were missed, one run makes up for them."""
    policy = workspace.policy
    schedules: dict[Job, str] = {
        "nightly": policy.schedule_nightly,
        "weekly": policy.schedule_weekly,
    }
    for job, text in schedules.items():
        if schedule := parse_schedule(text):
            mark = workspace.ledger.marks.get(f"job {job}")
            last = parse_time(mark) if mark else _beginning(workspace)
            last = now - timedelta(weeks=1) if mark and last > now + _SKEW else last
            if (missed := _next_time(schedule, last)) <= now:
                yield job, missed


def overdue(workspace: Workspace, now: datetime) -> Iterator[tuple[Job, datetime | None]]:
    """Each due job that the user should hear about, with the time that it last ran here."""
    marks = workspace.ledger.marks
    if (first_seen := marks.get("first seen")) is None:
        marks.set("first seen", first_seen := format_time(now))
    for job, _ in due(workspace, now - _GRACE):
        if last := marks.get(f"job {job}"):
            yield job, parse_time(last)
        elif now - parse_time(first_seen) > _NEW_CLONE:
            yield job, None
