"""Open a pull request through `gh` or `glab`, or say where to open one."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from urllib.parse import quote

from gitmem.records.secrets.scan import possible_secret
from gitmem.records.text import count, one_line
from gitmem.store import timeouts
from gitmem.store.remote import Remote
from gitmem.store.store import BRANCH

_ADDRESS = re.compile(
    r"(?:https?://(?P<web>[^/]+)/|(?:ssh|git)://(?:[^@/]+@)?(?P<host>[^/:]+)(?::\d+)?/|(?:[^@/]+@)?(?P<scp>[^/:]{2,}):(?!//))"
    r"(?P<path>.+?)(?:\.git)?/?"
)
_NO_PROMPTS = {"GH_PROMPT_DISABLED": "1", "NO_PROMPT": "1", "GIT_TERMINAL_PROMPT": "0"}


@dataclass(frozen=True)
class PullRequest:
    """A pull request, or the attempt to open one.

    If it is `opened`, `url` is its address. Otherwise `url` is the page on which to open it, if one
    is known, and `problem` says what went wrong. `pushed` is False if the remote already had the
    branch.
    """

    branch: str
    url: str | None
    opened: bool
    pushed: bool = True
    problem: str | None = None


def _web_address(url: str) -> str | None:
    match = _ADDRESS.fullmatch(url)
    return (
        f"https://{match['web'] or match['host'] or match['scp']}/{match['path']}"
        if match
        else None
    )


def compare_link(url: str, branch: str) -> str | None:
    """The forge's page for opening a pull request from `branch`."""
    if not (home := _web_address(url)):
        return None
    source, target = quote(branch, safe=""), quote(BRANCH, safe="")
    if "gitlab" in home.split("/")[2]:
        query = (
            f"merge_request%5Bsource_branch%5D={source}&merge_request%5Btarget_branch%5D={target}"
        )
        return f"{home}/-/merge_requests/new?{query}"
    if "bitbucket" in home.split("/")[2]:
        return f"{home}/pull-requests/new?source={source}&dest={target}"
    return f"{home}/compare/{BRANCH}...{quote(branch)}?expand=1"


def _commands(url: str, branch: str, title: str, body: str) -> list[list[str]]:
    home = _web_address(url)
    repo = ["--repo", home] if home else []
    gh = ["gh", "pr", "create", *repo, "--base", BRANCH, "--head", branch]
    gh += ["--title", title, "--body", body]
    glab = ["glab", "mr", "create", *repo, "--target-branch", BRANCH, "--source-branch", branch]
    glab += ["--title", title, "--description", body, "--yes"]
    return [glab] if "gitlab" in url else [gh] if "github" in url else [gh, glab]


def _run(remote: Remote, command: list[str]) -> tuple[bool, str]:
    """Return whether the pull request exists now, and the program's output."""
    try:
        env = os.environ | _NO_PROMPTS
        done = timeouts.run(command, timeout=remote.timeout, env=env, folder=remote.git.folder)
    except subprocess.TimeoutExpired:
        return False, f"it timed out after {count(remote.timeout, 'second')}"
    except OSError as error:
        return False, error.strerror or str(error)
    output = (done.stdout + done.stderr).decode(errors="replace")
    if done.returncode == 0 or "already exists" in output:
        return True, output
    is_safe_to_show = output.strip() and not possible_secret(output)
    return False, output if is_safe_to_show else f"it ended with status {done.returncode}"


def open_pull_request(remote: Remote, branch: str, title: str, body: str) -> PullRequest:
    problems = []
    for program, *arguments in _commands(remote.url, branch, title, body):
        if found := shutil.which(program):
            exists, output = _run(remote, [found, *arguments])
            if exists:
                link = re.search(r"https?://\S+", output)
                return PullRequest(branch, link[0] if link else None, opened=True)
            problems.append(f"{program}: {one_line(output, 300)}")
    problem = "; ".join(problems) or None
    return PullRequest(branch, compare_link(remote.url, branch), opened=False, problem=problem)
