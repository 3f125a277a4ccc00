"""Tell what a forge's merge hides: the acts inside a squash, and who approved a proposal."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime

from gitmem.audit.events import Event, FieldChange, described, event_of, landed_proposal
from gitmem.model.actor import person
from gitmem.model.audit import Message
from gitmem.store import carrying, history
from gitmem.store.carrying import Original
from gitmem.store.history import Commit
from gitmem.store.store import Store

# A forge's merge follows its proposal closely: only merges into the proposal's branch come between.
_MERGES_SEARCHED = 10


def _maker(change: FieldChange, originals: list[Original]) -> Original | None:
    """The act that wrote the memory, or else the last that changed this field."""
    makers = [o for o in originals if change.field in o.fields.get(change.id, ())]
    is_written = change.field == "text" and change.before is None
    return makers[0 if is_written else -1] if makers else None


def _unfolded(
    store: Store, commit: Commit, whole: Event, only: Collection[str] | None, told: set[str]
) -> Iterator[Event]:
    """One event for each commit that was carried, but for those that are `told` already."""
    originals = carrying.originals_of(store, commit)
    made: dict[str | None, list[FieldChange]] = {}
    for change in whole.changes:
        maker = _maker(change, originals)
        made.setdefault(maker.oid if maker else None, []).append(change)
    for original in originals:
        about = {*original.fields, *original.message.trailers.get("About", "").split()}
        if original.oid not in told and (only is None or not about.isdisjoint(only)):
            act = replace(commit, message=original.message, time=original.time)
            changes = tuple(made.get(original.oid, ()))
            yield replace(described(store, act, changes), actor=original.actor)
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
    store: Store, commits: Iterable[Commit], only: Collection[str] | None = None
) -> list[Event]:
    """Each act once, whether we have its own commit, a copy or a squash."""
    found = list(commits)
    oids = {commit.oid for commit in found}
    events: list[Event] = []
    approving_merges: set[str] = set()
    for commit in (commit for commit in found if commit.oid not in approving_merges):
        event = event_of(store, commit, only)
        events += (
            _unfolded(store, commit, event, only, oids) if carrying.is_copy(commit) else [event]
        )
        if not event.by_hand and (proposal := landed_proposal(store, commit)):
            events.append(_approval(store, commit, proposal.name))
            approving_merges.add(events[-1].commit)
    return events
