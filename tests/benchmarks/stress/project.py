"""A project with a remote and a teammate, and the count of what it holds."""

import re
from collections import Counter

import gitmem
from tests.benchmarks.stress.forks import Fork, command
from tests.repos import Repo, Team

_TOKEN = r"part[0-9]+x[0-9]+"


def token(write, part=0):
    """Each memory holds one, so that it can be counted without gitmem's help."""
    return f"part{write}x{part}"


def tokens_in(texts):
    return Counter(re.findall(_TOKEN, "\n".join(texts)))


def _start():
    with gitmem.Memory() as memory:
        memory.init()
        for job in ("nightly", "weekly"):  # the stress runs them itself
            memory.set_policy(f"schedule.{job}", "off")
        memory.sync()


class Project:
    def __init__(self, folder):
        self.repo = Repo.create(folder / "project")
        self.team = Team.around(self.repo)
        Fork(self.repo.path, _start).result()
        self.mate = self.team.clone("bob", "--branch", "gitmem/main")

    def mate_pushes(self, text):
        """By plain git, which costs the least. False where a sync was quicker."""
        self.mate.git("fetch", "--quiet")
        self.mate.git("reset", "--quiet", "--hard", "origin/gitmem/main")
        self.mate.commit({f"notes/{text}.md": text})
        return not self.mate.git("push", "--quiet", check=False).status

    def committed(self):
        found = ("grep", "-hE", _TOKEN, "gitmem/main", "--", "*s/*.md", ":!journal")
        return tokens_in([self.repo.git(*found, check=False).out])

    def assert_sound(self):
        checked = self.repo.git("fsck", "--strict", "--no-dangling", check=False)
        assert (checked.status, checked.out, checked.err) == (0, "", ""), checked
        assert not self.repo.git("for-each-ref", "refs/gitmem/importing")

    def assert_shared(self, acknowledged):
        Fork(self.repo.path, command("sync")).result()
        assert self.team.remote.tip == self.repo.tip
        committed = self.committed()
        assert set(committed) >= acknowledged and set(committed.values()) <= {1}
        self.assert_sound()
