"""Make one draft for each statement of an instruction file, a rule file, a note or a log."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from gitmem.importing.draft import Draft, Origin, Problem, size, statement_ref, without_agents_name
from gitmem.importing.formats import Format
from gitmem.importing.markdown import wording
from gitmem.importing.markdown.blocks import Section
from gitmem.importing.markdown.statements import MAX_UNSPLIT, Statement, split_blocks
from gitmem.importing.markdown.wording import take_tags
from gitmem.index.language import ENGLISH, language_of
from gitmem.recall.context.guides import is_about_style
from gitmem.records.hidden_text import STRUCK, is_struck, without_struck
from gitmem.records.record import Kind
from gitmem.records.text import tidy

# Claude Code writes this under the title of each file that it starts.
_STOCK_OPENING = re.compile(
    r"This file provides guidance to [^\n]{0,80} when working with[^\n]{0,40}\."
)
_STARTS_A_BLOCK = re.compile(r"```|~~~|[-*+] |\d+[.)] |\||#")


@dataclass(frozen=True)
class FileContext:
    """What applies to a whole file. `lead` is its description, or the text that includes it."""

    lead: str = ""
    title: str = ""
    skipped_headings: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Headings:
    """What the headings above a statement say about it."""

    headings: tuple[str, ...] = ()
    day: date | None = None
    dated: bool = False
    story: bool = False
    # The file's format requires these headings, so they carry no meaning.
    skipped: tuple[str, ...] = ()
    # These are the lead-ins above sub-headings, each with the number of headings that precede it.
    leads: tuple[tuple[int, str], ...] = ()
    tags: tuple[tuple[str, Any], ...] = ()


def _enter(place: _Headings, section: Section) -> _Headings:
    tagged = take_tags(section.title)
    title = wording.clean_heading(section.title if tagged.problems else tagged.text)
    is_repeated = place.headings and title.lower() == place.headings[-1].lower()
    is_own_name = not place.headings and section.level == 1 and wording.names_an_agents_file(title)
    if not title or is_repeated or is_own_name or title.lower() in place.skipped:
        return place
    found = wording.heading_date(title)
    return _Headings(
        (*place.headings, title),
        wording.day_of(found) if found else place.day,
        dated=place.dated or bool(found),
        skipped=place.skipped,
        leads=place.leads,
        tags=(*place.tags, *tagged.fields.items()),
    )


def _is_entry(section: Section, place: _Headings, *, log: bool, among_dated: bool) -> bool:
    """Whether a section is one lesson. A bare date only groups the entries under it."""
    if not section.level or not 0 < size(section.body()) <= MAX_UNSPLIT:
        return False
    if any(wording.heading_date(below.title) for below in list(section.walk())[1:]):
        return False
    if not section.children and wording.is_one_lesson(section.body()):
        return True
    lines = [item.text for block in section.blocks for item in block.items]
    if any(wording.leading_date(line) or take_tags(line).fields for line in lines):
        return False
    return log and (place.dated or among_dated) and wording.topic_of(section.title) is not None


def _walk(
    section: Section, outer: _Headings, *, log: bool, among_dated: bool = False
) -> Iterator[tuple[_Headings, Statement]]:
    place = _enter(outer, section)
    if _is_entry(section, place, log=log, among_dated=among_dated):
        yield replace(place, story=True), Statement("", section.body(), section.line)
        return
    is_bare = not (section.blocks or section.children)
    if is_bare and (outer.leads or wording.is_statement(section.title)):
        yield outer, Statement("", section.title, section.line)
    found, below = split_blocks(
        section.blocks, has_sections=bool(section.children), is_opening=section.level < 2
    )
    yield from ((place, statement) for statement in found)
    if below := _STOCK_OPENING.sub("", below).strip():
        place = replace(place, leads=(*place.leads, (len(place.headings), below)))
    dated = any(wording.heading_date(child.title) for child in section.children)
    for child in section.children:
        yield from _walk(child, place, log=log, among_dated=dated)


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


def _headings(titles: Sequence[str], following: str, *, story: bool = False) -> str:
    if not (heading := " > ".join(titles)):
        return ""
    gap = "\n" if story or _STARTS_A_BLOCK.match(following) else " "
    return heading + ("" if heading[-1] in "?!.。？" else ":") + gap


def _context(place: _Headings, statement: Statement) -> str:
    """The headings and lead-ins that apply to the statement, in file order."""
    context, done = "", 0
    for count, lead in place.leads:
        context += f"{_headings(place.headings[done:count], lead)}{lead}\n"
        done = count
    opening = statement.lead or statement.body
    context += _headings(place.headings[done:], opening, story=place.story)
    return f"{context}{statement.lead}\n" if statement.lead else context


def _is_in_another_language(text: str, headings: tuple[str, ...]) -> bool:
    return (language_of(text) or language_of(" ".join([*headings, text]))) not in (None, ENGLISH)


def _kind(format: Format, place: _Headings, statement: Statement) -> Kind:
    if format == "log" or place.story:
        return "lesson"
    is_style = format == "guide" and is_about_style(" ".join(place.headings))
    text = " ".join([*(lead for _, lead in place.leads[-1:]), statement.lead, statement.body])
    # An order cannot be told from a description in a language that we do not read. An agent's
    # instruction file is mostly orders.
    is_unread = format == "instructions" and _is_in_another_language(text, place.headings)
    default: Kind = "rule" if format == "rules" or is_style or is_unread else "fact"
    kind = wording.kind_of(text.strip(), place.headings, default)
    # A lead-in or a tag may say that this is an example or was rejected, so it is not a decision
    # then.
    is_plain = not (statement.is_tagged or statement.lead or "```" in statement.body[:3])
    if kind == "decision" and not (
        is_plain and wording.lists_decisions(place.headings, [lead for _, lead in place.leads])
    ):
        return default
    return kind


def _fields(format: Format, place: _Headings, statement: Statement) -> dict[str, Any]:
    fields: dict[str, Any] = {"kind": _kind(format, place, statement)}
    if place.headings:
        fields["topic"] = wording.topic_of(place.headings[-1].replace(STRUCK, ""))
    if format in ("log", "memory"):
        day = wording.day_of(wording.leading_date(statement.body)) or place.day
        fields["created"] = day
    return {name: value for name, value in fields.items() if value}


def _identifying_tags(tags: Mapping[str, Any]) -> list[str]:
    """The tags that are part of a statement's ref. Counts and due dates change without an edit."""
    return [
        f"{name}:{tags[name]}"
        for name in ("trust", "source", "expires", "status", "tier")
        if name in tags
    ]


def _is_struck(place: _Headings, statement: Statement) -> bool:
    """Whether a heading or lead-in above the statement is struck out, which makes it unclear."""
    governing = [*place.headings, *(lead for _, lead in place.leads), statement.lead]
    return any(is_struck(line) for text in governing for line in text.split("\n"))


def _has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)


def read_statements(
    root: Section, format: Format, origin: Origin, shared: Mapping[str, Any], above: FileContext
) -> Iterator[Draft | Problem]:
    """Yield drafts in file order. `shared` has the fields that apply to the whole file."""
    top = _Headings((above.title,) if above.title else (), skipped=above.skipped_headings)
    struck_lines: list[int] = []
    for position, (place, written) in enumerate(_walk(root, top, log=format == "log")):
        lead, body = take_tags(written.lead), take_tags(without_struck(written.body))
        if not _has_words(body.text if STRUCK in written.body else lead.text + body.text):
            continue
        if _is_struck(place, written):
            struck_lines.append(written.line)
            continue
        statement = replace(written, lead=lead.text, body=body.text)
        yield from (Problem(origin.path, written.line, f) for f in lead.problems + body.problems)
        context = above.lead + re.sub(f"{STRUCK}+ ?", "", _context(place, statement))
        text = (context + body.text).strip()
        tags = {**dict(place.tags), **lead.fields, **body.fields}
        replaces = tags.pop("supersedes", ())
        ref = statement_ref(
            without_agents_name(text, len(context)),
            [*shared.get("paths", ()), *_identifying_tags(tags)],
        )
        placed = {"thread": origin.thread, "position": position, "ref": ref}
        placed["own_from"] = len(tidy(f"{context}.")) - 1
        yield Draft(
            text=text,
            fields={**shared, **_fields(format, place, statement), **tags, **placed},
            path=origin.path,
            line=written.line,
            form="statement",
            context=context,
            replaces=replaces,
        )
    if struck_lines:
        message = "the text under a struck-out heading or lead-in was not imported"
        yield Problem(origin.path, struck_lines[0], message)
