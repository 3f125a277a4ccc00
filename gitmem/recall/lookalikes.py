"""A memory that gives the same value as one that failed, in words too far off to be a rewording."""

import re
from collections.abc import Iterator

from gitmem.index.catalog import Catalog
from gitmem.index.terms import terms
from gitmem.model.outcomes import failure_note, tells_of_trouble
from gitmem.model.record import Record
from gitmem.recall.groups import are_apart, scopes_differ

# What goes stale: a flag, an address, or anything with a digit, such as a port or a version.
_VALUE = re.compile(
    r"(?<![\w-])--[a-z][\w-]+|\b\w+://\S*\w|(?<![\w.:/-])(?=[\w.:/-]*\d)[\w.:/-]{2,}\w"
)
_ADVISES = ("fact", "rule", "decision")
_NEGATION = re.compile(r"\b(?:not|never|no|instead of|was|used to)\b|n't\b")


def _parts(record: Record) -> tuple[set[str], set[str]]:
    """Its values, and its other words."""
    text = record.text.lower()
    return set(_VALUE.findall(text)), set(terms(_VALUE.sub(" ", text), is_query=True))


def _stands_apart(record: Record, failed: Record) -> bool:
    # A use on the day itself may be the very one that went wrong.
    has_served_since = record.used and failed.failed and record.used > failed.failed.date()
    denies = [bool(_NEGATION.search(one.text.lower())) for one in (record, failed)]
    return bool(
        record.id == failed.id
        or has_served_since
        or denies[0] != denies[1]
        or tells_of_trouble(record, failed)
        or are_apart(record, failed)
        or scopes_differ(record, failed)
    )


def failed_lookalikes(catalog: Catalog, record: Record) -> Iterator[Record]:
    if record.kind not in _ADVISES or not (found := _VALUE.search(record.text.lower())):
        return
    for failed in (entry.record for entry in catalog.failed_with(found[0])):
        (values, words), (its_values, its_words) = _parts(record), _parts(failed)
        was_blamed = any(value in (failed.failure or "").lower() for value in values)
        enough = 1 if was_blamed else max(len(its_words) / 2, 1)
        is_alike = values == its_values and len(words & its_words) >= enough
        if is_alike and not _stands_apart(record, failed):
            yield failed


def warning(catalog: Catalog, record: Record) -> str | None:
    """It is only a warning, since two true things may well name one port."""
    if failed := next(failed_lookalikes(catalog, record), None):
        value = min(_VALUE.findall(record.text.lower()))
        return f"in doubt: {value} is also in {failed.id}, which {failure_note(failed)}"
    return None
