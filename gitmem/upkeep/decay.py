"""Retire what has expired, what has gone unused for its term, and disputes that are over."""

import functools
import math
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

from gitmem.index import queries
from gitmem.records import lifecycle
from gitmem.records.actor import GITMEM, actor_name
from gitmem.records.plan import Plan
from gitmem.records.policy import Policy
from gitmem.records.record import Entry, Record, StoreName
from gitmem.records.rights import is_moot, is_persons_word, is_protected
from gitmem.records.text import count
from gitmem.records.violations import Author
from gitmem.remember import frictions
from gitmem.remember.build import PlannedMemories
from gitmem.remember.commit import check_plan
from gitmem.store import history
from gitmem.upkeep.report import Run

_FIRST_LOOK = timedelta(days=730)
# A teammate's commits may arrive well after the day that they were made.
_LATE = timedelta(days=45)
# A longer gap since the last day of use may be a wrong clock. Ending a hold does the most harm.
LONGEST_GAP, LONGEST_GAP_FOR_HOLDS = timedelta(days=300), timedelta(days=45)
_DAYS_TO_BELIEVE = 7
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def active_days(run: Run) -> list[date]:
    """Oldest first: those with a read or a hook here, or with anyone's commit to code or memory."""
    workspace, marks = run.request.workspace, run.request.ledger.marks
    looked = marks.get("days")
    since = (
        min(date.fromisoformat(looked), run.today) - _LATE if looked else run.today - _FIRST_LOOK
    )
    shape = "--format=%at %an%x00%(trailers:key=Gitmem-Days,valueonly,separator=%x20)"
    days: set[date] = set()
    for store in (workspace.stores["project"], workspace.stores["private"]):
        spans = [(f"--since={since}T00:00:00Z", "--branches", "--remotes")]
        if not looked:  # the last day before, to tell a leap of the clock by
            spans.append((f"--until={since}T00:00:00Z", "-1", "--branches"))
        logs = (store.git.text("log", shape, *span) for span in spans if store.tip())
        for line in "\n".join(logs).splitlines():
            who, _, folded = line.partition("\0")
            stamp, _, author = who.partition(" ")
            with suppress(ValueError, OverflowError, OSError):
                days.update(map(date.fromisoformat, _DAY.findall(folded)))
                if author != actor_name(GITMEM) and not author.endswith("[bot]"):
                    days.add(datetime.fromtimestamp(int(stamp), UTC).date())
    marks.note_days(day for day in days if day <= run.today)
    marks.set("days", run.today.isoformat())
    return marks.days(run.today)


def sure_day(today: date, days: Sequence[date], longest_gap: timedelta = LONGEST_GAP) -> date:
    """The day to end things by. After a leap of the clock, that is the last day of use before it,
    until a week's use bears the clock out."""
    latest = [*(day for day in days if day < today), today][-_DAYS_TO_BELIEVE - 1 :]
    return next((day for day, later in pairwise(latest) if later - day > longest_gap), today)


EXPIRED, UNUSED, MOOT, TOO_SOON = "expired", "unused", "moot", "too-soon"
_MOST_TERMS = 4
# These end by being resolved.
_OPEN_ENDED = ("hold", "friction", "prediction")
# After any of these, somebody has just chosen to have the memory, and its term starts anew.
_RENEWING = (
    "remember",
    "supersede",
    "import",
    "reopen",
    "undo",
    "approve",
    "publish",
    "edit",
    "unpin",
    "revalidate",
    None,
)
_NAMED = 30


def term(record: Record, policy: Policy) -> int | None:
    """In days of use. One hit doubles it, three triple it, and seven quadruple it."""
    is_lasting = is_protected(record) or record.status == "decided" or record.told_to
    if is_lasting or record.kind in _OPEN_ENDED:
        return None
    days = policy.days_to_decay(record)
    return round(days * min(1 + math.log2(1 + record.hits), _MOST_TERMS)) if days else None


def _renewals(run: Run, store: StoreName, since: date) -> dict[str, date]:
    kept = run.request.stores[store]
    commits = history.commits(kept.git, f"--since={since}T00:00:00Z", kept.tip() or "")
    renewing = (commit for commit in commits if commit.message.trailers.get("Op") in _RENEWING)
    return {change.path: commit.time.date() for commit in renewing for change in commit.changes}


def _last_alive(run: Run) -> Callable[[Record], date]:
    """When a memory was last written, used or shown, here or by a teammate."""
    ledger = run.request.ledger
    unfolded = {hit.id: hit.day for hit in ledger.hits.after(int(ledger.marks.get("folded") or 0))}
    shown = ledger.hits.last_shown()

    def last(record: Record) -> date:
        here = (unfolded.get(record.id), shown.get(record.id))
        return max(filter(None, (record.created.date(), record.used, record.last_shown, *here)))

    return last


def unused(run: Run, store: StoreName, days: Sequence[date]) -> list[Record]:
    policy = run.request.policy
    if not (shortest := policy.shortest_decay) or len(days) < shortest:
        return []
    last_alive = _last_alive(run)
    due: list[tuple[Entry, date]] = []
    for entry in queries.unused_since(
        run.request.catalog, store, days[-shortest], policy.decaying_tiers
    ):
        idle = len(days) - bisect_right(days, last_alive(entry.record))
        if (allowed := term(entry.record, policy)) and idle >= allowed:
            due.append((entry, days[-allowed]))
    renewed = _renewals(run, store, min(start for _, start in due)) if due else {}
    return [entry.record for entry, start in due if renewed.get(entry.path, date.min) < start]


def _expired(run: Run, store: StoreName, days: Sequence[date]) -> Iterator[Record]:
    """A person's decision is not retired when it expires, but the gate still withholds it."""
    today, for_holds = sure_day(run.today, days), sure_day(run.today, days, LONGEST_GAP_FOR_HOLDS)
    for entry in queries.dated_before(run.request.catalog, store, "expires", today):
        record = entry.record
        is_over = (
            record.is_expired(for_holds) if record.kind == "hold" else not is_protected(record)
        )
        if is_over and not record.pinned:
            yield record


def retiring(records: Sequence[Record], rule: str) -> tuple[Record, ...]:
    return tuple(replace(lifecycle.retire(record), lapsed=rule) for record in records)


def may_be_retired(run: Run, store: StoreName, record: Record) -> bool:
    """The weekly job asks about a person's own words, and where the policy wants a review."""
    if record.lapsed == UNUSED and is_persons_word(record) and not record.has_failed:
        return False
    return not any(
        check_plan(run.request.workspace, store, Plan("retire", (record,)), Author(is_person=False))
    )


def _plan(run: Run, store: StoreName, rule: str, days: Sequence[date]) -> Plan | None:
    found = list(_expired(run, store, days)) if rule == EXPIRED else unused(run, store, days)
    records = tuple(r for r in retiring(found, rule) if may_be_retired(run, store, r))
    if not records:
        return None

    def cause(record: Record) -> str:
        if rule == EXPIRED:
            return f"expired after {record.expires}"
        last = max(filter(None, (record.created.date(), record.used, record.last_shown)))
        return (
            f"unused since {last}, for its term of {term(record, run.request.policy)} days of use"
        )

    ids = {record.id for record in records}
    causes = [f"{record.id}: {cause(record)}" for record in found if record.id in ids]
    reason = [
        f"Retired on {run.today} by the rule {rule}.",
        *(causes if len(causes) <= _NAMED else []),
    ]
    many = f"{len(records):,} {rule} memories"
    return Plan(
        "retire", records, "\n".join(reason), many if len(records) > 1 else records[0].text, rule
    )


def _moot(run: Run, store: StoreName) -> Plan | None:
    """Decay, an approved suggestion or a sync may each have ended one side of a friction."""
    catalog = run.request.catalog
    lookup = PlannedMemories(run.request.workspace, ()).get
    over = (e for e in catalog.standing("friction") if e.store == store)
    closed = (frictions.closed(e.record) for e in over if is_moot(e.record, lookup))
    if not (records := tuple(r for r in closed if may_be_retired(run, store, r))):
        return None
    reason = f"Closed on {run.today} by the rule {MOOT}: what was in dispute is no longer served."
    title = count(len(records), "moot friction")
    return Plan("retire", records, reason, title, MOOT)


def _restoring(run: Run, store: StoreName, days: Sequence[date]) -> Plan | None:
    """Another clone may have had a wrong clock, or not have known that a memory is in use here."""
    last_alive, policy = _last_alive(run), run.request.policy

    def was_too_soon(record: Record) -> bool:
        if record.is_expired(run.today) or record.failure:
            return False
        if record.lapsed == EXPIRED:
            return record.expires is not None
        # Half a term, or two clones that count their days differently would take turns.
        idle = len(days) - bisect_right(days, last_alive(record))
        return record.lapsed == UNUSED and idle < (term(record, policy) or 0) / 2

    lapsed = queries.lapsed(
        run.request.catalog, store, run.today, run.request.ledger.hits.last_shown()
    )
    back = (lifecycle.reinstate(entry.record) for entry in lapsed if was_too_soon(entry.record))
    if not (records := tuple(r for r in back if may_be_retired(run, store, r))):
        return None
    reason = f"Restored on {run.today}: it was retired before its time."
    title = records[0].text if len(records) == 1 else f"{len(records):,} memories"
    return Plan("reopen", records, reason, title, TOO_SOON)


def retire(run: Run) -> None:
    """The user store serves other projects too, whose days are not known here, so it only
    expires."""
    days = active_days(run)
    for name, store in run.request.stores.items():
        if store.tip():
            run.step(name, functools.partial(_restoring, run, name, days))
        for rule in (EXPIRED, UNUSED)[: 1 if name == "user" else 2] if store.tip() else ():
            run.step(name, functools.partial(_plan, run, name, rule, days))
    for name in run.request.stores:
        run.step(name, functools.partial(_moot, run, name))
