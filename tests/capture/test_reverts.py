"""`gitmem import --history`, and knowing a reverted patch again."""

import pytest

from tests.test_diff import found

POOL = "import db\n\n\ndef connect():\n    return db.connect(url)\n"
TRIED = "    pool = db.Pool(url, size=50)\n    pool.keep_alive = True\n    return pool.acquire()\n"
POOLED = POOL.replace("    return db.connect(url)\n", TRIED)
REASON = "The pool exhausts the database's connections under load."


def revert(repo, reason=REASON, name="db.py"):
    repo.commit({name: POOL})
    tried = repo.commit({name: POOLED.replace("pool", name[:-3] + "_pool")}, f"Pool in {name}")
    repo.git("revert", "--no-commit", tried)
    body = (
        f"This reverts commit {tried}.\n\n{reason}\n\nCloses #12\nSigned-off-by: A <a@example.com>"
    )
    return tried, repo.commit({}, f'Revert "Pool in {name}"\n\n{body}')


def lessons(repo, *arguments):
    return repo.json("import", "--history", *arguments)["results"]


def test_a_revert_becomes_a_lesson_that_is_caught_after_its_lines_have_moved(repo):
    tried, reverted = revert(repo)
    assert len(lessons(repo, "--dry-run")) == 1 and repo.json("list")["results"] == []
    [lesson] = lessons(repo)
    assert lesson["text"] == (
        f'"Pool in db.py" ({tried[:10]}) was tried, and reverted in {reverted[:10]}: {REASON}'
    )
    assert repo.json("context", "--path", "db.py")["ids"] == [lesson["id"]]
    again = POOLED.replace("pool", "db_pool")
    repo.write("db.py", f"# Connections\n{again}".replace("    ", "\t"))
    assert found(repo) == [(lesson["id"], "db.py", 6, "reverted")] and REASON in repo.run("diff")
    repo.git("checkout", "db.py"), repo.write("store/connections.py", again)
    assert found(repo) == [(lesson["id"], "store/connections.py", 5, "reverted")]
    (
        repo.write("store/connections.py", "x = 1\n"),
        repo.write("db.py", POOL.replace("url", "address")),
    )
    assert "reverted" not in str(found(repo))


@pytest.mark.parametrize("case", ["no reason", "passing", "applied again", "gone", "on a branch"])
def test_what_teaches_nothing_is_left_out(repo, case):
    if case == "on a branch":
        repo.git("checkout", "--quiet", "-b", "work")
    reasons = {"no reason": "", "passing": "This needs more work before it can go in."}
    revert(repo, reasons.get(case, REASON))
    later = {"applied again": POOLED.replace("pool", "db_pool"), "gone": None}
    if case in later:
        repo.commit({"db.py": later[case]})
    assert lessons(repo) == []


def test_a_later_run_reads_only_new_commits_and_ends_what_came_back(repo, reader):
    first = revert(repo)[1]
    reader.answers({"id": first[:10]})
    [old] = lessons(repo)
    kept, _ = revert(repo, name="cache.py")[1], revert(repo, "Parked until spring.", name="mail.py")
    repo.commit({"db.py": POOLED.replace("pool", "db_pool")})
    reader.answers({"id": kept[:10]})
    assert [lesson["paths"] for lesson in lessons(repo)] == [["/cache.py"]]
    assert first[:10] not in str(reader.requests()[-1])
    assert repo.show(old["id"])["status"] == "retired"
    assert lessons(repo) == [] and len(reader.requests()) == 2


def test_a_reader_that_fails_loses_nothing(repo, reader):
    revert(repo), reader.does("exit 1")
    done = repo.json("import", "--history")
    assert done["created"] == 1 and "without the reader" in done["notices"][0]


def test_two_clones_learn_the_same_lesson_and_nothing_unpushed(repo, team):
    revert(repo), repo.git("push", "--quiet", "origin", "main"), repo.run("sync")
    revert(repo, name="secret.py")
    bob = team.clone("bob")
    assert [one["id"] for one in lessons(repo)] == [one["id"] for one in lessons(bob)]
    for clone in (repo, bob, repo):
        clone.run("sync")
    assert len(repo.json("list")["results"]) == 1


@pytest.mark.parametrize("subject", ["Pool in db.py (#14)", 'Reapply "Pool in db.py"', None])
def test_a_patch_that_came_back_in_other_words_is_left_out(repo, subject):
    reverted = revert(repo)[1]
    message = subject or f"Pool anew\n\nThis reverts commit {reverted}."
    repo.commit({"db.py": "import pools\n"}, message)
    assert lessons(repo) == []


def test_a_commit_that_undoes_none_is_no_revert(repo):
    repo.commit({"db.py": POOL})
    repo.commit({"db.py": POOLED}, f"Revert the lock file when a step fails\n\n{REASON}")
    assert lessons(repo) == []


def test_a_lesson_returns_when_its_patch_is_taken_out_again(repo):
    tried, _ = revert(repo, f"## Summary\n\n<!-- Say why. -->\n{REASON} See\nhttps://example.com/1")
    [lesson] = lessons(repo)
    assert lesson["text"].endswith(f": {REASON} See https://example.com/1")
    for command, status in ((("cherry-pick", tried), "retired"), (("revert", "HEAD"), "active")):
        repo.git(*command, "--no-edit"), lessons(repo)
        assert repo.show(lesson["id"])["status"] == status
