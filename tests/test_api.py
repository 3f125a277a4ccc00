import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import pytest

import gitmem


def test_the_main_job_from_python(fresh):
    now = datetime(2026, 5, 1, tzinfo=UTC)
    with gitmem.Memory(fresh.path, actor="human:ann", clock=lambda: now) as memory:
        assert memory.init() is True
        old = memory.remember(
            "Keep sessions in Postgres.", kind="decision", expires=date(2027, 1, 1)
        )
        new = memory.remember("Keep sessions in Redis.", supersedes=old.id, why="Speed.")
        found = memory.recall("where do sessions live?")
        assert [match.text for match in found.results] == ["Keep sessions in Redis."]
        assert found.withheld == (gitmem.Withheld(old.id, f"superseded by {new.id}"),)
        event = memory.why(old.id).events[-1]
        assert (event.actor, event.time, event.reason) == ("human:ann", now, "Speed.")
        with pytest.raises(gitmem.NotFound):
            memory.show("ffff")


def test_a_long_lived_reader_sees_each_write_at_once(repo):
    with gitmem.Memory(repo.path) as memory:
        assert memory.recall("deploy day").results == ()
        id = repo.remember("Deploy on Tuesdays.")
        assert [match.id for match in memory.recall("deploy day").results] == [id]
        repo.run("retire", id, "--why", "No.")
        assert memory.recall("deploy day").results == ()
        repo.commit_by_hand({"facts/a.md": "We ship releases on Mondays."})
        assert [match.path for match in memory.recall("deploy day").results] == ["facts/a.md"]


def test_threads_can_share_one_memory(repo):
    with gitmem.Memory(repo.path) as memory, ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(lambda n: memory.remember(f"turn {n}", kind="note").id, range(12)))
        assert {entry.id for entry in memory.list()} == ids and len(ids) == 12


def test_long_work_reports_progress(repo):
    repo.write("CLAUDE.md", "- Use pnpm.\n- Use tabs.\n")
    steps = []
    with gitmem.Memory(repo.path, progress=lambda *step: steps.append(step)) as memory:
        memory.import_files(repo.path / "CLAUDE.md")
    assert {("Reading", 1, 1), ("Indexing", 2, 2), ("Embedding", 2, 2)} <= set(steps)


def test_importing_gitmem_loads_nothing_else():
    script = "import sys; old = set(sys.modules); import gitmem; print(*set(sys.modules) - old)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["gitmem"]


def test_opening_a_memory_does_not_wait_for_the_markdown_parser():
    script = "import sys; from gitmem import Memory; print('markdown_it' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False"]
