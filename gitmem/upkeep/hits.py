"""Add the uses that the ledger has counted to the memories' files, each exactly once."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from gitmem.index.ledger.reads import Hit
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING
from gitmem.records.text import count
from gitmem.store import history
from gitmem.store.store import Store
from gitmem.upkeep import decay
from gitmem.upkeep.report import Run

RULE = "fold-hits"
_MOST_DAYS = 30
_RECENT = timedelta(days=30)


def _folded_through(store: Store, ledger: str) -> int:
    """The commit itself says how far it got, so a kill just after it counts nothing twice."""
    last = history.commits(store.git, "-1", f"--grep=^Gitmem-Folded: {ledger} ", store.tip() or "")
    return next(
        (
            int(commit.message.trailers["Folded"].split()[1])
            for commit in last
            if commit.message.trailers
        ),
        0,
    )


def _plan(run: Run, store: Store, hits: Sequence[Hit]) -> Plan | None:
    catalog, ledger = run.request.catalog, run.request.ledger.marks.identity
    own = [hit for hit in hits if (entry := catalog.get(hit.id)) and entry.store == store.name]
    done = _folded_through(store, ledger) if own else 0
    if not (own := [hit for hit in own if hit.n > done]):
        return None
    latest = {hit.id: hit.day for hit in sorted(own, key=lambda hit: hit.day)}
    records = []
    for id, uses in Counter(hit.id for hit in own).items():
        record = catalog.find(id).record
        records.append(
            replace(
                record, hits=record.hits + uses, used=max(latest[id], record.used or latest[id])
            )
        )
    days = sorted({hit.day.isoformat() for hit in own})[-_MOST_DAYS:]
    return Plan(
        "fold",
        tuple(records),
        f"The hits up to {run.today}.",
        f"Count {count(len(own), 'hit')}",
        RULE,
        {"Folded": f"{ledger} {hits[-1].n}", "Days": " ".join(days)},
    )


def _shown(run: Run, store: Store) -> Plan | None:
    """Tell the team's jobs that these are in use. Once in a while is enough for that."""
    catalog, policy = run.request.catalog, run.request.policy
    records = []
    for id, day in sorted(run.request.ledger.hits.last_shown().items()):
        entry = catalog.get(id) if run.today - _RECENT <= day <= run.today else None
        if entry and entry.store == store.name and entry.record.status in STANDING:
            record, days = entry.record, decay.term(entry.record, policy)
            known = max(filter(None, (record.created.date(), record.used, record.last_shown)))
            if days and (day - known).days > days / 4:
                records.append(replace(record, last_shown=day))
    title = f"Note {count(len(records), 'memory', 'memories')} in use"
    return (
        Plan("fold", tuple(records), "Agents were shown these.", title, RULE) if records else None
    )


def fold(run: Run) -> None:
    ledger = run.request.ledger
    if hits := ledger.hits.after(int(ledger.marks.get("folded") or 0)):
        for store in run.request.stores.values():
            run.step(store.name, functools.partial(_plan, run, store, hits))
        if not run.dry_run:
            ledger.marks.set("folded", str(hits[-1].n))
            ledger.hits.forget(hits[-1].n, run.today)
    run.step("project", functools.partial(_shown, run, run.request.stores["project"]))
