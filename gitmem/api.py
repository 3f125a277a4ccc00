"""The names that `gitmem` exports."""

from gitmem.acts.change import Change
from gitmem.acts.importing import Imported
from gitmem.acts.outcome import Reported
from gitmem.acts.remember import Remembered
from gitmem.audit.events import Event, FieldChange
from gitmem.audit.story import Story
from gitmem.bridge.draft import Problem
from gitmem.errors import CheckFailed, GitmemError, InvalidInput, NotFound, Refused, StoreError
from gitmem.index.ledger import Receipt
from gitmem.learn.neighbours import Neighbour
from gitmem.memory import Memory
from gitmem.model.entry import Entry
from gitmem.model.record import Record
from gitmem.recall.search import Match, Recall, Withheld
from gitmem.recall.show import Shown
from gitmem.status import Overview

__all__ = [
    "Change",
    "CheckFailed",
    "Entry",
    "Event",
    "FieldChange",
    "GitmemError",
    "Imported",
    "InvalidInput",
    "Match",
    "Memory",
    "Neighbour",
    "NotFound",
    "Overview",
    "Problem",
    "Recall",
    "Receipt",
    "Record",
    "Refused",
    "Remembered",
    "Reported",
    "Shown",
    "StoreError",
    "Story",
    "Withheld",
]
