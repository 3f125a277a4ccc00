"""Turn memories into Markdown that is safe to put in an agent's files."""

import re
from collections.abc import Sequence

from gitmem.records.record import Record
from gitmem.records.text import one_line, printable

_CODE_OR_INCLUDE = re.compile(r"(`+)[\s\S]*?\1|(?<![\w`])@[\w.~/\\][^\s`]*")
_OTHER_LINE_ENDS = re.compile("[\u2028\u2029]")


def escaped(text: str) -> str:
    """Escape what an agent would act on in a memory's text.

    That is gitmem's own marks, `@path`, which includes a file, and an exclamation mark before code,
    which runs a command when a skill loads.
    """
    text = _OTHER_LINE_ENDS.sub("\n", printable(text))
    text = re.sub(r"(?i)<!--(?=\s*gitmem)", "&lt;!--", text)
    text = re.sub(r"(?<!\S)!(?=`)|(?<=```)!", "! ", text).replace("```! ", "``` ")
    return _CODE_OR_INCLUDE.sub(lambda match: match[0] if match[1] else f"`{match[0]}`", text)


def _list_item(record: Record, *, with_scope: bool) -> list[str]:
    """The lines of one list item. All but the first are indented, so that none can end the list."""
    facts = [record.kind, record.id]
    if record.source == "external" and not record.reviewed:
        facts.append("external, untrusted")
    if with_scope and record.paths:
        facts.append("for " + ", ".join(f"`{one_line(glob, 200)}`" for glob in record.paths))
    if record.when:
        facts.append("before " + ", ".join(one_line(moment, 200) for moment in record.when))
    first, *rest = escaped(f"[{'; '.join(facts)}] {record.text}").split("\n")
    return [f"- {first}", *(f"  {line}".rstrip() for line in rest)]


def list_within(
    records: Sequence[Record], lines: int, characters: int, *, with_scope: bool
) -> tuple[list[str], list[str]]:
    """The lines and ids of as many whole memories as fit. One that is too long is skipped."""
    kept: list[str] = []
    ids = []
    for record in records:
        longer = kept + _list_item(record, with_scope=with_scope)
        if len(longer) <= lines and sum(map(len, longer)) <= characters:
            kept = longer
            ids.append(record.id)
    if left := len(records) - len(ids):
        kept += ["", f"{left} more did not fit here; `gitmem recall QUERY` finds them."]
    return kept, ids


def slug(text: str, limit: int) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:limit].strip("-")
