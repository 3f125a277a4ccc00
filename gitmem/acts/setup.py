"""Start a project's memory, and change its policy."""

from collections.abc import Sequence

from gitmem.caller import Caller
from gitmem.errors import Refused, StoreError
from gitmem.model.audit import Act, format_message
from gitmem.model.layout import POLICY_PATH
from gitmem.model.policy import parse_policy, settings, with_setting
from gitmem.model.secrets import refuse_secret
from gitmem.store.store import BRANCH
from gitmem.workspace import Workspace
from gitmem.write.commit import commit_act, parse_reason, signature, starting_files


def init(workspace: Workspace, caller: Caller) -> str | None:
    """Create the branch, unless it is here or has been fetched. Returns the new commit."""
    store = workspace.stores["project"]
    if store.tip() or store.adopt_fetched_branch():
        return None
    if store.objects.tip("refs/heads/gitmem"):
        raise StoreError(
            f"a branch named 'gitmem' keeps git from creating {BRANCH}; "
            "rename it with `git branch -m gitmem <new name>`"
        )
    act = Act("init", title="Start this project's memory")
    message = format_message(act, actor=caller.actor, code=workspace.checkout.head()[0])
    by = signature(workspace, caller)
    return store.advance(
        lambda tip: None if tip else store.write_commit([], starting_files(), by, message), "init"
    )


def set_policy(
    workspace: Workspace,
    caller: Caller,
    key: str,
    value: str | int | bool | Sequence[str],
    why: str | None,
) -> str | None:
    store = workspace.stores["project"]
    reason = parse_reason(why)
    refuse_secret(str(value), "the value")

    def plan() -> Act | None:
        old = store.read(store.tip() or "", POLICY_PATH) or starting_files()[POLICY_PATH]
        new = with_setting(old, key, value)
        if parse_policy(new) == parse_policy(old):
            return None
        if not caller.is_person:
            raise Refused("an agent may not change the policy; ask a person to run this command")
        title = f"Set {key} to {settings(parse_policy(new))[key]}"
        return Act("policy", reason=reason, title=title, files={POLICY_PATH: new})

    return commit_act(workspace, caller, "project", plan).commit
