import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.repos import Repo
from tests.talks import Talk

PNPM = {
    "text": "这个项目用 pnpm，不用 npm。",
    "quote": "以后用 pnpm，别用 npm",
    "guard_command": ["npm install", "npm i"],
    "breaks": ["npm install left-pad"],
    "keeps": ["npm view left-pad"],
}
SAID = "不对，以后用 pnpm，别用 npm。再试一次"


def day(n):
    """Day 0 is a Tuesday."""
    return f"2026-03-{3 + n:02}T10:00:00Z"


@dataclass
class Reader:
    """Stands in for an agent's program. It keeps each request, and gives a set answer."""

    repo: Repo
    folder: Path

    def does(self, script, name="claude"):
        program = self.folder / name
        program.write_text(f'#!/bin/sh\ncat >> "{self.folder}/{name}.requests"\n{script}\n')
        program.chmod(0o755)

    def answers(self, *items, name="claude"):
        (self.folder / "answer").write_text(json.dumps(items), encoding="utf-8")
        self.does(f'cat "{self.folder}/answer"', name)

    def requests(self, name="claude"):
        """The data of each request."""
        file = self.folder / f"{name}.requests"
        lines = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
        return [json.loads(line) for line in lines if line.startswith("{")]

    def hears(self, prompt, *items, on=0, session=None):
        """One conversation of one prompt, which is then read. Returns the job's report."""
        talk = Talk(self.repo, session or f"said-{on}", now=day(on))
        talk.start(), talk.prompt(prompt), talk.stop()
        self.answers(*items)
        return self.repo.json("run", "capture", now=day(on))

    def keeps(self, prompt, item, on=0):
        """Returns the new rule's id."""
        report = self.hears(prompt, item, on=on)
        kept = [step["ids"][0] for step in report["steps"] if step["rule"] == "kept"]
        assert len(kept) == 1, report
        return kept[0]

    def set(self, text):
        Path(os.environ["GITMEM_SETTINGS"]).write_text(text)


@pytest.fixture
def reader(repo, tmp_path, home, monkeypatch):
    if os.name != "posix":
        pytest.skip("the stand-in is a shell script")
    (folder := tmp_path / "programs").mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GITMEM_SETTINGS", str(home / "settings.toml"))
    repo.run("connect", "claude-code")
    stand_in = Reader(repo, folder)
    stand_in.answers()
    return stand_in


def standing(repo, **options):
    """The texts of the memories in force, but for frictions."""
    found = repo.json("list", **options)["results"]
    in_force = (one for one in found if one["status"] in ("active", "decided", "open"))
    return sorted(one["text"] for one in in_force if one["kind"] != "friction")
