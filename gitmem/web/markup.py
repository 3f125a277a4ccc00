"""Render untrusted text and diffs as HTML that cannot run, fetch or hide anything."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

from gitmem.records.text import printable

_TOKEN = re.compile(r"\s+|\w+|.", re.DOTALL)
# Matching takes quadratic time, so long texts are compared line by line.
_MOST_TOKENS = 3000
_CONTEXT_LINES = 3

_EXTERNAL_LINK = re.compile(r"(https?://|mailto:)", re.IGNORECASE)
_MEMORY_FILE = re.compile(r"\.\./[\w./%-]*\b([0-9a-f]{10})\.md")
_ID = re.compile(r"(?<![\w/-])[0-9a-f]{10}(?![\w/-])")
# A model reads these characters, but a person would not see them.
_INVISIBLE = re.compile("[\u200b\u2060-\u2064\U000e0000-\U000e007f]")


class Run(NamedTuple):
    mark: Literal["same", "del", "ins", "gap"]
    text: str


def _pairs(before: str, after: str) -> Iterator[tuple[str, str]]:
    """Pairs of old and new text. A lone space or punctuation mark does not split a change in
    two."""
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    if is_long := len(old) + len(new) > _MOST_TOKENS:
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    removed = added = ""
    for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=is_long).get_opcodes():
        left, right = "".join(old[i:j]), "".join(new[k:m])
        is_separator = (removed or added) and j < len(old) and not re.search(r"\w|\n", left)
        if tag != "equal" or is_separator:
            removed, added = removed + left, added + right
        else:
            yield from ((removed, added), (left, right))
            removed = added = ""
    yield removed, added


def _folded(text: str) -> list[Run]:
    lines = text.splitlines(keepends=True)
    if (hidden := len(lines) - 2 * _CONTEXT_LINES) < _CONTEXT_LINES:
        return [Run("same", text)]
    return [
        Run("same", "".join(lines[:_CONTEXT_LINES])),
        Run("gap", f"{hidden} unchanged lines"),
        Run("same", "".join(lines[-_CONTEXT_LINES:])),
    ]


def word_diff(before: str, after: str, *, fold: bool = False) -> list[Run]:
    """With `fold`, the middle of a long unchanged stretch is left out."""
    runs: list[Run] = []
    for old, new in _pairs(before, after):
        if old != new:
            runs += [Run("del", old), Run("ins", new)]
        else:
            runs += _folded(old) if fold else [Run("same", old)]
    return [run for run in runs if run.text]


def visible(text: str) -> str:
    """Spell out control characters and invisible ones."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], printable(text))


def with_links(text: str) -> Markup:
    """Render plain text, with each id as a link to that memory's history."""
    link = r'<a class="id" href="/why?q=\g<0>">\g<0></a>'
    return Markup(_ID.sub(link, str(escape(visible(text)))))


def with_code(text: str) -> Markup:
    """Render one of gitmem's own messages, with the commands between backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(visible(text)))))


def _title(token: Token) -> str:
    return f' "{token.attrs["title"]}"' if "title" in token.attrs else ""


class _Renderer(RendererHTML):
    def link_open(self, tokens: Sequence[Token], at: int, *_: object) -> str:
        target = str(tokens[at].attrs["href"])
        if memory := _MEMORY_FILE.fullmatch(target):  # as the journal links to them
            return f'<a class="id" href="/why?q={memory[1]}">'
        link = '<a href="{0}" title="{0}" target="_blank" rel="noopener noreferrer">'
        return link.format(escape(target))

    def link_close(self, tokens: Sequence[Token], at: int, *_: object) -> str:
        opening = next(token for token in tokens[at::-1] if token.type == "link_open")
        return f"</a>{escape(_title(opening))}"

    def image(self, tokens: Sequence[Token], at: int, *_: object) -> str:
        token = tokens[at]
        return str(escape(f"![{token.content}]({token.attrs['src']}{_title(token)})"))

    def fence(self, tokens: Sequence[Token], at: int, *_: object) -> str:
        """The words after the opening fence are shown too."""
        token = tokens[at]
        label = Markup('<span class="soft">{}</span>\n').format(token.info) if token.info else ""
        return f"<pre>{label}{escape(token.content)}</pre>\n"

    def heading_open(self, *_: object) -> str:
        """A memory's headings must not become part of the page's outline."""
        return '<p class="heading">'

    def heading_close(self, *_: object) -> str:
        return "</p>\n"

    # Cells get no alignment, since that needs an inline style, which the page forbids.
    def th_open(self, *_: object) -> str:
        return "<th>"

    def td_open(self, *_: object) -> str:
        return "<td>"


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_EXTERNAL_LINK.match(url) or _MEMORY_FILE.fullmatch(url))


def _parser(*rules: str) -> MarkdownIt:
    parser = _Markdown("commonmark", {"html": False}, renderer_cls=_Renderer)
    # Link definitions are turned off. They would be hidden on the page, but an agent reads them.
    return parser.enable(["strikethrough", *rules]).disable("reference")


_WITH_TABLES, _WITHOUT_TABLES = _parser("table"), _parser()


def _drops_cells(text: str) -> bool:
    """Whether rendering a table would hide text, as it does with cells beyond the header's
    columns."""
    lines, letters = text.split("\n"), 0
    tokens = _WITH_TABLES.parse(text) if "|" in text else []
    for token, following in pairwise(tokens):
        if token.type == "tr_open" and token.map:
            letters += sum(map(str.isalpha, lines[token.map[0]]))
        elif token.type in ("th_open", "td_open"):
            letters -= sum(map(str.isalpha, following.content))
    return letters > 0


def markdown(text: str) -> Markup:
    text = visible(text)
    return Markup((_WITHOUT_TABLES if _drops_cells(text) else _WITH_TABLES).render(text))
