"""Real repositories, and the command line run in them."""

import io
import json
import os
import subprocess
import sys
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from gitmem.cli import main

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
AGENT = "agent:claude-code"
FACT = "The API listens on port 8080."


@dataclass
class Ran:
    status: int
    out: str
    err: str


def variables(actor=None, now=None, session=None, **others):
    named = {"GITMEM_ACTOR": actor, "GITMEM_NOW": now, "GITMEM_SESSION": session}
    return {name: str(value) for name, value in {**named, **others}.items() if value}


@dataclass
class Repo:
    path: Path

    @classmethod
    def create(cls, path, *options):
        path.mkdir(parents=True)
        repo = cls(path)
        repo.git("init", "--quiet", *options)
        repo.commit({"app.py": "print('hello')\n"})
        return repo

    def git(self, *arguments, check=True, **env):
        done = subprocess.run(
            ["git", *map(str, arguments)],
            cwd=self.path,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | variables(**env),
        )
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.strip() if check else Ran(done.returncode, done.stdout, done.stderr)

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def commit(self, files, message="Change the code"):
        """None deletes a file."""
        for name, content in files.items():
            (self.path / name).unlink() if content is None else self.write(name, content)
        self.git("add", "--all")
        when = os.environ["GITMEM_NOW"]
        self.git("commit", "--quiet", "-m", message, GIT_AUTHOR_DATE=when, GIT_COMMITTER_DATE=when)
        return self.git("rev-parse", "HEAD")

    @contextmanager
    def memory_checkout(self):
        folder = self.path.parent / f"{self.path.name}-memory"
        self.git("worktree", "add", "--quiet", folder, "gitmem/main")
        yield Repo(folder)
        self.git("worktree", "remove", "--force", folder)

    def commit_by_hand(self, files, message="Change the memory by hand"):
        with self.memory_checkout() as checkout:
            return checkout.commit(files, message)

    @property
    def tip(self):
        return self.git("rev-parse", "gitmem/main")

    def attempt(self, *arguments, stdin=b"", **env):
        """Run in this process, which keeps the model loaded. Nothing else is kept between runs."""
        out, err, status = io.StringIO(), io.StringIO(), 0
        with (
            chdir(self.path),
            patch.dict(os.environ, variables(**env)),
            patch.object(sys, "argv", ["gitmem", *map(str, arguments)]),
            patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin))),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            try:
                main()
            except SystemExit as exit:
                status = exit.code
        assert "bug in gitmem" not in err.getvalue(), next(
            Path.home().rglob("error.log")
        ).read_text()
        return Ran(status, out.getvalue(), err.getvalue())

    def start(self, *arguments, **env):
        """Run as a process of its own."""
        return subprocess.Popen(
            [sys.executable, "-m", "gitmem", *map(str, arguments)],
            cwd=self.path,
            env=os.environ | variables(**env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def run_release(self, code, *commands):
        """Run commands with the gitmem in the folder `code`, all in one process. Each is its
        arguments, its standard input and its variables."""
        script = (
            "import io, json, os, sys\n"
            "from gitmem.cli import main\n"
            "start = dict(os.environ)\n"
            "for arguments, given, env in json.load(sys.stdin):\n"
            "    os.environ.clear(), os.environ.update(start | env)\n"
            "    sys.argv = ['gitmem', *arguments]\n"
            "    sys.stdin = io.TextIOWrapper(io.BytesIO(given.encode()))\n"
            "    try: main()\n"
            "    except SystemExit as exit: assert not exit.code, arguments\n"
        )
        done = subprocess.run(
            [sys.executable, "-c", script],
            input=json.dumps(commands),
            cwd=self.path,
            env=os.environ | {"PYTHONPATH": str(code)},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stderr

    def everything(self):
        """The content of every object, in lower case."""
        return self.git("cat-file", "--batch-all-objects", "--batch").lower()

    def run(self, *arguments, **options):
        ran = self.attempt(*arguments, **options)
        assert ran.status == 0, ran.err
        return ran.out

    def json(self, command, *arguments, **options):
        return json.loads(self.run(command, *arguments, "--json", **options))

    def refuses(self, *arguments, **options):
        """The one line that a refused command prints. Nothing may have been written."""
        before = self.git("for-each-ref", check=False).out
        ran = self.attempt(*arguments, **options)
        assert (ran.status, ran.out, ran.err.count("\n")) == (1, "", 1), ran
        assert self.git("for-each-ref", check=False).out == before
        return ran.err

    def remember(self, text, *arguments, **options):
        return self.json("remember", text, *arguments, **options)["id"]

    def recall(self, query, *arguments, **options):
        return [
            match["id"] for match in self.json("recall", query, *arguments, **options)["results"]
        ]

    def show(self, id):
        return self.json("show", id)

    def load(self, records, *arguments, **options):
        """Import records through JSON Lines."""
        file = self.path.parent / "records.jsonl"
        file.write_text("".join(json.dumps(record) + "\n" for record in records))
        return self.json("import", file, *arguments, **options)

    def frictions(self):
        return self.json("list", "--kind", "friction", "--status", "open")["results"]

    def warnings(self, query, **options):
        """Those of the best result."""
        return self.json("recall", query, **options)["results"][0]["warnings"]

    def proposes(self, *arguments, **options):
        """The name of the proposal that an agent's command becomes. The branch must not move."""
        tip = self.tip
        done = self.json(*arguments, actor=AGENT, **options)
        assert (done["action"], self.tip) == ("proposed", tip)
        return done["proposal"]

    def waiting(self):
        return [proposal["name"] for proposal in self.json("review", "list")["proposals"]]

    def file_of(self, id):
        path = self.show(id)["path"]
        return path, self.git("show", f"gitmem/main:{path}") + "\n"


@dataclass
class Team:
    """A bare remote, and clones of it."""

    remote: Repo

    @classmethod
    def around(cls, repo):
        path = repo.path.parent / "remote.git"
        repo.git("init", "--quiet", "--bare", path)
        repo.git("remote", "add", "origin", path.as_uri())
        repo.git("push", "--quiet", "origin", "main")
        return cls(Repo(path))

    def clone(self, name, *options):
        path = self.remote.path.parent / name
        self.remote.git(
            "clone",
            "--quiet",
            "--config",
            f"user.name={name}",
            *options,
            self.remote.path.as_uri(),
            path,
        )
        return Repo(path)

    def hook(self, name, script):
        self.remote.write(f"hooks/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def land(self, branch, how, message=None):
        """Merge a branch into gitmem/main with plain git, as a forge does."""
        forge = self.clone(
            f"forge-{len(list(self.remote.path.parent.iterdir()))}", "--branch", "gitmem/main"
        )
        if how == "rebase":
            forge.git("checkout", "--quiet", "--detach", f"origin/{branch}")
            forge.git("rebase", "--quiet", "gitmem/main")
        else:
            forge.git("merge", *how.split()[1:], f"origin/{branch}")
        if "--squash" in how:
            forge.git("commit", "--quiet", *(["-m", message] if message else ["--no-edit"]))
        self.remote.git("fetch", "--quiet", forge.path, "HEAD:refs/heads/gitmem/main")
