"""A commit as an event: who did what to which memories, and why."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from gitmem.records import codec, proposal_file
from gitmem.records.actor import person
from gitmem.records.layout import POLICY_PATH
from gitmem.records.plan import Message
from gitmem.records.proposal_file import ProposalFile
from gitmem.records.record import StoreName
from gitmem.records.result import JsonResult
from gitmem.records.secrets.scan import find_secret
from gitmem.records.text import one_line
from gitmem.store import carried, history
from gitmem.store.carried import Original
from gitmem.store.history import Commit
from gitmem.store.revisions import Revision, revisions
from gitmem.store.store import Store

# An outcome's subject quotes only the first of its memories, and so does that of its undo.
_ABOUT_AN_OUTCOME = re.compile(r"(?:undo: )*(?:outcome: )?\[(good|unhelpful|bad)\] ")
_MOST_QUOTED = 3
_OP_OF_STATUS = {
    "superseded": "supersede",
    "quarantined": "quarantine",
    "retired": "retire",
    "decided": "decide",
    "open": "reopen",
    "active": "reopen",
}


@dataclass(frozen=True)
class FieldChange:
    """A memory that is written, or deleted by hand, shows as its text from or to None."""

    id: str
    field: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Event(JsonResult):
    """`code` is the code commit that was checked out. `by_hand` marks a plain git commit."""

    commit: str
    time: datetime
    actor: str
    op: str
    summary: str
    reason: str
    rule: str | None
    code: str | None
    outcome: str | None
    conversation: str | None
    undoes: str | None
    store: StoreName
    by_hand: bool
    changes: tuple[FieldChange, ...]

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(change.id for change in self.changes))

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"ids": list(self.ids)}


def _changes(revision: Revision) -> Iterator[FieldChange]:
    id, before, after = revision.id, revision.before, revision.after
    if before and after:
        for name, (old, new) in codec.field_changes(before, after).items():
            yield FieldChange(id, name, old, new)
    elif revision.broken:
        yield FieldChange(id, "readable", before is not None, after is not None)
    else:
        yield FieldChange(id, "text", before and before.text, after and after.text)
        if after and after.supersedes:
            yield FieldChange(id, "supersedes", None, list(after.supersedes))


def _masked(change: FieldChange) -> FieldChange:
    before, after = (
        "(a secret)" if find_secret(f"{change.field}: {value}") else value
        for value in (change.before, change.after)
    )
    return replace(change, before=before, after=after)


def _op_of(commit: Commit, changes: Sequence[FieldChange]) -> str:
    """Name a commit that was made by hand after the most important change in it."""
    last = {change.field: change for change in changes}
    if "supersedes" in last and last["supersedes"].after:
        return "supersede"
    if "status" in last:
        return _OP_OF_STATUS[last["status"].after]
    if "pinned" in last:
        return "pin" if last["pinned"].after else "unpin"
    if "text" in last and None in (last["text"].before, last["text"].after):
        return "remember" if last["text"].after else "delete"
    if len(commit.parents) > 1:
        return "merge"
    return "policy" if any(change.path == POLICY_PATH for change in commit.changes) else "edit"


def landed_proposal(store: Store, commit: Commit) -> ProposalFile | None:
    """The proposal that a forge brought in. A squash's message may no longer say who or why."""
    added = [
        path for path, old, _ in commit.changes if proposal_file.is_proposal_path(path) and not old
    ]
    found = (
        proposal_file.parse(store.read(commit.oid, added[0]) or b"", added[0])
        if len(added) == 1
        else None
    )
    return found if found and found.state == "proposed" else None


def event_of(store: Store, commit: Commit, only: Collection[str] | None = None) -> Event:
    changes = tuple(c for revision in revisions(store, commit, only) for c in _changes(revision))
    return described(store, commit, changes)


def is_one_event(commit: Commit) -> bool:
    """Whether its own message says all: it is not made by hand, a copy, or a proposal landing."""
    has_a_proposal = any(proposal_file.is_proposal_path(c.path) for c in commit.changes)
    return "Op" in commit.message.trailers and not (has_a_proposal or carried.is_copy(commit))


def _summary(store: Store, commit: Commit, changes: Sequence[FieldChange]) -> str:
    """An outcome of several memories is told with the text of those that are among `changes`."""
    subject = commit.message.subject.removeprefix(f"{commit.message.trailers.get('Op')}: ")
    opening = _ABOUT_AN_OUTCOME.match(subject) if len(commit.changes) > 1 else None
    ids = [change.id for change in changes if opening and change.field == opening[1]]
    if not opening or ids in ([], [commit.message.trailers.get("Id")]):
        return subject
    quoted = (r.after.text for r in revisions(store, commit, ids[:_MOST_QUOTED]) if r.after)
    texts = ["(a secret)" if find_secret(text) else one_line(text, 56) for text in quoted]
    several = f"{len(ids):,} memories: " if len(ids) > 1 else ""
    return opening[0] + several + " | ".join(texts + ["…"] * (len(ids) > _MOST_QUOTED))


def described(store: Store, commit: Commit, changes: tuple[FieldChange, ...]) -> Event:
    message, trailers = commit.message, commit.message.trailers
    by_hand = "Op" not in trailers
    if by_hand or trailers["Op"] in ("refuse", "undo"):  # no other commit can contain a secret
        changes = tuple(map(_masked, changes))
    reason = f"{message.subject}\n\n{message.reason}".strip() if by_hand else message.reason
    landed = landed_proposal(store, commit) if by_hand else None
    return Event(
        commit=commit.oid,
        time=commit.time,
        actor=commit.actor,
        op="approve" if landed else _op_of(commit, changes) if by_hand else trailers["Op"],
        summary=_summary(store, commit, changes),
        reason=f"{message.subject}\n\nProposed by {landed.by}: {landed.reason or landed.op}"
        if landed
        else reason,
        rule=trailers.get("Rule"),
        code=trailers.get("Code"),
        outcome=trailers.get("Outcome"),
        conversation=trailers.get("Conversation"),
        undoes=trailers.get("Undoes"),
        store=store.name,
        by_hand=by_hand,
        changes=changes,
    )


# A forge's merge follows its proposal closely: only merges into the proposal's branch come between.
_MERGES_SEARCHED = 10


def _maker(change: FieldChange, originals: list[Original]) -> Original | None:
    """The commit that wrote the memory, or else the last that changed this field."""
    makers = [o for o in originals if change.field in o.fields.get(change.id, ())]
    is_written = change.field == "text" and change.before is None
    return makers[0 if is_written else -1] if makers else None


def _carried_events(
    store: Store, commit: Commit, whole: Event, only: Collection[str] | None, listed: set[str]
) -> Iterator[Event]:
    """One event for each commit that was carried, except those that are `listed` already."""
    originals = carried.originals_of(store, commit)
    made: dict[str | None, list[FieldChange]] = {}
    for change in whole.changes:
        maker = _maker(change, originals)
        made.setdefault(maker.oid if maker else None, []).append(change)
    for original in originals:
        about = {*original.fields, *original.message.trailers.get("About", "").split()}
        if original.oid not in listed and (only is None or not about.isdisjoint(only)):
            as_made = replace(commit, message=original.message, time=original.time)
            changes = tuple(made.get(original.oid, ()))
            yield replace(described(store, as_made, changes), actor=original.actor)
    if None in made or not originals:
        yield replace(whole, changes=tuple(made.get(None, ())))


def _merge_of(store: Store, proposal: str) -> Commit | None:
    """The merge by which a forge brought this commit in."""
    span = f"{proposal}..{store.tip()}"
    later = store.git.text("rev-list", "--ancestry-path", "--merges", "--topo-order", span).split()
    for oid in later[::-1][:_MERGES_SEARCHED]:
        merge = next(history.commits(store.git, "--no-walk", oid))
        if not history.is_ancestor(store.git, proposal, merge.parents[0]):
            return None if "Op" in merge.message.trailers else merge
    return None


def _approval(store: Store, commit: Commit, name: str) -> Event:
    shown = store.git.text("log", "-1", "--format=%at%n%ct%n%cn", commit.oid)
    authored, committed, committer = shown.split("\n", 2)
    if merge := _merge_of(store, commit.oid):
        landing, actor, reason = merge, merge.actor, f"Merged the proposal {name}."
    elif authored != committed:
        landing = replace(commit, time=datetime.fromtimestamp(int(committed), UTC))
        actor, reason = person(committer), f"Merged the proposal {name} by a rebase."
    else:
        landing, actor = commit, person("unknown")
        reason = f"Merged the proposal {name} by a fast-forward, which does not record who did."
    message = Message(commit.message.subject, reason, {"Op": "approve"})
    return replace(described(store, replace(landing, message=message), ()), actor=actor)


def events_in(
    store: Store,
    commits: Iterable[Commit],
    only: Collection[str] | None = None,
    listed: Iterable[str] = (),
) -> list[Event]:
    """Each change once, whether we have its own commit, a copy or a squash. `listed` are further
    commits that the caller has seen, and whose copies are not to be told."""
    found = list(commits)
    oids = {*listed, *(commit.oid for commit in found)}
    events: list[Event] = []
    approving_merges: set[str] = set()
    for commit in (commit for commit in found if commit.oid not in approving_merges):
        event = event_of(store, commit, only)
        events += (
            _carried_events(store, commit, event, only, oids)
            if carried.is_copy(commit)
            else [event]
        )
        if not event.by_hand and (proposal := landed_proposal(store, commit)):
            events.append(_approval(store, commit, proposal.name))
            approving_merges.add(events[-1].commit)
    return events
