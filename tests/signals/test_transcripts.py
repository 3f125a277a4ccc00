import json
import tracemalloc
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitmem.importing.transcripts import (
    codex_exit_code,
    formats,
    memory_folders,
    memory_notes,
    open_tasks,
    read_turns,
    transcripts_of,
)
from gitmem.importing.transcripts.formats import events_of
from tests.signals.conversations import claude, codex, cursor, folder_of, gemini, record, save

AGENTS = [claude, codex, gemini, cursor]
STEPS = [
    ("user", "Fix the café build"),
    ("tasks", {"Old": "pending"}),
    ("command", "make lint", "out\nError: boom", 2),
    ("command", "make check", "fine", 0),
    ("tasks", {"Look": "completed", "Mend": "in_progress", "Tell": "pending"}),
    ("agent", "Done."),
]
TURNS = [
    ("user", "Fix the café build", "", False),
    ("command", "make lint", "out\nError: boom", True),
    ("command", "make check", "fine", False),
    ("agent", "Done.", "", False),
]


def read(file, **options):
    return [(t.role, t.text, t.output, t.failed) for t in read_turns(file, **options)]


@pytest.mark.parametrize("agent", AGENTS)
def test_every_format_gives_the_same_turns(agent, home, tmp_path):
    file = record(agent, STEPS, home, tmp_path)
    assert open_tasks(file) == ["Mend", "Tell"]
    if agent is cursor:
        assert [turn[:2] for turn in read(file)] == [turn[:2] for turn in TURNS]
    else:
        assert read(file) == TURNS
        assert read_turns(file)[0].time == datetime(2026, 3, 1, 9, tzinfo=UTC)


def test_bad_lines_and_other_encodings(home, tmp_path):
    file = record(claude, STEPS, home, tmp_path)
    text = file.read_text()
    junk = b'\xff\n[1]\n{"message": 3, "type": "user"}\n' + b"[" * 9000 + b'\n{"type": "us'
    for data in (text.encode("utf-8-sig") + junk, text.replace("\n", "\r\n").encode("utf-16")):
        file.write_bytes(data)
        assert read(file) == TURNS
    assert read(tmp_path) == read(tmp_path / "none") == open_tasks(tmp_path / "none") == []


def test_a_denied_command_is_neither_failure_nor_success(home, tmp_path):
    file = record(claude, STEPS, home, tmp_path)
    file.write_text(file.read_text().replace("Exit code 2", "The user rejected this"))
    assert read(file) == [TURNS[0], *TURNS[2:]]


def test_gemini_once_saved_a_single_object(tmp_path):
    whole = json.dumps({"messages": list(gemini(STEPS, tmp_path))}, indent=2)
    assert read(save(tmp_path / "session.json", whole)) == TURNS


def test_a_huge_line_is_never_held_and_the_tail_can_be_read_alone(home, tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_LINE_BYTES", 10_000)
    file = record(codex, [("user", "x" * 2_000_000), *STEPS], home, tmp_path)
    tracemalloc.start()
    turns, peak = read(file), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert turns == TURNS and peak < 500_000
    assert read(file, tail_bytes=600) == TURNS[-1:]
    assert [codex_exit_code(file, id) for id in ("c3", "c4", "c", "")] == [2, 0, None, None]


def test_claudes_tasks_made_one_by_one(tmp_path):
    blocks = []
    for n in "12":
        blocks += [
            {"type": "tool_use", "id": n, "name": "TaskCreate", "input": {"subject": f"Step {n}"}},
            {"type": "tool_result", "tool_use_id": n, "content": f"Task #{n} created successfully"},
        ]
    done = {"taskId": "1", "status": "completed"}
    blocks.append({"type": "tool_use", "name": "TaskUpdate", "input": done})
    line = json.dumps({"type": "assistant", "message": {"content": blocks}})
    assert open_tasks(save(tmp_path / "t.jsonl", line)) == ["Step 2"]


WORDS = st.sampled_from(
    [
        *("type", "message", "content", "payload", "item", "user", "gemini", "toolCalls"),
        *("item_completed", "CommandExecution", "command", "tool_result", "result", "output"),
    ]
)
SHAPES = st.recursive(
    WORDS | st.none() | st.integers(),
    lambda v: st.lists(v) | st.dictionaries(WORDS, v),
    max_leaves=6,
)


@settings(max_examples=30)
@given(st.dictionaries(WORDS, SHAPES, max_size=3))
def test_no_shape_of_line_raises(line):
    list(events_of(line))


def test_only_this_projects_transcripts(home, tmp_path):
    root, linked = tmp_path / "a" / "b", tmp_path / "linked"
    save(root / ".git/worktrees/linked/gitdir", f"{linked}/.git\n")
    save(root / ".git/worktrees/linked/commondir", "../..\n")
    save(linked / ".git", f"gitdir: {root}/.git/worktrees/linked\n")
    (root / "vendored/.git").mkdir(parents=True)
    ours = [record(agent, STEPS, home, root) for agent in AGENTS]
    for agent in (claude, codex, gemini):
        ours += [record(agent, STEPS, home, p, p.name) for p in (root / "src", linked)]
        for other in (tmp_path / "a" / "b2", root / "vendored"):
            record(agent, STEPS, home, other, other.name)
    record(claude, STEPS, home, tmp_path / "a-b", "same-slug")
    assert sorted(transcripts_of(root)) == sorted(transcripts_of(linked)) == sorted(ours)


def test_memory_folders_follow_the_agents_variables(tmp_path, monkeypatch):
    root, moved = tmp_path / "shop", tmp_path / "moved"
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(moved / ".claude"))
    monkeypatch.setenv("CODEX_HOME", str(moved / ".codex"))
    others = f"# Task Group: other\napplies_to: cwd={root}-two\n- Theirs\n"
    index = save(moved / ".codex/memories/MEMORY.md", others)
    note = save(folder_of(claude, moved, root) / "memory/a.md", "A note")
    save(folder_of(claude, moved, f"{root}-two") / "memory/a.md", "Theirs")
    assert memory_folders(root) == [note.parent]
    save(index, f"{others}# Task Group: shop\napplies_to: cwd={root}; x\n- Ours\n### keywords\n- a")
    assert memory_folders(root) == [note.parent, index.parent]
    assert memory_notes(index.parent, root)[index].split() == ["#", "shop", "-", "Ours"]
