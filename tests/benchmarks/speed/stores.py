"""Stores of each size, built once and kept in the user's cache. A run works on copies."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import gitmem
from gitmem.index import compared, vectors
from gitmem.index.models.embedder import Embedder
from gitmem.store.folders import cache_folder
from tests.benchmarks.peers import open_peer
from tests.benchmarks.speed import texts

CACHE = cache_folder() / "speed"
ACTOR = "human:benchmark"
_PIECE = 2000


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> str:
    done = subprocess.run(["git", *arguments], cwd=folder, input=stdin, capture_output=True)
    assert not done.returncode, done.stderr
    return done.stdout.decode().strip()


def copy_of(name: str, build: Callable[[Path], None]) -> Path:
    """It is built where the copy goes, since some peers keep absolute paths."""
    version = hashlib.sha256(json.dumps(texts.records(100)).encode()).hexdigest()[:8]
    kept, working = CACHE / version / name, CACHE / "working" / name
    shutil.rmtree(working, ignore_errors=True)
    if kept.exists():
        return shutil.copytree(kept, working, symlinks=True)
    say(f"Building {name}, once")
    working.mkdir(parents=True)
    build(working)
    draft = kept.with_suffix(".draft")
    shutil.copytree(working, draft, symlinks=True, dirs_exist_ok=True).rename(kept)
    return working


def start_project(folder: Path, size: int) -> Path:
    """A repository with an empty memory. Returns a file of that many records, to import."""
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "config", "user.name", "benchmark")
    git(folder, "config", "user.email", "benchmark@example.com")
    (folder / "app.py").write_text("print('hello')\n")
    git(folder, "add", "app.py")
    git(folder, "commit", "--quiet", "--no-gpg-sign", "-m", "Start")
    with gitmem.Memory(folder, actor=ACTOR) as memory:
        memory.init()
    file = folder / "records.jsonl"
    file.write_text("".join(json.dumps(record) + "\n" for record in texts.records(size)))
    return file


def _copy_vectors(folder: Path, size: int) -> None:
    """Every size draws on one file of vectors, so that each text is embedded once."""
    wanted = [record["text"] for record in texts.records(size)]
    shared, own = (vectors.VectorCache(f, Embedder()) for f in (CACHE, folder / ".git" / "gitmem"))
    with closing(shared.db), closing(own.db), patch.object(own.embedder, "embed", shared.of):
        for start in range(0, size, _PIECE):
            own.of(wanted[start : start + _PIECE])


def fill(folder: Path, size: int) -> None:
    file = start_project(folder, size)
    with patch.dict(os.environ, GITMEM_MODEL="none"), gitmem.Memory(folder, actor=ACTOR) as memory:
        assert memory.import_files(file).created == size
    file.unlink()
    _copy_vectors(folder, size)


def ours(size: int) -> Path:
    """As it is once the daemon has compared what was imported, so no job runs beside a timing."""
    folder = copy_of(f"gitmem-{size}", lambda folder: fill(folder, size))
    with gitmem.Memory(folder, actor=ACTOR) as memory:
        memory._workspace.catch_up()
        catalog = memory._workspace.catalog
        compared.reset_if_words_only(catalog)  # or the first write would
        compared.mark_compared(catalog, (entry.record for entry in compared.waiting(catalog, size)))
        compared.advance_cursor(catalog)
    return folder


def theirs(name: str, size: int) -> Path:
    def load(folder: Path) -> None:
        with open_peer(name, folder) as peer:
            peer.load(texts.records(size))

    return copy_of(f"{name}-{size}", load)


def commit_stream(message: str, path: str, content: str, parent: str = "") -> bytes:
    """One commit to the memory branch, as `git fast-import` reads it."""
    return (
        "commit refs/heads/gitmem/main\ncommitter Bob <bob@example.com> 1767225600 +0000\n"
        f"data {len(message)}\n{message}\n{f'from {parent}' if parent else '#'}\n"
        f"M 100644 inline {path}\ndata {len(content)}\n{content}\n"
    ).encode()
