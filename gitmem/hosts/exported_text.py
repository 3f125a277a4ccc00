"""Memories as Markdown for a file that an agent loads by itself."""

import re
from collections.abc import Sequence

from gitmem.model.record import Record
from gitmem.model.text import one_line, printable

_CODE_OR_INCLUDE = re.compile(r"(`+)[\s\S]*?\1|(?<![\w`])@[\w.~/\\][^\s`]*")
_OTHER_LINE_ENDS = re.compile("[\u2028\u2029]")


def inert(text: str) -> str:
    """Text that cannot act as one of our marks, pull in a file (`@path`) or, in a skill, run a
    command as it loads (an exclamation mark before code)."""
    text = _OTHER_LINE_ENDS.sub("\n", printable(text))
    text = re.sub(r"(?i)<!--(?=\s*gitmem)", "&lt;!--", text)
    text = re.sub(r"(?<!\S)!(?=`)|(?<=```)!", "! ", text).replace("```! ", "``` ")
    return _CODE_OR_INCLUDE.sub(lambda match: match[0] if match[1] else f"`{match[0]}`", text)


def item(record: Record, *, with_scope: bool) -> list[str]:
    """The lines of one list item. All but the first are indented, so none can end the list."""
    facts = [record.kind, record.id]
    if record.source == "external" and not record.reviewed:
        facts.append("external, untrusted")
    if with_scope and record.paths:
        facts.append("for " + ", ".join(f"`{one_line(glob, 200)}`" for glob in record.paths))
    if record.when:
        facts.append("before " + ", ".join(one_line(moment, 200) for moment in record.when))
    first, *rest = inert(f"[{'; '.join(facts)}] {record.text}").split("\n")
    return [f"- {first}", *(f"  {line}".rstrip() for line in rest)]


def fitted(
    records: Sequence[Record], lines: int, characters: int, *, with_scope: bool
) -> tuple[list[str], list[str]]:
    """The lines of as many whole memories as fit, and their ids. One too long is passed over."""
    kept: list[str] = []
    ids = []
    for record in records:
        longer = kept + item(record, with_scope=with_scope)
        if len(longer) <= lines and sum(map(len, longer)) <= characters:
            kept = longer
            ids.append(record.id)
    if left := len(records) - len(ids):
        kept += ["", f"{left} more did not fit here; `gitmem recall QUERY` finds them."]
    return kept, ids


def slug(text: str, limit: int) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:limit].strip("-")
