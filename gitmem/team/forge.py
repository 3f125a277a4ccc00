"""Tell a remote's forge, and open a pull request there or say where to open one."""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote

from gitmem.records.secrets.scan import possible_secret
from gitmem.records.text import count, one_line
from gitmem.store import timeouts
from gitmem.store.git import Git
from gitmem.store.remote import Remote
from gitmem.store.store import BRANCH

Kind = Literal["github", "gitlab", "bitbucket", "gitea", "azure", "unknown"]

_ADDRESS = re.compile(
    r"(?:https?://(?:[^/]+@)?(?P<web>[^/]+)/"
    r"|(?:ssh|git|git\+ssh)://(?:[^@/]+@)?(?P<host>\w[^/:]*)(?::\d+)?/"
    r"|(?:[^@/]+@)?(?P<scp>\w[^/:]+):(?!//))"
    r"/?(?P<path>.+?)(?:\.git)?/?"
)
_WEB_HOSTS = {
    "ssh.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
}
_HOST_NAMES: dict[Kind, str] = {
    "gitlab": r"gitlab",
    "github": r"github|\.ghe\.com$",
    "bitbucket": r"bitbucket",
    "gitea": r"gitea|forgejo|^codeberg\.org$",
    "azure": r"(?:^|\.)dev\.azure\.com$|\.visualstudio\.com$",
}
_HOST_VARIABLES: dict[Kind, str] = {"github": "GH_HOST", "gitlab": "GITLAB_HOST"}
_QUIET = {
    "GIT_TERMINAL_PROMPT": "0",
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_NO_EXTENSION_UPDATE_NOTIFIER": "1",
    "GLAB_NO_PROMPT": "1",
    "GLAB_CHECK_UPDATE": "false",
}
_SSH_SECONDS = 5


@dataclass(frozen=True)
class Forge:
    """`host` serves the web pages, and may have a port. `path` is such as `acme/shop`."""

    kind: Kind
    host: str
    path: str

    @property
    def url(self) -> str:
        return f"https://{self.host}/{self.path}"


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


def _ssh_host(git: Git, alias: str) -> str:
    """The web host behind a name that may be an alias. `ssh -G` only prints the settings."""
    own = os.environ.get("GIT_SSH_COMMAND") or git.maybe("config", "core.sshCommand") or ""
    try:
        command = shlex.split(own) if re.match(r"(?:\S*/)?ssh\s", own) else ["ssh"]
        done = timeouts.run([*command, "-G", alias], timeout=_SSH_SECONDS, folder=git.folder)
        found = re.search(r"(?m)^hostname (\S+)", done.stdout.decode(errors="replace"))
    except (OSError, ValueError, subprocess.TimeoutExpired):
        found = None
    host = found[1] if found else alias
    host = _WEB_HOSTS.get(host, host)
    # A real name may lead to a tunnel or an address, where there are no web pages.
    is_alias = "." not in alias or host in alias or host in _WEB_HOSTS.values()
    return host if is_alias else alias


def host_in(variable: str) -> str:
    """The user's own value may also name a protocol."""
    return os.environ.get(variable, "").split("://")[-1].rstrip("/").lower()


def _kind(host: str) -> Kind:
    for kind, variable in _HOST_VARIABLES.items():
        if host_in(variable) == host:
            return kind
    return next((kind for kind, name in _HOST_NAMES.items() if re.search(name, host)), "unknown")


def _forge_at(git: Git, url: str) -> Forge | None:
    if not (match := _ADDRESS.fullmatch(url)):
        return None
    host = (match["web"] or _ssh_host(git, match["host"] or match["scp"])).lower()
    return Forge(_kind(host), host, match["path"])


def forge_of(remote: Remote) -> Forge | None:
    """None if the remote is a folder. Nothing is asked of the network."""
    rewritten = remote.git.maybe("ls-remote", "--get-url", remote.name) or remote.url
    reached = _forge_at(remote.git, rewritten)
    if rewritten == remote.url or (reached and reached.kind != "unknown"):
        return reached
    # `insteadOf` spells out a short form, but it may also send a forge's address to a mirror.
    written = _forge_at(remote.git, remote.url)
    return written if written and written.kind != "unknown" and "." in written.host else reached


def forge_environment() -> dict[str, str]:
    """For `gh` and `glab`: they ask nothing, and do not look for updates."""
    return os.environ | _QUIET


def compare_link(forge: Forge, branch: str) -> str | None:
    """The forge's page for opening a pull request from `branch`, if its address is known."""
    source, target = quote(branch, safe=""), quote(BRANCH, safe="")
    if forge.kind == "gitlab":
        query = (
            f"merge_request%5Bsource_branch%5D={source}&merge_request%5Btarget_branch%5D={target}"
        )
        return f"{forge.url}/-/merge_requests/new?{query}"
    if forge.kind == "bitbucket":
        return f"{forge.url}/pull-requests/new?source={source}&dest={target}"
    if forge.kind in ("github", "gitea"):
        return f"{forge.url}/compare/{BRANCH}...{quote(branch)}?expand=1"
    return None


def _commands(forge: Forge | None, branch: str, title: str, body: str) -> list[list[str]]:
    repo = ["--repo", forge.url] if forge else []
    gh = ["gh", "pr", "create", *repo, "--base", BRANCH, "--head", branch]
    gh += ["--title", title, "--body", body]
    glab = ["glab", "mr", "create", *repo, "--target-branch", BRANCH, "--source-branch", branch]
    glab += ["--title", title, "--description", body, "--yes"]
    by_kind = {"github": [gh], "gitlab": [glab], "unknown": [gh, glab]}
    return by_kind.get(forge.kind if forge else "unknown", [])


def _run(remote: Remote, command: list[str]) -> tuple[bool, str]:
    """Return whether the pull request exists now, and the program's output."""
    try:
        env = forge_environment()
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
    forge, problems = forge_of(remote), []
    for program, *arguments in _commands(forge, branch, title, body):
        if found := shutil.which(program):
            exists, output = _run(remote, [found, *arguments])
            if exists:
                link = re.search(r"https?://\S+", output)
                return PullRequest(branch, link[0] if link else None, opened=True)
            problems.append(f"{program}: {one_line(output, 300)}")
    page = compare_link(forge, branch) if forge else None
    return PullRequest(branch, page, opened=False, problem="; ".join(problems) or None)
