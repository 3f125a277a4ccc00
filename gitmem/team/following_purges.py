"""A sync must not bring back what was purged, whichever side the purge was made on."""

from gitmem.errors import Refused
from gitmem.purge import markers
from gitmem.purge.cleansing import cleanse
from gitmem.purge.rewriting import Past, rewritten
from gitmem.purge.traces import Traces
from gitmem.store.store import Store
from gitmem.team import vouching
from gitmem.workspace import Workspace


def follow(workspace: Workspace, store: Store, theirs: str) -> list[str]:
    """Apply the remote's purges to this clone, keeping its own unshared commits. Returns their
    ids."""
    followed = []
    for id, replaced in markers.at(store, theirs).items():
        ours = store.tip()
        if ours and markers.holds_old(
            store, ours, None if id not in markers.at(store, ours) else theirs, replaced
        ):
            if not vouching.is_purged_by_a_person(store, theirs, id, ours):
                raise Refused(
                    f"the remote claims a purge of {id} that no person made, so nothing was "
                    "merged; ask your team"
                )
            cleanse(workspace, store, id, markers.usable(store, replaced))
            workspace.catch_up()
            followed.append(id)
    return followed


def cleaned(store: Store, theirs: str) -> tuple[str, list[str]]:
    """The remote's tip as it would be with our purges, and the ids of those that it lacks."""
    ours, lacking = store.tip(), []
    for id, replaced in markers.at(store, ours).items():
        if markers.holds_old(store, theirs, ours, replaced):
            past = Past(store, [theirs])
            theirs = rewritten(
                past, Traces(id, past.versions_of(id)), markers.usable(store, replaced)
            ).get(theirs, theirs)
            lacking.append(id)
    return theirs, lacking
