"""Write each day's journal, and find its gaps. Nothing private is ever read for it."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from urllib.parse import quote

from gitmem.index.catalog import Catalog
from gitmem.index.workspace import Workspace
from gitmem.recall.events import Event, event_of
from gitmem.records.actor import GITMEM, actor_name
from gitmem.records.errors import InvalidInput
from gitmem.records.kinds import NEXT_ACTION
from gitmem.records.layout import is_memory_path, slug
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Entry, Record
from gitmem.records.rights import is_untrusted
from gitmem.records.secrets.scan import without_secrets
from gitmem.records.text import excerpt, one_line, printable
from gitmem.store import history
from gitmem.store.history import Commit
from gitmem.team.sync.run import remote_of
from gitmem.upkeep import journal_files
from gitmem.upkeep.journal_files import Page
from gitmem.upkeep.report import Run

_FRESH = timedelta(days=14)
_GIVES_A_REASON = re.compile(
    r"\b(because|since|so that|so|due to|in order to|to avoid|otherwise)\b|[:;—] |\. \w|\n",
    re.IGNORECASE,
)
# The reasons that gitmem writes when nobody gave one. A stored commit marks them in no other way.
_DEFAULT_REASONS = re.compile(
    r"(Replaces|Conflicts with|Is another thing than) [\w, .-]+\."
    r"|Proposed by \S+\.|The user said (so )?to .*|Said again.*"
    r"|The friction \w+ ends as \w+\."
)


@dataclass(frozen=True)
class Gap:
    """Something that a memory leaves unsaid, such as a decision's reason.

    `is_open` looks at the memory as it is now. `checklist` is the line for wrap-ups.
    """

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
        lambda _, record: record.status in STANDING and not record.fix,
    ),
}


def own_reason(events: Sequence[Event]) -> str:
    """The latest reason that somebody gave."""
    reasons = (_DEFAULT_REASONS.sub("", event.reason).strip() for event in reversed(events))
    return next(filter(None, reasons), "")


def _origin(record: Record, events: Sequence[Event]) -> Event | None:
    """The latest of these events that wrote the memory or decided it."""
    for event in reversed(events):
        for change in (change for change in event.changes if change.id == record.id):
            is_written = change.field == "text" and change.before is None
            is_decided = change.field == "status" and change.after == "decided"
            if is_written or (is_decided and change.before in STANDING):
                return event
    return None


def _reason_for(record: Record, events: Sequence[Event]) -> str:
    """Why it was written or decided. Whoever says it again may supply a missing reason."""
    origin = _origin(record, events)
    repeats = [event for event in events if event.op in ("reinforce", "supersede")]
    if record.status not in STANDING:  # a supersede then gives the reason for its end
        repeats = []
    return own_reason([*repeats, origin] if origin else repeats)


def gaps_in(catalog: Catalog, record: Record, events: Sequence[Event]) -> Iterator[str]:
    said = f"{record.text} {record.quote or ''}"
    is_decision = record.kind == "decision" or record.status == "decided"
    reason = _reason_for(record, events) if _origin(record, events) else own_reason(events)
    lacking = {
        "reason": is_decision and not (reason or _GIVES_A_REASON.search(said.strip())),
        "correction": any(event.outcome == "bad" for event in events),
        "fix": record.kind == "lesson" and bool(record.trouble),
    }
    return (
        kind for kind, lacks in lacking.items() if lacks and GAPS[kind].is_open(catalog, record)
    )


def next_request(workspace: Workspace, today: date) -> tuple[str, str] | None:
    """One gap that nobody here has been asked about: its mark, and the words to ask with."""
    store, catalog = workspace.stores["project"], workspace.catalog
    for day in (day for day in journal_files.days(store) if today - day <= _FRESH):
        for gap in journal_files.merged(store, day).gaps:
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


RULE = "journal"
_MISSED_DAYS = 14
_MOST_LINES = 60
_MOST_CODE = 40
_LENGTH = 400
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&@!]")
_BULK = ("import", "sync", "refuse")


def _plain(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", printable(excerpt(without_secrets(text), _LENGTH)))
    return journal_files.LINE_BREAK.join(escaped.splitlines())


def _link(entry: Entry) -> str:
    return f"[{entry.id}](../../{quote(entry.path)})"


def _sentence(text: str) -> str:
    return f"{text}." if text[-1:].isalnum() else text


def _changes(event: Event, record: Record, *fields: str) -> bool:
    return any(change.id == record.id and change.field in fields for change in event.changes)


def _reported(outcomes: Sequence[Event]) -> str:
    def told(outcome: str | None, reason: str, actor: str, times: int) -> str:
        how_often = f" {times} times" if times > 1 else ""
        return f"{outcome}{how_often}{f': {_plain(reason)}' if reason else ''} ({_plain(actor)})"

    alike = Counter((event.outcome, event.reason, event.actor) for event in outcomes)
    return f"Reported {'; '.join(told(*one, n) for one, n in alike.items())}" if alike else ""


def _without_undone_outcomes(events: Sequence[Event]) -> list[Event]:
    """Leave out each outcome that was taken back, together with its undo."""
    kept: list[Event] = []
    for event in events:
        undone = [e for e in kept if e.outcome and e.commit == event.undoes]
        kept = [e for e in kept if e not in undone] if undone else [*kept, event]
    return kept


def _credits(record: Record, events: Sequence[Event]) -> Iterator[str]:
    """Who wrote or decided it and why, and then who else changed it that day and why."""
    origin, reason = _origin(record, events), _reason_for(record, events)
    if origin:
        # The commit that brings in an approved proposal is the reviewer's, but the words are not.
        is_approved = origin.op == "approve" and _changes(origin, record, "text")
        yield f"By {_plain(record.author if is_approved else origin.actor)}"
    elif record.decided_by:
        yield f"Decided by {_plain(record.decided_by)}"
    else:
        yield f"First written by {_plain(record.author)}"
    if reason:
        yield f"Why: {_plain(reason)}"
    for event in events[events.index(origin) + 1 :] if origin else events:
        why = own_reason([event])
        if record.status not in STANDING and _changes(event, record, "status"):
            yield f"Ended by {_plain(event.actor)}"
            if why:
                yield f"Why it ended: {_plain(why)}"
        elif event.op != "reinforce":
            changed = f"Changed by {_plain(event.actor)} ({_plain(event.op)})"
            yield f"{changed}: {_plain(why)}" if why and why != reason else changed


def _line(entry: Entry, events: Sequence[Event]) -> tuple[str, str]:
    """Its section, and its line."""
    record = entry.record
    state = "" if record.status in ("active", "decided") else f" ({record.status})"
    if is_untrusted(record):
        state += " (external, untrusted)"
    opening = f"- {_link(entry)}{state} {_sentence(_plain(record.text))}"
    outcomes = [e for e in events if e.outcome and _changes(e, record, "good", "unhelpful", "bad")]
    others = [event for event in events if event not in outcomes]
    if outcomes and (record.kind != "decision" or not others):
        return "Outcomes", f"{opening} {_reported(outcomes)}"
    if record.kind == "lesson":
        parts = (("trouble", "Failed"), ("fix", "Fix"), ("did", "Work"))
        details = "".join(
            f" {label}: {_plain(str(record.details[key]))}"
            for key, label in parts
            if key in record.details
        )
        return "Lessons", opening + details
    is_decision = record.kind == "decision" or record.status == "decided"
    told = filter(None, [*dict.fromkeys(_credits(record, others)), _reported(outcomes)])
    return "Decisions" if is_decision else "Also recorded", " ".join(
        [opening, *map(_sentence, told)]
    )


def _bounds(day: date) -> tuple[int, int]:
    """A day is the user's own, since the job runs by their clock."""
    start, end = (
        datetime.combine(d, time.min).astimezone() for d in (day, day + timedelta(days=1))
    )
    return int(start.timestamp()), int(end.timestamp())


def _code(run: Run, day: date) -> list[str]:
    """Only what is on the remote that the journal goes to. Other commits may never be pushed."""
    remote, (start, end) = None, _bounds(day)
    with suppress(InvalidInput):
        remote = remote_of(run.request.workspace, run.request.stores["project"], None)
    if remote is None:
        return []
    pushed = (f"--exclude={remote.tracking('gitmem/*')}", f"--glob={remote.tracking('*')}")
    span = (
        f"--max-age={start}",
        f"--min-age={end - 1}",
        f"-{_MOST_CODE}",
        "--no-merges",
        "--reverse",
    )
    listed = run.request.stores["project"].git.text("log", "--format=%H %s (%an)", *span, *pushed)
    return [f"- `{line[:10]}` {_plain(line.partition(' ')[2])}" for line in listed.splitlines()]


def _still_open(run: Run, day: date) -> Iterator[tuple[str, str]]:
    catalog = run.request.catalog
    for entry in (*catalog.standing("friction"), *catalog.linking_to(NEXT_ACTION, "topic")):
        record = entry.record
        is_open = (
            record.status in STANDING
            and not record.is_expired(day)
            and record.created.timestamp() < _bounds(day)[1]
        )
        if entry.store == "project" and is_open:
            section = "Open frictions" if record.kind == "friction" else "Next actions"
            yield section, f"- {_link(entry)} {_plain(record.text)}"


def _page(run: Run, day: date, commits: Sequence[Commit]) -> Page:
    catalog, store = run.request.catalog, run.request.stores["project"]
    page = Page(
        [commit.oid[:12] for commit in commits], [], {title: [] for title in journal_files.SECTIONS}
    )
    stories: dict[str, list[Event]] = {}
    bulk = [commit for commit in commits if commit.message.trailers.get("Op") in _BULK]
    page.sections["Also recorded"] += (f"- {_plain(commit.message.subject)}" for commit in bulk)
    for event in _without_undone_outcomes([event_of(store, c) for c in commits if c not in bulk]):
        for id in event.ids:
            stories.setdefault(id, []).append(event)
    for id, events in stories.items():
        entry = catalog.in_store("project", id)
        if entry is None or entry.record.kind in ("note", "friction"):
            continue
        if entry.record.undone:  # somebody took it back, so it is not told again
            continue
        section, line = _line(entry, events)
        page.sections[section].append(line)
        for kind in gaps_in(catalog, entry.record, events):
            page.gaps.append(f"{kind} {id}")
            page.sections["Missing"].append(f"- {_link(entry)} {GAPS[kind].lack}.")
    for section, line in _still_open(run, day):
        page.sections[section].append(line)
    page.sections["Code"] = _code(run, day)
    for lines in page.sections.values():
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [f"- and {len(lines) - _MOST_LINES:,} more: see `gitmem log`"]
    return page


def _plan(run: Run, day: date, commits: Sequence[Commit]) -> Plan | None:
    """A clone writes only about commits that no other clone's page covers."""
    workspace = run.request.workspace
    clone = (
        f"{slug(workspace.checkout.user[0], 16) or 'clone'}-{workspace.ledger.marks.identity[:4]}"
    )
    path, pages = (
        journal_files.path_of(day, clone),
        journal_files.pages(workspace.stores["project"], day),
    )
    own = pages.pop(path, Page()).commits
    told = {oid for page in pages.values() for oid in page.commits}
    ours = [commit for commit in commits if commit.oid[:12] not in told]
    if all(commit.oid[:12] in own for commit in ours):
        return None
    files = {path: _page(run, day, ours).render(day)}
    return Plan(
        "journal",
        reason=f"Written on {run.today}.",
        title=f"The journal of {day}",
        rule=RULE,
        files=files,
    )


def write(run: Run) -> None:
    store, today = run.request.stores["project"], run.request.now.astimezone().date()
    start = _bounds(today - timedelta(days=_MISSED_DAYS))[0]
    by_day: dict[date, list[Commit]] = {}
    for commit in history.commits(
        store.git, "--no-merges", f"--max-age={start}", store.tip() or ""
    ):
        is_news = commit.author != actor_name(GITMEM) and any(
            is_memory_path(c.path) for c in commit.changes
        )
        if is_news and start <= commit.time.timestamp() < _bounds(today)[1]:
            by_day.setdefault(commit.time.astimezone().date(), []).append(commit)
    for day, commits in sorted(by_day.items()):
        run.step("project", functools.partial(_plan, run, day, commits))
