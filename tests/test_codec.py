from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from gitmem.records import codec
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import build_record, with_fields
from gitmem.records.plan import Plan, format_message, parse_message
from gitmem.records.text import printable

FILE = """\
---
# Agreed at the offsite.
kind: decision
id: 0123456
status: decided  # for now
owners:
  - ann
  - bob
# The rest is gitmem's.
topic: no
author: human:ann
created: 2026-01-02T03:04:05Z
---
Keep sessions in Postgres.
"""
AWKWARD = st.sampled_from(
    ["no", "3.10", "1e3", "null", "~", "a: b", "---", "a #b", "2026-01-01", "\x85"]
)
TEXT = st.text() | AWKWARD
VALUES = st.recursive(
    TEXT | st.booleans() | st.integers(-(10**20), 10**20) | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


def record_of(text, fields):
    try:
        created = datetime(2026, 1, 1, tzinfo=UTC)
        return build_record(text, fields, id="a1", author="human:ann", created=created)
    except InvalidInput:
        return assume(False)


@pytest.mark.parametrize(
    "data",
    [
        FILE.encode("utf-8-sig"),
        FILE.encode("utf-16"),
        FILE.encode("utf-16-be"),
        FILE.replace("\n", "\r\n").encode(),
        FILE.replace("\n", "\r").encode(),
        FILE.replace("---\n", "--- \n").encode(),
        FILE.replace("decided", "Decided").encode(),
        f"\n\n{FILE}".encode(),
        FILE.rstrip().encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(data):
    record = codec.parse(data, "a.md")
    assert record == codec.parse(FILE.encode(), "a.md")
    assert (record.id, record.topic, record.extra) == ("0123456", "no", {"owners": ["ann", "bob"]})


@pytest.mark.parametrize(
    ("changes", "old", "new"),
    [
        ({"status": "open"}, "status: decided  #", "status: open  #"),
        ({"topic": None}, "topic: no\n", ""),
        ({"owners": ["cy"]}, "owners:\n  - ann\n  - bob\n", "owners: [cy]\n"),
        ({"pinned": True}, "kind: decision\n", "kind: decision\npinned: true\n"),
        ({"kind": "fact"}, "kind: decision\n", "kind: fact\ntier: strategic\n"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_rewrite_keeps_comments_order_and_unknown_fields(changes, old, new, newline):
    data = FILE.replace("\n", newline).encode()
    after = with_fields(codec.parse(data, "a.md"), changes)
    expected = FILE.replace(old, new).replace("\n", newline)
    assert codec.rewrite(data, "a.md", after).decode() == expected


@given(TEXT, TEXT, st.lists(TEXT, max_size=3), VALUES)
def test_any_record_reads_back_the_same(text, topic, when, extra):
    record = record_of(text, {"topic": topic, "when": when, "mine": extra})
    assert codec.parse(codec.render(record), "a.md") == record


@given(TEXT, VALUES, VALUES)
def test_any_rewrite_reads_back_as_asked(text, old, new):
    before = record_of("Text.", {"mine": old, "topic": "a"})
    after = replace(record_of(text, {"mine": new}), status="retired")
    assert codec.parse(codec.rewrite(codec.render(before), "a.md", after), "a.md") == after


@given(st.text(alphabet="-:[]{}&*!|>'\"#,?\n\t aid0", max_size=40))
def test_any_frontmatter_is_read_and_rewritten_or_refused(source):
    data = f"---\n{source}\n---\nText.".encode()
    with suppress(InvalidInput):
        after = replace(codec.parse(data, "a.md"), status="retired")
        assert codec.parse(codec.rewrite(data, "a.md", after), "a.md") == after


@given(st.lists(st.sampled_from(["Gitmem-Op: pin", " Gitmem-Id: x", "", "---", "# x"]) | st.text()))
def test_any_reason_reads_back_from_its_commit_message(lines):
    reason = printable("\n".join(lines)).strip()
    message = format_message(Plan("retire", reason=reason, title="x"), actor="human:a", code=None)
    parsed = parse_message(message)
    assert (parsed.reason, parsed.trailers) == (reason, {"Op": "retire", "Actor": "human:a"})


def test_a_field_of_another_kind_keeps_whatever_value_a_file_gave_it():
    fields = {"name": ["ann", "bob"], "release": 2, "candidate": False, "fix": {"by": "bob"}}
    record = record_of("Ask first.", fields)
    assert (record.name, record.extra) == (["ann", "bob"], {})
    assert codec.parse(codec.render(record), "a.md").details == fields
