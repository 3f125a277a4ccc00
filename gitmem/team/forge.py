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
    """`url` is the pull request if it is `opened`, else the page on which to open it, if any.

    `pushed` is False where the branch was there already. `problem` is why it could not be opened.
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
    gh = [
        "gh",
        "pr",
        "create",
        *repo,
        "--base",
        BRANCH,
        "--head",
        branch,
        "--title",
        title,
        "--body",
        body,
    ]
    glab = ["glab", "mr", "create", *repo, "--target-branch", BRANCH, "--source-branch", branch]
    glab += ["--title", title, "--description", body, "--yes"]
    return [glab] if "gitlab" in url else [gh] if "github" in url else [gh, glab]


def _run(remote: Remote, command: list[str]) -> tuple[bool, str]:
    """Whether the pull request exists now, and what the program said."""
    try:
        env = os.environ | _NO_PROMPTS
        done = timeouts.run(command, timeout=remote.timeout, env=env, folder=remote.git.folder)
    except subprocess.TimeoutExpired:
        return False, f"it timed out after {count(remote.timeout, 'second')}"
    except OSError as error:
        return False, error.strerror or str(error)
    said = (done.stdout + done.stderr).decode(errors="replace")
    if done.returncode == 0 or "already exists" in said:
        return True, said
    is_fit_to_show = said.strip() and not possible_secret(said)
    return False, said if is_fit_to_show else f"it ended with status {done.returncode}"


def open_pull_request(remote: Remote, branch: str, title: str, body: str) -> PullRequest:
    problems = []
    for program, *arguments in _commands(remote.url, branch, title, body):
        if found := shutil.which(program):
            exists, said = _run(remote, [found, *arguments])
            if exists:
                link = re.search(r"https?://\S+", said)
                return PullRequest(branch, link[0] if link else None, opened=True)
            problems.append(f"{program}: {one_line(said, 300)}")
    problem = "; ".join(problems) or None
    return PullRequest(branch, compare_link(remote.url, branch), opened=False, problem=problem)
