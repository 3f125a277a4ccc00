"""A store of format 1, as gitmem wrote it. Every later version must open it whole.

The folder holds each store as a git bundle, and `expected.json`, which is what gitmem then read.
"""

import json
from pathlib import Path

import pytest

from tests.repos import Repo

FIXTURE = Path(__file__).with_name("format-1")
NOW = "2026-03-05T10:00:00Z"


def holds(now, then):
    """Later versions may add keys."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def reading(repo):
    def read(*command):
        return json.loads(repo.run(*command, "--json", now=NOW))

    memories = [
        {k: v for k, v in entry.items() if k != "warnings"} for entry in read("list")["results"]
    ]
    return {
        "memories": memories,
        "events": read("log")["events"],
        "proposals": [
            {key: one[key] for key in ("name", "ids", "reason")}
            for one in read("review", "list")["proposals"]
        ],
        "settings": read("policy")["settings"],
        "journal": read("journal", "2026-03-03"),
        "cases": [
            {key: one[key] for key in ("name", "situation")} for one in read("eval")["results"]
        ],
        "core": read("context")["ids"],
    }


@pytest.fixture
def opened(fresh, home, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")
    places = {
        "project": fresh.path,
        "private": fresh.path / ".git/gitmem/private.git",
        "user": home / "user.git",
    }
    for name, place in places.items():
        if name != "project":
            fresh.git("init", "--quiet", "--bare", place)
        Repo(place).git("fetch", "--quiet", FIXTURE / f"{name}.bundle", "refs/*:refs/*")
    return fresh


def test_it_reads_as_it_did(opened):
    now = reading(opened)
    expected = json.loads((FIXTURE / "expected.json").read_bytes())
    assert set(expected.pop("core")) <= set(now["core"])  # later versions may load more
    for part, then in expected.items():
        assert holds(now[part], then), part
    assert opened.json("status")["problems"] == [] and opened.json("check")["ok"]


def test_work_goes_on_in_it(opened):
    [name] = opened.waiting()
    opened.run("review", "approve", name, now=NOW)
    [id] = opened.recall("tabs", "--kind", "rule")
    opened.run("edit", id, "--topic", "style", now=NOW)
    assert "# as typed by hand" in opened.file_of(id)[1] and opened.show(id)["owner"] == "no"
    assert opened.json("run", "nightly", now=NOW)["commits"] and opened.json("check")["ok"]
