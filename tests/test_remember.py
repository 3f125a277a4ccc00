import re

import frontmatter
import pytest

import gitmem
from tests.repos import AGENT

SESSIONS = "Keep sessions in Postgres, not Redis: they must survive a failover."


def test_a_decision_is_one_markdown_file_in_the_documented_form(repo):
    id = repo.remember(SESSIONS, "--kind", "decision", "--topic", "storage")
    path = f"decisions/2026-03/keep-sessions-in-postgres-not-redis-they-must-{id}.md"
    assert repo.show(id)["path"] == path
    assert repo.git("show", f"gitmem/main:{path}") == (
        f"---\nid: {id}\nstatus: decided\nkind: decision\ntier: strategic\ntopic: storage\n"
        "refresh: 2026-06-03\nsource: direct\nauthor: human:alice\ntrust: 1.0\n"
        f"created: 2026-03-03T10:00:00Z\nhits: 0\n---\n{SESSIONS}"
    )


def test_the_commit_says_who_why_and_at_which_code(repo):
    id = repo.remember("Use pnpm.", "--why", "The lock file is pnpm's.", actor=AGENT)
    assert repo.git("log", "-1", "--format=%an|%cn|%aI%n%B", "gitmem/main").replace(
        "Z", "+00:00"
    ) == (
        "claude-code|alice|2026-03-03T10:00:00+00:00\n"
        "remember: Use pnpm.\n\nThe lock file is pnpm's.\n\n"
        f"Gitmem-Op: remember\nGitmem-Id: {id}\nGitmem-Actor: {AGENT}\n"
        "Gitmem-Conversation: a19c03b31267\n"
        f"Gitmem-Version: {gitmem.__version__}\n"
        f"Gitmem-Code: {repo.git('rev-parse', 'HEAD')}"
    )


@pytest.mark.parametrize(
    ("variable", "author"),
    [
        ("CLAUDECODE", "agent:claude-code"),
        ("CODEX_THREAD_ID", "agent:codex"),
        ("GEMINI_CLI", "agent:gemini"),
        ("CURSOR_AGENT", "agent:cursor"),
    ],
)
def test_a_call_from_an_agents_shell_is_an_inference(repo, variable, author):
    shown = repo.show(repo.remember("The build takes nine minutes.", **{variable: "1"}))
    assert (shown["author"], shown["source"], shown["trust"]) == (author, "inferred", 0.7)


@pytest.mark.parametrize(
    "topic", ["no", "3.10", "10:00", "0123456", "12e3456789", "a: b", "#x", "*"]
)
def test_a_topic_stays_text_for_gitmem_and_for_other_yaml_readers(repo, topic):
    shown = repo.show(repo.remember("A fact.", "--topic", topic))
    file = repo.git("show", f"gitmem/main:{shown['path']}")
    assert shown["topic"] == frontmatter.loads(file)["topic"] == topic


def test_fields_of_the_callers_own_are_kept_and_typed(repo):
    id = repo.remember("A fact.", "--field", "ticket=0042", "--field", "n=3", "--field", "ref=7")
    shown = repo.show(id)
    assert (shown["ticket"], shown["n"], shown["ref"]) == ("0042", 3, "7")


def test_text_can_come_from_standard_input_however_it_was_saved(repo):
    id = repo.remember("-", stdin="Café one\r\n---\r\ntwo\r\n".encode("utf-16"))
    assert repo.show(id)["text"] == "Café one\n---\ntwo"


def test_a_reason_cannot_forge_a_trailer(repo):
    reason = "Because.\n\nGitmem-Actor: human:boss\n---\nGitmem-Op: pin"
    id = repo.remember("A fact.\n\nGitmem-Actor: human:boss", "--why", reason, actor=AGENT)
    message = repo.git("log", "-1", "--format=%B", "gitmem/main")
    assert re.findall("(?m)^Gitmem-Actor: (.*)", message) == [AGENT]
    [event] = repo.json("why", id)["events"]
    assert (event["actor"], event["op"], event["reason"]) == (AGENT, "remember", reason)


def test_terminal_escapes_and_markup_are_shown_as_text(repo):
    id = repo.remember("Colour \x1b[31mred and [bold]loud[/bold]")
    assert "Colour \\x1b[31mred and [bold]loud[/bold]" in repo.run("show", id)
    assert "\x1b" not in repo.run("list") + repo.run("log") + repo.git("log", "gitmem/main")


def test_a_supersede_is_one_commit_and_keeps_kind_topic_and_scope(repo):
    old = repo.remember(SESSIONS, "--kind", "decision", "--topic", "storage", "--path", "*.{a,b}")
    before = repo.tip
    new = repo.show(repo.remember("Keep sessions in Redis.", "--supersedes", old[:5]))
    assert repo.git("rev-parse", "gitmem/main~") == before
    assert repo.show(old)["status"] == "superseded"
    assert [new[key] for key in ("supersedes", "kind", "topic", "paths")] == [
        [old],
        "decision",
        "storage",
        ["*.{a,b}"],
    ]
    assert new["id"] in repo.refuses("remember", "Keep sessions in files.", "--supersedes", old)


def test_private_and_user_memories_are_read_but_never_pushed(repo, tmp_path):
    tip = repo.tip
    private = repo.remember("My scratch database is on port 6001.", "--private")
    user = repo.remember("I prefer short commit messages.", "--user")
    assert repo.tip == tip
    assert repo.recall("which port is my scratch database on") == [private]
    repo.git("init", "--quiet", "--bare", tmp_path / "remote")
    repo.git("push", "--quiet", "--mirror", tmp_path / "remote")
    pushed = repo.git("-C", tmp_path / "remote", "log", "--all", "--patch")
    assert "scratch" not in pushed and "prefer short" not in pushed
    other = type(repo).create(tmp_path / "other")
    other.run("init")
    assert [entry["id"] for entry in other.json("list")["results"]] == [user]


def test_a_replacement_stays_in_the_store_of_what_it_replaces(repo):
    old = repo.remember("My port is 6001.", "--private")
    new = repo.remember("My port is 6002.", "--supersedes", old)
    assert repo.show(new)["store"] == "private"
    assert "private store" in repo.refuses("remember", "Port 3.", "--supersedes", new, "--user")


def test_a_full_folder_spills_by_id_prefix(repo):
    repo.load({"text": f"turn {n}", "kind": "note"} for n in range(300))
    entries = repo.json("list")["results"]
    spilled = [e for e in entries if e["path"].startswith(f"notes/2026-03/{e['id'][:2]}/")]
    assert (len(entries), len(spilled)) == (300, 44)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["remember", " \n"], "the text is empty"),
        (["remember", "x" * 100_001], "over 100,000 characters"),
        (["remember", "a\udcff"], "not text"),
        (["remember", "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x"], "conflict markers"),
        (["remember", "x", "--kind", "decison"], "did you mean 'decision'?"),
        (["remember", "x", "--expires", "2027-02-30"], "expires: '2027-02-30' is not a date"),
        (["remember", "x", "--expires", "01/02/2027"], "could be 2027-02-01 or 2027-01-02"),
        (["remember", "x", "--tier", "constitutional", "--expires", "9d"], "never expires"),
        (["remember", "x", "--field", "oops"], "KEY=VALUE"),
        (["remember", "x", "--field", "trust=7"], "not a number from 0 to 1"),
        (["remember", "x", "--field", "author=human:boss"], "cannot be set directly"),
        (["remember", "x", "--field", "text=y"], "reserved"),
        (["remember", "x", "--supersedes", "abc123"], "no memory has the id 'abc123'"),
        (["show", "abc123"], "no memory has the id"),
        (["show", ""], "no memory has the id"),
        (["why", "abc123"], "no memory has the id"),
        (["recall", " "], "the query is empty"),
        (["recall", "x", "--as-of", "soon"], "'soon' is not a date"),
        (["list", "--status", "gone"], "status: 'gone' is not known"),
        (["undo", "HEAD"], "not a commit of this memory"),
        (["import", "missing.md"], "missing.md"),
        (["export", "--format", "csv"], "jsonl or markdown"),
        (["export", "-o", "no/such/folder"], "cannot write"),
        (["policy", "reference.folder", "docs"], "did you mean 'reference.folders'?"),
    ],
)
def test_bad_input_gets_one_message_with_its_cause(repo, arguments, cause):
    assert cause in repo.refuses(*arguments)


def test_a_bad_environment_variable_is_named(repo):
    assert "GITMEM_NOW" in repo.refuses("remember", "x", now="teatime")
    assert "GITMEM_ACTOR" in repo.refuses("remember", "x", actor="alice")


@pytest.mark.parametrize(
    "arguments",
    [["nonsense"], ["remember"], ["reopen", "abc"], ["remember", "x", "--private", "--user"]],
)
def test_wrong_usage_exits_2(repo, arguments):
    assert repo.attempt(*arguments).status == 2
