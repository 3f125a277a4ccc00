"""Take a soft guard from a model's answer, if it passes its own examples."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from gitmem.index.ledger.guards import DraftedGuard
from gitmem.index.request import Request
from gitmem.recall.context import guards
from gitmem.recall.context.changes import between, by_shell
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import with_fields
from gitmem.records.guard import GUARD_FIELDS, guard_of, has_guard, without_guard
from gitmem.records.record import Record
from gitmem.records.secrets.scan import field_lines, refuse_secret
from gitmem.records.text import one_line

EXAMPLES = ("breaks", "keeps")
_EDIT = re.compile(r"edit (?P<path>[^:\n]{1,300})(?::\s?(?P<added>.*))?", re.DOTALL)
_MOST_EXAMPLES = 10


def _examples(value: object) -> Iterator[str]:
    for example in (value if isinstance(value, list | tuple) else [value])[:_MOST_EXAMPLES]:
        if isinstance(example, str) and example.strip():
            yield example.strip()


def _blocks(record: Record, example: str) -> bool:
    """An example is a shell command, `edit PATH: ADDED TEXT`, or `finish`."""
    if edit := _EDIT.fullmatch(example):
        command, changes = "", {edit["path"]: between("", edit["added"] or "")}
    else:
        command, changes = example, by_shell(example, lambda _: "")
    # A guard sees only the project's own files.
    inside = {
        path.removeprefix("./"): change
        for path, change in changes.items()
        if not path.startswith(("/", "~", "../"))
    }
    return any(guards.against(record, guards.Act(command, inside, example == "finish")))


def with_soft_guard(record: Record, given: Mapping[str, Any]) -> Record:
    """Raises `InvalidInput` if the guard is not valid, or fails one of its examples."""
    fields = {name: given[name] for name in GUARD_FIELDS if given.get(name)}
    refuse_secret("\n".join(field_lines(fields)), "the guard")
    guarded = with_fields(without_guard(record), fields | {"guard_soft": True})
    if not has_guard(guarded):
        return record
    for example in _examples(given.get("breaks")):
        if not _blocks(guarded, example):
            raise InvalidInput(f"it lets {one_line(example)!r} pass, which breaks the rule")
    for example in _examples(given.get("keeps")):
        if _blocks(guarded, example):
            raise InvalidInput(f"it blocks {one_line(example)!r}, which keeps the rule")
    return guarded


def save_drafted(request: Request, guarded: Record) -> None:
    """Keep the record's guard, or that it has none, on this machine alone."""
    fields = guard_of(replace(guarded, guard_soft=True)) if has_guard(guarded) else {}
    request.ledger.drafted_guards.save(DraftedGuard(guarded.id, guarded.text, fields))
