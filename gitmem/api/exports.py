"""The names that `gitmem` exports."""

from gitmem.acts.change import Change
from gitmem.acts.evaluating import Evaluated
from gitmem.acts.importing import Imported
from gitmem.acts.outcome import Reported
from gitmem.acts.purging import Purged
from gitmem.acts.remember import Remembered
from gitmem.acts.wrapping_up import WrappedUp
from gitmem.api.memory import Memory
from gitmem.audit.events import Event, FieldChange
from gitmem.audit.story import Story
from gitmem.bridge.draft import Problem
from gitmem.context.inspecting import Inspection, Placement
from gitmem.context.reader import Context
from gitmem.conversation.explaining import Delivery
from gitmem.errors import CheckFailed, GitmemError, InvalidInput, NotFound, Refused, StoreError
from gitmem.evals.running import CaseResult
from gitmem.hosts.diagnosis import Finding
from gitmem.hosts.exporting import Exported
from gitmem.learn.neighbours import Neighbour
from gitmem.ledger.activity import Activity
from gitmem.ledger.receipts import Receipt
from gitmem.loops.calibration import BrierScore, Calibration, ConfidenceBand
from gitmem.loops.improving import Improved
from gitmem.loops.open_loops import OpenLoop
from gitmem.loops.resolving import Resolved
from gitmem.model.entry import Entry
from gitmem.model.record import Record
from gitmem.recall.search import Match, Recall, Withheld
from gitmem.recall.show import Shown
from gitmem.status import Overview
from gitmem.team.checking import Checked
from gitmem.team.forge import PullRequest
from gitmem.team.hooks import Installed
from gitmem.team.judging import Violation
from gitmem.team.review import Proposal
from gitmem.team.sync import Synced
from gitmem.upkeep.journals import Journal
from gitmem.upkeep.report import JobReport, JobStep

__all__ = [
    "Activity",
    "BrierScore",
    "Calibration",
    "CaseResult",
    "Change",
    "CheckFailed",
    "Checked",
    "ConfidenceBand",
    "Context",
    "Delivery",
    "Entry",
    "Evaluated",
    "Event",
    "Exported",
    "FieldChange",
    "Finding",
    "GitmemError",
    "Imported",
    "Improved",
    "Inspection",
    "Installed",
    "InvalidInput",
    "JobReport",
    "JobStep",
    "Journal",
    "Match",
    "Memory",
    "Neighbour",
    "NotFound",
    "OpenLoop",
    "Overview",
    "Placement",
    "Problem",
    "Proposal",
    "PullRequest",
    "Purged",
    "Recall",
    "Receipt",
    "Record",
    "Refused",
    "Remembered",
    "Reported",
    "Resolved",
    "Shown",
    "StoreError",
    "Story",
    "Synced",
    "Violation",
    "Withheld",
    "WrappedUp",
]
