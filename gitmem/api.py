"""The names that `gitmem` exports."""

from gitmem.acts.change import Change
from gitmem.acts.importing import Imported
from gitmem.acts.outcome import Reported
from gitmem.acts.remember import Remembered
from gitmem.audit.events import Event, FieldChange
from gitmem.audit.story import Story
from gitmem.bridge.draft import Problem
from gitmem.errors import CheckFailed, GitmemError, InvalidInput, NotFound, Refused, StoreError
from gitmem.ledger.receipts import Receipt
from gitmem.learn.neighbours import Neighbour
from gitmem.acts.wrapping_up import WrappedUp
from gitmem.context.inspecting import Inspection, Placement
from gitmem.context.reader import Context
from gitmem.conversation.explaining import Delivery
from gitmem.ledger.activity import Activity
from gitmem.memory import Memory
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

__all__ = [
    "Activity", "Context", "Delivery", "Inspection", "Placement", "WrappedUp",
    "Change",
    "CheckFailed",
    "Checked",
    "Entry",
    "Event",
    "FieldChange",
    "GitmemError",
    "Imported",
    "Installed",
    "InvalidInput",
    "Match",
    "Memory",
    "Neighbour",
    "NotFound",
    "Overview",
    "Problem",
    "Proposal",
    "PullRequest",
    "Recall",
    "Receipt",
    "Record",
    "Refused",
    "Remembered",
    "Reported",
    "Shown",
    "StoreError",
    "Story",
    "Synced",
    "Violation",
    "Withheld",
]
