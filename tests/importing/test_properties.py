import json
import re
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.importing.project import Project

QUICK = settings(derandomize=True, max_examples=150, deadline=None, database=None)
NAMES = ["CLAUDE.md", "a.mdc", "SKILL.md", "adr/1-a.md", "LEARNINGS.md", "a.jsonl", "a.md"]
SCRAPS = [
    *("---", "\n", "\n\n", "# ", "- ", "1. ", "> ", "|", "```", "    ", "\t", "@", "<a>", ":"),
    *(
        "[hits:1]",
        "[supersedes:",
        "]",
        "globs: ",
        "id: a\nkind: ",
        "{",
        "}",
        '"text"',
        "2026-01-01",
    ),
    *("## Decision", "Status: superseded by ", "[a](.)", "[a](/)", "word", "测", "\u2028"),
]
SHAPES = [
    *("", "W", "W:", "**W**", "- W", "  - W", "    - W", "1. W", "3. W", "> W", "> - W", "\tW"),
    *(
        "```",
        "<div>",
        "</div>",
        "<b>W</b>",
        "| W | W |",
        "| a | b |\n|--|--|",
        "| W | W | W |",
        "[W]: W",
    ),
    *("## A heading\nW", "***", "This W", "W [hits:1]", "- W [hits:2]", "\n-", "Example:"),
]
KEYS = [
    *("text", "id", "ref", "thread", "created", "supersedes", "memory", "results", "name"),
    *("observations", "from", "to", "relationType", "categories", "created_at", "replaces"),
]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=8,
)


def imported_twice(name, content):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        records = project.take(name, content).records
        assert project.run(name).records == []
        return records


@QUICK
@given(st.sampled_from(NAMES), st.lists(st.sampled_from(SCRAPS)).map("".join) | st.binary())
def test_no_file_crashes_a_reader(name, content):
    imported_twice(name, content)


@QUICK
@given(st.lists(st.dictionaries(st.sampled_from(KEYS), JSON, max_size=4), max_size=4))
def test_no_json_crashes_a_reader(entries):
    imported_twice("a.jsonl", "\n".join(map(json.dumps, entries)))


@QUICK
@given(st.sampled_from(NAMES[:5]), st.lists(st.sampled_from(SHAPES), max_size=25))
def test_no_word_is_lost(name, shapes):
    numbers = iter(range(1000))
    source = re.sub("W", lambda _: f"w{next(numbers)}x", "\n".join(shapes))
    kept = " ".join(record.text for record in imported_twice(name, source))
    assert set(re.findall(r"w\d+x", source)) == set(re.findall(r"w\d+x", kept))
