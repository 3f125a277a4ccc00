"""What `gitmem init` offers to do. Working that out starts no agent's program."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gitmem.agents.connect import diagnosis, reading
from gitmem.agents.connect.run import Journal, connect, is_connected
from gitmem.agents.profiles import AGENTS, Profile, site_of
from gitmem.index.models import embedder, entailment
from gitmem.index.workspace import Workspace
from gitmem.records.errors import GitmemError
from gitmem.records.result import JsonResult
from gitmem.status import instruction_files
from gitmem.store.checkout import has_memory
from gitmem.store.folders import model_folder
from gitmem.store.store import BRANCH


@dataclass(frozen=True)
class FoundAgent(JsonResult):
    """`sign` shows that it is used here, and `reader` says how it would use the account."""

    name: str
    title: str
    sign: str
    files: tuple[str, ...]
    reader: str


@dataclass(frozen=True)
class Offer(JsonResult):
    """`files` are to be imported, and `notices` say why an agent cannot be connected."""

    root: str | None
    creates: bool
    downloads: bool
    files: tuple[str, ...]
    agents: tuple[FoundAgent, ...]
    notices: tuple[str, ...]


def _sign_of(agent: Profile) -> Path | None:
    """An agent makes its settings folder when it first runs. The PATH would mislead, since editors
    are seldom on it, and other tools have the same names."""
    site, home = site_of(agent, None), Path.home()
    places = [site.hooks, *site.servers]
    places += [file.parent for file in places if file.parent != home]
    places += [home / agent.sign] if agent.sign else []
    return next((place for place in reversed(places) if place.exists()), None)


def _agents(root: Path, notices: list[str]) -> Iterator[FoundAgent]:
    """One whose hooks a teammate has committed still needs the launcher, and this person's yes."""
    here, everywhere, told = diagnosis.connected(root), diagnosis.connected(None), Journal().told
    for name, agent in AGENTS.items():
        has_plugin = name in here and not is_connected(site_of(agent, root))
        if name in everywhere or has_plugin or not (sign := _sign_of(agent)):
            continue
        try:
            files = connect(name, root, dry_run=True).written
        except GitmemError as error:
            notices.append(f"{agent.title} cannot be connected: {error}")
            continue
        if files or name not in told:
            yield FoundAgent(name, agent.title, str(sign), files, reading.notice(agent))


def files_to_import(workspace: Workspace) -> tuple[str, ...]:
    """What a team's memory lacks may have been left out on purpose, so it is not offered."""
    if workspace.stores["project"].refs(f"refs/remotes/*/{BRANCH}"):
        return ()
    if workspace.stores["project"].tip() is None:
        return instruction_files(workspace.checkout, lambda _: False)
    workspace.catch_up()
    return instruction_files(workspace.checkout, workspace.catalog.has_thread)


def offer(workspace: Workspace) -> Offer:
    root, notices = workspace.checkout.work_tree, list[str]()
    files = files_to_import(workspace)
    agents = tuple(_agents(root, notices)) if root else ()
    folders = (model.folder(model_folder()) for model in (embedder.MODEL, entailment.MODEL))
    return Offer(
        root=str(root) if root else None,
        creates=not has_memory(workspace.checkout),
        downloads=workspace.wants_entailment and not all(map(Path.is_dir, folders)),
        files=files,
        agents=agents,
        notices=tuple(notices),
    )
