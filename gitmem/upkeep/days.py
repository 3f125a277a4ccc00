"""The days on which somebody used the project. Only those count toward decay."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

from gitmem.model.actor import GITMEM, actor_name
from gitmem.upkeep.report import Run

_FIRST_LOOK = timedelta(days=730)
# A teammate's commits may arrive well after the day that they were made.
_LATE = timedelta(days=45)
# A longer gap since the last day of use may be a wrong clock. Ending a hold does the most harm.
LONGEST_GAP, LONGEST_GAP_FOR_HOLDS = timedelta(days=300), timedelta(days=45)
_DAYS_TO_BELIEVE = 7
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def active_days(run: Run) -> list[date]:
    """Oldest first: those with a read or a hook here, or with anyone's commit to code or memory."""
    workspace, marks = run.workspace, run.workspace.ledger.marks
    looked = marks.get("days")
    since = (
        min(date.fromisoformat(looked), run.today) - _LATE if looked else run.today - _FIRST_LOOK
    )
    shape = "--format=%at %an%x00%(trailers:key=Gitmem-Days,valueonly,separator=%x20)"
    days: set[date] = set()
    for store in (workspace.stores["project"], workspace.stores["private"]):
        spans = [(f"--since={since}T00:00:00Z", "--branches", "--remotes")]
        if not looked:  # the last day before, to tell a leap of the clock by
            spans.append((f"--until={since}T00:00:00Z", "-1", "--branches"))
        logs = (store.git.text("log", shape, *span) for span in spans if store.tip())
        for line in "\n".join(logs).splitlines():
            who, _, folded = line.partition("\0")
            stamp, _, author = who.partition(" ")
            with suppress(ValueError, OverflowError, OSError):
                days.update(map(date.fromisoformat, _DAY.findall(folded)))
                if author != actor_name(GITMEM) and not author.endswith("[bot]"):
                    days.add(datetime.fromtimestamp(int(stamp), UTC).date())
    marks.note_days(day for day in days if day <= run.today)
    marks.set("days", run.today.isoformat())
    return marks.days(run.today)


def sure_day(today: date, days: Sequence[date], longest_gap: timedelta = LONGEST_GAP) -> date:
    """The day to end things by. After a leap of the clock, that is the last day of use before it,
    until a week's use bears the clock out."""
    latest = [*(day for day in days if day < today), today][-_DAYS_TO_BELIEVE - 1 :]
    return next((day for day, later in pairwise(latest) if later - day > longest_gap), today)
