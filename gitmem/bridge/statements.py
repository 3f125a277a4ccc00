"""Cut the blocks under one heading into statements that each make sense alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from gitmem.bridge.blocks import Block, parse_blocks
from gitmem.bridge.identity import size
from gitmem.bridge.tags import has_tag

# The search model reads about 1,200 characters, and the heading takes some of them.
PREFERRED = 1100
# Steps and log entries are worth little in pieces, so they are cut only beyond this.
TOGETHER = 6000
_LONGEST_LEAD = 240
_SHORT_ITEM = 24
_MAX_DEPTH = 6

_LEAD_IN = re.compile(r"[:：][*_\s]*\Z|\A\W{0,4}(\*\*|__)[^*_]{1,60}(?<![.!。！])\1\Z")
_CONTINUES = re.compile(
    r"\W*(?:(?:for )?(?:examples?|instance)|e\.g|usage|output|result|good|bad|correct|incorrect"
    r"|wrong|right|before|after|why|reason|rationale|how to apply|instead|or|示例|例如|原因)"
    r"[*_. ]*[:：]"
    r"|(?:this(?! (?:file|project|repo|guide|document|package))|that|these|those|it|they"
    r"|otherwise|then|instead|however|but|for example)\b",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[^\s.\d]{2}[.!?])\s+(?=[A-Z*`\[])|(?<=[。！？])\s*")
_CELL = re.compile(r"(?:\\.|`[^`]*`|\[[^\[\]]*\]|[^|])*\|")
_LATER_STEP = re.compile(r"(?![01][.)])\d")


@dataclass(frozen=True)
class Statement:
    """`lead` introduces it and its neighbours; `body` is its own."""

    lead: str
    body: str
    line: int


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


def _sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence]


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
    if depth < _MAX_DEPTH and (size(item.text) > PREFERRED or tagged_inside):
        first, *rest = parse_blocks(item.text, item.line) or [item]
        if rest and first.type == "paragraph" and not has_tag(first.text):
            first = replace(first, text=first.text.rstrip(":：") + ":")
        return split_blocks([first, *rest], lead, depth + 1)
    return [Statement(lead, item.text, item.line)]


def _numbered(steps: Block) -> list[str]:
    start = re.match(r"\d+", steps.text)
    numbered = enumerate(steps.items, int(start[0]) if start else 1)
    return [f"{n}. " + re.sub(r"\n(?=.)", "\n   ", item.text) for n, item in numbered]


def _list(block: Block, lead: str, depth: int, *, introduced: bool) -> list[Statement]:
    tagged = sum(has_tag(item.text) for item in block.items) > 1
    if block.type == "steps" and not tagged:
        packs = _pack(_numbered(block), TOGETHER, "\n")
        return [Statement(lead, pack, block.line) for pack in packs]
    # "We support:" over a few names is one statement.
    names = all(size(item.text) <= _SHORT_ITEM and not has_tag(item.text) for item in block.items)
    if introduced and names and size(block.text) <= PREFERRED:
        return [Statement(lead, "\n".join(f"- {item.text}" for item in block.items), block.line)]
    return [statement for item in block.items for statement in _item(item, lead, depth)]


def _split(block: Block, lead: str, depth: int, *, introduced: bool) -> list[Statement]:
    if block.items:
        return _list(block, lead, depth, introduced=introduced)
    if block.type == "table":
        return list(_rows(block, lead))
    if block.type == "paragraph" and has_tag(block.text.rpartition("\n")[0]):
        return _tagged_lines(block, lead)
    if block.type == "paragraph" and size(block.text) > PREFERRED:
        packs = _pack(_sentences(block.text), PREFERRED, " ")
        return [Statement(lead, pack, block.line) for pack in packs]
    return [Statement(lead, block.text, block.line)]


def _tagged_lines(paragraph: Block, lead: str) -> list[Statement]:
    """Lines with no blank between them are separate statements where each has its own tag."""
    lines = paragraph.text.split("\n")
    tagged = [n for n, line in enumerate(lines) if has_tag(line)]
    cuts = tagged[1:] if lines[0].startswith("[") else [n + 1 for n in tagged[:-1]]
    spans = zip([0, *cuts], [*cuts, len(lines)], strict=True)
    return [Statement(lead, "\n".join(lines[a:b]), paragraph.line + a) for a, b in spans]


def _unquoted(blocks: Sequence[Block], depth: int) -> Iterator[Block]:
    for block in blocks:
        if block.type == "quote" and depth < _MAX_DEPTH:
            yield from _unquoted(parse_blocks(block.text, block.line), depth + 1)
        elif block.type == "heading":
            yield replace(block, type="paragraph", text=block.text + ":")
        else:
            yield block


def _belongs_to(last: Statement, intro: str, block: Block) -> bool:
    """Whether a block, with its introduction, only makes sense after the statement before it."""
    total = size(last.body) + size(intro) + size(block.text)
    if block.type == "steps" and _LATER_STEP.match(block.text):
        return total <= TOGETHER
    if has_tag(block.text) and block.type != "code":
        return False
    if block.type == "code" and (not intro or _CONTINUES.match(intro)):
        return total <= (TOGETHER if intro or "```" in last.body else 10 * TOGETHER)
    if intro and not re.search("[:：]", intro[:20]):
        return False
    opening = intro or (block.text if block.type == "paragraph" else "")
    return bool(_CONTINUES.match(opening)) and total <= PREFERRED


def split_blocks(blocks: Sequence[Block], lead: str = "", depth: int = 0) -> list[Statement]:
    """The statements in a run of blocks, in order. Every word of the blocks is in one of them."""
    found: list[Statement] = []
    intro, intro_line = "", 0
    for block in _unquoted(blocks, depth):
        if block.type == "paragraph" and _LEAD_IN.search(block.text):
            intro, intro_line = _join(intro, block.text), intro_line if intro else block.line
            continue
        # A lead-in is repeated for each item or row, so of a long one only the end is.
        repeated = block.type in ("bullets", "table")
        if size(intro) > (_LONGEST_LEAD if repeated else PREFERRED):
            *earlier, intro = _sentences(intro)
            found += [Statement(lead, p, intro_line) for p in _pack(earlier, PREFERRED, " ")]
        if found and _belongs_to(found[-1], intro, block):
            body = _join(found[-1].body, _join(intro, block.text), gap="\n\n")
            found[-1] = replace(found[-1], body=body)
        else:
            found += _split(block, _join(lead, intro), depth, introduced=bool(intro))
        intro = ""
    if intro and found and size(intro) <= _SHORT_ITEM:
        found[-1] = replace(found[-1], body=_join(found[-1].body, intro, gap="\n\n"))
    elif intro:
        found.append(Statement(lead, intro, intro_line))
    return found
