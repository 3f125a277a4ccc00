"""Tell the person what the search by meaning is waiting for."""

from gitmem.index import backlog
from gitmem.index.request import Request
from gitmem.recall import languages

_TOLD_OF_VECTORS = "told of vectors"


def news(request: Request) -> str:
    """For a hook that can show a message to the person."""
    lines: list[str] = []

    def say(line: str) -> bool:
        lines.append(line)
        return True

    # This comes first, or each new try at a download that keeps failing would be reported.
    marks, today = request.ledger.marks, request.today.isoformat()
    if backlog.is_being_worked_on(request.workspace) and marks.get(_TOLD_OF_VECTORS) != today:
        marks.set(_TOLD_OF_VECTORS, today)
        say(f"gitmem finds memories by keywords for now, while {backlog.COMING}.")
    languages.announce(request.workspace, say)
    return "\n".join(lines)
