"""Instruction files, rule files, notes and logs: one draft for each statement."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from gitmem.bridge import wording
from gitmem.bridge.blocks import Section
from gitmem.bridge.discover import Format
from gitmem.bridge.draft import Draft, Origin, Problem
from gitmem.bridge.identity import size, statement_ref
from gitmem.bridge.statements import TOGETHER, Statement, split_blocks
from gitmem.bridge.tags import take_tags
from gitmem.model.record import Kind

_LONGEST_PREFIX = 70
_STARTS_A_BLOCK = re.compile(r"```|~~~|[-*+] |\d+[.)] |\||#")


@dataclass(frozen=True)
class _Place:
    """What the headings above a statement say about it."""

    headings: tuple[str, ...] = ()
    day: date | None = None
    dated: bool = False
    story: bool = False
    # Whether the first heading is only the title of the document.
    titled: bool = False
    tags: tuple[tuple[str, Any], ...] = ()


def _enter(place: _Place, section: Section) -> _Place:
    tagged = take_tags(section.title)
    title = wording.clean_heading(section.title if tagged.faults else tagged.text)
    outermost = not place.headings and section.level == 1
    structural = title.lower() in ("", "observations", "relations", *map(str.lower, place.headings))
    if structural or (outermost and wording.is_filler(title)):
        return place
    found = wording.heading_date(title)
    return _Place(
        (*place.headings, title),
        wording.day_of(found) if found else place.day,
        dated=place.dated or bool(found),
        titled=place.titled,
        tags=(*place.tags, *tagged.fields.items()),
    )


def _is_entry(section: Section, place: _Place, *, log: bool, among_dated: bool) -> bool:
    """Whether a section is one lesson. A bare date only groups the entries under it."""
    if not section.level or not 0 < size(section.body()) <= TOGETHER:
        return False
    if any(wording.heading_date(below.title) for below in list(section.walk())[1:]):
        return False
    if not section.children and wording.tells_one_story(section.body()):
        return True
    lines = [item.text for block in section.blocks for item in block.items]
    if any(wording.leading_date(line) or take_tags(line).fields for line in lines):
        return False
    return log and (place.dated or among_dated) and wording.topic_of(section.title) is not None


def _walk(
    section: Section, outer: _Place, *, log: bool, among_dated: bool = False
) -> Iterator[tuple[_Place, Statement]]:
    place = _enter(outer, section)
    if _is_entry(section, place, log=log, among_dated=among_dated):
        yield replace(place, story=True), Statement("", section.body(), section.line)
        return
    if not section.blocks and not section.children and wording.is_statement(section.title):
        yield outer, Statement("", section.title, section.line)
    yield from ((place, statement) for statement in split_blocks(section.blocks))
    dated = any(wording.heading_date(child.title) for child in section.children)
    for child in section.children:
        yield from _walk(child, place, log=log, among_dated=dated)


def _without_title(root: Section) -> Section:
    """The title of CLAUDE.md names the project or the tool, and would differ in its copies."""
    if len(root.children) != 1:
        return root
    top = root.children[0]
    if top.level > 1 or not top.children or wording.binds(top.title):
        return root
    return Section("", 0, root.line, [*root.blocks, *top.blocks], top.children)


def looks_like_log(root: Section) -> bool:
    """Whether most headings, or most items, start with a date."""
    sections = list(root.walk())
    titles = [section.title for section in sections if section.level > 1] or [
        section.title for section in sections[1:]
    ]
    items = [item.text for s in sections for block in s.blocks for item in block.items]
    return any(
        sum(bool(wording.leading_date(text)) for text in texts) * 2 > len(texts)
        for texts in (titles, items)
    )


def _context(place: _Place, statement: Statement) -> str:
    heading = " > ".join(place.headings)
    if place.titled and len(place.headings) > 2 and len(heading) > _LONGEST_PREFIX:
        heading = " > ".join(place.headings[1:])
    opening = statement.lead or statement.body
    gap = "\n" if place.story or _STARTS_A_BLOCK.match(opening) else " "
    context = heading + ("" if heading[-1] in "?!.。？" else ":") + gap if heading else ""
    if not statement.lead:
        return context
    return f"{context}{statement.lead}\n"


def _kind(format: Format, place: _Place, statement: Statement) -> Kind:
    if format == "log" or place.story:
        return "lesson"
    default: Kind = "rule" if format == "rules" else "fact"
    return wording.kind_of(f"{statement.lead} {statement.body}".strip(), place.headings, default)


def _fields(format: Format, place: _Place, statement: Statement) -> dict[str, Any]:
    fields: dict[str, Any] = {"kind": _kind(format, place, statement)}
    if place.headings:
        fields["topic"] = wording.topic_of(place.headings[-1])
    if format in ("log", "memory"):
        day = wording.day_of(wording.leading_date(statement.body)) or place.day
        fields["created"] = day
    return {name: value for name, value in fields.items() if value}


def _claims(tags: Mapping[str, Any]) -> list[str]:
    """The tags whose change is an edit. Counts and due dates move by themselves."""
    return [
        f"{name}:{tags[name]}"
        for name in ("trust", "source", "expires", "status", "tier")
        if name in tags
    ]


def read_statements(
    root: Section, format: Format, origin: Origin, shared: Mapping[str, Any], title: str = ""
) -> Iterator[Draft | Problem]:
    """Drafts in file order. `shared` holds the fields that the whole file has in common."""
    root = _without_title(root) if format == "instructions" else root
    top = root.children[0] if len(root.children) == 1 else root
    titled = top.level == 1 and not wording.is_filler(top.title) and not wording.binds(top.title)
    found = _walk(root, _Place((title,) if title else (), titled=titled), log=format == "log")
    for position, (place, written) in enumerate(found):
        lead, body = take_tags(written.lead), take_tags(written.body)
        if not any(character.isalnum() for character in lead.text + body.text):
            continue
        statement = Statement(lead.text, body.text, written.line)
        yield from (Problem(origin.path, written.line, f) for f in lead.faults + body.faults)
        context = _context(place, statement)
        text = (context + body.text).strip()
        tags = {**dict(place.tags), **lead.fields, **body.fields}
        replaces = tags.pop("supersedes", ())
        ref = statement_ref(text, [*shared.get("paths", ()), *_claims(tags)])
        placed = {"thread": origin.thread, "position": position, "ref": ref}
        yield Draft(
            text=text,
            fields={**shared, **_fields(format, place, statement), **tags, **placed},
            path=origin.path,
            line=written.line,
            form="statement",
            context=context,
            replaces=replaces,
        )
