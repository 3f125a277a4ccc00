"""Learn from how a command ended: blame the memory that misled it, or count the one that helped."""

from datetime import datetime, timedelta

from gitmem.acts.outcome import report
from gitmem.context.loading import Loading
from gitmem.context.reader import Reader
from gitmem.hosts.events import Happening
from gitmem.learn import suspecting
from gitmem.ledger.conversations import Conversation
from gitmem.ledger.suspicions import Suspicion
from gitmem.model.dates import format_time, parse_time
from gitmem.model.entry import Entry
from gitmem.model.record import STANDING
from gitmem.model.rights import is_protected
from gitmem.model.secrets import without_secrets
from gitmem.model.text import one_line
from gitmem.recall import gate
from gitmem.signals import blame, moments

_ADVISES = ("rule", "decision", "fact", "measurement", "lesson", "regression", "skill")
_MOST_FAILING = 20
_A_NIGHT = timedelta(hours=6)
_AGAIN = "failed-on-two-days"


def _advice(entries: list[Entry | None]) -> dict[str, Entry]:
    return {
        entry.id: entry
        for entry in entries
        if entry and entry.record.kind in _ADVISES and entry.record.status in STANDING
    }


def _told(reader: Reader) -> list[Entry | None]:
    shown = (id for id, load in reader.in_context().items() if load.verdict == "shown")
    return [*map(reader.workspace.catalog.get, shown)]


def _track_fixes(conversation: Conversation, happening: Happening) -> None:
    if not (purpose := moments.purpose(happening.command)):
        return
    if happening.failed and len(conversation.failing) < _MOST_FAILING:
        conversation.failing[purpose] = one_line(without_secrets(happening.command), 200)
    elif not happening.failed and purpose in conversation.failing:
        del conversation.failing[purpose]
        conversation.fixed = [*conversation.fixed[-_MOST_FAILING:], purpose]


def _question(entry: Entry, suspicion: Suspicion) -> str:
    state = "is in doubt" if is_protected(entry.record) else "is now withheld on this machine"
    return (
        f"Do not rely on {entry.id}: it {state}, since it {suspicion.note}. If it is wrong, "
        "report outcome bad with the correction. If the cause was passing, a success clears it."
    )


def _is_another_day(first: datetime, now: datetime) -> bool:
    """One outage may well span midnight."""
    return first.date() != now.date() and now - first >= _A_NIGHT


def _blame(reader: Reader, loading: Loading, happening: Happening) -> None:
    workspace, now = reader.workspace, reader.caller.now
    earlier = {suspicion.id: suspicion for suspicion, _ in suspecting.open_suspicions(workspace)}
    # What the host loads from its own files misleads just as well.
    in_files = [e for name in reader.host.names for e in workspace.catalog.in_thread(name)]
    held = [entry for entry in in_files if reader.host.holding(entry.record)]
    advice = _advice([*_told(reader), *map(workspace.catalog.get, earlier), *held])
    texts = {id: entry.text for id, entry in advice.items()}
    root, cwd = str(workspace.checkout.work_tree or ""), str(workspace.checkout.start.resolve())
    for found in blame.blame(texts, happening.command, happening.output, root=root, cwd=cwd):
        entry, before = advice[found.id], earlier.get(found.id)
        evidence = one_line(without_secrets(found.evidence), 200)
        if before and _is_another_day(parse_time(before.time), now):
            why = f"{evidence} (on {before.time[:10]}, and again on {now.date()})"
            report(workspace, reader.caller, "bad", [entry.id], why=why, rule=_AGAIN)
            workspace.catch_up()
            if reason := gate.verdict(
                workspace.catalog, workspace.catalog.find(entry.id), reader.today
            ):
                loading.say(
                    f"{entry.id} has failed on two days, so for everyone it is now {reason}"
                )
                loading.judge(entry.id, "warned", "command", reason)
        elif not before:
            suspicion = Suspicion(entry.id, entry.text, format_time(now), found.used, evidence)
            workspace.ledger.suspicions.add(suspicion)
            if loading.say(_question(entry, suspicion)):
                loading.judge(entry.id, "warned", "command", suspicion.note)
    suspecting.tell_the_gate(workspace)


def _credit(reader: Reader, loading: Loading, command: str) -> None:
    workspace = reader.workspace
    for suspicion, entry in list(suspecting.open_suspicions(workspace)):
        if suspicion.used in blame.used(entry.text, command):
            suspecting.clear(workspace, [entry])
            reader.count_hit(entry.id, "command")
            if loading.say(f"{entry.id} has worked now, so it is served again."):
                loading.judge(entry.id, "shown", "command")
    for entry in _advice(_told(reader)).values():
        if blame.used(entry.text, command):
            reader.count_hit(entry.id, "command")


def learn_from(
    reader: Reader, loading: Loading, conversation: Conversation, happening: Happening
) -> None:
    if happening.failed is None or not reader.is_capturing:
        return
    _track_fixes(conversation, happening)
    if happening.failed:
        _blame(reader, loading, happening)
    else:
        _credit(reader, loading, happening.command)
