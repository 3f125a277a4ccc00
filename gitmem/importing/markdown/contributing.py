"""What is special about reading a contributing guide or a pull-request template."""

import re
import textwrap
from dataclasses import replace
from pathlib import PurePosixPath

from gitmem.importing.markdown.blocks import Section
from gitmem.importing.markdown.passages import ends_in_a_colon

_CONDUCT = re.compile(r"(?i)\W*(?:\d+\W+)?(?:our |contributor covenant )?code of conduct\W*")
# With these, Sphinx and MkDocs show the project's guide as a page of its docs.
_INCLUDES = re.compile(r"```\{(?:include|toctree)\}|-+8<-+|\{%-?\s*include|\{!|\{\{#include")
_COMMENT = re.compile(r"(?s)<!--+(.*?)-*-->")


def without_boilerplate(section: Section) -> Section:
    """A guide without its code of conduct, and without the lines that only include another file."""
    is_conduct = _CONDUCT.fullmatch(section.title)
    blocks = [block for block in section.blocks if not (is_conduct or _INCLUDES.match(block.text))]
    below = (child for child in section.children if not _CONDUCT.fullmatch(child.title))
    return replace(section, blocks=blocks, children=list(map(without_boilerplate, below)))


def with_welcome_apart(section: Section) -> Section:
    """A guide opens with a welcome, which would be taken for a lead-in to all that follows."""
    children = section.children
    if children and not section.level:
        children = [with_welcome_apart(children[0]), *children[1:]]
    has_opening = section.level < 2 and children and section.blocks
    if not has_opening or ends_in_a_colon(section.blocks[-1]):
        return replace(section, children=children)
    welcome = Section("", section.level + 1, section.line, section.blocks)
    return replace(section, blocks=[], children=[welcome, *children])


def _uncommented(comment: re.Match[str]) -> str:
    is_licence = "SPDX-License-Identifier" in comment[1] or "Licensed under" in comment[1]
    return "" if is_licence else textwrap.dedent(comment[1]).strip()


def template_text(text: str, path: str) -> str:
    """A template is one memory, since a box such as "Breaking change" is no rule by itself.

    Its comments are kept: whoever opens a pull request sees them, and they hold the instructions.
    """
    body = re.sub(r"\n\s*\n", "\n\n", _COMMENT.sub(_uncommented, text)).strip()
    if not any(map(str.isalnum, body)):
        return ""
    file = PurePosixPath(path)
    is_one_of_several = "request_template" in file.parent.name.lower()
    if is_one_of_several and file.stem.lower() != "default":
        return (
            f'If a pull request is of the sort "{file.stem}", it fills in this template:\n\n{body}'
        )
    return f"A pull request fills in this template:\n\n{body}"
