"""Context that is asked for outright, by an agent with no hooks or by a script."""

from collections.abc import Sequence
from dataclasses import dataclass

from gitmem.caller import Caller
from gitmem.context import frame, modes, occasions, scopes
from gitmem.context.loading import Loading
from gitmem.context.reader import Context, Reader
from gitmem.errors import InvalidInput
from gitmem.hosts.native import HostFiles
from gitmem.model.lawful import core_room
from gitmem.model.text import one_line
from gitmem.recall.search import MAX_QUERY
from gitmem.signals import moments, prompts
from gitmem.workspace import Workspace


@dataclass(frozen=True)
class Occasion:
    """With no `paths`, `when`, `prompt` or `modes`, it is the start of a conversation."""

    paths: Sequence[str] = ()
    when: Sequence[str] = ()
    prompt: str | None = None
    topic: str | None = None
    modes: Sequence[str] = ()

    @property
    def is_start(self) -> bool:
        return not (self.paths or self.when or self.modes) and self.prompt is None


def in_project(workspace: Workspace, path: str) -> str:
    checkout = workspace.checkout
    if (relative := scopes.relative(path, checkout.start, checkout.work_tree)) is None:
        raise InvalidInput(f"{one_line(path)!r} is outside this project; name one of its files")
    return relative


def gather(reader: Reader, occasion: Occasion) -> tuple[str, Loading]:
    """The core, if it is called for, and all else."""
    room = min(core_room(reader.workspace.policy), frame.HOST_BYTES)
    if occasion.is_start:
        return reader.with_core(occasion.topic, max(room, 0))
    loading = reader.loading(room)
    occasions.retract(loading, reader.in_context())
    for name in occasion.modes:
        modes.load(loading, name)
    for when in occasion.when:
        is_named = when.lower() in moments.MOMENTS
        occasions.for_moment(loading, [when.lower()] * is_named, "" if is_named else when)
    occasions.for_paths(loading, [in_project(reader.workspace, path) for path in occasion.paths])
    occasions.for_prompt(loading, prompts.own_words((occasion.prompt or "")[:MAX_QUERY]))
    return "", loading


def context(workspace: Workspace, caller: Caller, occasion: Occasion) -> Context:
    reader = Reader(workspace, caller, HostFiles(None, None))
    core, loading = gather(reader, occasion)
    return reader.deliver(loading, core)
