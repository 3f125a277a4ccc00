"""Start a project's memory, change its policy, and bring back a branch that was lost."""

import json
from collections.abc import Iterator, Sequence

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.records.errors import Refused, StoreError
from gitmem.records.layout import POLICY_PATH
from gitmem.records.plan import Plan
from gitmem.records.policy import parse_policy, settings, with_setting
from gitmem.records.secrets.scan import refuse_secret
from gitmem.remember.build import join, starting_files
from gitmem.remember.commit import Written, commit_plan, parse_reason, start
from gitmem.store import last_tip
from gitmem.store.store import BRANCH, Store
from gitmem.team.sync.run import find_teams_memory


def init(request: Request) -> str | None:
    """Create the branch, unless it is here or the team has one. Returns the new commit."""
    store = request.stores["project"]
    if store.tip() or find_teams_memory(request.workspace):
        return None
    if store.objects.tip("refs/heads/gitmem"):
        raise StoreError(
            f"a branch named 'gitmem' prevents git from creating {BRANCH}",
            "rename it with `git branch -m gitmem <new name>`",
        )
    return start(request, store)


def set_policy(
    request: Request,
    key: str,
    value: str | int | bool | Sequence[str],
    why: str | None,
) -> Written:
    store = request.stores["project"]
    reason = parse_reason(why)
    refuse_secret(str(value), "the value")

    def make_plan() -> Plan | None:
        old = store.read(store.tip() or "", POLICY_PATH) or starting_files()[POLICY_PATH]
        new = with_setting(old, key, value)
        if parse_policy(new) == parse_policy(old):
            return None
        title = f"Set {key} to {json.dumps(settings(parse_policy(new))[key], ensure_ascii=False)}"
        return Plan("policy", reason=reason, title=title, files={POLICY_PATH: new})

    return commit_plan(request, "project", make_plan)


def restore_deleted_branches(workspace: Workspace) -> Iterator[str]:
    """Recreate each memory branch that was deleted, and yield a message for each."""
    for store in workspace.stores.values():
        if (tip := last_tip.of_deleted_branch(store)) and store.recreate(tip):
            yield f"{BRANCH} of the {store.name} store was deleted, and is restored at {tip[:10]}"


def _merge_back(request: Request, store: Store, old: str) -> None:
    title = "Restore the commits that a rewind dropped"
    store.advance(lambda tip: tip and join(request, store, tip, old, title)[0], "restore")


def restore_dropped_commits(request: Request) -> Iterator[str]:
    """Merge back the commits that a rewind of the branch dropped, and yield a message for each.

    Only a person may do this, because the rewind may have been meant to remove a secret.
    """
    if not request.is_person:
        raise Refused("only a person can take back a rewind", "ask the user to run this")
    request.workspace.catch_up()
    for store in request.stores.values():
        for old in last_tip.dropped(store):
            _merge_back(request, store, old)
            yield f"{BRANCH} of the {store.name} store contains {old[:10]} again"


def forget_dropped_commits(request: Request) -> None:
    """Stop tracking the commits that a rewind or a deletion dropped."""
    if not request.is_person:
        raise Refused("only a person can give up lost commits", "ask the user to run this")
    for store in request.stores.values():
        if store.git_dir.is_dir():
            last_tip.forget(store)
