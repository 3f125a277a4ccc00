"""Run the jobs in hooks/*.yml as a forge's runner would, against repositories in folders.

Every script step runs as it is written. `pip` is a stand-in, and of the actions only the checkout
is played.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.repos import ROOT, Repo


@dataclass
class Request:
    """A pull request of `head`, which `source` has, to the branch `target` of `upstream`."""

    upstream: Repo
    source: Repo
    head: str
    target: str = "main"

    def __post_init__(self):
        self.upstream.git("fetch", "--quiet", self.source.path, f"+{self.head}:refs/pull/1/head")

    def trial_merge(self):
        tree = self.upstream.git("merge-tree", "--write-tree", self.target, self.head)
        parents = ("-p", self.target, "-p", self.head)
        merge = self.upstream.git("commit-tree", "-m", "Merge", *parents, tree)
        self.upstream.git("update-ref", "refs/pull/1/merge", merge)
        return merge


@dataclass
class Job:
    """`notes` are the annotations, each as whether it blocks, its path and its line."""

    status: int
    log: str
    summary: str
    notes: list


def load(name):
    return yaml.safe_load((ROOT / "hooks" / name).read_text(encoding="utf-8"))


def _machine(request):
    """An empty folder, and variables that have neither a git identity nor a user store."""
    home = Repo(Path(tempfile.mkdtemp(dir=request.upstream.path.parent)))
    home.write("bin/pip", "#!/bin/sh\n").chmod(0o755)
    (work := home.path / "work").mkdir()
    path = [str(home.path / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
    return Repo(work), os.environ | {
        "HOME": str(home.path),
        "TMPDIR": str(home.path),
        "PATH": os.pathsep.join(path),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GITMEM_USER_STORE": str(home.path / "user.git"),
        "GITMEM_DATA_DIR": str(home.path / "data"),
    }


def _shell(script, options, folder, env):
    return subprocess.run(
        ["bash", *options, "-c", script],
        cwd=folder.path,
        env=env | {"GITMEM_SOURCE": "stand-in"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def _text(file):
    return file.read_text(encoding="utf-8") if file.exists() else ""


def on_github(workflow, name, request, context=(), **variables):
    work, env = _machine(request)
    job, summary, log, status = workflow["jobs"][name], work.path.parent / "summary", "", 0
    tip = request.upstream.git("rev-parse", "main")
    context = {
        "github.event.pull_request.base.sha": tip,
        "github.event.workflow_run.head_sha": request.head,
        "vars.GITMEM_SOURCE": "",
        **dict(context),
    }

    def filled(values):
        expression = re.compile(r"\$\{\{ (.*?) \}\}")
        return {key: expression.sub(lambda m: context[m[1]], text) for key, text in values.items()}

    env |= filled(workflow.get("env", {})) | variables
    env["GITHUB_SHA"] = request.trial_merge() if "pull_request" in workflow[True] else tip
    env["GITHUB_STEP_SUMMARY"] = str(summary)
    for step in job["steps"]:
        if step.get("uses", "").startswith("actions/checkout@"):
            ref = filled(step.get("with", {})).get("ref", env["GITHUB_SHA"])
            work.git("init", "--quiet")
            work.git("remote", "add", "origin", request.upstream.path.as_uri())
            work.git("fetch", "--quiet", "--no-tags", "--depth=1", "origin", ref)
            work.git("checkout", "--quiet", "--detach", "FETCH_HEAD")
        elif "run" in step and not status:
            done = _shell(step["run"], ["-e"], work, env | filled(step.get("env", {})))
            log, status = log + done.stdout, done.returncode
    heeded = log.partition("::stop-commands::")[0]
    commands = re.findall(r"(?m)^\s*::(\w+)(?: file=(.*?),line=(\d+))?", heeded)
    notes = [(level == "error", path, int(line or 0)) for level, path, line in commands]
    return Job(status, log, _text(summary), notes)


def on_gitlab(job, request, **variables):
    """The pipeline runs in the project that has the branch, so a fork's runs in the fork."""
    work, env = _machine(request)
    base = request.upstream.git("merge-base", request.target, request.head)
    env |= {
        "CI_PROJECT_DIR": str(work.path),
        "CI_REPOSITORY_URL": request.source.path.as_uri(),
        "CI_COMMIT_SHA": request.head,
        "CI_MERGE_REQUEST_IID": "1",
        "CI_MERGE_REQUEST_PROJECT_URL": request.upstream.path.as_uri().removesuffix(".git"),
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": base,
        "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": "",
    }
    assert job["variables"]["GIT_STRATEGY"] == "none"
    for name, value in job["variables"].items():
        env[name] = value.replace("$CI_PROJECT_DIR", str(work.path))
    done = _shell("\n".join(job["script"]), ["-eo", "pipefail"], work, env | variables)
    report = job["artifacts"].get("reports", {}).get("codequality")
    notes = [
        (one["severity"] == "blocker", one["location"]["path"], one["location"]["lines"]["begin"])
        for one in (json.loads(_text(work.path / report) or "[]") if report else [])
    ]
    return Job(done.returncode, done.stdout, _text(work.path / job["artifacts"]["paths"][0]), notes)
