"""Parse Markdown into sections and blocks. Each block keeps its source, so no markup is lost."""

import re
import textwrap
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

BlockType = Literal[
    "heading", "paragraph", "code", "bullets", "steps", "item", "table", "quote", "tagged"
]

_OPENING_TAG = re.compile(r"<([^\W\d][\w:.-]{0,60})((?:\s[^<>]{0,400})?)(?<!/)>")
_LAYOUT_TAGS = re.compile(r"div|p|br|hr|center|section|span|[uo]l|t(able|head|body|r)")
_MAX_NESTED_TAGS = 20
_TYPES: dict[str, BlockType] = {
    "heading_open": "heading",
    "paragraph_open": "paragraph",
    "fence": "code",
    "code_block": "code",
    "bullet_list_open": "bullets",
    "ordered_list_open": "steps",
    "table_open": "table",
    "blockquote_open": "quote",
    "tagged": "tagged",
}
_MARKER = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])[ \t]*")
_LONE_TAG = re.compile(r"\s*<(/?)([A-Za-z][\w-]*) ?(/?)>\s*")
_SUMMARY = re.compile(r"\s*<summary(?:\s[^<>]*)?>(.*?)</summary>", re.DOTALL | re.IGNORECASE)
# This matches a label, which Markdown would treat as the end of the list item above it.
_LABEL_LINE = re.compile(
    r"(?![\s>|#*+-]+\s|\s|\d+[.)])(?:.{0,200}[:：][*_]*|(\*\*|__)[^*_]{1,80}\1)\s*"
)
_IMPORT_LINE = re.compile(r"@\S+\s*")
_LAYOUT_END = re.compile(rf"\s*</(?:{_LAYOUT_TAGS.pattern})>\s*", re.IGNORECASE)
_TYPED_BULLET = re.compile(r"^(\s*)(?:[•◦▪‣●・■◆]\s*|[-*+]\u00a0)")
_TYPED_NUMBER = re.compile(
    r"^(\s*)(?:[(（](\d{1,2})[)）]|(\d{1,2})[、．）](?!\d)|([①-⑳]))\s*(?=\S)"
)


def _tagged(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A markdown-it rule that makes one block from an opening tag to its closing tag."""
    start = state.bMarks[first] + state.tShift[first]
    opening = _OPENING_TAG.match(state.src, start)
    if not opening or state.is_code_block(first):
        return False
    name, depth = re.escape(opening[1]), 0
    if not opening[2].strip() and _LAYOUT_TAGS.fullmatch(opening[1].lower()):
        return False
    tags = re.compile(rf"<(/?){name}(?:\s[^<>]{{0,400}})?>", re.IGNORECASE)
    for tag in tags.finditer(state.src, start, state.eMarks[end - 1]):
        depth += -1 if tag[1] else 1
        if depth > _MAX_NESTED_TAGS:
            return False
        if not depth:
            last = bisect_left(state.eMarks, tag.end(), first, end - 1)
            # A tag such as `<b>Never</b>` with more text after it only starts a sentence.
            if last == first and (silent or state.src[tag.end() : state.eMarks[last]].strip()):
                return False
            if not silent:
                token = state.push("tagged", "", 0)
                token.map, state.line = [first, last + 1], last + 1
            return True
    return False


# With HTML off, Markdown inside <details> or an MDX component is parsed like any other.
# Link definitions would leave no token, so they are read as paragraphs.
_PARSER = (
    MarkdownIt("commonmark", {"html": False, "maxNesting": 40})
    .enable("table")
    .disable(["reference", "inline"])
)
_PARSER.block.ruler.before("table", "tagged", _tagged, {"alt": ["paragraph", "blockquote"]})


@dataclass(frozen=True)
class Block:
    type: BlockType
    text: str
    line: int
    level: int = 0
    items: tuple["Block", ...] = ()


@dataclass
class Section:
    """A heading, the blocks right under it, and the sections under those."""

    title: str
    level: int
    line: int
    blocks: list[Block] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def body(self) -> str:
        """Everything under the heading, as Markdown."""
        parts = [block.text for block in self.blocks]
        return "\n\n".join([*parts, *(child.source() for child in self.children)])

    def source(self) -> str:
        return f"{'#' * self.level} {self.title}\n\n{self.body()}".strip()


def rewrite_prose(text: str, rewrite: Callable[[str, int], str]) -> str:
    """Pass each line outside code, with its index, through `rewrite`."""
    code = {
        index
        for token in _PARSER.parse(text)
        if token.map and _TYPES.get(token.type) == "code"
        for index in range(*token.map)
    }
    lines = enumerate(text.split("\n"))
    return "\n".join(line if n in code else rewrite(line, n) for n, line in lines)


def plain_line(line: str) -> str:
    """Drop a tag that is only for layout, and turn typed bullets and numbers into Markdown's."""
    tag = _LONE_TAG.fullmatch(line)
    if tag and (tag[3] or (not tag[1] and _LAYOUT_TAGS.fullmatch(tag[2].lower()))):
        return ""
    line = _TYPED_NUMBER.sub(
        lambda m: f"{m[1]}{unicodedata.normalize('NFKC', m[m.lastindex or 0])}. ", line
    )
    return _TYPED_BULLET.sub(r"\1- ", line)


def tag_contents(block: Block) -> tuple[str, str, int]:
    """A tagged block's label, its content, and the line that the content starts on."""
    opening = _OPENING_TAG.match(block.text)
    assert opening
    closing = block.text.lower().rfind(f"</{opening[1].lower()}")
    end = block.text.find(">", closing) + 1
    label, start = " ".join(opening[0].split()), opening.end()
    if opening[1].lower() == "details":
        summary = _SUMMARY.match(block.text, start, max(closing, start))
        label = " ".join(summary[1].split()).rstrip(":") + ":" if summary else ""
        start = summary.end() if summary else start
    content = textwrap.dedent(
        block.text[start:closing] + block.text[end:] if closing >= start else ""
    )
    return label, content, block.line + block.text.count("\n", 0, start)


def _source(token: Token, lines: list[str]) -> str:
    start, end = token.map or (0, 0)
    return "\n".join(line.rstrip() for line in lines[start:end]).strip("\n")


def _item(token: Token, lines: list[str], first_line: int) -> Block:
    head, _, rest = _source(token, lines).partition("\n")
    marker = _MARKER.match(head)
    width = marker.end() if marker else 0
    rest = re.sub(rf"(?m)^(?: {{1,{width or 1}}}|\t)", "", rest)
    line = first_line + (token.map or [0])[0]
    return Block("item", f"{head[width:]}\n{rest}".strip(), line)


def _block(tokens: list[Token], lines: list[str], first_line: int) -> Block:
    token = tokens[0]
    kind, text = _TYPES[token.type], _source(token, lines)
    line = first_line + (token.map or [0])[0]
    if kind == "heading":
        return Block(kind, " ".join(tokens[1].content.split()), line, int(token.tag[1]))
    if kind == "quote":
        return Block(kind, re.sub(r"(?m)^ {0,3}> ?", "", text), line)
    if token.type == "code_block":
        return Block(kind, f"```\n{textwrap.dedent(text)}\n```", line)
    starts = (t for t in tokens if t.type == "list_item_open" and t.level == 1)
    items = tuple(_item(start, lines, first_line) for start in starts)
    return Block(kind, textwrap.dedent(text).strip(), line, items=items)


def _apart_from_lists(text: str) -> str:
    """Turn a label directly under a list into a quote, so that it is parsed as a separate block."""
    lines = text.split("\n")
    for token in _PARSER.parse(text):
        if token.type == "paragraph_open" and token.level > 1 and token.map:
            for n in range(token.map[0] + 1, token.map[1]):
                if _LABEL_LINE.fullmatch(lines[n]) or _IMPORT_LINE.fullmatch(lines[n]):
                    lines[n] = f"> {lines[n]}"
    return "\n".join(lines)


def _without_closing_tag(block: Block) -> Block:
    """Remove the closing tags, such as `</div>`, that are only for layout."""
    lines = [line for line in block.text.split("\n") if not _LAYOUT_END.fullmatch(line)]
    return (
        block if block.type in ("code", "tagged") else replace(block, text="\n".join(lines).strip())
    )


def parse_blocks(text: str, first_line: int = 1) -> list[Block]:
    """The outermost blocks. Parse the text of an item or a quote again to look inside it."""
    text = _apart_from_lists(text)
    lines = text.split("\n")
    runs: list[list[Token]] = []
    for token in _PARSER.parse(text):
        if token.level == 0 and token.nesting >= 0:
            runs.append([])
        runs[-1].append(token)
    blocks = (_block(run, lines, first_line) for run in runs if run[0].type in _TYPES)
    cleaned = (
        replace(_without_closing_tag(block), items=tuple(map(_without_closing_tag, block.items)))
        for block in blocks
    )
    return [block for block in cleaned if block.text or block.type == "heading"]


def parse_sections(text: str, first_line: int = 1) -> Section:
    """The outline of a document, under a root that has no title."""
    open_sections = [Section("", 0, first_line)]
    for block in parse_blocks(text, first_line):
        if block.type != "heading":
            open_sections[-1].blocks.append(block)
            continue
        while open_sections[-1].level >= block.level:
            open_sections.pop()
        section = Section(block.text, block.level, block.line)
        open_sections[-1].children.append(section)
        open_sections.append(section)
    return open_sections[0]
