"""Start a project's memory, and change its policy."""

import json
from collections.abc import Sequence

from gitmem.caller import Caller
from gitmem.errors import StoreError
from gitmem.model.audit import Act
from gitmem.model.layout import POLICY_PATH
from gitmem.model.policy import parse_policy, settings, with_setting
from gitmem.model.secrets import refuse_secret
from gitmem.store.store import BRANCH
from gitmem.team.sync import find_teams_memory
from gitmem.workspace import Workspace
from gitmem.write.building import starting_files
from gitmem.write.commit import Written, commit_act, parse_reason, start


def init(workspace: Workspace, caller: Caller) -> str | None:
    """Create the branch, unless it is here or the team has one. Returns the new commit."""
    store = workspace.stores["project"]
    if store.tip() or find_teams_memory(workspace):
        return None
    if store.objects.tip("refs/heads/gitmem"):
        raise StoreError(
            f"a branch named 'gitmem' keeps git from creating {BRANCH}; "
            "rename it with `git branch -m gitmem <new name>`"
        )
    return start(workspace, caller, store)


def set_policy(
    workspace: Workspace,
    caller: Caller,
    key: str,
    value: str | int | bool | Sequence[str],
    why: str | None,
) -> Written:
    store = workspace.stores["project"]
    reason = parse_reason(why)
    refuse_secret(str(value), "the value")

    def plan() -> Act | None:
        old = store.read(store.tip() or "", POLICY_PATH) or starting_files()[POLICY_PATH]
        new = with_setting(old, key, value)
        if parse_policy(new) == parse_policy(old):
            return None
        title = f"Set {key} to {json.dumps(settings(parse_policy(new))[key], ensure_ascii=False)}"
        return Act("policy", reason=reason, title=title, files={POLICY_PATH: new})

    return commit_act(workspace, caller, "project", plan)
