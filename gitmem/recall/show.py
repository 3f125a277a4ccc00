"""One memory as a reader gets it, with what that reader should be warned of."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from gitmem.index.catalog import Catalog
from gitmem.index.request import Request
from gitmem.index.terms import share_in, term_set
from gitmem.recall.branches import Branches
from gitmem.recall.cites import CitedCode
from gitmem.recall.gate import Gate, are_apart, group_of, scopes_differ
from gitmem.recall.receipts import count_use, leave_receipt
from gitmem.records import kinds
from gitmem.records.lifecycle import describes_failure, failure_note
from gitmem.records.negation import NEGATION
from gitmem.records.record import STANDING, Entry, Record
from gitmem.store.checkout import Checkout

# What goes stale: a flag, an address, or anything with a digit, such as a port or a version.
_VALUE = re.compile(
    r"(?<![\w-])--[a-z][\w-]+|\b\w+://\S*\w|(?<![\w.:/-])(?=[\w.:/-]*\d)[\w.:/-]{2,}\w"
)
_ADVISES = ("fact", "rule", "decision")
_DENIES = re.compile(rf"\b(?:{NEGATION}|instead of|was|used to)\b")


def _values_and_words(record: Record) -> tuple[set[str], set[str]]:
    text = record.text.lower()
    return set(_VALUE.findall(text)), term_set(_VALUE.sub(" ", text))


def _is_unrelated(record: Record, failed: Record) -> bool:
    # A use on the day itself may be the very one that went wrong.
    has_served_since = record.used and failed.failed and record.used > failed.failed.date()
    denies = [bool(_DENIES.search(one.text.lower())) for one in (record, failed)]
    return bool(
        record.id == failed.id
        or has_served_since
        or denies[0] != denies[1]
        or describes_failure(record, failed)
        or are_apart(record, failed)
        or scopes_differ(record, failed)
    )


def failed_lookalikes(catalog: Catalog, record: Record) -> Iterator[Record]:
    """The failed memories that name the same values as this one, in similar words."""
    if record.kind not in _ADVISES or not (found := _VALUE.search(record.text.lower())):
        return
    for failed in (entry.record for entry in catalog.failed_with(found[0])):
        (values, words), (its_values, its_words) = (
            _values_and_words(record),
            _values_and_words(failed),
        )
        was_blamed = any(value in (failed.failure or "").lower() for value in values)
        shared = share_in(its_words, words)
        is_alike = values == its_values and (shared > 0 if was_blamed else shared >= 0.5)
        if is_alike and not _is_unrelated(record, failed):
            yield failed


def _lookalike_warning(catalog: Catalog, record: Record) -> str | None:
    """A lookalike is not withheld, since two different facts may well name the same port."""
    if failed := next(failed_lookalikes(catalog, record), None):
        value = min(_VALUE.findall(record.text.lower()))
        return f"in doubt: {value} is also in {failed.id}, which {failure_note(failed)}"
    return None


_ASK = "the cause may lie elsewhere, so report outcome bad only if the memory is wrong"


class Warnings:
    """Judged against the reader's checkout as it is now. Make a new one for each read."""

    def __init__(self, checkout: Checkout | None, gate: Gate) -> None:
        """With no checkout, as for a read of the past, the code is not looked at."""
        self._gate = gate
        self._branches = Branches(checkout) if checkout else None
        self._code = (
            CitedCode(checkout, checkout.work_tree) if checkout and checkout.work_tree else None
        )

    def about(self, record: Record) -> list[str]:
        found = list(filter(None, [kinds.warning(record, self._gate.today)]))
        if record.failure and record.status in STANDING:
            found.append(f"reported bad, and waiting for a person: it {failure_note(record)}")
        if local := self._gate.doubts.get(record.id):
            found.append(f"in doubt on this machine: {local.note}; {_ASK}")
        if not found and (doubt := _lookalike_warning(self._gate.catalog, record)):
            found.append(doubt)
        return found + self.about_its_code(record)

    def about_its_code(self, record: Record) -> list[str]:
        unmerged = self._branches.warning(record) if self._branches else None
        if unmerged:  # its code is not here yet, which is not the same as stale
            return [unmerged]
        return list(filter(None, map(self._code.warning, record.cites))) if self._code else []


@dataclass(frozen=True)
class Shown(Entry):
    """`withheld` says why a recall would not serve it, and the first warning then says so too."""

    warnings: tuple[str, ...]
    receipt: str = field(default="", compare=False)
    withheld: str | None = None

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"warnings": list(self.warnings)}


def listed(gate: Gate, entries: Sequence[Entry], checkout: Checkout | None = None) -> list[Shown]:
    """With a warning on each that a recall would withhold. With a `checkout`, also on each whose
    cited code has changed."""
    catalog, warnings = gate.catalog, Warnings(checkout, gate)
    failures = reversed(catalog.everywhere(Catalog.failed))
    failed = {m.id: entry.record for entry in failures for m in group_of(catalog, entry)}

    def with_warnings(entry: Entry) -> Shown:
        record, place = entry.record, (entry.store, entry.path)
        if reason := gate.why_withheld_given(record, failed.get(entry.id)):
            return Shown(record, *place, (f"not served: {reason}",), withheld=reason)
        return Shown(record, *place, tuple(warnings.about_its_code(record) if record.cites else ()))

    return list(map(with_warnings, entries))


def shown(request: Request, id: str) -> Shown:
    catalog, gate = request.catalog, Gate.of(request)
    entry = catalog.find(id)
    withheld = gate.why_withheld(entry)
    warnings = (
        [f"not served: {withheld}"]
        if withheld
        else Warnings(request.checkout, gate).about(entry.record)
    )
    frictions = (e for e in catalog.linking_to(entry.id, "about") if e.record.status == "open")
    warnings += [f"the friction {friction.id} about it is open" for friction in frictions]
    receipt = leave_receipt(request, f"show {entry.id}", [entry.id], [] if withheld else [entry.id])
    if not withheld:
        with suppress(sqlite3.OperationalError):
            count_use(request, entry.id, "opened")
    return Shown(entry.record, entry.store, entry.path, tuple(warnings), receipt, withheld)
