"""How the memory stands: what is stored, what is amiss, and the fix for each."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, get_args

from gitmem import channel
from gitmem.agents.connect import diagnosis
from gitmem.agents.connect.diagnosis import Finding
from gitmem.importing.draft import Problem
from gitmem.importing.formats import recognised
from gitmem.index.ledger import activity
from gitmem.index.ledger.activity import Activity
from gitmem.index.ledger.conversations import KEPT
from gitmem.index.models import entailment
from gitmem.index.models.embedder import ModelUnavailable
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.learning.open_loops import OpenLoop, open_loops
from gitmem.recall.context.agent_files import is_only_mentions
from gitmem.recall.context.marks import without_own_output
from gitmem.recall.gate import read_doubts
from gitmem.records.dates import format_time
from gitmem.records.errors import GitmemError, InvalidInput
from gitmem.records.layout import POLICY_PATH
from gitmem.records.policy import FORMAT_VERSION
from gitmem.records.record import STANDING
from gitmem.records.text import count, decode
from gitmem.remember.proposals import waiting
from gitmem.store import history
from gitmem.store.store import BRANCH
from gitmem.team import setup
from gitmem.team.git_hooks import install
from gitmem.team.sync.run import unshared_count
from gitmem.upkeep import jobs
from gitmem.upkeep.report import Job

_LONGEST_EXPORT = 1_000_000
_GRACE = timedelta(hours=1)
_NEWS = timedelta(days=7)
# People keep these out of git, so git does not list them.
_OFTEN_IGNORED = (
    "CLAUDE.md",
    "CLAUDE.local.md",
    "AGENTS.md",
    "GEMINI.md",
    "MEMORY.md",
    ".cursorrules",
)


@dataclass(frozen=True)
class Overview:
    """`importable` are the project's instruction files that no memory came from.

    `unshared` counts the commits that `remote` lacked when it was last seen. `proposals` and
    `frictions` count what waits for a person. `suspects` are in doubt on this machine, and
    `activity` is the latest word from the hooks and from each background job.
    """

    branch: str
    commit: str | None
    format_version: int
    memories: int
    by_store: Mapping[str, int]
    by_kind: Mapping[str, int]
    by_status: Mapping[str, int]
    reference_sections: int
    model: str
    model_problem: str | None
    entailment_problem: str | None
    remote: str | None
    unshared: int
    proposals: int
    frictions: int
    paused: bool
    suspects: Mapping[str, str]
    activity: tuple[Activity, ...]
    open_loops: tuple[OpenLoop, ...]
    importable: tuple[str, ...]
    problems: tuple[Problem, ...]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def _has_nothing_of_its_own(file: Path) -> bool:
    """It is what gitmem exported, or only points to other files."""
    with suppress(OSError, InvalidInput), file.open("rb") as stream:
        text = decode(stream.read(_LONGEST_EXPORT))
        return not (own := without_own_output(text).strip()) or is_only_mentions(own)
    return False


def _importable(workspace: Workspace) -> tuple[str, ...]:
    root = workspace.checkout.work_tree
    if root is None:
        return ()
    names = recognised(dict.fromkeys([*workspace.checkout.files(), *_OFTEN_IGNORED]))
    present = (name for name in names if (root / name).is_file())
    unread = (name for name in present if not workspace.catalog.has_thread(name))
    return tuple(name for name in unread if not _has_nothing_of_its_own(root / name))


def _model_problem(workspace: Workspace, *, download: bool) -> str | None:
    try:
        workspace.vectors.embedder.load(download=download, insist=download)
    except ModelUnavailable as cause:
        return str(cause)
    return None


def _entailment_problem(workspace: Workspace, download: bool) -> str | None:
    try:
        if workspace.wants_entailment:
            entailment.load(download=download, show=workspace.shows_progress)
    except ModelUnavailable as cause:
        return str(cause)
    return None


def _latest_activity(workspace: Workspace, now: datetime) -> tuple[Activity, ...]:
    since = format_time(now - _NEWS)
    return tuple({a.what: a for a in activity.read(workspace.folder) if a.time >= since}.values())


def _jobs_amiss(workspace: Workspace, now: datetime) -> Iterator[OpenLoop]:
    latest = {seen.what: seen for seen in activity.read(workspace.folder)}
    missed: dict[str, datetime] = dict(jobs.due(workspace, now - _GRACE))
    for job in get_args(Job):
        if job in latest and not latest[job].ok:
            yield OpenLoop("job", job, f"{latest[job].detail} (at {latest[job].time})")
        elif job in missed:
            yield OpenLoop(
                "job", job, f"missed since {missed[job]:%Y-%m-%d}; run `gitmem run {job}`"
            )


def status_line(workspace: Workspace) -> str:
    """Redrawn all the time, so it counts only what is cheap to count."""
    catalog = workspace.catalog
    standing = sum(
        n for store, _, status, n in catalog.counts() if store != "reference" and status in STANDING
    )
    to_review = len(list(waiting(workspace))) + len(catalog.standing("friction"))
    doubts = len(read_doubts(workspace))
    parts = [
        count(standing, "memory", "memories"),
        f"{to_review:,} to review" * bool(to_review),
        f"{doubts:,} in doubt" if doubts else "",
        "paused" * activity.is_paused(workspace.folder),
    ]
    return f"gitmem: {' · '.join(filter(None, parts))}"


def overview(workspace: Workspace, now: datetime, *, download: bool = False) -> Overview:
    workspace.catch_up_reference()
    tallies: list[Counter[str]] = [Counter(), Counter(), Counter()]
    sections = 0
    for *keys, number in workspace.catalog.counts():
        if keys[0] == "reference":
            sections += number
            continue
        for tally, key in zip(tallies, keys, strict=True):
            tally[key] += number
    problems = (
        [Problem(POLICY_PATH, None, workspace.policy_problem)] if workspace.policy_problem else []
    )
    for store, path, message in workspace.catalog.problems():
        place = path.removesuffix("#") if store in ("project", "reference") else f"{store}:{path}"
        problems.append(Problem(place, None, message))
    remote, unshared = unshared_count(workspace)
    model_problem = _model_problem(workspace, download=download)
    return Overview(
        remote=remote,
        unshared=unshared,
        proposals=len(list(waiting(workspace))),
        frictions=len(workspace.catalog.entries(kind="friction", status="open")),
        paused=activity.is_paused(workspace.folder),
        suspects={id: doubt.note for id, doubt in read_doubts(workspace).items()},
        activity=_latest_activity(workspace, now),
        open_loops=(
            *(OpenLoop("hook", *problem) for problem in install.problems(workspace.checkout)),
            *open_loops(workspace, now),
            *_jobs_amiss(workspace, now),
        ),
        branch=BRANCH,
        commit=workspace.stores["project"].tip(),
        format_version=FORMAT_VERSION,
        memories=tallies[0].total(),
        by_store=dict(tallies[0].most_common()),
        by_kind=dict(tallies[1].most_common()),
        by_status=dict(tallies[2].most_common()),
        reference_sections=sections,
        model=workspace.vectors.embedder.name,
        model_problem=model_problem,
        entailment_problem=None if model_problem else _entailment_problem(workspace, download),
        importable=_importable(workspace),
        problems=tuple(problems),
    )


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


def diagnose(
    request: Request, read_status: Callable[[], Overview], *, restore: bool, let_go: bool
) -> list[Finding]:
    """`gitmem doctor`. The status is read once lost branches are back, and may still fail."""
    if restore and let_go:
        raise InvalidInput("lost commits are either restored or let go", "choose one")
    workspace, checkout = request.workspace, request.checkout
    if let_go:
        setup.let_go(request)
    restored = [*setup.deleted_branches(workspace)]
    if restore:
        restored += setup.dropped_commits(request)
    try:
        found = read_status()
    except GitmemError as error:
        broken = Finding("memory", False, error.cause, error.fix or None)
        return [broken, *of_agents(checkout.work_tree)]
    return [
        *(Finding("memory", True, done) for done in restored),
        *of_memory(found),
        *of_branches(workspace, request.now),
        of_daemon(checkout.common_dir),
        *of_agents(checkout.work_tree),
        *of_use(workspace, found, request.now),
    ]
