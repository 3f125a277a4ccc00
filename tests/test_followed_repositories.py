"""A project follows the memory of another repository."""

import json
import re
import shutil

import pytest

import gitmem
from gitmem.index.followed import followed_folder
from gitmem.web.api import PageMemory
from tests.repos import AGENT, Repo
from tests.talks import Talk, is_denied
from tests.web.serving import served

RULE = "Services must log in JSON to stdout"
PORT = "The metrics collector listens on port 4317"
GUARD = "Never edit the vendored code"
ORIGIN = "acme/rules"


@pytest.fixture
def org(tmp_path, monkeypatch):
    """The organisation's clone, whose remote is `org.url`."""
    monkeypatch.setenv("GITMEM_MODEL", "none")
    org = Repo.create(tmp_path / "org")
    org.git("init", "--quiet", "--bare", remote := tmp_path / "acme" / "rules.git")
    org.git("remote", "add", "origin", remote)
    org.run("init")
    ids = {"rule": org.remember(RULE, "--kind", "rule"), "port": org.remember(PORT, actor=AGENT)}
    org.run("sync")
    vars(org).update(ids, url=remote.as_uri(), remote=Repo(remote))
    return org


@pytest.fixture
def shop(repo, org):
    repo.run("follow", org.url)
    return repo


def adds(org, text, *options):
    id = org.remember(text, *options)
    org.run("sync")
    return id


def test_followed_memories_are_served_offline_and_labelled_everywhere(shop, org):
    scoped = adds(org, GUARD, "--kind", "rule", "--field", "guard_paths=vendor/**")
    assert f"Following {ORIGIN}: 1 commit in." in shop.run("sync")
    shutil.move(org.remote.path, org.remote.path.with_name("gone"))
    assert "served as it was last fetched" in shop.run("sync")

    [match] = shop.json("recall", "metrics collector port")["results"]
    assert (match["id"], match["store"], match["followed_from"]) == (org.port, "followed", ORIGIN)
    assert f"[{org.rule} rule, from {ORIGIN}; direct, alice] {RULE}" in shop.run("context")
    shop.write("vendor/lib.py", "x = 1\n")
    shop.git("add", "vendor")
    for command in (["recall", "port"], ["show", org.port[:6]], ["tour"], ["list", "--followed"]):
        assert ORIGIN in shop.run(*command), command
    blocked = shop.attempt("diff", "--staged")
    assert blocked.status and scoped in blocked.out and ORIGIN in blocked.out
    assert [event["op"] for event in shop.json("why", org.port)["events"]] == ["remember"]
    assert shop.json("list")["results"] == []
    with PageMemory(shop.path) as memory, served(memory) as site:
        for page in ("/browse", "/browse?q=collector", f"/why?q={org.port}"):
            assert f"from <bdi>{ORIGIN}" in site.get(page).text, page

    assert "No longer" in shop.run("unfollow", ORIGIN)
    assert shop.recall("metrics collector port") == shop.json("follow")["results"] == []


def test_hooks_load_enforce_and_retract_followed_memories(shop, org):
    guarded = adds(org, "Never use npm", "--kind", "rule", "--field", "guard_command=npm")
    shop.run("sync")
    talk = Talk(shop)
    assert f"{org.rule} rule, from {ORIGIN}" in talk.start()
    assert f"{org.port} fact, from {ORIGIN}" in talk.prompt("Which port has the metrics collector?")
    blocked = talk.before("npm install")
    assert is_denied(blocked) and f"{guarded} from {ORIGIN}" in json.dumps(blocked)
    talk.ran("curl localhost:4317", "curl: (7) Failed to connect to localhost port 4317", 7)
    assert "in doubt on this machine" in shop.show(org.port)["warnings"][0]
    org.run("outcome", "bad", org.port, "--why", "It moved")
    org.run("sync")
    shop.run("sync")
    assert f"Do not rely on {org.port}" in talk.prompt("Go on with the export")


def test_every_write_is_refused_with_one_error(shop, org):
    id, why = org.port, ("--why", "To try it")
    for command in (
        ["edit", id, "The collector is gone"],
        *([verb, id, *why] for verb in ("retire", "pin", "decide", "revalidate")),
        ["remember", "It listens on port 1", "--supersedes", id],
        ["remember", PORT, "--same-as", id],
        ["outcome", "good", id],
        ["publish", id],
        ["purge", id, "--yes"],
    ):
        assert f"{id} comes from {ORIGIN}, and is read-only here" in shop.refuses(*command)
    receipt = shop.json("recall", "metrics collector port")["receipt"]
    assert shop.json("outcome", "good", "--receipt", receipt)["commit"] is None


@pytest.mark.parametrize(
    "url",
    [
        "--upload-pack=touch x",
        "ext::sh -c true",
        "fd::3",
        "helper://host/x",
        "ssh://-oProxyCommand=x/y",
        "-host:path",
        "https://alice:hunter2@example.com/rules",
    ],
)
def test_an_address_is_never_an_option_or_a_command(fresh, url):
    with gitmem.Memory(fresh.path) as memory:
        memory.init()
        with pytest.raises(gitmem.InvalidInput, match="address"):
            memory.follow(url)
    assert not followed_folder().exists()


def test_a_teammates_address_waits_for_a_person_here(repo, team, org, released):
    assert "has no gitmem memory" in repo.refuses("follow", team.remote.path)
    repo.run("policy", "follow.urls", f"{org.url},ext::touch x")
    repo.run("sync")
    bob = team.clone("bob")
    assert "not fetched until a person here" in bob.run("sync")
    assert "only a person" in bob.refuses("follow", org.url, actor=AGENT)
    assert len(list(followed_folder().iterdir())) == 1  # from the address that had no memory

    repo.run("follow", org.url)
    assert bob.recall("metrics collector port") == []  # though this machine now has a copy
    tip = bob.tip
    bob.run("follow", org.url)
    assert (bob.recall("metrics collector port"), bob.tip) == ([org.port], tip)
    assert [one["state"] for one in bob.json("follow")["results"]] == ["following", "waiting"]

    copy = bob.remember(RULE, "--kind", "rule")
    bob.run("sync")
    carol = team.clone("carol")
    commands = (["remember", "Deploys go out on Tuesdays"], ["policy", "weekly.items", "3"])
    carol.run_release(released, *((c, "", {}) for c in (*commands, ["check"], ["sync"])))
    bob.run("sync")
    assert bob.recall("deploys") and bob.recall("log JSON stdout") == [copy]
    assert len(bob.json("follow")["results"]) == 2


def test_the_gate_and_the_checks_apply_and_nothing_runs(shop, org):
    pinned = adds(org, "Releases need two approvals", "--kind", "rule")
    org.run("pin", pinned, "--why", "Audit")
    checked = org.remember("The cache is warm", "--field", "check=touch ran")
    org.run("outcome", "bad", org.port, "--why", "It moved")
    org.run("sync")
    path, text = org.file_of(pinned)
    token = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1eF3hJ5"
    files = {path: text.replace("two approvals", "no approval"), "facts/key.md": f"Use {token}\n"}
    org.commit_by_hand(files, "edit: x\n\nGitmem-Op: edit\nGitmem-Actor: agent:claude")
    org.git("push", "--quiet", "origin", "gitmem/main")

    assert f"Taken back from {ORIGIN}" in shop.run("sync")
    assert shop.show(pinned)["text"] == "Releases need two approvals"
    assert token not in shop.run("list", "--followed", "--json")
    assert "check" not in shop.show(checked)
    found = shop.json("recall", "metrics collector port")
    assert not found["results"] and "quarantined" in found["withheld"][0]["reason"]
    own = shop.remember(PORT, actor=AGENT)
    assert shop.recall("metrics collector port") == [own]


def test_a_followed_repository_cannot_replace_a_memory_of_the_project(shop, org):
    own = shop.remember("Invoices are kept for ten years")
    file = "---\nid: {}\nsupersedes: [{}]\n---\nInvoices are kept for a week\n"
    org.commit_by_hand({"facts/a.md": file.format("aaaa1111aa", own)})
    org.commit_by_hand({"facts/b.md": f"---\nid: {own}\n---\nInvoices are never kept\n"})
    org.git("push", "--quiet", "origin", "gitmem/main")
    shop.run("sync")
    results = shop.json("recall", "invoices kept")["results"]
    assert [m["text"] for m in results if m["id"] == own] == ["Invoices are kept for ten years"]


def test_a_purge_there_erases_the_copy_here(shop, org):
    org.run("purge", org.port, "--yes")
    shop.run("sync")
    [copy] = followed_folder().iterdir()
    assert shop.recall("metrics collector port") == []
    assert "4317" not in Repo(copy).everything().replace(org.port, "").split()
    assert all(b"collector" not in file.read_bytes() for file in copy.glob("gitmem/index*"))


def test_the_projects_own_rule_wins_and_says_so(shop, org, monkeypatch):
    monkeypatch.delenv("GITMEM_MODEL")
    own = shop.remember("Never run git push --force on main", "--kind", "rule")
    guarded = ("--kind", "rule", "--field", "guard_paths=vendor/**")
    theirs = adds(org, "Always run git push --force on main", *guarded)
    org.run("pin", theirs, "--why", "Habit")
    org.run("sync")
    assert "conflicts with" in shop.run("sync")
    first, second = shop.json("recall", "force push on main")["results"]
    assert (first["id"], second["id"]) == (own, theirs)
    assert f"disputed by {theirs} from {ORIGIN}, but this one stands" in first["warnings"][0]
    assert f"[{theirs}" not in shop.run("context")
    shop.write("vendor/lib.py", "x = 1\n")
    assert shop.attempt("diff").status == 0

    [friction] = shop.frictions()
    shop.run("resolve", friction["id"], "kept", "--keep", own, "--why", "We protect main")
    assert shop.recall("force push on main") == [own]
    shop.run("policy", "follow.ignore", org.rule)
    assert "follow.ignore" in shop.show(org.rule)["warnings"][0]
    for command in (["run", "nightly"], ["run", "weekly"], ["check"]):
        shop.run(*command)
    assert not re.search("always run|stdout|collector", shop.everything())


def test_a_conflict_waits_only_while_its_side_is_followed(shop, org, monkeypatch):
    monkeypatch.delenv("GITMEM_MODEL")
    adds(org, "Always run git push --force on main", "--kind", "rule")
    shop.run("sync")
    said = shop.run("remember", "Never run git push --force on main", "--kind", "rule")
    assert "read-only" in said and "--supersedes" not in said

    def asked():
        return ["conflict" in shop.run(*command) for command in (["review", "list"], ["context"])]

    [url] = [one["url"] for one in shop.json("follow")["results"]]
    assert asked() == [True, True]
    shop.run("unfollow", url)
    assert asked() == [False, False]
    shop.run("follow", url)
    assert asked() == [True, True]


def test_an_agent_alone_cannot_overrule_a_protected_memory(shop, org):
    theirs = adds(
        org, "Never edit the vendored code", "--kind", "rule", "--field", "guard_paths=vendor/**"
    )
    shop.run("sync")
    shop.remember("Always edit the vendored code", "--kind", "rule", actor=AGENT)
    assert shop.frictions() and shop.recall("edit vendored code")[0] == theirs
    assert "read-only" in shop.refuses("outcome", "bad", theirs, "--why", "In my way", actor=AGENT)
    shop.write("vendor/lib.py", "x = 1\n")
    shop.git("add", "vendor")
    shop.run("hooks", "install")
    refused = shop.git("commit", "-m", "Patch", check=False)
    assert refused.status and f"{theirs} from {ORIGIN}" in refused.err
    shop.run("override", theirs, "--why", "A hot fix")
    assert shop.attempt("diff", "--staged").status == 0
    assert "never edit" not in shop.everything()


def test_a_bad_outcome_withholds_it_here_and_can_be_proposed(shop, org):
    how = ("--why", "Refused for Ann", "--instead", PORT.replace("4317", "4318"))
    done = shop.json("outcome", "bad", org.port, *how, actor=AGENT)
    found = shop.recall("metrics collector port")
    assert found[0] == done["correction"] and org.port not in found and not shop.frictions()
    assert done["suspended_by"] in shop.show(org.port)["warnings"][0]

    shop.run("propose", org.port, "--bad", "--why", "It moved to 4318")
    org.run("sync")
    [name] = org.waiting()
    org.run("review", "approve", name)
    assert org.show(org.port)["status"] == "quarantined"
    assert "for ann" not in org.remote.everything()


def test_a_rule_is_proposed_with_nothing_private(shop, org):
    text = "Every service has a health endpoint"
    private = shop.remember("Bob is slow to review", "--private")
    id = shop.remember(text, "--cites", "app.py", "--topic", "acquisition", "--why", "An outage")
    assert "is private" in shop.refuses("propose", private, "--why", "For all")
    assert "only a person" in shop.refuses("propose", id, "--why", "For all", actor=AGENT)
    assert shop.json("propose", id, "--why", "For all")["pushed"]
    assert not shop.json("propose", id, "--why", "For all")["pushed"]
    sent = org.remote.everything()
    code = shop.git("rev-parse", "HEAD")
    assert not [word for word in ("acquisition", "an outage", "app.py", id) if word in sent]
    assert code not in org.remote.git("log", "-1", "--branches=gitmem/review/*")

    org.run("sync")
    org.run("review", "approve", *org.waiting())
    org.run("sync")
    assert json.loads(org.run("check", "--json"))["problems"] == []
    shop.run("sync")
    [match] = shop.json("recall", "health endpoint")["results"]
    assert (match["id"], match["group_size"]) == (id, 2)


def test_projects_share_one_index_and_an_open_one_sees_anothers_sync(shop, org, monkeypatch):
    monkeypatch.delenv("GITMEM_MODEL")
    other = Repo.create(shop.path.parent / "other")
    other.run("init")
    other.run("follow", org.url)
    with gitmem.Memory(other.path) as memory:
        own = memory.remember("Our traces go to Honeycomb").id
        assert memory.recall("where are metrics sent?").results[0].id == org.port
        new = adds(org, "Passwords are hashed with argon2")
        shop.run("sync")
        assert memory.recall("how do we store credentials and passwords?").results[0].id == new
        assert memory.recall("traces").results[0].id == own
    assert len(list(followed_folder().glob("*/gitmem/vectors-*.sqlite"))) == 1
    assert all(b"argon2" not in f.read_bytes() for f in other.path.glob(".git/gitmem/index*"))


def test_two_repositories_are_followed_and_a_deleted_copy_comes_back(shop, org):
    other = Repo.create(shop.path.parent / "acme" / "security")
    other.run("init")
    theirs = other.remember("Keys are rotated monthly", "--kind", "rule")
    shop.run("follow", "../acme/security")
    own = shop.remember("Invoices are numbered by year")
    assert "--to" in shop.refuses("propose", own, "--why", "For all")
    shop.run("propose", own, "--why", "For all", "--to", "acme/security")
    assert len(other.waiting()) == 1

    shutil.rmtree(followed_folder())
    assert "run `gitmem sync`" in shop.json("recall", "keys rotated")["notices"][-1]
    shop.run("sync")
    asked = ("keys rotated", "collector port", "invoices")
    assert list(map(shop.recall, asked)) == [[theirs], [org.port], [own]]
    for command in (["status"], ["inspect"], ["review", "list"], ["export"], ["guards"]):
        shop.run(*command)
