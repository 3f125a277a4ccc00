"""The names that `gitmem` exports."""

from gitmem.acts.change import Change
from gitmem.acts.importing import Imported
from gitmem.acts.remember import Remembered
from gitmem.audit.events import Event, FieldChange
from gitmem.audit.story import Story
from gitmem.bridge.draft import Problem
from gitmem.errors import GitmemError, InvalidInput, NotFound, Refused, StoreError
from gitmem.memory import Memory
from gitmem.model.entry import Entry
from gitmem.model.record import Record
from gitmem.recall.search import Match, Recall, Withheld
from gitmem.status import Overview

__all__ = [
    "Change",
    "Entry",
    "Event",
    "FieldChange",
    "GitmemError",
    "Imported",
    "InvalidInput",
    "Match",
    "Memory",
    "NotFound",
    "Overview",
    "Problem",
    "Recall",
    "Record",
    "Refused",
    "Remembered",
    "StoreError",
    "Story",
    "Withheld",
]
