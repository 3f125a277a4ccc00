"""Export memories as JSON Lines for programs, or as Markdown for people."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import get_args

from gitmem.records.record import STANDING, Kind, Record
from gitmem.records.text import one_line, printable, printable_json

MARKDOWN_MARK = "Exported by gitmem for reading."

_OPENS_WITH_BLOCK = re.compile(r"```|~~~|#|\|")


def to_jsonl(records: Iterable[Record], store: str = "project") -> str:
    """One line for each record, in the order given. StoreImport them restores every field."""
    # Name any other store, so that importing the lines again keeps them private.
    mark = {} if store == "project" else {"store": store}
    return "".join(printable_json(record.to_json() | mark) + "\n" for record in records)


def _item(record: Record, rivals: Sequence[str]) -> str:
    facts = [f"`{record.id}`", record.created.date().isoformat(), record.author]
    if record.status != "active":
        facts.append(record.status if record.status in STANDING else f"**{record.status}**")
    facts += [f"**disputed**: it conflicts with `{id}`" for id in rivals]
    if record.pinned:
        facts.append("pinned")
    for label, values in (
        ("for", record.paths),
        ("at", record.when),
        ("supersedes", record.supersedes),
    ):
        if values:
            facts.append(f"{label} " + ", ".join(f"`{value}`" for value in values))
    if record.expires:
        facts.append(f"expires {record.expires}")
    gap = "\n\n" if "\n" in record.text or _OPENS_WITH_BLOCK.match(record.text) else "\n"
    return "- " + re.sub(r"\n(?=.)", "\n  ", f"{record.text}{gap}({'; '.join(facts)})")


def to_markdown(records: Iterable[Record]) -> str:
    """A page grouped by kind and then topic, with standing memories first in each group."""
    kinds, records = get_args(Kind), list(records)
    rivals: dict[str, list[str]] = {}
    for sides in (record.about for record in records if record.status == "open"):
        for id in sides:
            rivals.setdefault(id, []).extend(other for other in sides if other != id)

    def order(record: Record) -> tuple[int, str, bool]:
        topic = (record.topic or "").casefold()
        return kinds.index(record.kind), topic, record.status not in STANDING

    parts = ["# Memories", f"{MARKDOWN_MARK} To move memories, export JSON Lines."]
    for kind, of_kind in groupby(sorted(records, key=order), lambda record: record.kind):
        parts.append(f"## {kind.capitalize()}s")
        for topic, group in groupby(of_kind, lambda record: order(record)[1]):
            members = list(group)
            if topic:
                parts.append(f"### {one_line(members[0].topic or '', 200)}")
            parts += (_item(record, rivals.get(record.id, ())) for record in members)
    return printable("\n\n".join(parts)) + "\n"
