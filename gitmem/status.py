"""`gitmem status`: what is stored, and what needs attention."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal, get_args

from gitmem.capture.usage import ReaderUsage, usage
from gitmem.importing.draft import Problem
from gitmem.importing.formats import recognised
from gitmem.inbox.items import Item, inbox
from gitmem.inbox.open_loops import OpenLoop, open_loops
from gitmem.index import backlog, multilingual
from gitmem.index.ledger import activity
from gitmem.index.ledger.activity import Activity
from gitmem.index.models import entailment
from gitmem.index.models.embedder import ModelUnavailable
from gitmem.index.workspace import Workspace
from gitmem.learning import guard_use
from gitmem.learning.guard_use import Guard
from gitmem.recall import languages
from gitmem.recall.context.agent_files import is_only_mentions
from gitmem.recall.context.guides import is_guide
from gitmem.recall.context.marks import without_own_output
from gitmem.recall.gate import read_doubts
from gitmem.records.dates import format_time
from gitmem.records.errors import InvalidInput
from gitmem.records.layout import POLICY_PATH
from gitmem.records.policy import FORMAT_VERSION
from gitmem.records.record import STANDING
from gitmem.records.result import JsonResult
from gitmem.records.text import count, decode
from gitmem.store.checkout import Checkout
from gitmem.store.store import BRANCH
from gitmem.team import pending
from gitmem.team.git_hooks import install
from gitmem.team.sync.run import unshared_count
from gitmem.upkeep import jobs
from gitmem.upkeep.report import Job

_LONGEST_EXPORT = 1_000_000
_RECENT = timedelta(days=7)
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
class Multilingual(JsonResult):
    """The second model, which this clone uses `because` of its memories or its prompts."""

    model: str
    because: str
    state: Literal["ready", "downloading", "missing"]
    problem: str | None = None

    def __str__(self) -> str:
        why = f"since some {self.because} are not in English"
        if self.state == "ready":
            return f"{self.model} is used too, {why}"
        if self.state == "downloading":
            return f"{self.model} (480 MB) is on its way, {why}"
        problem = self.problem or "it is not downloaded yet"
        return f"{self.model} (480 MB) is wanted, {why}, but {problem}"


@dataclass(frozen=True)
class Overview(JsonResult):
    """`importable` are the project's instruction files that no memory came from.

    `unshared` counts the commits that `remote` lacked when it was last seen. `inbox` is what
    waits for a person. `suspects` are in doubt on this machine, and
    `activity` is the latest report from the hooks and from each background job.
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
    multilingual: Multilingual | None
    remote: str | None
    unshared: int
    inbox: tuple[Item, ...]
    proposals: int
    frictions: int
    paused: bool
    reader: ReaderUsage
    guards: tuple[Guard, ...]
    suspects: Mapping[str, str]
    activity: tuple[Activity, ...]
    open_loops: tuple[OpenLoop, ...]
    importable: tuple[str, ...]
    problems: tuple[Problem, ...]


def _has_nothing_of_its_own(file: Path) -> bool:
    """It is what gitmem exported, or only points to other files."""
    with suppress(OSError, InvalidInput), file.open("rb") as stream:
        text = decode(stream.read(_LONGEST_EXPORT))
        return not (own := without_own_output(text).strip()) or is_only_mentions(own)
    return False


def instruction_files(checkout: Checkout, is_imported: Callable[[str], bool]) -> tuple[str, ...]:
    """Those that are still to be imported."""
    root = checkout.work_tree
    if root is None:
        return ()
    names = recognised(dict.fromkeys([*checkout.files(), *_OFTEN_IGNORED]))
    present = (name for name in names if (root / name).is_file())
    unread = [name for name in present if not is_imported(name)]
    # A second guide is often a page of the docs that only includes the first, and gives nothing.
    if any(is_imported(name) for name in names if is_guide(name)):
        unread = [name for name in unread if not is_guide(name)]
    return tuple(name for name in unread if not _has_nothing_of_its_own(root / name))


def model_problems(workspace: Workspace, *, download: bool) -> tuple[str | None, str | None]:
    """Why the embedding model cannot be used, or else why the entailment model cannot."""
    try:
        workspace.vectors.embedder.load(download=download, insist=download)
    except ModelUnavailable as cause:
        return str(cause), None
    try:
        if workspace.wants_entailment:
            entailment.load(download=download, show=workspace.shows_progress)
    except ModelUnavailable as cause:
        return None, str(cause)
    return None, None


def _multilingual(workspace: Workspace, *, download: bool) -> Multilingual | None:
    workspace.choose_models()
    if not workspace.wants_multilingual:
        return None
    embedder, because = (
        workspace.second_vectors.embedder,
        multilingual.cause(workspace.ledger.marks),
    )
    found = functools.partial(Multilingual, embedder.name, str(because))
    was_announced = languages.was_announced(workspace)
    if (
        was_announced
        and backlog.is_being_worked_on(workspace)
        and not backlog.is_downloaded(embedder.name)
    ):
        return found("downloading")
    try:
        embedder.load(download=download and was_announced, insist=download)
    except ModelUnavailable as cause:
        return found("missing", str(cause) if was_announced else None)
    return found("ready")


def _latest_activity(workspace: Workspace, now: datetime) -> tuple[Activity, ...]:
    since = format_time(now - _RECENT)
    return tuple({a.what: a for a in activity.read(workspace.folder) if a.time >= since}.values())


def _job_problems(workspace: Workspace, now: datetime) -> Iterator[OpenLoop]:
    latest = {seen.what: seen for seen in activity.read(workspace.folder)}
    overdue = dict(jobs.overdue(workspace, now))
    for job in get_args(Job):
        if job in latest and not latest[job].ok:
            yield OpenLoop("job", job, f"{latest[job].detail} (at {latest[job].time})")
        elif job in overdue:
            last = overdue[job]
            state = f"last ran on {last:%Y-%m-%d}" if last else "has never run in this clone"
            fix = f"run `gitmem run {job}`, or `gitmem daemon start` to keep it on schedule"
            yield OpenLoop("job", job, f"{state}; {fix}")


def _hook_problems(workspace: Workspace) -> Iterator[OpenLoop]:
    for hook, cause, fix in install.problems(workspace.checkout):
        yield OpenLoop("hook", hook, f"{cause}; {fix}")


def _unreadable_files(workspace: Workspace) -> tuple[Problem, ...]:
    problems = (
        [Problem(POLICY_PATH, None, workspace.policy_problem)] if workspace.policy_problem else []
    )
    for store, path, message in workspace.catalog.problems():
        place = path.removesuffix("#") if store in ("project", "reference") else f"{store}:{path}"
        problems.append(Problem(place, None, message))
    return tuple(problems)


def status_line(workspace: Workspace, now: datetime) -> str:
    """Redrawn all the time, so it counts only what is cheap to count."""
    catalog = workspace.catalog
    standing = sum(
        n for store, _, status, n in catalog.counts() if store != "reference" and status in STANDING
    )
    to_review = len(inbox(workspace, now))
    parts = [count(standing, "memory", "memories")]
    if to_review:
        parts.append(f"{to_review:,} to review")
    if doubts := read_doubts(workspace):
        parts.append(f"{len(doubts):,} in doubt")
    if activity.is_paused(workspace.folder):
        parts.append("paused")
    return f"gitmem: {' · '.join(parts)}"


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
    remote, unshared = unshared_count(workspace)
    model_problem, entailment_problem = model_problems(workspace, download=download)
    waiting = inbox(workspace, now)
    return Overview(
        remote=remote,
        unshared=unshared,
        inbox=tuple(waiting),
        proposals=len(pending.with_a_cause(workspace)),
        frictions=len(workspace.catalog.frictions()),
        paused=activity.is_paused(workspace.folder),
        reader=usage(workspace, now),
        guards=tuple(guard_use.listed(workspace, now)),
        suspects={id: doubt.note for id, doubt in read_doubts(workspace).items()},
        activity=_latest_activity(workspace, now),
        open_loops=(
            *_hook_problems(workspace),
            *open_loops(workspace, now, waiting),
            *_job_problems(workspace, now),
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
        entailment_problem=entailment_problem,
        multilingual=_multilingual(workspace, download=download),
        importable=instruction_files(workspace.checkout, workspace.catalog.has_thread),
        problems=_unreadable_files(workspace),
    )
