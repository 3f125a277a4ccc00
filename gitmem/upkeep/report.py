"""What a job did, or with a dry run, would do."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from gitmem.index.request import Request
from gitmem.records.plan import Plan
from gitmem.records.record import StoreName
from gitmem.records.result import JsonResult
from gitmem.remember.commit import commit_plan
from gitmem.upkeep.language_model import Drafter

Job = Literal["nightly", "weekly", "compare", "capture", "embed"]


@dataclass(frozen=True)
class JobStep:
    """One thing that a rule did or found. A finding has neither `commit` nor `proposal`."""

    rule: str
    summary: str
    ids: tuple[str, ...] = ()
    commit: str | None = None
    proposal: str | None = None


@dataclass(frozen=True)
class JobReport(JsonResult):
    job: Job
    dry_run: bool
    steps: tuple[JobStep, ...]
    notices: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "commits": [step.commit for step in self.steps if step.commit],
            "proposals": [step.proposal for step in self.steps if step.proposal],
        }


@dataclass
class Run:
    """One run of a job. Each step is its own commit, so a kill loses at most the current step."""

    request: Request
    dry_run: bool
    drafter: Drafter
    steps: list[JobStep] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.today = self.request.today

    def step(self, store: StoreName, make_plan: Callable[[], Plan | None]) -> None:
        """`make_plan` runs again under the writers' lock, so two runs at once do the work once."""
        plan, commit = make_plan(), None
        if plan and not self.dry_run:
            written = commit_plan(self.request, store, make_plan)
            plan, commit = written.plan, written.commit
            self.request.workspace.catch_up()
        if plan:
            self.steps.append(
                JobStep(
                    plan.rule or plan.op,
                    plan.title or "",
                    tuple(r.id for r in plan.records),
                    commit,
                )
            )
