"""Rewrite reStructuredText as Markdown, so that both are split into statements in one way.

What docutils does not know, such as a directive of Sphinx, is kept as it was written.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser

from gitmem.records.errors import InvalidInput

_NEVER = 5
# A file must not make the parser open another file or an address.
_SETTINGS = {
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "report_level": _NEVER,
    "halt_level": _NEVER,
    "syntax_highlight": "none",
    "line_length_limit": 1_000_000,
}
_ONLY_LAYOUT = re.compile(
    r"\.\. +(?:(?:literal)?include|mdinclude|toctree|raw|highlight|index|(?:current)?module) ?::"
)
_UNSEEN = (nodes.Invisible, nodes.image, nodes.transition, nodes.decoration)
_LOOKS_LIKE_MARKDOWN = re.compile(r"^(?=[#>]|```|~~~)|(?=<!--|~~)")


def _inline(node: nodes.Node) -> str:
    if not isinstance(node, nodes.Element):
        return node.astext()
    text = "".join(map(_inline, node.children))
    if isinstance(node, nodes.literal | nodes.title_reference):
        return f"`` {text} ``" if "`" in text else f"`{text}`"
    if isinstance(node, nodes.strong | nodes.emphasis | nodes.substitution_reference):
        return node.rawsource
    if isinstance(node, nodes.footnote_reference | nodes.citation_reference):
        return node.rawsource.removesuffix("_")
    address = node.get("refuri") if isinstance(node, nodes.reference) else None
    return f"[{text}]({address})" if address and text not in address else text


def _line(node: nodes.Node) -> str:
    return " ".join(_inline(node).split())


def _code(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _blocks(children: Iterable[nodes.Node]) -> str:
    return "\n\n".join(filter(None, map(_block, children)))


def _item(marker: str, text: str) -> str:
    return marker + textwrap.indent(text, " " * len(marker)).lstrip(" ")


def _list(node: nodes.Element) -> str:
    if isinstance(node, nodes.enumerated_list):
        numbered = enumerate(node.children, node.get("start", 1))
        return "\n".join(_item(f"{n}. ", _blocks(item.children)) for n, item in numbered)
    return "\n".join(_item("- ", _blocks(item.children)) for item in node.children)


def _table(node: nodes.table) -> str:
    """It is kept whole, since a cell may span rows and the first row need not name the columns."""
    rows = (" | ".join(map(_line, row.children)) for row in node.findall(nodes.row))
    titles = (_line(child) for child in node.children if isinstance(child, nodes.title))
    return _code("\n".join([*titles, *rows]))


def _not_understood(message: nodes.system_message) -> str:
    written = "\n".join(block.astext() for block in message.findall(nodes.literal_block)).strip()
    return _code(written, "rst") if written and not _ONLY_LAYOUT.match(written) else ""


def _block(node: nodes.Node) -> str:
    if isinstance(node, _UNSEEN) or not isinstance(node, nodes.Element):
        return ""
    if isinstance(node, nodes.system_message):
        return _not_understood(node)
    if isinstance(node, nodes.FixedTextElement):
        return _code(node.astext(), "".join(node["classes"][1:2]))
    if isinstance(node, nodes.term | nodes.field_name | nodes.title | nodes.rubric | nodes.label):
        return f"{_line(node).rstrip(':')}:"
    if isinstance(node, nodes.TextElement | nodes.option_group):
        return _LOOKS_LIKE_MARKDOWN.sub(r"\\", _line(node))
    if isinstance(node, nodes.Sequential | nodes.definition_list | nodes.option_list):
        return _list(node)
    if isinstance(node, nodes.table):
        return _table(node)
    body = _blocks(node.children)
    if isinstance(node, nodes.Admonition) and not isinstance(node, nodes.admonition):
        body = f"{node.tagname.capitalize()}:\n\n{body}"
    # An indented list belongs to the paragraph above it, as it would without the indent.
    is_quote = isinstance(node, nodes.block_quote) and not isinstance(node[0], nodes.Sequential)
    if is_quote or isinstance(node, nodes.Admonition | nodes.topic | nodes.sidebar):
        return textwrap.indent(body, "> ", lambda _: True)
    return body


def _parts(section: nodes.Element, level: int) -> Iterator[tuple[int, str]]:
    """Each heading and outermost block, with its line if that is known."""
    for node in section.children:
        if isinstance(node, nodes.section):
            yield from _parts(node, level + 1)
        elif isinstance(node, nodes.title):
            yield (node.line or 1) - 1, f"{'#' * min(level, 6)} {_line(node)}"
        elif text := _block(node):
            yield (node.line or 0) if isinstance(node, nodes.paragraph) else 0, text


def as_markdown(text: str) -> str:
    """Headings and paragraphs stay on their lines where they can, for the report of a problem."""
    settings = frontend.get_default_settings(Parser)
    vars(settings).update(_SETTINGS)
    document = utils.new_document("", settings)
    try:
        # After a no-break space, a comment or a directive would be read as prose.
        Parser().parse(text.replace("\u00a0", " "), document)
        parts = list(_parts(document, 0))
    except RecursionError:
        raise InvalidInput("its lists or quotes are nested too deeply") from None
    lines: list[str] = []
    for line, part in parts:
        lines += [""] * (line - 1 - len(lines)) + part.split("\n") + [""]
    return "\n".join(lines)
