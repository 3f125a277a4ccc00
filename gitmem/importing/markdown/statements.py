"""Split the blocks under one heading into statements, each with the lead-ins that apply to it."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest

from gitmem.importing.draft import size
from gitmem.importing.markdown.blocks import (
    Block,
    Section,
    parse_blocks,
    parse_sections,
    tag_contents,
)
from gitmem.importing.markdown.passages import (
    LONGEST_LEAD,
    MAX_RELATED,
    Passage,
    ends_in_a_colon,
    passages,
    size_of,
    style,
)
from gitmem.importing.markdown.wording import has_tag
from gitmem.records.hidden_text import is_struck
from gitmem.records.sentences import split_sentences

# The search model reads about 1,200 characters, and the heading takes some of them.
PREFERRED_SIZE = 1100
# Steps and log entries are of little use in pieces, so they are split only above this size.
MAX_UNSPLIT = 6000
_SHORT_ITEM = 24
_MAX_DEPTH = 6

_CELL = re.compile(r"(?:\\.|`[^`]*`|\[[^\[\]]*\]|[^|])*\|")


@dataclass(frozen=True)
class Statement:
    """`body` is the statement's own text, and `lead` introduces it and its neighbours."""

    lead: str
    body: str
    line: int
    # Text inside an HTML or XML tag is often an example, so it is never imported as a decision.
    is_tagged: bool = False


def _join(*parts: str, gap: str = "\n") -> str:
    return gap.join(part for part in parts if part)


def _pack(parts: Sequence[str], limit: int, gap: str) -> list[str]:
    packs: list[list[str]] = []
    room = 0
    for part in parts:
        if size(part) > room:
            packs.append([])
            room = limit
        packs[-1].append(part)
        room -= size(part) + 1
    return [gap.join(pack) for pack in packs]


def _cells(row: str) -> list[str]:
    row = row.strip().removeprefix("|")
    closed = row if row.endswith("|") and not row.endswith("\\|") else row + " |"
    return [cell[:-1].strip().replace("\\|", "|") for cell in _CELL.findall(closed)]


def _rows(table: Block, lead: str) -> Iterator[Statement]:
    header, _, *rows = table.text.split("\n")
    names = _cells(header)
    if not rows:
        yield Statement(lead, "; ".join(names), table.line)
    for line, row in enumerate(rows, table.line + 2):
        pairs = zip_longest(names, _cells(row), fillvalue="")
        cells = [_join(name, cell, gap=": ") for name, cell in pairs if cell]
        yield Statement(lead, "; ".join(cells), line)


def _item(item: Block, lead: str, depth: int) -> list[Statement]:
    tagged_inside = has_tag(item.text.partition("\n")[2])
    if is_struck(item.text.partition("\n")[0]):
        return []
    if depth < _MAX_DEPTH and (size(item.text) > PREFERRED_SIZE or tagged_inside):
        first, *rest = parse_blocks(item.text, item.line) or [item]
        if first.type != "paragraph" or has_tag(first.text) or not rest:
            return split_blocks([first, *rest], lead, depth + 1)[0]
        if size(first.text) <= LONGEST_LEAD:
            return split_blocks(rest, _join(lead, first.text), depth + 1)[0]
    return [Statement(lead, item.text, item.line)]


def _numbered(steps: Block) -> list[str]:
    start = re.match(r"\d+", steps.text)
    numbered = enumerate(steps.items, int(start[0]) if start else 1)
    return [f"{n}. " + re.sub(r"\n(?=.)", "\n   ", item.text) for n, item in numbered]


def _list(block: Block, lead: str, depth: int, *, introduced: bool) -> list[Statement]:
    tagged = sum(has_tag(item.text) for item in block.items) > 1
    if block.type == "steps" and not tagged:
        packs = _pack(_numbered(block), MAX_UNSPLIT, "\n")
        return [Statement(lead, pack, block.line) for pack in packs]
    # "We support:" over a few names is one statement.
    names = all(size(item.text) <= _SHORT_ITEM and not has_tag(item.text) for item in block.items)
    if introduced and names and size(block.text) <= PREFERRED_SIZE:
        return [Statement(lead, "\n".join(f"- {item.text}" for item in block.items), block.line)]
    found, label = [], ""
    for n, item in enumerate(block.items, 1):
        # An item such as "Never:", with nothing under it, is a lead-in for the items after it.
        if n < len(block.items) and "\n" not in item.text and ends_in_a_colon(item):
            is_first = n == 1 or not ends_in_a_colon(block.items[n - 2])
            label = item.text if is_first else _join(label, item.text)
        else:
            found += _item(item, _join(lead, label), depth)
    return found


def _paragraph(block: Block, lead: str) -> list[Statement]:
    if has_tag(block.text.rpartition("\n")[0]):
        return _tagged_lines(block, lead)
    if size(block.text) <= MAX_RELATED:
        return [Statement(lead, block.text, block.line)]
    first, *rest = split_sentences(block.text, cautious=True) or [block.text]
    if not rest or size(first) > LONGEST_LEAD:
        return [
            Statement(lead, pack, block.line) for pack in _pack([first, *rest], MAX_UNSPLIT, " ")
        ]
    packs = _pack(rest, PREFERRED_SIZE, " ")
    return [Statement(_join(lead, first), pack, block.line) for pack in packs]


def _in_tag(block: Block, lead: str, depth: int) -> list[Statement]:
    label, content, line = tag_contents(block)
    if depth >= _MAX_DEPTH:
        return [Statement(lead, block.text, block.line, is_tagged=True)]
    found = _in_section(parse_sections(content, line), _join(lead, label), depth + 1)
    return [replace(one, is_tagged=True) for one in found]


def _in_section(section: Section, lead: str, depth: int) -> Iterator[Statement]:
    """The statements under a heading inside a tag. Such a heading applies only within the tag."""
    if not (section.blocks or section.children):
        yield Statement(lead, section.title, section.line)
    lead = _join(lead, section.title and f"{section.title}:")
    found, below = split_blocks(section.blocks, lead, depth, has_sections=bool(section.children))
    yield from found
    for child in section.children:
        yield from _in_section(child, _join(lead, below), depth)


def _split(block: Block, lead: str, depth: int, *, introduced: bool) -> list[Statement]:
    if block.items:
        return _list(block, lead, depth, introduced=introduced)
    if block.type == "table":
        return list(_rows(block, lead))
    if block.type == "paragraph":
        return _paragraph(block, lead)
    if block.type == "tagged" and not _is_small_tag(block):
        return _in_tag(block, lead, depth)
    return [Statement(lead, block.text, block.line, block.type == "tagged")]


def _is_small_tag(block: Block) -> bool:
    """Whether this is a tagged block that is short enough to keep whole. `<details>` never is."""
    is_folded = block.text[:8].lower() == "<details"
    return block.type == "tagged" and size(block.text) <= PREFERRED_SIZE and not is_folded


def _tagged_lines(paragraph: Block, lead: str) -> list[Statement]:
    """Lines with no blank between them are separate statements where each has its own tag."""
    lines = paragraph.text.split("\n")
    tagged = [n for n, line in enumerate(lines) if has_tag(line)]
    cuts = tagged[1:] if lines[0].startswith("[") else [n + 1 for n in tagged[:-1]]
    spans = zip([0, *cuts], [*cuts, len(lines)], strict=True)
    return [Statement(lead, "\n".join(lines[a:b]), paragraph.line + a) for a, b in spans]


def _unquoted(blocks: Sequence[Block], depth: int) -> Iterator[Block]:
    is_introduced = False
    for block in blocks:
        is_quote = block.type == "quote" and size(block.text) <= MAX_RELATED
        is_introduced = block.type == "paragraph" or (is_introduced and is_quote)
        if is_quote and is_introduced and not has_tag(block.text):
            # The paragraph above refers to this quote, so keep the two together, as is done for
            # code.
            yield replace(block, type="code", text=textwrap.indent(block.text, "> "))
        elif block.type == "quote" and depth < _MAX_DEPTH:
            inner = list(_unquoted(parse_blocks(block.text, block.line), depth + 1))
            # A lead-in inside a quote, such as "Wrong:", does not apply outside it.
            is_one = len(inner) > 1 and size(block.text) <= MAX_RELATED
            yield from [replace(block, type="paragraph")] if is_one else inner
        elif block.type == "heading":
            yield replace(block, type="paragraph", text=block.text + ":")
        else:
            yield block


def _as_one(lead: str, blocks: Sequence[Block]) -> Statement:
    body = blocks[0].text
    for before, block in pairwise(blocks):
        is_led = before.type == "paragraph" and block.type != "paragraph" and style(before)
        body = _join(body, block.text, gap="\n" if is_led else "\n\n")
    return Statement(lead, body, blocks[0].line, any(block.type == "tagged" for block in blocks))


def _is_one_statement(passage: Passage) -> bool:
    """Whether to keep the passage whole, because splitting it would be wasteful or misleading."""
    leads, blocks = passage.leads, passage.blocks
    if any(has_tag(block.text) for block in blocks) or size_of([*leads, *blocks]) > MAX_RELATED:
        return False
    types = [block.type for block in blocks]
    # Bullets directly under a step belong to it, and a list may explain the code above it.
    is_nested = any(a != "bullets" and b in ("bullets", "table") for a, b in pairwise(types))
    return is_nested or (size_of(leads) > LONGEST_LEAD and len(blocks[0].items) != 1)


def _statements(passage: Passage, outer: str, depth: int) -> list[Statement]:
    lead = _join(outer, *(block.text for block in passage.leads))
    if passage.is_whole or _is_one_statement(passage):
        return [_as_one(lead, passage.blocks)]
    found: list[Statement] = []
    title = ""
    for block in passage.blocks:
        is_next_step = block.type == "steps" and any(
            b.type == "steps" and b.line < block.line for b in passage.blocks
        )
        is_attached = block.type == "code" or _is_small_tag(block) or is_next_step
        if found and is_attached and len(found[-1].body) + len(block.text) <= 10 * MAX_UNSPLIT:
            body = _join(found[-1].body, block.text, gap="\n\n")
            is_tagged = found[-1].is_tagged or block.type == "tagged"
            found[-1] = replace(found[-1], body=body, is_tagged=is_tagged)
        else:
            found += _split(block, _join(lead, title), depth, introduced=bool(passage.leads))
        if block.type == "steps":
            title = block.items[-1].text.partition("\n")[0]
    return found or [Statement(outer, one.text, one.line) for one in passage.leads[-1:]]


def split_blocks(
    blocks: Sequence[Block],
    lead: str = "",
    depth: int = 0,
    *,
    has_sections: bool = False,
    is_opening: bool = False,
) -> tuple[list[Statement], str]:
    """The statements in a run of blocks, and the lead-in for the sub-sections that follow it."""
    found, below = passages(
        list(_unquoted(blocks, depth)), has_sections=has_sections, is_opening=is_opening
    )
    statements = [one for passage in found for one in _statements(passage, lead, depth)]
    return statements, _join(*(block.text for block in below))
