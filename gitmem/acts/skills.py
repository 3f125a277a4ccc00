"""Put the team's skills where each connected agent looks for them."""

import re
from contextlib import suppress
from datetime import date

from gitmem.acts.exporting import shareable_skills
from gitmem.errors import GitmemError
from gitmem.hosts import diagnosis
from gitmem.hosts.skills import CLAUDE_SKILLS, SHARED_SKILLS, write_skills
from gitmem.workspace import Workspace

_MARK = "# gitmem: a skill from memory"


def _keep_out_of_git(workspace: Workspace, files: tuple[str, ...]) -> None:
    """Every clone writes its own copy. As untracked files they would be swept into commits."""
    exclude = workspace.checkout.common_dir / "info" / "exclude"
    exclude.parent.mkdir(exist_ok=True)
    with exclude.open("a+b") as file:
        file.seek(0)
        known = file.read().splitlines()
        for line in (f"/{name}".encode() for name in files):
            if line not in known:
                file.write(b"\n%s\n%s\n" % (_MARK.encode(), line))


def deliver(workspace: Workspace, today: date, agent: str | None = None) -> None:
    """For one agent, or for all that are connected. The core's index serves where this fails."""
    root = workspace.checkout.work_tree
    if root is None or not workspace.catalog.has_kind("skill"):
        return
    with suppress(OSError, GitmemError):
        agents = [agent] if agent else diagnosis.connected(root)
        folders = {CLAUDE_SKILLS if name == "claude-code" else SHARED_SKILLS for name in agents}
        if written := write_skills(
            root, shareable_skills(workspace, today), sorted(folders)
        ).written:
            _keep_out_of_git(workspace, written)


def hand_over_to_git(workspace: Workspace) -> None:
    """An export is meant to be committed."""
    exclude = workspace.checkout.common_dir / "info" / "exclude"
    with suppress(OSError):
        old = exclude.read_bytes()
        if (new := re.sub(b"\n%s\n.*\n" % _MARK.encode(), b"", old)) != old:
            exclude.write_bytes(new)
