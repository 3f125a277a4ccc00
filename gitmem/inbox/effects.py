"""Say what some plans would do, so that a person can see it before it is done."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from gitmem.index.request import Plans, Request
from gitmem.recall.context.scopes import matcher
from gitmem.records import proposal_file
from gitmem.records.codec import field_changes
from gitmem.records.guard import describe_guard, has_guard
from gitmem.records.record import COUNTS, STANDING, Entry, Record, StoreName
from gitmem.records.result import JsonResult
from gitmem.records.rights import is_pinned_or_constitutional
from gitmem.records.text import one_line

# These change with ordinary use, and would not alter a person's verdict.
_INCIDENTAL = frozenset({*COUNTS, "used", "last_shown", "trust", "similar"})
_NAMED = ("status", "kind", "tier", "pinned", "paths", "when", "expires", "refresh", "guard_soft")
_READERS = {"project": "your team", "private": "you alone", "user": "all your projects"}


@dataclass(frozen=True)
class MemoryChange(JsonResult):
    """What becomes of one memory. `how` says it in a few words. `before` is None for a new memory.
    `fields` has the old and new value of each field that changes, except the text."""

    id: str
    store: StoreName
    how: str
    before: Record | None
    after: Record
    fields: Mapping[str, tuple[object, object]]


@dataclass(frozen=True)
class FileChange(JsonResult):
    """A change to a file that is not a memory, such as the policy."""

    path: str
    before: str
    after: str


@dataclass(frozen=True)
class Effects(JsonResult):
    """What a verdict would do now. `warnings` say what a person might not expect, and `obstacle`
    says why it cannot be given. Pass `checksum` as `seen` to have it done only as it is shown."""

    changes: tuple[MemoryChange, ...] = ()
    files: tuple[FileChange, ...] = ()
    warnings: tuple[str, ...] = ()
    shares_private_words: bool = False
    runs: str | None = None
    obstacle: str | None = None
    checksum: str = ""


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def content(record: Record) -> dict[str, object]:
    return {name: value for name, value in record.to_json().items() if name not in _INCIDENTAL}


def _how(before: Record | None, after: Record, store: StoreName, *, is_moved: bool) -> str:
    if after.kind == "friction" and not (before and before.status == after.status):
        return "this friction opens" if after.status in STANDING else "this friction is closed"
    if before is None:
        return f"this is added, for {_READERS[store]}"
    if is_moved:
        return f"this is shared with {_READERS[store]}"
    if before.status != after.status and after.status not in STANDING:
        return f"this is {after.status}, for {_READERS[store]}"
    if before.status not in STANDING and after.status in STANDING:
        return f"this is served again, for {_READERS[store]}"
    said = ["it is reworded"] if before.text != after.text else []
    for name, (_, new) in field_changes(before, after).items():
        if name in _NAMED:
            value = ", ".join(new) if isinstance(new, list) else new
            said.append(f"{name} becomes {one_line(str(value))}" if new else f"{name} is cleared")
    if describe_guard(before) != describe_guard(after):
        said.append(
            f"it gets a guard against {describe_guard(after)}"
            if has_guard(after)
            else "its guard goes"
        )
    return f"this stays, and {', and '.join(said)}" if said else "this stays as it is"


def _change(request: Request, store: StoreName, after: Record) -> MemoryChange:
    entry = request.catalog.in_store(store, after.id) or request.catalog.get(after.id)
    before = entry.record if entry else None
    new = {name: (None, value) for name, value in after.fields().items()}
    fields = field_changes(before, after) if before else new
    how = _how(before, after, store, is_moved=bool(entry and entry.store != store))
    but_text = {name: values for name, values in fields.items() if name != "text"}
    return MemoryChange(after.id, store, how, before, after, but_text)


def _files(request: Request, plans: Plans) -> Iterator[FileChange]:
    for name, plan in plans:
        store = request.stores[name]
        for path, data in plan.files.items():
            if not proposal_file.is_proposal_path(path):
                both = (store.read(store.tip() or "", path), data)
                yield FileChange(path, *((one or b"").decode(errors="replace") for one in both))


def _is_in_the_core(record: Record | None) -> bool:
    return bool(record and record.status in STANDING and is_pinned_or_constitutional(record))


def _named(record: Record) -> str:
    return f'the memory {record.id} ("{one_line(record.text)}")'


def _warnings(
    request: Request, changes: Sequence[MemoryChange], subjects: Collection[str]
) -> Iterator[str]:
    heirs = {id for one in changes if _is_in_the_core(one.after) for id in one.after.supersedes}
    changed = {change.id for change in changes}
    for change in changes:
        before, after = change.before, change.after
        is_ended = before and before.status in STANDING and after.status not in STANDING
        if is_ended and subjects and change.id not in subjects and after.kind != "friction":
            yield f"{_named(after)} is {after.status} too"
        for id in () if before else after.about:
            if id not in subjects and id not in changed and (other := request.catalog.get(id)):
                yield f"{_named(other.record)} says otherwise, so a friction opens"
        if before and is_ended and _is_in_the_core(before):
            standing = "pinned" if before.pinned else "constitutional"
            then = "its successor takes" if change.id in heirs else "nothing takes"
            yield f"the memory {change.id} is {standing}, and {then} its place in the core"
        for id in set(after.suspends) - set(before.suspends if before else ()):
            if other := request.catalog.get(id):
                yield f"{_named(other.record)} is withheld here, and stays for your team"


def _doubts(request: Request, changes: Sequence[MemoryChange]) -> Iterator[str]:
    """About what the person typed."""
    for change in changes:
        before, after = change.before, change.after
        if before and before.text != after.text and has_guard(before) and has_guard(after):
            yield f"its guard stays, against {describe_guard(after)}"
        for glob in [g for g in after.paths if g not in before.paths] if before else ():
            if not any(map(matcher(glob.removeprefix("!")), request.checkout.files())):
                yield f"no file matches {one_line(glob)}"


def of(request: Request, plans: Plans, subjects: Sequence[Entry], runs: str | None) -> Effects:
    """`subjects` are the memories that the person has before them."""
    changes = [_change(request, store, r) for store, plan in plans for r in plan.records]
    private = {entry.text for entry in subjects if entry.store != "project"}
    shared = [
        change
        for change in changes
        if change.store == "project" and change.after.text in private
        if not request.catalog.in_store("project", change.id)
    ]
    warnings = [
        *(f'the private words "{one_line(c.after.text)}" go to your team' for c in shared),
        *_doubts(request, changes),
        *_warnings(request, changes, {entry.id for entry in subjects}),
        *([f"this runs the command `{runs}`, and records a failure if it fails"] if runs else []),
    ]
    if any(plan.op == "unpublish" for _, plan in plans):
        warnings.append("it is taken out of the shared history, and is private again")
    files = tuple(_files(request, plans))
    return Effects(tuple(changes), files, tuple(warnings), bool(shared), runs)


def fingerprint(effects: Effects) -> str:
    """New memories' ids and times are left out, since they differ with each planning."""
    outline = []
    for change in effects.changes:
        before, after = change.before, change.after
        # A link that moves changes nothing that is served, and a new friction has a warning.
        is_minor = before and before.text == after.text and change.fields.keys() <= {"similar"}
        if not (is_minor or after.kind == "friction"):
            planned = [after.text, *(str(getattr(after, name)) for name in _NAMED)]
            outline.append([change.store, before and content(before), planned])
    files = [file.to_json() for file in effects.files]
    return digest(outline, files, effects.warnings)
