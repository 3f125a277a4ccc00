"""Improve a skill or rule in rounds, scoring each round against criteria that are fixed first.

Each round is a commit under a separate ref. When the rounds stop, they become a proposal.
"""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from typing import Any

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.learning import checks
from gitmem.learning.evals import command_faults, run_command
from gitmem.records import eval_case, proposal_file
from gitmem.records.errors import InvalidInput, Refused, StoreError
from gitmem.records.eval_case import Case
from gitmem.records.fields import with_text
from gitmem.records.layout import slug
from gitmem.records.lifecycle import with_source
from gitmem.records.plan import Plan
from gitmem.records.proposal_file import ProposalFile
from gitmem.records.record import STANDING, UNVERIFIED_SOURCES, Entry
from gitmem.records.result import JsonResult
from gitmem.records.secrets.scan import SECRET_FIX, possible_secret, refuse_secret
from gitmem.records.sharing import shared_reason
from gitmem.remember import eval_cases, privacy
from gitmem.remember.build import build_commit
from gitmem.remember.commit import commit_plan, parse_reason, store_of
from gitmem.remember.proposals import create_branch
from gitmem.store import history

_SCORE = re.compile(r"(?:score:? *)?([01](?:\.\d+)?|\.\d+)", re.IGNORECASE)
_LINES_OF_FINDINGS = 10
_RUNNING = "refs/gitmem/improving/"
_STATE = ".gitmem/improving.json"
_MIN_GAIN = 0.05
_SLOW_ROUNDS = 3
_MAX_ROUNDS = 50

# This is a score from 0 to 1, with a list of what the text gets wrong.
Score = tuple[float, list[str]]


@dataclass(frozen=True)
class Criteria:
    """`cases` are copied in full, so that editing one later does not change the scoring."""

    about: str
    goal: float
    rounds: int
    command: str | None
    cases: Sequence[dict[str, Any]] = ()


def _require_approval(workspace: Workspace, command: str) -> None:
    if not checks.is_approved(workspace.folder, command):
        raise Refused(
            f"this command is not approved on this machine: {command}",
            "a person must first run or approve it",
        )


def _by_command(workspace: Workspace, command: str, text: str) -> Score:
    _require_approval(workspace, command)
    folder = workspace.checkout.work_tree or workspace.checkout.git_dir
    timeout, env = workspace.policy.checks_timeout_seconds, {**os.environ, "GITMEM_CANDIDATE": text}
    ran = checks.run(command, folder, timeout, stdin=text, env=env)
    match = _SCORE.fullmatch(ran.output)
    if not match or float(match[1]) > 1:
        raise InvalidInput(
            f"the last line that the scoring command printed is {ran.output!r}",
            "make it print a number from 0 to 1",
        )
    *findings, _ = ran.whole_output.strip().splitlines()
    return float(match[1]), findings[-_LINES_OF_FINDINGS:]


def _by_cases(
    workspace: Workspace, entry: Entry, cases: Sequence[Case], text: str, today: date
) -> Score:
    """Score one point for each thing that a case asks for."""
    trial = eval_cases.with_records(workspace, store_of(entry), [replace(entry.record, text=text)])
    runner = eval_cases.CaseRunner(trial, today)
    points, lost, findings = 0, 0, []
    for one in cases:
        faults, phrases = runner.faults(one), len(one.expect) + len(one.reject)
        points += len(one.serve) + len(one.withhold) + phrases
        if one.command:
            _require_approval(workspace, one.command)
            ran = run_command(workspace, one, text)
            points += 1
            if not ran.passed:
                lost += phrases  # a command that fails has met none of them
            faults += command_faults(one, ran)
        lost += len(faults)
        findings += [f"{one.situation}: {fault}" for fault in faults]
    return round(max(1 - lost / points, 0), 4), findings


def score_of(
    workspace: Workspace, entry: Entry, criteria: Criteria, text: str, today: date
) -> Score:
    if criteria.command:
        return _by_command(workspace, criteria.command, text)
    cases = [eval_case.build(None, values) for values in criteria.cases]
    return _by_cases(workspace, entry, cases, text, today)


@dataclass(frozen=True)
class Improved(JsonResult):
    """The state of an improvement.

    `scores` starts with the score of the original text, and `findings` lists what the latest text
    gets wrong. `stopped` is None while another revision is wanted. After that it is "goal", "cap",
    "plateau" or "asked".
    """

    id: str
    criteria: str
    goal: float
    scores: tuple[float, ...]
    best: int
    text: str
    findings: tuple[str, ...]
    stopped: str | None
    proposal: str | None = None


def why_stop(scores: Sequence[float], criteria: Criteria) -> str | None:
    gains = [score - max(scores[:n]) for n, score in enumerate(scores) if n]
    if max(scores) >= criteria.goal:
        return "goal"
    if len(gains) >= _SLOW_ROUNDS and all(
        round(gain, 6) < _MIN_GAIN for gain in gains[-_SLOW_ROUNDS:]
    ):
        return "plateau"
    return "cap" if len(gains) >= criteria.rounds else None


class Improvement:
    """The rounds of improving one memory."""

    def __init__(self, request: Request, entry: Entry) -> None:
        if (
            entry.record.kind not in ("skill", "rule", "regression")
            or entry.record.status not in STANDING
        ):
            raise Refused(f"{entry.id} is not a standing skill or rule, so it cannot be improved")
        self._request, self._entry = request, entry
        self._store, self._ref = request.stores[store_of(entry)], _RUNNING + entry.id
        self._tip = self._store.refs(self._ref).get(self._ref)

    @property
    def is_running(self) -> bool:
        return self._tip is not None

    def _commit(
        self,
        text: str,
        title: str,
        reason: str,
        files: dict[str, bytes | None],
        score: float,
        *,
        by_model: bool = False,
    ) -> str:
        record = with_text(self._entry.record, text)
        trailers = {"Score": f"{score:g}"}
        # Start from the record in the parent commit, so that counts changed since then stay out of
        # the diff.
        parent = self._tip or self._store.tip() or ""
        old = self._store.parse(
            self._store.read(parent, self._entry.path) or b"", parent, self._entry.path
        )
        old = with_source(old, "inferred") if by_model else old
        reviewed = (
            self._name()
            if files.get(_STATE, b"") is None and old.source in UNVERIFIED_SOURCES
            else old.reviewed
        )
        changed = replace(old, text=record.text, reviewed=reviewed)
        plan = Plan("improve", (changed,), reason, title, trailers=trailers, files=files)
        if self._store.name == "project":
            privacy.refuse_private_text(self._request.workspace, plan)
            plan = replace(plan, reason=shared_reason(reason))
        commit = build_commit(self._request, self._store, [parent], plan)
        if not self._store.objects.swap_if_at(self._ref, self._tip, commit, "gitmem: improve"):
            raise StoreError(f"someone else is improving {self._entry.id}", "try again")
        self._tip = commit
        return commit

    def _state(self) -> dict[str, Any]:
        return dict(json.loads(self._store.read(self._tip or "", _STATE) or b"{}"))

    def _name(self) -> str:
        first = next(history.commits(self._store.git, self._tip or "", f"^{self._store.tip()}"))
        return f"improve-{slug(self._entry.text, 32) or self._entry.id}-{first.oid[:4]}"

    def _round(self, state: dict[str, Any], text: str, title: str, reason: str) -> Improved:
        criteria = Criteria(**state["criteria"])
        today = self._request.today
        score, findings = score_of(self._request.workspace, self._entry, criteria, text, today)
        state = state | {
            "texts": [*state["texts"], text],
            "scores": [*state["scores"], score],
            "findings": findings,
        }
        # Findings from a command are not saved: they may contain anything, and these commits may be
        # pushed.
        runs_commands = criteria.command or any(values.get("command") for values in criteria.cases)
        shareable = [] if runs_commands else findings
        saved = json.dumps(state | {"findings": shareable}).encode()
        self._commit(
            text,
            title,
            "\n".join([reason, f"It scores {score:g}.", *shareable]).strip(),
            {_STATE: saved},
            score,
        )
        stopped = why_stop(state["scores"], criteria)
        return self._finish(state, stopped) if stopped else self._report(state, None)

    def _report(
        self, state: dict[str, Any], stopped: str | None, proposal: str | None = None
    ) -> Improved:
        scores, criteria = state["scores"], state["criteria"]
        best = scores.index(max(scores))
        text = state["texts"][best if stopped else -1]
        findings = () if stopped else tuple(state["findings"])
        return Improved(
            self._entry.id,
            criteria["about"],
            criteria["goal"],
            tuple(scores),
            best,
            text,
            findings,
            stopped,
            proposal,
        )

    def _finish(self, state: dict[str, Any], stopped: str) -> Improved:
        done = self._report(state, stopped)
        scores = ", ".join(f"{score:g}" for score in done.scores)
        ending = f"It stopped ({stopped}) at the scores {scores}. Round {done.best} is the best."
        reason = f"{done.criteria}\n\n{ending}".strip()
        name = self._name() if done.best and state["texts"][0] == self._entry.text else None
        if name:
            described = ProposalFile(
                name, op="improve", by=self._request.actor, needs=f"reword {done.id}", reason=reason
            )
            files = {_STATE: None, proposal_file.path_of(name): proposal_file.render(described)}
            commit = self._commit(
                done.text,
                f"Take round {done.best}",
                reason,
                files,
                done.scores[done.best],
                by_model=state.get("by_model", False),
            )
            create_branch(self._store, name, commit)
        else:
            plan = Plan(
                "improve",
                reason=reason,
                title=f"No round was better: {done.text}",
                trailers={"About": done.id},
            )
            commit_plan(self._request, self._store.name, plan)
        self._store.git.raw("update-ref", "-d", self._ref)
        return replace(done, proposal=name)

    def start(self, criteria: Criteria) -> Improved:
        workspace, id = self._request.workspace, self._entry.id
        if self.is_running:
            raise Refused(
                f"the criteria for {id} are fixed", "give a revision, or stop it and start again"
            )
        if not (0 < criteria.goal <= 1 and 1 <= criteria.rounds <= _MAX_ROUNDS):
            raise InvalidInput(
                "the goal or the number of rounds is out of range",
                f"give a goal above 0 and at most 1, and 1 to {_MAX_ROUNDS} rounds",
            )
        if kind := possible_secret(f"{criteria.about}\n{criteria.command}"):
            raise Refused(f"the criteria may contain {kind}", SECRET_FIX)
        if criteria.command and self._request.is_person:
            checks.approve_check(workspace.folder, criteria.command)
        cases = (
            []
            if criteria.command
            else eval_cases.concerning(workspace.catalog, eval_cases.readable(self._store), {id})
        )
        if not (criteria.command or cases):
            raise Refused(
                f"nothing could score {id}",
                "give a scoring command, or add a case with `gitmem eval add`",
            )
        state = {
            "criteria": asdict(replace(criteria, cases=[one.fields() for one in cases])),
            "texts": [],
            "scores": [],
        }
        return self._round(state, self._entry.text, self._entry.text, criteria.about)

    def _running_state(self) -> dict[str, Any]:
        if not self.is_running:
            raise Refused(
                f"{self._entry.id} is not being improved",
                f"start with `gitmem improve {self._entry.id}`",
            )
        return self._state()

    def so_far(self) -> Improved:
        return self._report(self._running_state(), None)

    def revise(self, text: str, diagnosis: str | None, *, by_model: bool = False) -> Improved:
        state = self._running_state()
        if state["texts"][0] != self._entry.text:
            raise Refused(
                f"{self._entry.id} has been edited since the first round", "stop, and start again"
            )
        state["by_model"] = by_model or state.get("by_model", False)
        text = with_text(self._entry.record, text).text
        refuse_secret(text)
        return self._round(state, text, f"Round {len(state['scores'])}", parse_reason(diagnosis))

    def stop(self) -> Improved:
        return self._finish(self._running_state(), "asked")


def unfinished(workspace: Workspace) -> list[str]:
    stores = [store for store in workspace.stores.values() if store.tip()]
    return [ref.removeprefix(_RUNNING) for store in stores for ref in store.refs(_RUNNING)]
