"""What a new conversation would lack if it had only the journal, and the asking for it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from gitmem.audit.events import Event
from gitmem.index.catalog import Catalog
from gitmem.model.record import STANDING, Record
from gitmem.model.text import one_line
from gitmem.upkeep import journals
from gitmem.workspace import Workspace

_FRESH = timedelta(days=14)
_GIVES_A_REASON = re.compile(
    r"\b(because|since|so that|so|due to|in order to|to avoid|otherwise)\b|[:;—] |\. \w|\n",
    re.IGNORECASE,
)
# Reasons that gitmem itself writes.
_MECHANICAL = re.compile(
    r"(Replaces|Conflicts with|Is another thing than) [\w, .-]+\."
    r"|Proposed by \S+\.|The user said (so )?to .*|Said again.*"
)


@dataclass(frozen=True)
class Gap:
    """`is_open` looks at the memory as it is now. `checklist` is the line for wrap-ups."""

    lack: str
    request: str
    checklist: str
    is_open: Callable[[Catalog, Record], bool]


GAPS = {
    "reason": Gap(
        "has no reason",
        "If you know or learn why, remember the same text with same_as={id} and the reason as why",
        "Give the reason for each decision that was made",
        lambda _, record: record.status in STANDING and not record.repeats,
    ),
    "correction": Gap(
        "failed, and nothing says what is true instead",
        "If you know or learn what is true, remember it with supersedes={id}",
        "Say what is true instead of each memory that failed",
        lambda catalog, record: record.status == "quarantined",
    ),
    "fix": Gap(
        "tells what failed, but not the fix",
        "If you know or learn the fix, remember the lesson with it, with supersedes={id}",
        "Name the fix for each failure",
        lambda _, record: record.status in STANDING and not record.extra.get("fix"),
    ),
}


def own_reason(events: Sequence[Event]) -> str:
    """The latest reason that somebody gave."""
    reasons = (_MECHANICAL.sub("", event.reason).strip() for event in reversed(events))
    return next(filter(None, reasons), "")


def gaps_in(catalog: Catalog, record: Record, events: Sequence[Event]) -> Iterator[str]:
    said = f"{record.text} {record.extra.get('quote', '')}"
    is_decision = record.kind == "decision" or record.status == "decided"
    lacking = {
        "reason": is_decision and not (own_reason(events) or _GIVES_A_REASON.search(said.strip())),
        "correction": any(event.outcome == "bad" for event in events),
        "fix": record.kind == "lesson" and bool(record.extra.get("trouble")),
    }
    return (
        kind for kind, lacks in lacking.items() if lacks and GAPS[kind].is_open(catalog, record)
    )


def next_request(workspace: Workspace, today: date) -> tuple[str, str] | None:
    """One gap that nobody here has been asked about: its mark, and the words to ask with."""
    store, catalog = workspace.stores["project"], workspace.catalog
    for day in (day for day in journals.days(store) if today - day <= _FRESH):
        for gap in journals.merged(store, day).gaps:
            kind, _, id = gap.partition(" ")
            entry = catalog.get(id) if kind in GAPS else None
            if (
                entry
                and GAPS[kind].is_open(catalog, entry.record)
                and workspace.ledger.marks.get(f"gap {gap}") is None
            ):
                # What failed is named by its failure, or the question would serve the advice again.
                about = one_line(entry.record.failure or entry.text, 120)
                request = GAPS[kind].request.format(id=id)
                return (
                    f"gap {gap}",
                    f'In the journal of {day}, {id} ("{about}") {GAPS[kind].lack}. {request}.',
                )
    return None
