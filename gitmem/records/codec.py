"""Convert between a record and its Markdown file."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from gitmem.records import frontmatter
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import DATE_FIELDS, MAX_TEXT, parse_fields, respelt_keys, with_defaults
from gitmem.records.layout import id_of_path, kind_of_path
from gitmem.records.record import LEADING_FIELDS, TRAILING_FIELDS, Record
from gitmem.records.text import decode

MAX_FILE_BYTES = MAX_TEXT * 8

# Returns who first committed a file, and when. It is called only for a file that lacks an `author`
# or a `created` field.
Birth = Callable[[], tuple[str, datetime]]


def _unknown_origin() -> tuple[str, datetime]:
    return "human:unknown", datetime.fromtimestamp(0, UTC)


def parse(data: bytes, path: str, birth: Birth = _unknown_origin) -> Record:
    """Read a memory file.

    A plain sentence is a valid file: its path and its first commit supply the missing fields.
    """
    if len(data) > MAX_FILE_BYTES:
        raise InvalidInput(f"the file is over {MAX_FILE_BYTES:,} bytes")
    source, body = frontmatter.split(decode(data))
    raw = frontmatter.load(source or "")
    for key, name in respelt_keys(raw).items():
        raw[name] = raw.pop(key)
    fields = {"kind": kind_of_path(path), **parse_fields(raw)}
    names_its_origin = "author" in fields and "created" in fields
    author, created = _unknown_origin() if names_its_origin else birth()
    return with_defaults(
        body, fields, id=fields.get("id") or id_of_path(path), author=author, created=created
    )


def id_in(data: bytes, path: str) -> str:
    """Return the id of a file, even if the rest of the file is broken."""
    # gitmem's own files start with the id, so a scan of the history need not parse them.
    if match := re.match(rb"---\nid: ([0-9a-f]{10})\n", data):
        return match[1].decode()
    with suppress(InvalidInput):
        return parse(data, path).id
    match = re.search(rb"(?m)^id: *[\"']?([\w.-]+)", data)
    return match[1].decode() if match else id_of_path(path)


def _for_yaml(fields: Mapping[str, object]) -> dict[str, object]:
    return {
        name: frontmatter.Bare(value) if name in DATE_FIELDS and value else value
        for name, value in fields.items()
    }


def _join(source: str, text: str) -> str:
    return f"---\n{source}---\n{text}\n"


def render(record: Record) -> bytes:
    return _join(frontmatter.dump(_for_yaml(record.fields())), record.text).encode()


def _changes(
    old: Mapping[str, object], new: Mapping[str, object]
) -> dict[str, tuple[object, object]]:
    return {
        name: (old.get(name), new.get(name))
        for name in {**new, **old}
        if old.get(name) != new.get(name)
    }


def field_changes(before: Record, after: Record) -> dict[str, tuple[object, object]]:
    """Return the old and the new value of each field that differs, including the text."""
    return _changes(before.to_json(), after.to_json())


def _edited_frontmatter(source: str, path: str, after: Record, birth: Birth) -> str | None:
    """Edit single lines of the frontmatter until it parses as `after`, or else return None."""
    order = [*LEADING_FIELDS, *after.details, *TRAILING_FIELDS]
    raw = frontmatter.load(source)
    if respelt := respelt_keys(raw):
        renamed = {name: raw[key] for key, name in respelt.items()}
        source = frontmatter.rewrite(source, dict.fromkeys(respelt) | renamed, order)
    # A hand-written file relies on defaults. Changing one field can change the default of another,
    # so repeat until nothing differs.
    while changes := _changes(
        parse(_join(source, after.text).encode(), path, birth).fields(), after.fields()
    ):
        values = _for_yaml({name: new for name, (_, new) in changes.items()})
        source, unchanged = frontmatter.rewrite(source, values, order), source
        if source == unchanged:
            return None
    return source


def rewrite(data: bytes, path: str, after: Record, birth: Birth = _unknown_origin) -> bytes:
    """Change the file `data` as little as possible, so that it parses as `after`."""
    source = frontmatter.split(decode(data))[0] or ""
    try:
        edited = _edited_frontmatter(source, path, after, birth)
    except InvalidInput:
        # Some YAML, such as YAML with a tag or a directive, cannot be edited line by line, so the
        # file is written from scratch. These two calls raise if the file or the record is itself
        # invalid.
        parse(data, path, birth)
        parse(render(after), path, birth)
        edited = None
    if edited is None:
        return render(after)
    text = _join(edited, after.text)
    return (text.replace("\n", "\r\n") if b"\r\n" in data else text).encode()
