"""Untrusted text as HTML. It cannot run, fetch or hide anything."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

from gitmem.model.text import printable

_OUTSIDE = re.compile(r"(https?://|mailto:)", re.IGNORECASE)
_MEMORY_FILE = re.compile(r"\.\./[\w./%-]*\b([0-9a-f]{10})\.md")
_ID = re.compile(r"(?<![\w/-])[0-9a-f]{10}(?![\w/-])")
# A model reads these, and a person would not see them.
_INVISIBLE = re.compile("[\u200b\u2060-\u2064\U000e0000-\U000e007f]")


def visible(text: str) -> str:
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], printable(text))


def with_links(text: str) -> Markup:
    """Plain text, in which each id leads to that memory's story."""
    link = r'<a class="id" href="/why?q=\g<0>">\g<0></a>'
    return Markup(_ID.sub(link, str(escape(visible(text)))))


class _Renderer(RendererHTML):
    def link_open(self, tokens: Sequence[Token], at: int, *_: object) -> str:
        target = str(tokens[at].attrs["href"])
        if memory := _MEMORY_FILE.fullmatch(target):  # as the journal links to them
            return f'<a class="id" href="/why?q={memory[1]}">'
        link = '<a href="{0}" title="{0}" target="_blank" rel="noopener noreferrer">'
        return link.format(escape(target))

    def image(self, tokens: Sequence[Token], at: int, *_: object) -> str:
        token = tokens[at]
        return str(escape(f"![{token.content}]({token.attrs['src']})"))

    def heading_open(self, *_: object) -> str:
        """A memory's headings are no part of the page's outline."""
        return '<p class="heading">'

    def heading_close(self, *_: object) -> str:
        return "</p>\n"

    # A cell's alignment would be an inline style.
    def th_open(self, *_: object) -> str:
        return "<th>"

    def td_open(self, *_: object) -> str:
        return "<td>"


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_OUTSIDE.match(url) or _MEMORY_FILE.fullmatch(url))


# A link definition would be left out of the page, but not out of what an agent reads.
_MARKDOWN = (
    _Markdown("commonmark", {"html": False}, renderer_cls=_Renderer)
    .enable(["table", "strikethrough"])
    .disable("reference")
)


def markdown(text: str) -> Markup:
    return Markup(_MARKDOWN.render(visible(text)))
