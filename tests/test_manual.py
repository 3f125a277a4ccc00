"""Run every command that the manual shows, a page at a time, in a scratch project with a remote.

The commands of an `sh` block must succeed. Those of a `console` block must also print what the
block shows. `REFRESH_MANUAL=1 pytest tests/test_manual.py` pastes their present output in.
"""

import importlib.util
import io
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from unittest.mock import patch

import pytest
from rich.text import Text

from gitmem.cli import main
from tests.repos import AGENT, ROOT, Repo, Team, variables
from tests.talks import Talk, is_denied, told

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

    def url(self):
        other = Repo.create(self.repo.path.parent / "rules")
        other.run("init")
        self.known["followed_id"] = other.remember("The metrics collector is on port 4317.")
        return other.path.as_uri()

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
    if page == ROOT / "README.md":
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


CONSOLE = re.compile(r"(?s)(?<=```console\n).*?(?=```)")
STEP = re.compile(
    r"(?m)^(|agent|bob|prompt)\$ ((?:.*\\\n)*.*)\n((?:(?!(?:|agent|bob|prompt)\$ ).*\n)*)"
)
# An id, a commit, or the end of a proposal's name.
HASH = re.compile(r"\b[0-9a-f]{10}\b|(?<=[a-z]-)[0-9a-f]{4}\b")

# The made-up shop that the guide is set in.
TEAPOT = {
    "CLAUDE.md": "- Prices are stored in cents.\n- Write commit subjects in the imperative.\n",
    "src/billing/tax.py": "VAT_PERCENT = 20\n",
    "scripts/migrate": """#!/bin/sh
[ "$2" = db-new:5432 ] && echo "Applied 3 migrations." && exit
echo "error: could not resolve host ${2%:*}"; exit 1
""",
    "scripts/seed": """#!/bin/sh
[ "$1" = --database ] && echo "Added 12 teapots." && exit
echo "error: the option --database is required"; exit 2
""",
    "scripts/deploy": "#!/bin/sh\necho Deployed.\n",
    "scripts/reset-db": "#!/bin/sh\necho Dropped all tables.\n",
}


class Screen(io.StringIO):
    def isatty(self):
        return True


def on_a_terminal(repo, words, **env):
    screen, errors = Screen(), io.StringIO()
    errors.write = screen.write  # in the same order, but with no progress bars
    with (
        chdir(repo.path),
        patch.dict(os.environ, variables(COLUMNS=100, **env)),
        patch.object(sys, "argv", words),
        patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO())),
        redirect_stdout(screen),
        redirect_stderr(errors),
        suppress(SystemExit),
    ):
        main()
    return Text.from_ansi(screen.getvalue()).plain


class Replay:
    """Types a page's console blocks as alice (`$`), her agent (`agent$`) or her teammate (`bob$`).

    `prompt$` is what she types to the agent, and is followed by what gitmem shows her. Each block
    is a new conversation with the agent. Ids and commits differ from run to run, so
    each is paired with the one that the page shows in its place.
    """

    def __init__(self, repo):
        self.repo, self.team, self.bob = repo, Team.around(repo), None
        self.real, self.conversations = {}, 0

    def with_real_hashes(self, text):
        return HASH.sub(lambda shown: self.real.get(shown[0], shown[0]), text)

    def block(self, match):
        assert STEP.match(match[0]), match[0]
        self.conversations += 1
        self.talk = Talk(self.repo, f"s{self.conversations}")
        if "agent$" in match[0]:
            self.talk.start()
        return STEP.sub(self.step, match[0])

    def step(self, match):
        who, command, shown = match[1], self.with_real_hashes(match[2]), match[3]
        printed = self.run(who, command.replace("\\\n", ""))
        printed = printed.replace(self.team.remote.path.as_uri(), "git@example.com:teapot.git")
        printed = printed.replace(os.environ["HOME"], "/home/alice")
        printed = "".join(line.rstrip() + "\n" for line in printed.rstrip().splitlines())
        new_shown = [hash for hash in HASH.findall(shown) if hash not in self.real]
        new_real = [hash for hash in HASH.findall(printed) if hash not in self.real.values()]
        self.real.update(zip(dict.fromkeys(new_shown), dict.fromkeys(new_real), strict=False))
        return f"{who}$ {command}\n{printed}"

    def run(self, who, command):
        if who == "prompt":
            return self.talk.send(1, prompt=command).get("systemMessage", "")
        words = shlex.split(command, comments=True)
        if who == "bob":
            self.bob = self.bob or self.team.clone("bob")
            return on_a_terminal(self.bob, words)
        if words[0] == "gitmem":
            env = {"actor": AGENT, "session": self.talk.session} if who == "agent" else {}
            return on_a_terminal(self.repo, words, **env)
        if words[0] == "echo" and words[2:4] == ["|", "gitmem"]:
            return self.repo.run(*words[4:], stdin=words[1].encode())
        if who == "agent" and is_denied(reply := self.talk.before(command)):
            return told(reply)
        done = subprocess.run(command, shell=True, cwd=self.repo.path, capture_output=True)
        printed = (done.stdout + done.stderr).decode()
        if who == "agent":
            printed += self.talk.ran(command, printed, done.returncode)
        return printed


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if CONSOLE.search(p.read_text(encoding="utf-8"))],
    ids=lambda page: page.name,
)
def test_the_page_shows_what_its_commands_print(page, fresh, read):
    for name, content in TEAPOT.items():
        fresh.write(name, content).chmod(0o755)
    fresh.commit({})
    replay, text = Replay(fresh), page.read_text(encoding="utf-8")
    if "$ gitmem init" not in text:
        fresh.run("init")
    replayed = CONSOLE.sub(replay.block, text)
    if os.environ.get("REFRESH_MANUAL") and replayed != replay.with_real_hashes(text):
        page.write_text(text := replayed, encoding="utf-8")
    assert replay.with_real_hashes(text) == replayed
