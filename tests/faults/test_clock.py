"""A clock that jumps, and is put right."""

import json

import pytest

from tests.talks import Talk, is_denied


@pytest.mark.parametrize("wrong", ["1971-01-01T00:00:05Z", "2099-06-01T10:00:00Z"])
def test_nothing_is_lost_and_the_jobs_go_on(repo, wrong):
    before = repo.remember("Deploy on Tuesdays.")
    Talk(repo, now=wrong).prompt("When do we deploy?")
    during = repo.remember("Use pnpm.", "--kind", "decision", now=wrong)
    for command in (f"show {before}", "run nightly", "run weekly", "status"):
        repo.run(*command.split(), now=wrong)
    findings = json.loads(repo.attempt("doctor", "--json").out)["findings"]
    assert any(finding["link"] == "clock" for finding in findings) == (wrong > "2026")

    after = repo.remember("Keep sessions in Postgres.", "--kind", "decision")
    repo.run("run", "nightly")
    assert after in repo.run("journal")
    assert [repo.recall(word) for word in ("deploy", "pnpm")] == [[before], [during]]


def test_an_override_from_the_future_lifts_no_guard(repo):
    id = repo.remember("Never force a push.", "--field", "guard_command=git push --force")
    repo.run("override", id, "--why", "Once.", now="2030-01-01")
    assert is_denied(Talk(repo).before("git push --force"))
