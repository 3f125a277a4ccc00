"""Run every command that the manual shows, a page at a time, in a scratch project with a remote."""

import importlib.util
import json
import re
import shlex
import subprocess

import pytest

from tests.repos import AGENT, ROOT
from tests.talks import Talk

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def commands_of(page):
    for block in re.findall(r"(?s)```sh\n(.*?)```", page.read_text(encoding="utf-8")):
        for line in block.replace("\\\n", "").splitlines():
            if words := shlex.split(line, comments=True):
                yield words


class Reader:
    """Fills in each placeholder as somebody who follows the page would."""

    def __init__(self, repo, page):
        self.repo, self.page, self.known = repo, page, {}

    def fill(self, match):
        name = match[1].replace("-", "_")
        if name == "name":  # each proposal is settled once
            self.known.pop(name, None)
        if name not in self.known:
            self.known[name] = getattr(self, name)()
        return self.known[name]

    def id(self):
        return self.repo.remember("The staging database is at db-old:5432.")

    def rule_id(self):
        id = self.repo.remember("Cut a release by a tag, after the changelog.", "--kind", "rule")
        if self.page == "loops.md":  # something for `improve` to put right
            self.repo.run("eval", "add", "tag a release", "--serve", id, "--expect", "sign")
        return id

    def private_id(self):
        return self.repo.remember("We are moving office.", "--private")

    def name(self):
        count = self.repo.git("rev-list", "--count", "--all")
        return self.repo.proposes("remember", f"Keep rule r{count}.", "--tier", "constitutional")

    def receipt(self):
        return self.repo.json("recall", "staging database", "-k", 1)["receipt"]

    def session(self):
        Talk(self.repo).start()
        return "s1"

    def public_key(self):
        key = self.repo.path.parent / "key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        for setting in (
            ("gpg.format", "ssh"),
            ("user.signingkey", key),
            ("commit.gpgsign", "true"),
        ):
            self.repo.git("config", *setting)
        return key.with_suffix(".pub").read_text().strip()

    def run(self, words):
        arguments = [re.sub(r"<([a-z-]+)>", self.fill, word) for word in words]
        if arguments[0] == "ui":
            with self.repo.start("ui", "--no-open", "--json") as serving:
                line = serving.stdout.readline()
                serving.terminate()
            assert json.loads(line)["url"].startswith("http://127.0.0.1:")
            return
        ran = self.repo.attempt(*arguments)
        assert ran.status == 0, (arguments, ran)
        if written := re.match(r"Remembered (\w+)", ran.out):
            self.known["id"] = written[1]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(commands_of(p))], ids=lambda page: page.name
)
def test_every_command_on_the_page_works(page, repo, team, monkeypatch):
    if page.name == "README.md":
        monkeypatch.delenv("GITMEM_MODEL")
    for program in ("pg_isready",):
        repo.write(f"../bin/{program}", "#!/bin/sh\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(repo.path.parent / "bin"), prepend=":")
    repo.commit(
        {
            "CLAUDE.md": "- Use pnpm.\n",
            "docs/adr/0001-queue.md": "# 1. Use a queue\n\nIt absorbs bursts.\n",
        }
    )
    repo.remember("The office is closed on Fridays.", actor=AGENT)
    repo.remember("Keep the queue in Redis.", "--kind", "decision")
    repo.run("run", "nightly")
    repo.run("sync")
    reader = Reader(repo, page.name)
    for program, *words in commands_of(page):
        if program == "gitmem":
            reader.run(words)
        elif program.endswith(("python", "pip")):
            # The benchmarks take minutes, and the installs need a network.
            assert words[:1] != ["-m"] or importlib.util.find_spec(words[1])
        else:
            # `.ci/run` runs the first two scripts, and scripts/test-agents runs the agents.
            assert (ROOT / program).is_file() or program in ("claude", "git"), program
