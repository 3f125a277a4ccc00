"""The record that puts a matter to a person."""

from collections.abc import Sequence
from datetime import datetime

from gitmem.model.fields import build_record
from gitmem.model.record import Record
from gitmem.model.secrets import possible_secret
from gitmem.model.text import one_line

CHOOSE = "Settle it with `gitmem resolve`: one side is kept, both are scoped, or it is dismissed."

_QUOTE_LENGTH = 300


def _quote(record: Record) -> str:
    text = (
        "(it holds a secret)"
        if possible_secret(record.text)
        else one_line(record.text, _QUOTE_LENGTH)
    )
    return f"- {record.id}, by {record.author}: {text}"


def friction(
    summary: str, sides: Sequence[Record], advice: str, *, id: str, author: str, created: datetime
) -> Record:
    """The earlier side comes first."""
    text = "\n\n".join([summary, "\n".join(map(_quote, sides)), advice])
    about = [side.id for side in sides]
    fields = {"kind": "friction", "tier": "strategic", "source": "observed", "about": about}
    return build_record(text, fields, id=id, author=author, created=created)
