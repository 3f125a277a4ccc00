"""What a prompt, path or moment would load."""

from gitmem.caller import Caller
from gitmem.context.asking import Occasion
from gitmem.context.inspecting import Placement, in_the_running
from gitmem.context.reader import Reader
from gitmem.hosts.native import HostFiles
from gitmem.workspace import Workspace


def trial(workspace: Workspace, caller: Caller, occasion: Occasion) -> list[Placement]:
    """Only those that were in the running: to explain all the rest, each would have to be read."""
    reader = Reader(workspace, caller, HostFiles(None, None))
    return list(in_the_running(reader, occasion, {}).values())
