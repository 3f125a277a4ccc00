"""Tell the person what the search by meaning is waiting for."""

from gitmem.index import backlog
from gitmem.index.request import Request

_TOLD_OF_VECTORS = "told of vectors"


def queue_news(request: Request) -> None:
    """Call this in a hook that can show a message to the person."""
    marks, today = request.ledger.marks, request.today.isoformat()
    if backlog.is_being_worked_on(request.workspace) and marks.get(_TOLD_OF_VECTORS) != today:
        marks.set(_TOLD_OF_VECTORS, today)
        line = f"gitmem finds memories by keywords for now, while {backlog.COMING}."
        request.ledger.news.add(line, request.now)
