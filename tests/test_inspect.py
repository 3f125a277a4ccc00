"""`inspect` and `context` say what a real hook gives."""

import re

import pytest

from gitmem.recall.context.frame import tokens
from tests.repos import Repo
from tests.talks import Talk

FILE = "src/billing/tax.py"


@pytest.fixture(autouse=True)
def no_model(home, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")


def many_rules(count, **scope):
    text = "Table t{0} keeps column c{0} in whole cents, and is rounded once for each invoice."
    return [{"text": text.format(n), "kind": "rule", **scope} for n in range(count)]


def ids_in(text):
    return re.findall(r"(?m)^- \[(\w+) ", text)


def loading(inspected):
    return [one["id"] for one in inspected["placements"] if one["loads"]]


def test_a_file_gets_what_the_hook_gives_within_its_budget(repo):
    repo.commit({FILE: ""})
    repo.load(many_rules(70, paths=["src/billing/**"]))
    talk = Talk(repo)
    talk.start()
    given = talk.opened(FILE)
    assert 20 < len(ids_in(given)) < 70
    assert repo.json("context", "--path", FILE)["text"] == given
    inspected = repo.json("inspect", "--path", FILE)
    assert loading(inspected) == ids_in(given)
    assert inspected["tokens"] == inspected["folders"]["src/billing"] == tokens(given)


def test_a_start_is_counted_with_its_directive_and_is_not_given_twice(repo):
    repo.commit({FILE: ""})
    rule = repo.remember("Invoices are numbered without gaps.", "--kind", "rule")
    pinned = repo.remember("Amounts are cents.", "--path", "src/**", "--tier", "constitutional")
    scoped = repo.remember("Invoices are rounded once.", "--path", "src/**")
    talk = Talk(repo)
    start = talk.send(0, source="startup")["hookSpecificOutput"]["additionalContext"]
    inspected = repo.json("inspect")
    assert sorted(loading(inspected)) == sorted(ids_in(start)) == sorted([rule, pinned])
    assert inspected["core_tokens"] < inspected["tokens"] == tokens(start)

    assert loading(repo.json("inspect", "--path", FILE)) == ids_in(talk.opened(FILE)) == [scoped]
    other, prompt = Talk(repo, "s2"), "how are invoices numbered and rounded?"
    other.start()
    given, inspected = other.prompt(prompt), repo.json("inspect", "--prompt", prompt)
    assert (loading(inspected), inspected["tokens"]) == ([scoped], tokens(given))


def test_a_moment_is_counted_with_its_frame(repo):
    repo.load(many_rules(70, when=["plan"]))
    talk = Talk(repo)
    talk.start()
    reply = talk.send(1, prompt="ok", permission_mode="plan")
    given = reply["hookSpecificOutput"]["additionalContext"]
    assert repo.json("inspect")["moments"] == {"plan": tokens(given)}


def test_a_path_is_understood_from_any_folder(repo):
    repo.commit({FILE: "", "src/app.py": ""})
    id = repo.remember("Amounts are cents.", "--path", "src/billing/**")
    below = Repo(repo.path / "src")
    for path in (FILE, "billing/tax.py", "billing/new.py", "src/billing/new.py", f"../{FILE}"):
        assert below.json("context", "--path", path)["ids"] == [id], path
    top = repo.remember("The top file prints a greeting.", "--path", "/app.py")
    assert below.json("context", "--path", "app.py")["ids"] == []
    assert below.json("context", "--path", "../app.py")["ids"] == [top]


def test_any_memory_says_why_it_does_not_load(repo):
    rule = repo.remember("Sign every tag.", "--kind", "rule")
    fact = repo.remember("Thumbnails are cached for a week.")
    scoped = repo.remember("Indent with tabs.", "--path", "*.go")
    retired = repo.remember("Amounts are floats.", "--path", "src/**")
    repo.run("retire", retired, "--why", "They drift.")
    for id, query, reason in [
        (rule, ("--path", FILE), "it is in the core, so the agent has it from the start"),
        (fact, ("--path", FILE), "it has no paths"),
        (fact, ("--when", "deploy"), "it has no moment"),
        (fact, ("--prompt", "rename the billing module"), "it is not among the best matches"),
        (fact, ("--prompt", "ok, go on"), "the prompt is small talk, which loads nothing"),
        (fact, (), "it loads only when a prompt bears on it"),
        (scoped, (), "it is for *.go"),
        (retired, ("--path", FILE), "withheld: retired"),
        (retired, ("--when", "deploy"), "withheld: retired"),
    ]:
        [placed] = repo.json("inspect", "--id", id, *query)["placements"]
        assert (placed["id"], placed["loads"], placed["reason"]) == (id, False, reason)


def test_a_rule_that_the_core_had_no_room_for_says_so(repo):
    repo.load(many_rules(90))
    cut = next(one["id"] for one in repo.json("inspect")["placements"] if not one["loads"])
    assert cut not in Talk(repo).start()
    assert "core, it was cut for the budget" in repo.run("inspect", "--id", cut, "--path", FILE)


def test_dead_scopes_are_grouped_by_glob(repo):
    repo.load(many_rules(3, paths=["admin/**"]))
    assert len(re.findall(r"admin/\*\*  \w+, \w+, \w+\n", repo.run("inspect"))) == 1


def test_what_an_agent_reads_by_itself_is_left_out_as_its_hook_leaves_it_out(repo):
    repo.commit({FILE: "", "CLAUDE.md": "- Amounts are whole cents, never floats.\n"})
    repo.remember("Amounts are whole cents, never floats.", "--path", "src/**")
    other = repo.remember("Invoices are rounded once.", "--path", "src/**")
    talk = Talk(repo)
    talk.start()
    given = talk.opened(FILE)
    inspected = repo.json("inspect", "--path", FILE, "--agent", "claude-code")
    assert loading(inspected) == ids_in(given) == [other]
    assert inspected["folders"] == {"src/billing": tokens(given)}
