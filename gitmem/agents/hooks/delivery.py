"""Whether one conversation was shown a memory, and if not, why not."""

from dataclasses import dataclass

from gitmem.index.ledger import activity
from gitmem.index.ledger.conversations import KEPT, Conversation, Load
from gitmem.index.workspace import Workspace
from gitmem.recall.gate import Gate, group_of
from gitmem.records.dates import format_time, parse_time
from gitmem.records.errors import NotFound
from gitmem.records.record import Entry
from gitmem.records.result import JsonResult
from gitmem.records.text import one_line
from gitmem.store import history

_BY = {
    "core": "in the core",
    "prompt": "for a prompt",
    "path": "for a file",
    "moment": "at a moment",
    "diff": "with a diff",
    "mode": "with its mode",
    "overdue": "as overdue",
    "recall": "in answer to a recall",
}


@dataclass(frozen=True)
class Delivery(JsonResult):
    """`cause` is shown, host, withheld, budget, not-synced, not-written, hook-failed or
    not-called-for."""

    session: str
    shown: bool
    cause: str
    reason: str


def _from_loads(loads: list[Load], id: str) -> tuple[str, str] | None:
    first = {load.verdict: load for load in reversed(loads)}
    if shown := first.get("shown"):
        how = _BY.get(shown.via, f"after a {shown.via}")
        if shown.detail:
            how += f" ({shown.detail})"
        wording = f", as its rewording {shown.id}" if shown.id != id else ""
        later = f"; it was later warned: {first['warned'].detail}" if "warned" in first else ""
        return "shown", f"it was shown {how} at {shown.time}{wording}{later}"
    if host := first.get("host"):
        return "host", f"the agent loaded it by itself, from {host.detail}"
    if withheld := first.get("warned") or first.get("withheld"):
        return "withheld", f"it was withheld: {withheld.detail}"
    if cut := first.get("cut"):
        return "budget", f"it was called for {_BY.get(cut.via, cut.via)}, but cut for the budget"
    return None


def _not_here_yet(
    workspace: Workspace, entry: Entry, conversation: Conversation
) -> tuple[str, str] | None:
    created = format_time(entry.record.created)
    if created > conversation.last:
        return "not-written", f"it was written at {created}, after that conversation's last event"
    store, tip = workspace.stores["project"], conversation.tip
    if entry.store != "project" or not (tip and store.objects.has_commit(tip)):
        return None
    workspace.timeline.catch_up(store)
    commits = workspace.timeline.commits_of({entry.id}, "project")
    if commits and not history.is_ancestor(store.git, commits[0], tip):
        return "not-synced", f"it was written at {created}, but had not reached this clone by then"
    return None


def _withheld_or_not_called_for(
    workspace: Workspace, entry: Entry, conversation: Conversation
) -> tuple[str, str]:
    then = parse_time(conversation.last)
    past = workspace.corpus_at(then).catalog
    if (old := past.get(entry.id)) and (reason := Gate.shared(past, then.date()).why_withheld(old)):
        return "withheld", f"it was withheld: {reason}"
    return "not-called-for", "it was not in the core, and no prompt, file or moment called for it"


def delivery(workspace: Workspace, entry: Entry, session: str) -> Delivery:
    session = one_line(session, 200)
    ledger = workspace.ledger
    session = ledger.conversations.complete(session) or session
    conversation, loads = ledger.conversations.get(session), ledger.loads.of(session)
    failures = [
        a for a in activity.read(workspace.folder) if a.session == session and a.what == "hook"
    ]
    if not (conversation or loads or failures):
        raise NotFound(
            f"no hook here has seen the conversation {session!r} in the last {KEPT.days} days",
            "`gitmem inspect` lists the latest, and `gitmem doctor` checks the hooks",
        )
    group = {member.id for member in group_of(workspace.catalog, entry)}
    own = [x for x in loads if x.id == entry.id or (x.id in group and x.verdict == "shown")]
    found = _from_loads(own, entry.id) or (
        conversation and _not_here_yet(workspace, entry, conversation)
    )
    if not found and failures:
        found = "hook-failed", f"a hook failed at {failures[0].time}: {failures[0].detail}"
    if not found:
        found = (
            _withheld_or_not_called_for(workspace, entry, conversation)
            if conversation
            else ("not-called-for", "nothing asked for it")
        )
    return Delivery(session, found[0] in ("shown", "host"), *found)
