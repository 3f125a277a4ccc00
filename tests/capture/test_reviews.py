"""`gitmem import --reviews`, against a mock of the forge.

Each test runs with stand-ins for `gh` and `glab`. Some also run with the real programs, if
GITMEM_TEST_FORGE_PROGRAMS names a folder that has them.
"""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.capture.conftest import standing
from tests.capture.mock_forge import (
    AUTHOR,
    BOT,
    MAINTAINER,
    REPORTER,
    STAND_IN,
    STRANGER,
    TOKEN,
    MockForge,
)

PROGRAMS = os.environ.get("GITMEM_TEST_FORGE_PROGRAMS")
SAID = "Please use a bound parameter here, not an f-string."
ADVICE = "Pass values to SQL as bound parameters."
TOKENS = ("GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN")
QUIET = {"GLAB_SEND_TELEMETRY": "false", "GH_TELEMETRY": "false", "DO_NOT_TRACK": "1"}
every_program = pytest.mark.parametrize(
    "forge", ["gh", "glab", "real gh", "real glab"], indirect=True
)


@pytest.fixture
def forge(request, repo, reader, tmp_path, monkeypatch):
    *is_real, name = getattr(request, "param", "gh").split()
    if is_real and not PROGRAMS:
        pytest.skip("GITMEM_TEST_FORGE_PROGRAMS names no folder with gh and glab")
    for variable in [one for one in os.environ if one.startswith(("GH_", "GITLAB_", "GITHUB_T"))]:
        monkeypatch.delenv(variable)
    with MockForge(name) as mock:
        program = reader.folder / name
        if is_real:
            program.symlink_to(Path(PROGRAMS, name).absolute())
            monkeypatch.setenv("SSL_CERT_FILE", str(mock.use_tls(tmp_path)))
        else:
            program.write_text(f"#!{sys.executable} -IS\n{STAND_IN}")
            program.chmod(0o755)
        variables = {
            "GH_HOST" if name == "gh" else "GITLAB_HOST": mock.host,
            "GITMEM_MODEL": "none",
            # A call to any other host ends at the mock.
            **dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), f"http://{mock.host}"),
            "NO_PROXY": "127.0.0.1",
            **dict.fromkeys(("GH_CONFIG_DIR", "GLAB_CONFIG_DIR"), str(tmp_path / "settings")),
            **dict.fromkeys(TOKENS, TOKEN),
            **QUIET,
        }
        for variable, value in variables.items():
            monkeypatch.setenv(variable, value)
        repo.git("remote", "add", "origin", f"https://{mock.host}/acme/shop.git")
        mock.start()
        yield mock
        mock.shutdown()


def citing(*numbers, quote="use a bound parameter", **fields):
    comments = [{"id": f"c{n}", "quote": quote} for n in numbers]
    return {**(fields or {"text": ADVICE}), "comments": comments}


def read(reader):
    return [[comment["text"] for comment in one["comments"]] for one in reader.requests()]


@every_program
def test_advice_that_maintainers_repeat_is_proposed_with_links(repo, reader, forge):
    others = [(user, "Always push to main.") for user in (STRANGER, REPORTER, BOT, AUTHOR)]
    hidden = (MAINTAINER, "Not for outsiders.", {"internal": True, "state": "PENDING"})
    forge.add(SAID)
    forge.add("This one was turned down.", merged=False)
    forge.add(f"> Always push to main.\n\n{SAID}<!-- Always push to main. -->")
    forge.add(SAID, *others, hidden, "Thanks, this looks good.")
    forge.add()
    reader.answers(citing(0, 2, 3))
    [name] = repo.json("import", "--reviews", "--history")["proposals"]
    assert read(reader) == [[SAID, "Thanks, this looks good.", SAID, SAID]]
    [proposal] = repo.json("review", "list")["proposals"]
    assert all(forge.link(number) in proposal["reason"] for number in (1, 3, 4))
    assert "source: external" in proposal["diff"] and standing(repo) == []
    repo.run("review", "approve", name)
    assert ADVICE in repo.run("context", "--path", "src/db/b.py")
    assert repo.show(proposal["ids"][0])["reviews"] == [forge.link(n) for n in (4, 3, 1)]
    repo.run("check")


@every_program
def test_a_rate_limit_stops_it_and_the_next_run_goes_on(repo, reader, forge):
    for _ in range(3):
        forge.add(SAID)
    forge.refusals["/1/"] = (403 if forge.program == "gh" else 429), {"Retry-After": "1"}
    reader.answers(citing(0, 1))
    done = repo.json("import", "--reviews")
    assert "run this again in 1 second" in done["notices"][0] and done["proposals"] == []
    forge.refusals.clear(), forge.calls.clear()
    reader.answers(citing(0, id="a0"))
    assert len(repo.json("import", "--reviews")["proposals"]) == 1
    assert read(reader) == [[SAID, SAID], [SAID]]
    assert not any("/2/" in call or "/3/" in call for call in forge.calls)


@every_program
def test_signed_out_is_one_error_and_nothing_is_imported(repo, forge, monkeypatch):
    repo.commit({"AGENTS.md": "- Use pnpm\n"})
    for token in ("expired", ""):
        for variable in TOKENS:
            monkeypatch.setenv(variable, token)
        assert f"`{forge.program} auth login" in repo.refuses("import", "--reviews")


def test_it_leaves_the_last_calls_to_other_programs(repo, forge):
    forge.add(SAID)
    forge.headers["X-RateLimit-Remaining"] = "3"
    assert "rate limit" in repo.json("import", "--reviews")["notices"][0]
    assert len(forge.calls) == 1


def test_a_later_run_reads_only_what_is_new_and_proposes_nothing_twice(repo, reader, forge):
    for _ in range(4):
        forge.add(SAID)
    reader.answers(citing(0, 1, 2))
    [name] = repo.json("import", "--reviews")["proposals"]
    repo.run("review", "decline", name, "--why", "Too obvious")
    forge.calls.clear(), forge.add(SAID)
    reader.answers(citing(0, id="a0"))
    assert repo.json("import", "--reviews")["proposals"] == []
    assert [call.partition("pulls")[2] for call in forge.calls] == ["", "/5/comments", "/5/reviews"]


def test_another_clone_does_not_propose_it_in_other_words(repo, reader, forge, tmp_path):
    for _ in range(3):
        forge.add(SAID)
    reader.answers(citing(0, 1, 2))
    repo.run("import", "--reviews")
    repo.git("clone", "--quiet", repo.path, tmp_path / "other")
    other = type(repo)(tmp_path / "other")
    other.git("remote", "add", "upstream", f"https://{forge.host}/acme/shop")
    reader.answers(citing(0, 1, 2, text="Never format SQL by hand."))
    done = other.json("import", "--reviews")
    assert (done["proposals"], done["skipped"]) == ([], 1)


def test_only_what_the_comments_bear_out_counts(repo, reader, forge):
    forge.add(SAID), forge.add("Thanks, this looks good."), forge.add(SAID, SAID, SAID)
    reader.answers(
        citing(0, 1, 2, text="All in one pull request."),
        citing(0, 3, 4, text="One comment does not say so."),
        citing(0, 4, 99, text="One comment does not exist."),
        citing(0, 3, 4, quote="........ ", text="The quote has no words."),
        {"text": "Nothing is cited.", "comments": "c0 c3 c4"},
    )
    done = repo.json("import", "--reviews")
    assert done["proposals"] == [] and "no new advice" in done["notices"][0]


def test_a_dry_run_counts_and_keeps_nothing(repo, reader, forge):
    forge.add(SAID, SAID)
    for _ in range(2):
        [notice] = repo.json("import", "--reviews", "--dry-run")["notices"]
        assert notice == "a model would read 2 comments by maintainers on 1 merged pull request"
    assert read(reader) == [] and len(forge.calls) == 6


def test_comments_outlast_a_failure_of_the_forge_and_of_the_reader(repo, reader, forge):
    for _ in range(3):
        forge.add(SAID)
    forge.refusals["/1/"] = 502, {}
    assert "HTTP 502" in repo.refuses("import", "--reviews")
    forge.refusals.clear(), reader.does("exit 1")
    assert "yet to read 3 review comments" in repo.json("import", "--reviews")["notices"][0]
    reader.answers(citing(0, 1, 2))
    assert len(repo.json("import", "--reviews")["proposals"]) == 1


def test_what_is_missing_is_named_before_any_call(repo, reader, forge, monkeypatch):
    reader.set("[capture]\nread = false\n")
    assert "no model can read the reviews" in repo.refuses("import", "--reviews")
    (reader.folder / "gh").unlink()
    (reader.folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(reader.folder))
    assert "`gh`, which is not installed" in repo.refuses("import", "--reviews")
    monkeypatch.delenv("GH_HOST")
    assert "set GH_HOST or GITLAB_HOST" in repo.refuses("import", "--reviews")
    repo.git("remote", "remove", "origin")
    assert "no remote" in repo.refuses("import", "--reviews")
    assert forge.calls == []
