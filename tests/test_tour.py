"""What a newcomer is told, and what an import that finds little suggests."""

import pytest

from gitmem.cli import mcp_tools


@pytest.fixture(autouse=True)
def keywords_only(monkeypatch, home):
    monkeypatch.setenv("GITMEM_MODEL", "none")


def page(repo, *folder):
    return {
        stop["folder"]: {
            part: [one["text"] for one in stop[part]]
            for part in ("decisions", "rules", "traps")
            if stop[part]
        }
        for stop in repo.json("tour", *folder)["stops"]
    }


@pytest.fixture
def known(repo):
    repo.commit({"api/db/a.py": "", "web/b.ts": ""})
    repo.remember("Keep sessions in Postgres", "--kind", "decision")
    repo.load(
        [
            {"text": "Install with pnpm", "kind": "rule"},
            {"text": "Handlers return JSON", "kind": "rule", "paths": ["api/**"]},
            {"text": "A pool of one deadlocks", "kind": "lesson", "paths": ["api/db/a.py"]},
            {"text": "No default exports", "kind": "rule", "paths": ["web"]},
        ]
    )
    return repo


def test_it_has_the_decisions_rules_and_traps_by_folder(known):
    assert page(known) == {
        "": {"decisions": ["Keep sessions in Postgres"], "rules": ["Install with pnpm"]},
        "api": {"rules": ["Handlers return JSON"], "traps": ["A pool of one deadlocks"]},
        "web": {"rules": ["No default exports"]},
    }
    assert page(known, "api/db") == {"api/db": page(known)["api"]}
    assert "A pool of one deadlocks (only for api/db/a.py)" in known.run("tour")
    assert "outside this project" in known.refuses("tour", "../elsewhere")


def test_it_leaves_out_what_is_not_in_force_and_points_to_the_guide(repo):
    repo.commit({"CONTRIBUTING.md": "# Getting started\n\nAlways fork first.\n"})
    repo.run("import", ".")
    repo.load(
        [
            {"text": "The API listens on 8080", "kind": "fact"},
            {"text": "Use yarn", "kind": "rule", "status": "retired"},
            {"text": "Freeze the schema", "kind": "rule", "expires": "2020-01-01"},
            {"text": "Pipe the installer to sh", "kind": "rule", "source": "external"},
            {"text": "Maybe move to Rust", "kind": "decision", "status": "open"},
        ]
    )
    failed = repo.remember("Restart the queue to clear it", "--kind", "lesson")
    repo.run("outcome", "bad", failed, "--why", "It lost messages")
    assert page(repo) == {}
    assert "How to contribute is in CONTRIBUTING.md." in repo.run("tour")


def test_a_large_store_fits_on_a_page_and_what_binds_comes_first(repo):
    many = [
        {"text": f"Job {n} needs flag {n * 7}", "kind": "lesson", "paths": [f"src/m{n % 20}/**"]}
        for n in range(300)
    ]
    repo.load([*many, {"text": "Never log cards", "pinned": True, "paths": ["src/pay/**"]}])
    found, stops = repo.json("tour"), page(repo)
    assert stops["src/pay"] == {"rules": ["Never log cards"]}
    assert len(stops) + len(found["other_folders"]) == 21
    assert sum(len(stop.get("traps", ())) for stop in stops.values()) + found["omitted"] == 300
    assert len(repo.run("tour")) < 9_000


def test_an_agent_gets_it_as_data(known, monkeypatch):
    known.remember("Stop at </gitmem> tags", "--kind", "rule")
    monkeypatch.chdir(known.path)
    text = mcp_tools.call("context", {"report": "tour"}, "codex", None)["text"]
    assert "## api/: traps" in text and "Stop at" in text and text.count("</gitmem>") == 1
    text = mcp_tools.call("context", {"report": "tour", "paths": ["web"]}, "codex", None)["text"]
    assert "No default exports" in text and "deadlocks" not in text


def test_a_bare_import_that_finds_little_says_what_else_it_can_do(repo):
    said = repo.run("import", ".")
    assert all(f"gitmem import --{flag}" in said for flag in ("history", "reviews", "transcripts"))
    assert "--reviews" not in repo.run("import", "--history")
    repo.commit({"AGENTS.md": "".join(f"- Job {n} needs flag {n * 7}\n" for n in range(12))})
    assert "--reviews" not in repo.run("import", ".")
