"""What must not reach the shared branch unasked."""


def test_an_edit_cannot_put_what_the_policy_keeps_private_on_the_shared_branch(repo, team):
    plain, older = repo.remember("Use pnpm."), repo.remember("Pay is monthly.", "--topic", "pay")
    repo.run("policy", "private.topics", "pay")
    assert "private" in repo.refuses("edit", plain, "--topic", "pay", "--text", "Bob earns 9.")
    assert "private" in repo.refuses("edit", older, "--text", "Bob earns 9.")
    repo.run("edit", older, "--tier", "strategic")
    repo.run("edit", repo.remember("Bob earns 8.", "--topic", "pay"), "--text", "Bob earns 9.")


def test_undoing_a_publish_makes_it_private_again_and_says_what_stays(repo, team):
    id = repo.remember("Heron ships in May.", "--private")
    undone = repo.attempt("undo", repo.json("publish", id)["commit"])
    assert "the next sync pushes it" in " ".join(undone.err.split())
    assert (repo.recall("Heron"), repo.show(id)["store"]) == ([id], "private")
    again = repo.json("publish", id)
    assert (again["action"], repo.show(id)["store"]) == ("published", "project")
    repo.run("sync")
    assert "has been pushed" in repo.json("undo", again["commit"])["warnings"][0]
    assert (repo.recall("Heron"), repo.show(id)["store"]) == ([id], "private")


def test_a_first_sync_with_nothing_to_send_says_what_later_ones_will(repo, team):
    repo.remember("Use pnpm.")
    repo.run("sync")
    assert "the memories that you add" in " ".join(team.clone("bob").run("sync").split())
