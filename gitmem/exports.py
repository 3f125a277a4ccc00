"""The names that `gitmem` exports."""

from gitmem.agents.connect.diagnosis import Finding
from gitmem.agents.export.changes import Exported
from gitmem.agents.hooks.delivery import Delivery
from gitmem.capture.usage import ReaderUsage
from gitmem.diff.findings import DiffFinding, Reviewed
from gitmem.importing.draft import Problem
from gitmem.importing.write import Imported
from gitmem.inbox.choices import Choice
from gitmem.inbox.effects import Effects, MemoryChange
from gitmem.inbox.items import Item
from gitmem.inbox.matter import Matter
from gitmem.inbox.open_loops import OpenLoop
from gitmem.inbox.verdicts import Answers
from gitmem.index.ledger.activity import Activity
from gitmem.index.ledger.reads import Receipt
from gitmem.installation.first_run import Offer
from gitmem.learning.calibration import BrierScore, Calibration, ConfidenceBand
from gitmem.learning.evals import Evaluated
from gitmem.learning.guard_use import Guard
from gitmem.learning.improve import Improved
from gitmem.learning.outcome import Reported
from gitmem.learning.resolve import Resolved
from gitmem.learning.wrap_up import WrappedUp
from gitmem.memory import Memory
from gitmem.recall.context.builder import Context
from gitmem.recall.context.inspect import Inspection, Placement
from gitmem.recall.events import Event, FieldChange
from gitmem.recall.search import Match, Recall, Withheld
from gitmem.recall.show import Shown
from gitmem.recall.tour import Stop, Tour
from gitmem.recall.why import Story
from gitmem.records.errors import (
    CheckFailed,
    GitmemError,
    InvalidInput,
    NotFound,
    Refused,
    StoreError,
)
from gitmem.records.following import Followed
from gitmem.records.record import Entry, Record
from gitmem.remember.eval_cases import CaseResult
from gitmem.remember.neighbours import Neighbour
from gitmem.remember.results import Change, Remembered
from gitmem.status import Overview
from gitmem.team.check import Checked
from gitmem.team.check_rules import Violation
from gitmem.team.forge import PullRequest
from gitmem.team.git_hooks.install import Installed
from gitmem.team.purge import Purged
from gitmem.team.review import Proposal
from gitmem.team.sync.run import Synced
from gitmem.upkeep.journal_files import Journal
from gitmem.upkeep.report import JobReport, JobStep

__all__ = [
    "Activity",
    "Answers",
    "BrierScore",
    "Calibration",
    "CaseResult",
    "Change",
    "CheckFailed",
    "Checked",
    "Choice",
    "ConfidenceBand",
    "Context",
    "Delivery",
    "DiffFinding",
    "Effects",
    "Entry",
    "Evaluated",
    "Event",
    "Exported",
    "FieldChange",
    "Finding",
    "Followed",
    "GitmemError",
    "Guard",
    "Imported",
    "Improved",
    "Inspection",
    "Installed",
    "InvalidInput",
    "Item",
    "JobReport",
    "JobStep",
    "Journal",
    "Match",
    "Matter",
    "Memory",
    "MemoryChange",
    "Neighbour",
    "NotFound",
    "Offer",
    "OpenLoop",
    "Overview",
    "Placement",
    "Problem",
    "Proposal",
    "PullRequest",
    "Purged",
    "ReaderUsage",
    "Recall",
    "Receipt",
    "Record",
    "Refused",
    "Remembered",
    "Reported",
    "Resolved",
    "Reviewed",
    "Shown",
    "Stop",
    "StoreError",
    "Story",
    "Synced",
    "Tour",
    "Violation",
    "Withheld",
    "WrappedUp",
]
