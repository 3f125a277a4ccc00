import json
from dataclasses import replace

import pytest

from gitmem.importing.export import to_jsonl, to_markdown
from gitmem.records.fields import build_record
from tests.importing.project import NOW


def lines(*entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def record(id, text, **fields):
    return build_record(text, fields, id=id, author="agent:bo", created=NOW)


def test_only_text_is_required_and_it_is_kept_verbatim(project):
    text = "# A [hits:3]\n- b\n- c"
    [r] = project.read("a.jsonl", lines({"text": text, "score": 1, "ref": 7}))
    assert (r.text, r.hits, r.ref, "score" in r.extra) == (text, 0, "7", False)


def test_bad_lines_are_named_and_the_rest_is_read(project):
    source = '{"text": "a"}\n{"text": \n[1]\n{"text": " "}\n{"text": "b", "hits": -1}\n{"text":"c"}'
    plan = project.take("a.jsonl", source)
    assert [r.text for r in plan.records] == ["a", "c"]
    assert [(p.line, p.message) for p in plan.problems] == [
        (2, "not valid JSON: expecting value at column 10"),
        (3, 'record 1: it is not a JSON object; write {"text": "..."}'),
        (4, "the text is empty; say what to remember"),
        (5, "hits: '-1' is not a whole number, zero or more"),
    ]


def test_export_import_export_is_identical(project):
    exported = to_jsonl(
        [
            record("b", "New\u2028[hits:1]", supersedes=["a", "d"], thread="t", ref="1", hits=4),
            record("a", "Old", status="superseded", thread="t", ref="1", Odd={"x": [1, None]}),
            record("c", "Old", status="retired", pinned=True, paths=["*.{a,b}"]),
            record("d", "Reopened", status="open"),
        ]
    )
    assert to_jsonl(project.read("a.jsonl", exported)) == exported
    assert project.read("a.jsonl", exported) == []


@pytest.mark.parametrize("key", [{"id": "k"}, {"thread": "t", "ref": "k"}])
def test_the_same_key_with_other_text_supersedes_and_can_go_back(project, key):
    for text in ("one", "two", "one"):
        assert project.texts("a.jsonl", lines({**key, "text": text})) == [text]
        assert project.texts("a.jsonl", lines({**key, "text": text})) == []
        assert project.standing() == [text]


def test_two_versions_in_one_file_leave_the_later(project):
    source = lines({"ref": "k", "text": "one"}, {"ref": "k", "text": "two"})
    project.read("a.jsonl", source)
    assert (project.read("a.jsonl", source), project.standing()) == ([], ["two"])


@pytest.mark.parametrize("key", [{}, {"ref": "k"}])
def test_an_entry_edited_in_gitmem_is_not_brought_back(project, key):
    project.read("a.jsonl", lines({**key, "text": "one"}))
    project.change("m1", text="edited")
    assert project.run("a.jsonl").records == []


def test_facts_merge_by_content_but_distinct_notes_do_not(project):
    note = {"text": "ok", "kind": "note"}
    notes = [note | {"ref": 1}, note | {"ref": 2}, note | {"thread": "t"}]
    source = lines({"text": "a"}, {"text": "a"}, *notes, note | {"created": "2026-01-01"})
    assert project.texts("a.jsonl", source) == ["a", "ok", "ok", "ok", "ok"]
    assert project.texts("a.jsonl", source) == []


def test_positions_continue_within_a_thread(project):
    project.read("a.jsonl", lines({"text": "a", "thread": "t"}, {"text": "b", "thread": "t"}))
    later = lines({"text": "c", "thread": "t"}, {"text": "d", "thread": "u"}, {"text": "e"})
    assert [r.position for r in project.read("b.jsonl", later)] == [2, 0, None]


def test_mcp_graph(project):
    source = lines(
        {"type": "entity", "name": "API", "entityType": "service", "observations": ["Port 80"]},
        {"type": "entity", "name": "Bo", "entityType": "person", "observations": []},
        {"type": "relation", "from": "Bo", "to": "API", "relationType": "works_on"},
    )
    expected = ["API (service): Port 80", "Bo (person)", "Bo works on API."]
    assert project.texts("memory.json", source) == expected
    [edit] = project.read("memory.json", source.replace("80", "81"))
    assert (edit.supersedes, edit.source) == (("m1",), "inferred")


@pytest.mark.parametrize("wrapper", [None, "results", "memories"])
def test_mem0_export(project, wrapper):
    entry = {"id": "u-1", "memory": "Likes tea", "user_id": "bo", "categories": ["food"]}
    entries = [entry | {"created_at": "2025-01-01T20:00:00.5-07:00", "metadata": None}]
    source = json.dumps({wrapper: entries} if wrapper else entries, indent=2)
    [r] = project.read("out.json", source)
    assert (r.text, r.topic, r.source, r.created.day) == ("bo: Likes tea", "food", "inferred", 2)
    [edit] = project.read("later.json", source.replace("tea", "strong coffee"))
    assert edit.supersedes == ("m1",)


def test_markdown_export_is_readable_and_not_taken_in_again(project):
    rule = record("b", "Ask first", kind="rule", topic="git", paths=["a/**"])
    page = to_markdown([replace(record("a", "Port 80"), status="retired"), rule])
    assert page.split("\n\n")[2:] == [
        "## Rules",
        "### git",
        "- Ask first\n  (`b`; 2027-01-15; agent:bo; for `a/**`)",
        "## Facts",
        "- Port 80\n  (`a`; 2027-01-15; agent:bo; **retired**)\n",
    ]
    plan = project.take("MEMORY.md", page)
    assert plan.records == []
    assert "JSON Lines" in plan.problems[0].message


def test_json_copied_from_a_chat_is_read(project):
    source = '```json\n[\n  {\n    "Text": "a", // first\n  },\n]\n```'
    assert project.texts("a.json", source) == ["a"]


def test_an_empty_export_is_a_problem(project):
    [problem] = project.take("a.jsonl", "").problems
    assert problem.message == "the file is empty; export it again"
