"""The nightly job: count, glean, retire, and write up the day."""

from gitmem.grounding.cites import CitedCode
from gitmem.index import selections
from gitmem.store import packing
from gitmem.team.guarding import note_whether_guarded
from gitmem.upkeep import consolidating, decay, folding, gleaning, journaling, weekly
from gitmem.upkeep.report import JobStep, Run

_WRITES_WORTH_PACKING = 20


def _find_stale(run: Run) -> None:
    checkout = run.workspace.checkout
    if checkout.work_tree:
        code = CitedCode(checkout, checkout.work_tree)
        for entry in selections.having(run.workspace.catalog, "cites"):
            if warning := next(filter(None, map(code.warning, entry.record.cites)), None):
                run.steps.append(JobStep("cited-code", f"{entry.id} is {warning}", (entry.id,)))


def nightly(run: Run) -> None:
    folding.fold(run)
    gleaning.glean(run)
    decay.retire(run)
    weekly.lapse(run)
    journaling.write(run)
    if due := consolidating.due_for_refresh(run):
        summary = f"{len(due):,} due for a refresh, which the weekly job puts up for review"
        run.steps.append(JobStep("refresh", summary, tuple(entry.id for entry in due)))
    _find_stale(run)
    if not run.dry_run:
        note_whether_guarded(run.workspace)
        for store in run.workspace.stores.values():
            packing.pack_if_due(store, writes=_WRITES_WORTH_PACKING)
