"""What each agent wants the user to allow before it runs a project's hooks and servers."""

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from gitmem.agents.connect.entries import Hook
from gitmem.agents.connect.settings import peek
from gitmem.agents.file_edits import real
from gitmem.agents.profiles import AGENTS, Site, site_of
from gitmem.records.errors import StoreError
from gitmem.store.checkout import discover

CODEX_PROJECT = "start Codex in this project, and say that you trust the folder"
CODEX_HOOKS = "open /hooks in Codex and trust gitmem's hooks: until then it skips them silently"
GEMINI_FOLDER = "start Gemini CLI in this project, and trust the folder (/permissions)"

_CODEX_TIMEOUT = 600


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _codex_config(*address: str) -> dict[str, Any]:
    (config,) = site_of(AGENTS["codex"], None).servers
    return _table(peek(config, AGENTS["codex"], *address))


def _same_path(path: str | Path) -> str:
    return os.path.normcase(real(Path(path)))


def main_checkout(root: Path) -> Path:
    """That of a linked worktree, which inherits Codex's trust from it."""
    with suppress(StoreError):
        common_dir = discover(root).common_dir
        if common_dir.name == ".git":
            return common_dir.parent
    return root


def as_loaded(site: Site) -> Site:
    """In a linked worktree, Codex reads the hooks of the main checkout in place of its own."""
    if site.agent.name != "codex" or not site.root or not (site.root / ".git").is_file():
        return site
    return replace(site, hooks=site_of(site.agent, main_checkout(site.root)).hooks)


def codex_trusts_project(root: Path) -> bool:
    levels = {
        _same_path(path): _table(project).get("trust_level")
        for path, project in _codex_config("projects").items()
    }
    return (
        levels.get(_same_path(root)) or levels.get(_same_path(main_checkout(root)))
    ) == "trusted"


def _snake_case(event: str) -> str:
    return re.sub(r"(?<=.)([A-Z])", r"_\1", event).lower()


def codex_hash(hook: Hook) -> str:
    """As Codex works it out: the event, the matcher and the handler with its defaults."""
    handler = {"async": False, "timeout": _CODEX_TIMEOUT} | hook.handler
    identity: dict[str, Any] = {"event_name": _snake_case(hook.event), "hooks": [handler]}
    if hook.matcher is not None:
        identity["matcher"] = hook.matcher
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(canonical.encode(errors="replace")).hexdigest()


def codex_state(site: Site, hook: Hook) -> str:
    """`trusted`, `untrusted`, `changed` since it was trusted, or `switched off`."""
    suffix = ":".join(["", _snake_case(hook.event), *map(str, hook.position)])
    states = {
        _same_path(key.removesuffix(suffix)): _table(state)
        for key, state in _codex_config("hooks", "state").items()
        if key.endswith(suffix)
    }
    state = states.get(_same_path(site.hooks), {})
    if state.get("enabled") is False:
        return "switched off"
    if "trusted_hash" not in state:
        return "untrusted"
    return "trusted" if state["trusted_hash"] == codex_hash(hook) else "changed"


def gemini_trusts_folder(root: Path) -> bool:
    agent = AGENTS["gemini"]
    own = site_of(agent, None).hooks
    is_asked = peek(own, agent, "security", "folderTrust", "enabled") is not False
    if not is_asked or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return True
    file = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or own.with_name("trustedFolders.json")
    rules = _table(peek(Path(file), agent))
    for path in sorted(rules, key=len, reverse=True):  # the most specific rule wins
        folder = Path(path).parent if rules[path] == "TRUST_PARENT" else Path(path)
        if Path(_same_path(root)).is_relative_to(_same_path(folder)):
            return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False


def steps(site: Site) -> list[str]:
    """What the user still has to do after `connect`."""
    name, root = site.agent.name, site.root
    if name == "codex":
        is_untrusted = root and not codex_trusts_project(root)
        return [CODEX_PROJECT, CODEX_HOOKS] if is_untrusted else [CODEX_HOOKS]
    if name == "gemini":
        return [GEMINI_FOLDER] if root and not gemini_trusts_folder(root) else []
    return [*(site.agent.to_do_in_a_project if root else ()), *site.agent.to_do]
