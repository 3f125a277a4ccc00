"""Read one memory by its id."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from gitmem.caller import Caller
from gitmem.index.catalog import Catalog
from gitmem.ledger import activity
from gitmem.model.entry import Entry
from gitmem.recall import gate
from gitmem.recall.groups import group_of
from gitmem.recall.receipts import leave_receipt
from gitmem.recall.warnings import Warnings
from gitmem.workspace import Workspace


@dataclass(frozen=True)
class Shown(Entry):
    """`warnings` open with "not served" where a recall would withhold it."""

    warnings: tuple[str, ...]
    receipt: str = field(default="", compare=False)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"warnings": list(self.warnings)}


def listed(catalog: Catalog, entries: Sequence[Entry], today: date) -> list[Shown]:
    """With a warning on each that a recall would withhold. The code is not looked at."""
    failed = {m.id: entry.record for entry in catalog.failed() for m in group_of(catalog, entry)}
    reasons = (gate.reason_to_withhold(catalog, e.record, today, failed.get(e.id)) for e in entries)
    return [
        Shown(entry.record, entry.store, entry.path, (f"not served: {reason}",) if reason else ())
        for entry, reason in zip(entries, reasons, strict=True)
    ]


def shown(workspace: Workspace, caller: Caller, id: str) -> Shown:
    catalog = workspace.catalog
    entry = catalog.find(id)
    withheld = gate.verdict(catalog, entry, caller.now.date())
    warnings = (
        [f"not served: {withheld}"]
        if withheld
        else Warnings(workspace.checkout, catalog, caller.now.date()).about(entry.record)
    )
    frictions = (e for e in catalog.linking_to(entry.id, "about") if e.record.status == "open")
    warnings += [f"the friction {friction.id} about it is open" for friction in frictions]
    receipt = leave_receipt(
        workspace, caller, f"show {entry.id}", [entry.id], [entry.id] * (not withheld)
    )
    if not (withheld or activity.is_paused(workspace.folder)):
        with suppress(sqlite3.OperationalError):
            workspace.ledger.hits.note(
                [entry.id], caller.now.date(), caller.session or caller.actor, "opened"
            )
    return Shown(entry.record, entry.store, entry.path, tuple(warnings), receipt)
