"""What a prompt, path or moment would load."""

from gitmem.caller import Caller
from gitmem.context import asking
from gitmem.context.asking import Occasion
from gitmem.context.inspecting import Placement, _cost, _reason
from gitmem.context.reader import Reader
from gitmem.hosts.native import HostFiles
from gitmem.workspace import Workspace


def trial(workspace: Workspace, caller: Caller, occasion: Occasion) -> list[Placement]:
    """Only those that were in the running: to explain all the rest, each would have to be read."""
    _, loading = asking.gather(Reader(workspace, caller, HostFiles(None, None)), occasion)
    placed: dict[str, Placement] = {}
    for load in sorted(loading.loads, key=lambda load: load.verdict != "shown"):
        if load.id not in placed and (entry := workspace.catalog.get(load.id)):
            loads, reason = load.verdict == "shown", _reason(load, entry)
            placed[load.id] = Placement(entry.id, entry.text, _cost(entry), loads, reason)
    return list(placed.values())
