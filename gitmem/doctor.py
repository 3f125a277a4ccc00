"""`gitmem doctor`: check each link from the memory to the agents, and name the fix for each."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from gitmem import channel
from gitmem.agents.connect import diagnosis
from gitmem.agents.connect.diagnosis import Finding
from gitmem.index.ledger import activity
from gitmem.index.ledger.conversations import KEPT
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.records.dates import format_time
from gitmem.records.errors import GitmemError, InvalidInput
from gitmem.records.text import count
from gitmem.status import Overview
from gitmem.store import history
from gitmem.team import setup
from gitmem.team.git_hooks import install

_DAEMON_SECONDS = 5
_CLOCK_SKEW = timedelta(days=1)
_FIXES = {
    "hook": "if it happens again, run `gitmem daemon start`",
    "checkpoint": "the next compaction tries again",
    "nightly": "run `gitmem run nightly` to see the whole error",
    "weekly": "run `gitmem run weekly` to see the whole error",
    "sync": "run `gitmem sync` to see the whole error",
    "safe copy": "make gitmem's data folder writable, or name another in GITMEM_DATA_DIR",
}


def _of_memory(overview: Overview) -> Iterator[Finding]:
    memories = count(overview.memories, "memory", "memories")
    yield Finding("memory", True, f"{overview.branch} opens, and gitmem sees {memories}")
    for problem in overview.problems:
        yield Finding("memory", False, str(problem), "fix that file in a checkout of gitmem/main")
    if overview.model_problem and overview.model != "none":
        yield Finding("model", False, overview.model_problem, "run `gitmem init` while online")
    else:
        yield Finding("model", True, overview.model_problem or f"{overview.model} loads")
    if second := overview.multilingual:
        fix = "run `gitmem run embed` while online, or `gitmem policy recall.multilingual false`"
        is_ok = second.state != "missing"
        yield Finding("model", is_ok, str(second), None if is_ok else fix)
    if overview.entailment_problem:
        fix = "run `gitmem init` while online, or `gitmem policy sameness.entailment false`"
        yield Finding("model", False, overview.entailment_problem, fix)
    if overview.paused:
        yield Finding(
            "capture", False, "it is paused, so nothing is learned", "run `gitmem resume`"
        )


def _of_git(workspace: Workspace, now: datetime) -> Iterator[Finding]:
    for hook, cause, fix in install.problems(workspace.checkout):
        yield Finding(f"git's {hook}", False, cause, fix)
    for rewind in workspace.rewinds():
        yield Finding("memory", False, rewind.cause, rewind.fix)
    store = workspace.stores["project"]
    newest = next(history.commits(store.git, "--no-walk", store.tip() or ""))
    if newest.time > now + _CLOCK_SKEW:
        cause = f"it is {format_time(now)}, but the last commit is dated {format_time(newest.time)}"
        fix = "set the clock that is wrong; `gitmem undo` takes back what a job retired by it"
        yield Finding("clock", False, cause, fix)


def _of_daemon(repository: Path) -> Finding:
    if channel.is_switched_off():
        return Finding("daemon", True, "GITMEM_NO_DAEMON is set, so hooks search by keywords")
    with suppress(FileNotFoundError):
        if not channel.is_ours(folder := channel.run_folder()):
            return Finding("daemon", False, f"{folder} is not yours alone", "remove that folder")
    with suppress(channel.Lost):
        here = str(repository.resolve())
        if channel.ask(here, "status", wait=_DAEMON_SECONDS, timeout=_DAEMON_SECONDS):
            return Finding("daemon", True, "it is running")
    return Finding("daemon", True, "it is not running, and the next hook starts it")


def _of_agents(root: Path | None) -> list[Finding]:
    unconnected = Finding(
        "agents",
        False,
        "none is connected",
        "run `gitmem connect claude-code`; `gitmem connect --help` names the other agents",
    )
    return diagnosis.diagnose(root) or [unconnected]


def _of_use(workspace: Workspace, overview: Overview, now: datetime) -> Iterator[Finding]:
    """Only a hook that has run proves the whole chain."""
    seen = workspace.ledger.conversations.since(now - KEPT)
    for agent in diagnosis.connected(workspace.checkout.work_tree):
        last = next((c.last for c in seen if c.agent == agent), None)
        detail = (
            f"its last hook ran at {last}" if last else "no hook has run yet; start a conversation"
        )
        yield Finding(f"{agent} use", True, detail)
    failed_hooks = {
        (a.time, a.session)
        for a in activity.read(workspace.folder)
        if a.what == "hook" and not a.ok
    }
    for latest in overview.activity:
        has_run_since = latest.what == "hook" and bool(seen) and seen[0].last > latest.time
        # Where its hook did not fail, a checkpoint was left out because there was nothing to save.
        is_skipped = (
            latest.what == "checkpoint" and (latest.time, latest.session) not in failed_hooks
        )
        if not (latest.ok or has_run_since or is_skipped):
            fix = _FIXES.get(latest.what, "run `gitmem daemon stop`; it starts afresh on demand")
            yield Finding(latest.what, False, f"at {latest.time}, {latest.detail}", fix)


def diagnose(
    request: Request, read_status: Callable[[], Overview], *, restore: bool, let_go: bool
) -> list[Finding]:
    """The status is read only after lost branches are back, and it may still fail."""
    if restore and let_go:
        raise InvalidInput("lost commits cannot be both restored and let go", "choose one")
    workspace, checkout = request.workspace, request.checkout
    if let_go:
        setup.forget_dropped_commits(request)
    restored = [*setup.restore_deleted_branches(workspace)]
    if restore:
        restored += setup.restore_dropped_commits(request)
    try:
        found = read_status()
    except GitmemError as error:
        broken = Finding("memory", False, error.cause, error.fix or None)
        return [broken, *_of_agents(checkout.work_tree)]
    return [
        *(Finding("memory", True, done) for done in restored),
        *_of_memory(found),
        *_of_git(workspace, request.now),
        _of_daemon(checkout.common_dir),
        *_of_agents(checkout.work_tree),
        *_of_use(workspace, found, request.now),
    ]
