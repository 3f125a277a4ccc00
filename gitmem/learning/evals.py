"""Run the eval cases, record their trend, and add or drop a case."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from gitmem.index.request import Request, require_person
from gitmem.index.workspace import Workspace
from gitmem.learning import checks
from gitmem.records import eval_case
from gitmem.records.errors import NotFound, Refused, StoreError
from gitmem.records.eval_case import Case
from gitmem.records.plan import Plan
from gitmem.records.secrets.scan import field_lines, possible_secret, refuse_secret
from gitmem.records.text import one_line
from gitmem.remember import eval_cases
from gitmem.remember.commit import commit_plan, parse_reason, store_of
from gitmem.remember.eval_cases import CaseResult, CaseRunner, cases_in, files_in
from gitmem.remember.results import Change


@dataclass(frozen=True)
class Evaluated:
    """`trend` has the day and the numbers of shared cases passed and run, for each change."""

    results: tuple[CaseResult, ...]
    trend: tuple[Mapping[str, Any], ...]

    @property
    def failed(self) -> tuple[CaseResult, ...]:
        return tuple(result for result in self.results if not result.passed)

    def to_json(self) -> dict[str, Any]:
        return {
            "passed": len(self.results) - len(self.failed),
            "failed": len(self.failed),
            "results": [result.to_json() for result in self.results],
            "trend": list(self.trend),
        }


def run_command(workspace: Workspace, one: Case, memory: str = "") -> checks.CheckResult:
    """Run a case's command. The situation is passed as data, never on the command line."""
    assert one.command
    return checks.run(
        one.command,
        workspace.checkout.work_tree or workspace.checkout.git_dir,
        workspace.policy.checks_timeout_seconds,
        stdin=f"{memory}\n\n{one.situation}".strip(),
        env={**os.environ, "GITMEM_SITUATION": one.situation, "GITMEM_CANDIDATE": memory},
    )


def command_faults(one: Case, ran: checks.CheckResult) -> list[str]:
    if ran.exit_status is None:
        return ["its command timed out"]
    if ran.exit_status != 0:
        return [f"its command exited with status {ran.exit_status}"]
    return eval_cases.phrase_faults(one, ran.whole_output, "the output")


def _result(
    workspace: Workspace, runner: CaseRunner, one: Case, *, runs_commands: bool
) -> CaseResult:
    faults, skipped = runner.faults(one), None
    if one.command and not checks.is_approved(workspace.folder, one.command):
        skipped = f"its command is not approved on this machine: {one.command}"
    elif one.command and runs_commands:
        faults += command_faults(one, run_command(workspace, one))
    return CaseResult(one.name, one.situation, tuple(faults), skipped)


def trend(workspace: Workspace) -> list[dict[str, Any]]:
    store, points = workspace.stores["project"], []
    for data in files_in(store, store.tip(), eval_case.RESULTS).values():
        with suppress(ValueError, KeyError, TypeError):
            point = json.loads(data)
            points.append(
                {"day": str(point["day"]), "passed": int(point["passed"]), "of": int(point["of"])}
            )
    return points


def _save_trend(request: Request, shared: Sequence[CaseResult], rule: str | None) -> None:
    point = {
        "day": request.today.isoformat(),
        "passed": sum(r.passed for r in shared),
        "of": len(shared),
    }

    def make_plan() -> Plan | None:
        last = (trend(request.workspace) or [{"passed": 0, "of": 0}])[-1]
        if (last["passed"], last["of"]) == (point["passed"], point["of"]):
            return None
        failing = [f"{result.name}: {result.faults[0]}" for result in shared if not result.passed]
        return Plan(
            "eval",
            reason="\n".join([f"Run on {point['day']}.", *failing[:20]]),
            title=f"{point['passed']} of {point['of']} cases pass",
            rule=rule,
            files={f"{eval_case.RESULTS}/{point['day']}.json": f"{json.dumps(point)}\n".encode()},
        )

    with suppress(StoreError):  # the cases can still be run in a read-only checkout
        commit_plan(request, "project", make_plan)


def evaluate(
    request: Request,
    *,
    approve: str | None = None,
    dry_run: bool = False,
    rule: str | None = None,
) -> Evaluated:
    found = {name: list(cases_in(store, store.tip())) for name, store in request.stores.items()}
    if approve is not None:
        if not request.is_person:
            raise Refused("only a person can approve a command", "ask a person to run this")
        if all(
            getattr(one, "command", None) != approve.strip()
            for cases in found.values()
            for one in cases
        ):
            raise Refused(
                "no case has that command", "`gitmem eval` lists the commands that need approval"
            )
        checks.approve_check(request.folder, approve.strip())
    runner = CaseRunner(request.workspace, request.today)
    results = {
        name: [
            _result(request.workspace, runner, one, runs_commands=not dry_run)
            if isinstance(one, Case)
            else CaseResult(one[0], "", (f"it cannot be read: {one[1]}",))
            for one in cases
        ]
        for name, cases in found.items()
    }
    if not dry_run:
        _save_trend(request, results["project"], rule)
    return Evaluated(
        tuple(r for some in results.values() for r in some), tuple(trend(request.workspace))
    )


def add_case(request: Request, values: dict[str, Any]) -> Change:
    """Add a case.

    It is private if a memory that it names is. A person's command counts as approved.
    """
    refuse_secret("\n".join(field_lines(values)), "the case")
    named = {key: [*map(request.catalog.find, values[key])] for key in ("serve", "withhold")}
    made = eval_case.build(
        None, values | {key: [entry.id for entry in named[key]] for key in named}
    )
    is_shared = all(store_of(entry) == "project" for entries in named.values() for entry in entries)
    is_shared = is_shared and not possible_secret("\n".join(field_lines(values)))
    store = request.stores["project" if is_shared else "private"]
    plan = Plan("eval", title=f"Add the case: {made.situation}", files={made.path: made.render()})
    written = commit_plan(
        request,
        store.name,
        lambda: None if store.read(store.tip() or "", made.path) else plan,
    )
    if made.command and request.is_person:
        checks.approve_check(request.folder, made.command)
    return Change.of(made.name, "created", written)


def drop_case(request: Request, name: str, why: str) -> Change:
    require_person(request, "drop an eval case")
    reason = parse_reason(why, required=True)
    for store in request.stores.values():
        for path in filter(eval_case.is_case_path, files_in(store, store.tip(), eval_case.FOLDER)):
            if name.strip() in (path, PurePosixPath(path).stem):
                plan = Plan(
                    "eval", reason=reason, title=f"Drop the case {name}", files={path: None}
                )
                return Change.of(name, "dropped", commit_plan(request, store.name, plan))
    raise NotFound(f"there is no case named {one_line(name)!r}", "`gitmem eval --json` lists them")
