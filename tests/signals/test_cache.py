import json

import pytest

from gitmem.agents.prompt_cache import compare

START, END = "You are a careful agent.\n", "\nKeep sessions in Postgres.\nThe end."


@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        ("Now: 2026-03-01T10:00:09Z.", "Now: 2026-03-01T10:02:11Z.", "clock"),
        ("Today is Friday, May 1.", "Today is Saturday, May 2.", "clock"),
        ("Used 9 times", "Used 10 times", "counter"),
        ("score 0.8", "score 0.85", "counter"),
        ("Session 3fa91c07d2 began", "Session 91be04c5aa began", "An id"),
        ("- one\n- two\n- three", "- three\n- one\n- two", "same lines"),
        ('{"a": 1, "b": 2}', '{"b": 2, "a": 1}', "same words"),
        ("one\ntwo", "one\r\ntwo", "white space"),
        ("- 2026-01-01 old", "- 2026-01-02 new\n- 2026-01-01 old", "inserted"),
        ("Use tabs.", "Use only tabs.", "inserted"),
        ("one\ntwo", "two", "removed"),
        ("Use tabs.", "Use spaces.", "edited"),
    ],
)
def test_causes_in_text(a, b, cause):
    found = compare((START + a + END).encode(), (START + b + END).encode())
    assert cause in found.cause and found.place == "line 2" and 0 < found.reusable < 1


def test_same_appended_and_binary():
    assert compare(b"ab", "ab".encode("utf-16")).identical and compare(b"", b"").reusable == 1
    found = compare(b"ab", b"abcd").to_json()
    assert (found["offset"], found["reusable"]) == (2, 0.5) and "only appends" in found["cause"]
    assert not compare(b"\xff\x00\x01", b"[" * 9000).identical


def tool(name, description="Does it", keys="ab"):
    schema = {"properties": {key: {"type": "string"} for key in keys}}
    return {"name": name, "description": description, "parameters": schema}


def anthropic(tools, system, said):
    messages = [{"role": "user", "content": text} for text in said]
    marked = {"type": "text", "text": said[-1], "cache_control": {"type": "ephemeral"}}
    messages[-1]["content"] = [marked]
    return {"messages": messages, "system": system, "tools": tools}


def chat(tools, system, said):
    messages = [{"role": "user", "content": text} for text in (system, *said)]
    return {"messages": messages, "tools": [{"type": "function", "function": t} for t in tools]}


def responses(tools, system, said):
    items = [{"role": "user", "content": text} for text in said]
    return {"input": items, "instructions": system, "tools": tools}


def gemini(tools, system, said):
    return {
        "contents": [{"role": "user", "parts": [{"text": text}]} for text in said],
        "systemInstruction": {"parts": [{"text": system}]},
        "tools": [{"functionDeclarations": tools}],
    }


BASE = {"tools": [tool("read"), tool("write")], "system": "It is 10:00.", "said": ["Hi", "Go"]}


def between(provider, model="m", **changes):
    first = provider(**BASE) | {"model": "m", "metadata": {"id": 1}}
    second = provider(**BASE | changes) | {"model": model, "temperature": 1}
    return compare(json.dumps(first).encode(), json.dumps(second, indent=1).encode())


@pytest.mark.parametrize("provider", [anthropic, chat, responses, gemini])
def test_causes_in_request_bodies(provider):
    assert between(provider).identical
    causes = {
        "only appends": {"said": ["Hi", "Go", "On"]},
        "inserted": {"said": ["Hi", "Well", "Go"]},
        "removed": {"said": ["Go"]},
        "clock": {"system": "It is 10:01.", "said": ["Bye"]},
        "same tools": {"tools": [tool("write"), tool("read")], "system": "Other"},
        "same keys": {"tools": [tool("read", keys="ba"), tool("write")]},
        "tool run was added": {"tools": [*BASE["tools"], tool("run")]},
        "tool write changed": {"tools": [tool("read"), tool("write", "Does more")]},
        "model": {"model": "n"},
    }
    for cause, changes in causes.items():
        assert cause in between(provider, **changes).cause


def test_the_place_and_both_sides_are_shown_but_no_secret():
    found = between(anthropic, tools=[tool("read"), tool("write", "Does more")])
    assert (found.place, found.a, found.b) == ("tools[1].description", "Does it", "Does more")
    assert "a1B2" not in between(anthropic, system="It is ghp_" + "a1B2c3D4e5" * 4).b
