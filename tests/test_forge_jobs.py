"""The GitHub workflows and GitLab jobs in hooks/, with their real scripts."""

import json
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from tests.repos import FACT, ROOT, Repo, Team
from tests.runners import Request, load, on_github, on_gitlab

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the jobs run on Linux")

NO_PRINT = "Log, and never print.\n::error::Ask @everyone ```"
TOKEN = "ghp" + "_q7Zp2Lm9Xc4Vb8Nw1Rt6Yk3Hd5Fg0JsUeAiO"


@pytest.fixture(params=["github", "gitlab"])
def forge(request):
    return request.param


def review(forge, request):
    if forge == "github":
        return on_github(load("github-review.yml"), "review", request)
    return on_gitlab(load("gitlab-review.yml")["gitmem-review"], request)


def check(forge, request):
    if forge == "github":
        return on_github(load("github-workflow.yml"), "check", request)
    return on_gitlab(load("gitlab-check.yml")["gitmem-check"], request)


@pytest.fixture
def guard(repo, team):
    id = repo.remember(NO_PRINT, "--kind", "rule", "--field", r"guard_added=\bprint\(")
    repo.remember("My own salary rule.", "--private", "--field", "guard_paths=tax.py")
    repo.run("sync")
    return id


def fork_of(team):
    path = team.remote.path.with_name("fork.git")
    team.remote.git("clone", "--quiet", "--bare", team.remote.path, path)
    return Repo(path)


def pull_request(repo, team, files, source=None):
    source = source or team.remote
    repo.git("checkout", "--quiet", "-b", "feature")
    head = repo.commit(files)
    repo.git("push", "--quiet", source.path, "feature")
    repo.git("checkout", "--quiet", "main")
    return Request(team.remote, source, head)


def proposal(repo, team, commit, source=None):
    source = source or team.remote
    repo.git("push", "--quiet", "--force", source.path, f"{commit}:refs/heads/proposal")
    return Request(team.remote, source, repo.git("rev-parse", commit), "gitmem/main")


class TestReview:
    def test_a_broken_guard_fails_and_its_text_stays_text(self, forge, repo, team, guard):
        job = review(forge, pull_request(repo, team, {"tax.py": "RATE = 2\nprint(RATE)\n"}))
        assert (job.status, job.notes) == (1, [(True, "tax.py", 2)]), job.log
        assert f"````text\ntax.py:2\n{NO_PRINT}" in job.summary
        assert "salary" not in job.summary + job.log

    def test_a_fork_brings_neither_its_memory_nor_its_code(self, forge, repo, team, guard):
        fork, ran = fork_of(team), repo.path.parent / "ran"
        repo.run("retire", guard, "--why", "It is in the way.")
        repo.git("push", "--quiet", fork.path, "gitmem/main")
        names = ("gitmem/__init__.py", "sitecustomize.py", "yaml.py", "pip.py")
        files = dict.fromkeys(names, f"open({str(ran)!r}, 'w')\n")
        files |= {
            ".gitattributes": "* -diff\n",
            "tax.py": b"print(2)  # \x93\xfa\x96\x7b\x8c\xea\n",
        }
        job = review(forge, pull_request(repo, team, files, fork))
        assert (job.status, job.notes, ran.exists()) == (1, [(True, "tax.py", 1)], False), job.log

    def test_a_branch_far_behind_answers_only_for_its_own_lines(self, forge, repo, team, guard):
        repo.remember("Round once.", "--kind", "rule", "--path", "tax.py")
        repo.run("sync")
        request = pull_request(repo, team, {"tax.py": "RATE = 2\n"})
        for number in range(25):  # GitLab's own checkout has 20 commits
            repo.commit({"app.py": f"print({number})\n"})
        repo.git("push", "--quiet", "origin", "main")
        job = review(forge, request)
        assert (job.status, job.notes) == (0, [(False, "tax.py", 1)]), job.log
        assert "Round once." in job.summary

    def test_a_clean_change_passes_without_the_model(self, forge, repo, team, guard, monkeypatch):
        request = pull_request(repo, team, {"notes.txt": "Teapots.\n"})
        monkeypatch.delenv("GITMEM_MODEL")
        monkeypatch.setenv("GITMEM_MODEL_DIR", str(repo.path.parent / "no-models"))
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        job = review(forge, request)
        assert (job.status, job.notes, job.summary) == (0, [], ""), job.log

    def test_a_project_with_no_memory_passes_with_a_note(self, forge, fresh):
        job = review(forge, pull_request(fresh, Team.around(fresh), {"tax.py": "print(2)\n"}))
        assert (job.status, job.notes) == (0, []) and "no gitmem/main branch yet" in job.summary

    def test_gitlab_fails_if_it_cannot_read_the_upstream(self, repo, team):
        job = load("gitlab-review.yml")["gitmem-review"]
        request = pull_request(repo, team, {"tax.py": "RATE = 2\n"})
        missing = {"CI_MERGE_REQUEST_PROJECT_URL": (repo.path.parent / "gone").as_uri()}
        assert on_gitlab(job, request, **missing).status != 0
        # On the default branch it only leaves an empty report.
        assert on_gitlab(job, request, **missing, CI_MERGE_REQUEST_IID="").status == 0


class TestCheck:
    def test_a_lawful_proposal_passes_with_a_summary(self, forge, repo, team, guard):
        repo.commit_by_hand({".github/workflows/gitmem-trigger.yml": "name: gitmem proposal\n"})
        repo.run("sync")
        name = repo.proposes("retire", guard, "--why", "Not needed.")
        job = check(forge, proposal(repo, team, f"gitmem/review/{name}"))
        assert (job.status, job.notes) == (0, []), job.log
        assert "status: active -> retired" in job.summary

    def test_a_fork_is_judged_by_the_upstreams_eval_cases(self, forge, repo, team, fact):
        fork = fork_of(team)
        name = repo.proposes("edit", fact, "--text", "Nothing to say.", "--tier", "constitutional")
        repo.run("eval", "add", "Which port has the API?", "--serve", fact, "--expect", "8080")
        repo.git("push", "--quiet", "origin", "gitmem/main")
        job = check(forge, proposal(repo, team, f"gitmem/review/{name}", fork))
        assert job.status == 1 and "breaks an eval case" in job.summary, job.log

    def test_a_secret_fails_and_is_not_shown(self, forge, repo, team, fact):
        job = check(forge, proposal(repo, team, repo.commit_by_hand({"a.md": f"Use {TOKEN}"})))
        assert job.status == 1 and "a GitHub token" in job.summary
        assert TOKEN not in job.summary + job.log

    def test_a_copy_of_the_released_workflow_still_works(self, repo, team, fact, released):
        workflow = yaml.safe_load((released / "hooks" / "github-workflow.yml").read_text())
        request = proposal(repo, team, repo.commit_by_hand({"a.md": "Deploy on Mondays."}))
        context = {
            "github.event.repository.default_branch": "main",
            "github.event.pull_request.number": "1",
        }
        job = on_github(workflow, "check", request, context)
        assert job.status == 0 and "Memory check: passed" in job.summary, job.log


@pytest.fixture
def api():
    """GitHub's API on the loopback: its address, and what was posted to it."""
    posted = []

    class Statuses(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            posted.append((self.path, self.headers["Authorization"], body))
            self.send_response(201)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Statuses) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", posted
        server.shutdown()


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_only_a_check_that_passed_gives_the_proposal_a_good_status(repo, team, api):
    request, (address, posted) = pull_request(repo, team, {"a.md": FACT}), api
    variables = {"GITHUB_API_URL": address, "no_proxy": "*", "GITHUB_REPOSITORY": "a/b"}
    variables |= {"GITHUB_SERVER_URL": "https://forge.example", "GITHUB_RUN_ID": "7"}
    for result in ("success", "failure", "cancelled", "skipped"):
        context = {"needs.check.result": result, "github.token": "word"}
        on_github(load("github-workflow.yml"), "report", request, context, **variables)
    status = {"context": "gitmem/check", "target_url": "https://forge.example/a/b/actions/runs/7"}
    assert posted == [
        (f"/repos/a/b/statuses/{request.head}", "Bearer word", status | {"state": state})
        for state in ("success", "failure", "failure", "failure")
    ]


def test_the_workflows_fit_together_and_only_the_report_may_write():
    checking, trigger, reviewing = (
        load(f"github-{name}.yml") for name in ("workflow", "trigger", "review")
    )
    # YAML reads the key `on` as True.
    assert checking[True] == {
        "workflow_run": {"workflows": [trigger["name"]], "types": ["completed"]}
    }
    assert list(trigger[True]) == list(reviewing[True]) == ["pull_request"]
    assert {
        name: job.get("permissions", workflow["permissions"])
        for workflow in (checking, trigger, reviewing)
        for name, job in workflow["jobs"].items()
    } == {
        "check": {"contents": "read"},
        "report": {"statuses": "write"},
        "trigger": {},
        "review": {"contents": "read"},
    }


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("actionlint", "github-*.yml"),
        ("check-jsonschema --builtin-schema vendor.gitlab-ci", "gitlab-*.yml"),
    ],
)
def test_the_forges_linter_accepts_the_files(command, files):
    if not shutil.which(program := command.split()[0]):
        pytest.skip(f"{program} is not installed")
    paths = sorted((ROOT / "hooks").glob(files))
    done = subprocess.run([*command.split(), *paths], capture_output=True, encoding="utf-8")
    assert paths and done.returncode == 0, done.stdout + done.stderr
