"""Files from public repositories, which are kept outside this one."""

import json
import re
from pathlib import Path

import pytest

from tests.importing.project import Project

DATA = Path(__file__).parents[3] / "shared" / "data" / "real-files"
FILES = sorted(p for p in DATA.rglob("*") if p.is_file() and p.name != "LICENSE.txt")
# Headings, includes, lone HTML tags and code fences are structure, not statements.
STRUCTURE = re.compile(r"\s*(#+ .*|@\S+|</?\w+>|```.*)\s*")

pytestmark = pytest.mark.skipif(not FILES, reason="../shared/data/real-files is not there")


def restored(path):
    return re.sub(r"(^|/)dot-", r"\1.", path.as_posix()).replace(".md.txt", ".md")


def words(text):
    return re.findall(r"[^\W_]+", text)


def statements(path):
    """Each line's words, found without the code under test."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".jsonl":
        for entry in map(json.loads, text.splitlines()):
            if entry["type"] == "relation":
                yield words(f"{entry['from']} {entry['relationType']} {entry['to']}")
            yield from (words(f"{entry['name']} {o}") for o in entry.get("observations", ()))
        return
    for line in re.sub(r"\A---\n.*?\n---\n", "", text, flags=re.DOTALL).splitlines():
        if not STRUCTURE.fullmatch(line):
            yield words(re.sub(r"^\s*\d+\. |<!-- \w+ -->|</?(details|summary)>", "", line))


def in_order(needle, memory):
    remaining = iter(memory)
    return all(word in remaining for word in needle)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(DATA).as_posix())
def test_no_statement_is_lost_and_a_second_import_adds_nothing(project: Project, path):
    repository = DATA / path.relative_to(DATA).parts[0]
    for file in (file for file in FILES if file.is_relative_to(repository)):
        project.write(restored(file.relative_to(repository)), file.read_bytes())
    name = restored(path.relative_to(repository))
    plan = project.run(name)
    memories = [words(record.text) for record in plan.records]
    assert all("not followed" in problem.message for problem in plan.problems)
    assert memories

    def kept(line):
        # A long line may be cut between sentences, into neighbouring memories.
        runs = ([w for m in memories[n : n + 3] for w in m] for n in range(len(memories)))
        return any(in_order(line, m) for m in memories) or (
            len(line) > 30 and any(in_order(line, run) for run in runs)
        )

    assert [" ".join(line) for line in statements(path) if not kept(line)] == []
    again = project.run(name)
    assert (again.records, again.gone, again.problems) == ([], [], plan.problems)
