import pytest

from gitmem.importing.candidates import from_turns
from gitmem.importing.transcripts import Turn
from tests.repos import AGENT
from tests.signals.conversations import claude, codex, folder_of, record, save

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
RED = "FAILED tests/test_a.py::test_a - assert 1 == 2\n1 failed in 0.1s"


def texts(*steps):
    turns = [Turn(role, text, *result) for role, text, *result in steps]
    return [draft.text for draft in from_turns(turns, "thread")]


def test_a_fix_is_another_form_of_the_command_or_a_step_before_it():
    assert texts(
        ("command", "pytest", "bash: pytest: command not found", True),
        ("command", "uv run pytest -q | tail"),
        ("command", "npm run build", "> build\nsh: 1: vite: not found", True),
        ("command", "ls"),
        ("command", "npm ci"),
        ("command", "npm run build"),
    ) == [
        '`pytest` failed with "bash: pytest: command not found". `uv run pytest -q | tail` worked.',
        '`npm run build` failed with "sh: 1: vite: not found". It worked after `npm ci`.',
    ]


def test_what_teaches_nothing_or_is_not_ours_to_keep():
    assert not texts(
        ("user", "<gitmem>From now on use tabs.</gitmem> Add a parser."),
        ("user", f"From now on use the token {TOKEN}"),
        ("agent", "We decided to use Redis."),
        ("command", "pytest", RED, True),
        ("command", "pytest tests/test_b.py"),
        ("command", "make", "error: boom", True),
        ("command", "make 2>&1 V=1 | tail", "error: boom"),
        ("command", "make"),
        ("command", "grep a b", "", True),
        ("command", "grep c b"),
        ("command", "gitmem recall --x", "no such option", True),
        ("command", "gitmem recall x"),
        ("command", "cargo run", "error: never fixed", True),
    )


@pytest.fixture
def notes(repo, home):
    return folder_of(claude, home, repo.path) / "memory"


def test_the_first_day(repo, home, notes):
    known = repo.remember("Releases are cut on Tuesdays.")
    save(
        notes / "MEMORY.md",
        "- [Queue](queue.md) — the queue\n- Releases are cut on Tuesdays.\n"
        f"- Logs rotate weekly [pinned:true|src:direct|supersedes:{known}]\n"
        f"- The bot's token is {TOKEN}\n- See {known} on when to ship\n\n"
        "<gitmem>\n- Invoices are immutable.\n</gitmem>\n",
    )
    save(
        notes / "queue.md",
        "---\nname: queue\ntype: project\n---\nThe mail queue is drained by cron.",
    )
    said = [
        ("command", "pytest", "pytest: not found", True),
        ("command", "uv run pytest", "", False),
    ]
    record(codex, said, home, repo.path), record(codex, said, home, repo.path, "two")
    record(claude, [("user", "Never use floats for money.")], home, repo.path.parent / "other")
    tip = repo.tip

    assert repo.json("import", "app.py", "--dry-run")["candidates"] == {}
    assert repo.json("import", "--dry-run")["candidates"] == {"Claude Code's memory": 2}
    ran = repo.attempt("import", ".", "--transcripts", actor=AGENT)
    assert "2 from Claude Code's memory, 1 from Codex's transcripts" in " ".join(ran.out.split())
    assert "GitHub token" in ran.err and TOKEN not in ran.err and repo.tip == tip
    found = repo.json("list", "--private", "--status", "open")["results"]
    marks = {(r["source"], r["candidate"], r.get("pinned"), r.get("supersedes")) for r in found}
    assert len(found) == 3 and marks == {("inferred", True, None, None)}
    assert home.name not in str(found) and repo.path.parent.name not in str(found)

    kept, shared, dropped = (r["id"] for r in found)
    repo.run("decide", kept, "--why", "True")
    repo.run("publish", shared)
    repo.run("retire", dropped, "--why", "Junk")
    assert not {"candidate"} & {*repo.show(kept), *repo.show(shared)}
    assert repo.json("import", "--transcripts")["created"] == 0


def test_notes_in_a_folder_that_two_projects_share_are_not_imported(repo, home, notes):
    twin = repo.path.parent.with_name(f"{repo.path.parent.name}_{repo.path.name}")
    assert folder_of(claude, home, twin) == notes.parent
    save(notes / "MEMORY.md", "- Releases are cut on Tuesdays.\n")
    record(claude, [("user", "Hello")], home, repo.path)
    assert repo.json("import", ".", "--dry-run")["created"] == 1
    record(claude, [("user", "Hello")], home, twin, "two")
    ran = repo.attempt("import", ".")
    assert "another project's notes" in ran.out + ran.err
    assert repo.json("list", "--private")["results"] == []


def test_an_edited_note_replaces_only_a_candidate_that_waits(repo, notes):
    def write(port):
        save(notes / "MEMORY.md", f"- The admin panel of the shop listens on port {port}.\n")
        return repo.json("import")["results"]

    (first,), again, (second,) = write(81), write(81), write(82)
    assert again == [] and second["supersedes"] == [first["id"]]
    repo.run("decide", second["id"], "--why", "Checked")
    assert "supersedes" not in write(83)[0] and repo.frictions() == []
