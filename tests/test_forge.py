"""Telling a remote's forge from its address. Nothing here reaches the network."""

import os
import shutil

import pytest

from gitmem.store.git import Git
from gitmem.store.remote import Remote
from gitmem.team.forge import Forge, compare_link, forge_of, open_pull_request

SSH_CONFIG = """
Host github-work github.com-home
  HostName github.com
Host work
  HostName gitlab.example
Host gitlab.example
  HostName 127.0.0.1
"""
REWRITES = {
    "git@github.com:": "gh:",
    "https://git.example/": "corp:",
    "https://mirror.example/gitlab/": "https://gitlab.com/mirrored/",
}
GITHUB = Forge("github", "github.com", "a/b")


@pytest.fixture
def remote(fresh):
    fresh.git("config", "core.sshCommand", f"ssh -F '{fresh.write('../ssh', SSH_CONFIG)}'")
    for long, short in REWRITES.items():
        fresh.git("config", f"url.{long}.insteadOf", short)

    def at(url):
        fresh.git("config", "remote.origin.url", url)
        return Remote(Git(fresh.path), "origin", 10)

    return at


def test_the_forge_is_told_by_the_host(remote, monkeypatch):
    monkeypatch.setenv("GITLAB_HOST", "https://code.example:8443/")
    expected = {
        "https://ann:word@GitHub.com/a/b.git/": GITHUB,
        "ssh://git@ssh.github.com:443/a/b.git": GITHUB,
        "gh:a/b": GITHUB,
        "git@github.com:a/gitlab-tools": Forge("github", "github.com", "a/gitlab-tools"),
        "git@altssh.gitlab.com:a/github/c.git": Forge("gitlab", "gitlab.com", "a/github/c"),
        "https://gitlab.com/mirrored/b": Forge("gitlab", "gitlab.com", "mirrored/b"),
        "https://code.example:8443/a/b": Forge("gitlab", "code.example:8443", "a/b"),
        "https://dev.azure.com/a/b/_git/c": Forge("azure", "dev.azure.com", "a/b/_git/c"),
        "ssh://git@git.example:2222/a/b": Forge("unknown", "git.example", "a/b"),
        "corp:a/b": Forge("unknown", "git.example", "a/b"),
        "/srv/github/b.git": None,
        "file:///srv/git/b.git": None,
    }
    assert {url: forge_of(remote(url)) for url in expected} == expected


@pytest.mark.skipif(not shutil.which("ssh"), reason="ssh is not installed")
def test_an_ssh_alias_is_followed_and_a_tunnel_is_not(remote):
    for alias in ("git@github-work", "github.com-home"):
        assert forge_of(remote(f"{alias}:a/b.git")) == GITHUB
    for alias in ("work", "git@gitlab.example"):
        assert forge_of(remote(f"{alias}:a/b.git")) == Forge("gitlab", "gitlab.example", "a/b")


@pytest.mark.parametrize(
    ("kind", "page"),
    [
        ("github", "compare/gitmem/main...gitmem/review/x?expand=1"),
        ("bitbucket", "pull-requests/new?source=gitmem%2Freview%2Fx&dest=gitmem%2Fmain"),
        (
            "gitlab",
            "-/merge_requests/new?merge_request%5Bsource_branch%5D=gitmem%2Freview%2Fx"
            "&merge_request%5Btarget_branch%5D=gitmem%2Fmain",
        ),
        ("azure", None),
        ("unknown", None),
    ],
)
def test_the_link_has_the_forges_own_shape(kind, page):
    link = compare_link(Forge(kind, "git.example", "a/b"), "gitmem/review/x")
    assert link == (page and f"https://git.example/a/b/{page}")


def test_only_the_forges_program_runs_and_it_looks_for_no_update(fresh, remote, monkeypatch):
    script = '#!/bin/sh\necho "$4 $GH_NO_UPDATE_NOTIFIER $GLAB_CHECK_UPDATE"\nexit 1\n'
    for name in ("gh", "glab"):
        fresh.write(f"../bin/{name}", script).chmod(0o755)
    monkeypatch.setenv("PATH", str(fresh.path.parent / "bin"), prepend=os.pathsep)
    expected = {
        "gh:a/gitlab-tools": "gh: https://github.com/a/gitlab-tools 1 false",
        "git@gitlab.com:a/b": "glab: https://gitlab.com/a/b 1 false",
        "https://dev.azure.com/a/b/_git/c": None,
    }
    said = {url: open_pull_request(remote(url), "x", "Title", "Body").problem for url in expected}
    assert said == expected
