"""Contributing guides and pull-request templates, which are written for people and not for agents.

Most of a guide is about forking, reporting bugs and joining the team, so only its rules of style
are worth a place in every conversation.
"""

import re

from gitmem.records.record import Record

_PAGE = r"\.(?:md|markdown|mdx|rst|txt)"
# Other folders under docs/ tend to hold translations.
_GUIDE = re.compile(
    r"(?i)(?:\.git(?:hub|lab)/|docs?/(?:(?:en|docs|source|src|dev\w*|community)/){0,2})?"
    rf"(?:contributing|contribut(?:ing|e|(?:ing|ion|or)[-_]guide(?:lines)?){_PAGE})"
)
_TEMPLATE = re.compile(
    r"(?i)(?:\.github/|docs/)?pull_request_template(?:(?:/[^/]+)?\.(?:md|txt))?"
    r"|\.gitlab/merge_request_templates/[^/]+\.md"
)
_STYLE = re.compile(
    r"(?i)\b(?:styles?|conventions?|formatting|naming|cod(?:e|ing) (?:standards?|guidelines))\b"
    r"|规范|风格|規約"
)
_LONGEST_STYLE_RULE = 600


def is_guide(path: str) -> bool:
    return bool(_GUIDE.fullmatch(path))


def is_template(path: str) -> bool:
    return bool(_TEMPLATE.fullmatch(path))


def is_about_style(headings: str) -> bool:
    return bool(_STYLE.search(headings))


def is_background(record: Record) -> bool:
    """Whether it comes from a guide, and is anything but a short rule of style."""
    if not (record.is_from_a_file and is_guide(record.thread or "")):
        return False
    headings = f"{record.text[: record.own_from or 0].partition(':')[0]} {record.topic or ''}"
    return not (is_about_style(headings) and len(record.text) <= _LONGEST_STYLE_RULE)
