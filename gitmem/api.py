"""The names that `gitmem` exports."""

from gitmem.acts.change import Change
from gitmem.acts.evaluating import Evaluated
from gitmem.acts.importing import Imported
from gitmem.acts.outcome import Reported
from gitmem.acts.purging import Purged
from gitmem.acts.remember import Remembered
from gitmem.acts.wrapping_up import WrappedUp
from gitmem.audit.events import Event, FieldChange
from gitmem.audit.story import Story
from gitmem.bridge.draft import Problem
from gitmem.context.inspecting import Inspection, Placement
from gitmem.context.reader import Context
from gitmem.conversation.explaining import Delivery
from gitmem.errors import CheckFailed, GitmemError, InvalidInput, NotFound, Refused, StoreError
from gitmem.evals.running import Result
from gitmem.hosts.diagnosis import Finding
from gitmem.hosts.exporting import Exported
from gitmem.learn.neighbours import Neighbour
from gitmem.ledger.activity import Activity
from gitmem.ledger.receipts import Receipt
from gitmem.loops.calibration import Band, Calibration, Score
from gitmem.loops.improving import Improved
from gitmem.loops.open_loops import OpenLoop
from gitmem.loops.resolving import Resolved
from gitmem.memory import Memory
from gitmem.model.entry import Entry
from gitmem.model.record import Record
from gitmem.recall.search import Match, Recall, Withheld
from gitmem.recall.show import Shown
from gitmem.status import Overview
from gitmem.survey.agenda import Agenda, Dispute, Pending
from gitmem.survey.glance import Glance
from gitmem.survey.listing import Filters, Found, Page
from gitmem.survey.trends import Period
from gitmem.survey.viewing import Viewed
from gitmem.team.checking import Checked
from gitmem.team.forge import PullRequest
from gitmem.team.hooks import Installed
from gitmem.team.judging import Violation
from gitmem.team.review import Proposal
from gitmem.team.sync import Synced
from gitmem.upkeep.journals import Journal
from gitmem.upkeep.report import Report, Step

__all__ = [
    "Activity",
    "Agenda",
    "Band",
    "Calibration",
    "Change",
    "CheckFailed",
    "Checked",
    "Context",
    "Delivery",
    "Dispute",
    "Entry",
    "Evaluated",
    "Event",
    "Exported",
    "FieldChange",
    "Filters",
    "Finding",
    "Found",
    "GitmemError",
    "Glance",
    "Imported",
    "Improved",
    "Inspection",
    "Installed",
    "InvalidInput",
    "Journal",
    "Match",
    "Memory",
    "Neighbour",
    "NotFound",
    "OpenLoop",
    "Overview",
    "Page",
    "Pending",
    "Period",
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
    "Report",
    "Reported",
    "Resolved",
    "Result",
    "Score",
    "Shown",
    "Step",
    "StoreError",
    "Story",
    "Synced",
    "Viewed",
    "Violation",
    "Withheld",
    "WrappedUp",
]
