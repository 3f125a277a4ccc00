"""Markdown as sections and blocks. Each block keeps its source, so no markup is lost."""

import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

BlockType = Literal["heading", "paragraph", "code", "bullets", "steps", "item", "table", "quote"]

# With HTML off, Markdown inside <details> or an MDX component is parsed like any other.
# Link definitions would leave no token, so they are read as paragraphs.
_PARSER = (
    MarkdownIt("commonmark", {"html": False, "maxNesting": 40})
    .enable("table")
    .disable(["reference", "inline"])
)
_TYPES: dict[str, BlockType] = {
    "heading_open": "heading",
    "paragraph_open": "paragraph",
    "fence": "code",
    "code_block": "code",
    "bullet_list_open": "bullets",
    "ordered_list_open": "steps",
    "table_open": "table",
    "blockquote_open": "quote",
}
_MARKER = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])[ \t]*")
_LONE_TAG = re.compile(r"\s*<(/?)([A-Za-z][\w-]*) ?(/?)>\s*")
_LAYOUT_TAGS = re.compile(r"details|div|p|br|hr|center|section|span|[uo]l|t(able|head|body|r)")
_SUMMARY = re.compile(r"\s*(?:<details[^<>]*>\s*)?<summary>(.*)</summary>\s*")
# A comment this short is a marker for some tool, not a statement.
_MARKER_COMMENT = re.compile(r"(?<!`)<!--\s*(?:[!-~]+|(?i:begin|end|markdownlint)[ -~]*?)\s*-->")
_TYPED_BULLET = re.compile(r"^(\s*)(?:[•◦▪‣●]\s*|[-*+]\u00a0)")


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
    """A line without layout markup. A tag such as <never> says something, so it becomes a label."""
    if tag := _LONE_TAG.fullmatch(line):
        silent = tag[1] or tag[3] or _LAYOUT_TAGS.fullmatch(tag[2].lower())
        return "" if silent else line.replace(line.strip(), f"{tag[2]}:")
    if summary := _SUMMARY.fullmatch(line):
        return summary[1].strip().rstrip(":") + ":"
    return _TYPED_BULLET.sub(r"\1- ", _MARKER_COMMENT.sub("", line))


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


def parse_blocks(text: str, first_line: int = 1) -> list[Block]:
    """The outermost blocks. Parse the text of an item or a quote again to look inside it."""
    lines = text.split("\n")
    runs: list[list[Token]] = []
    for token in _PARSER.parse(text):
        if token.level == 0 and token.nesting >= 0:
            runs.append([])
        runs[-1].append(token)
    return [_block(run, lines, first_line) for run in runs if run[0].type in _TYPES]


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
