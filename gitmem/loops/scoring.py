"""Score a wording of a skill or rule from 0 to 1, by a command or by its eval cases."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from gitmem.acts.evaluating import command_faults
from gitmem.errors import InvalidInput, Refused
from gitmem.evals import running
from gitmem.learn import checks
from gitmem.model import case
from gitmem.model.case import Case
from gitmem.model.entry import Entry
from gitmem.workspace import Workspace
from gitmem.write.commit import store_of

_SCORE = re.compile(r"(?:score:? *)?([01](?:\.\d+)?|\.\d+)", re.IGNORECASE)
_LINES_OF_FINDINGS = 10

# With what the text fails at.
Score = tuple[float, list[str]]


@dataclass(frozen=True)
class Criteria:
    """`cases` are kept whole, so that a later edit of one cannot move the goal."""

    about: str
    goal: float
    rounds: int
    command: str | None
    cases: Sequence[dict[str, Any]] = ()


def _require_approval(workspace: Workspace, command: str) -> None:
    if not checks.is_approved(workspace.folder, command):
        raise Refused(f"a person must first run or approve this command on this machine: {command}")


def _by_command(workspace: Workspace, command: str, text: str) -> Score:
    _require_approval(workspace, command)
    folder = workspace.checkout.work_tree or workspace.checkout.git_dir
    timeout, env = workspace.policy.checks_timeout_seconds, {**os.environ, "GITMEM_CANDIDATE": text}
    ran = checks.run(command, folder, timeout, stdin=text, env=env)
    match = _SCORE.fullmatch(ran.output)
    if not match or float(match[1]) > 1:
        raise InvalidInput(
            f"the scorer's last line must be a number from 0 to 1, but it printed {ran.output!r}"
        )
    *findings, _ = ran.whole_output.strip().splitlines()
    return float(match[1]), findings[-_LINES_OF_FINDINGS:]


def _by_cases(
    workspace: Workspace, entry: Entry, cases: Sequence[Case], text: str, today: date
) -> Score:
    """Each thing that a case asks for is a point."""
    trial = running.with_records(workspace, store_of(entry), [replace(entry.record, text=text)])
    examiner = running.Examiner(trial, today)
    points, lost, findings = 0, 0, []
    for one in cases:
        faults, phrases = examiner.faults(one), len(one.expect) + len(one.reject)
        points += len(one.serve) + len(one.withhold) + phrases
        if one.command:
            _require_approval(workspace, one.command)
            failed = command_faults(workspace, one, text)
            points += 1
            if any(fault.startswith("its command") for fault in failed):
                lost += phrases  # a command that fails has met none of them
            faults += failed
        lost += len(faults)
        findings += [f"{one.situation}: {fault}" for fault in faults]
    return round(max(1 - lost / points, 0), 4), findings


def score_of(
    workspace: Workspace, entry: Entry, criteria: Criteria, text: str, today: date
) -> Score:
    if criteria.command:
        return _by_command(workspace, criteria.command, text)
    cases = [case.build(None, values) for values in criteria.cases]
    return _by_cases(workspace, entry, cases, text, today)
