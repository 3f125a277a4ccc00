"""Check every link from the memory to the agent, and name the fix for each that is broken."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from gitmem import channel
from gitmem.hosts import diagnosis
from gitmem.hosts.diagnosis import Finding
from gitmem.ledger.conversations import KEPT
from gitmem.model.dates import format_time
from gitmem.status import Overview
from gitmem.store import history
from gitmem.workspace import Workspace

_DAEMON_SECONDS = 5
_CLOCK_SKEW = timedelta(days=1)
_FIXES = {
    "hook": "the agent went on without memory; if it recurs, run `gitmem daemon start`",
    "checkpoint": "the next compaction tries again",
    "nightly": "run `gitmem run nightly` to see it for yourself",
    "weekly": "run `gitmem run weekly` to see it for yourself",
    "sync": "run `gitmem sync` to see it for yourself",
}


def of_memory(overview: Overview) -> Iterator[Finding]:
    yield Finding(
        "memory", True, f"{overview.branch} opens, with {overview.memories:,} in all stores"
    )
    for problem in overview.problems:
        yield Finding("memory", False, str(problem), "mend that file in a checkout of gitmem/main")
    if overview.model_problem and overview.model != "none":
        yield Finding("model", False, overview.model_problem, "run `gitmem init`, with a network")
    else:
        yield Finding("model", True, overview.model_problem or f"{overview.model} loads")
    if overview.entailment_problem:
        fix = "run `gitmem init`, with a network, or `gitmem policy sameness.entailment false`"
        yield Finding("model", False, overview.entailment_problem, fix)
    for loop in overview.open_loops:
        if loop.kind == "hook":
            cause, _, fix = loop.text.partition("; ")
            yield Finding(f"git's {loop.id}", False, cause, fix)
    if overview.paused:
        yield Finding(
            "capture", False, "it is paused, so nothing is learned", "run `gitmem resume`"
        )


def of_branches(workspace: Workspace, now: datetime) -> Iterator[Finding]:
    for rewind in workspace.rewinds():
        cause, _, fix = rewind.partition("; ")
        yield Finding("memory", False, cause, fix)
    store = workspace.stores["project"]
    newest = next(history.commits(store.git, "--no-walk", store.tip() or ""))
    if newest.time > now + _CLOCK_SKEW:
        cause = f"it is {format_time(now)}, but the last commit is dated {format_time(newest.time)}"
        fix = "set the clock that is wrong; `gitmem undo` takes back what a job retired by it"
        yield Finding("clock", False, cause, fix)


def of_daemon(repository: Path) -> Finding:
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


def of_agents(root: Path | None) -> list[Finding]:
    unconnected = Finding(
        "agents",
        False,
        "none is connected",
        "run `gitmem connect claude-code`, or codex, gemini or cursor",
    )
    return diagnosis.diagnose(root) or [unconnected]


def of_use(workspace: Workspace, overview: Overview, now: datetime) -> Iterator[Finding]:
    """Only a hook that has run proves the whole chain."""
    seen = workspace.ledger.conversations.since(now - KEPT)
    for agent in diagnosis.connected(workspace.checkout.work_tree):
        last = next((c.last for c in seen if c.agent == agent), None)
        detail = (
            f"its last hook ran at {last}" if last else "no hook has run yet; start a conversation"
        )
        yield Finding(f"{agent} use", True, detail)
    for latest in overview.activity:
        is_outlived = latest.what == "hook" and bool(seen) and seen[0].last > latest.time
        if not (latest.ok or is_outlived or latest.detail.startswith("skipped")):
            fix = _FIXES.get(latest.what, "run `gitmem daemon stop`; it starts afresh on demand")
            yield Finding(latest.what, False, f"at {latest.time}, {latest.detail}", fix)
