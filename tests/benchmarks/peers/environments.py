"""Which peers there are, and the environments that they are installed in."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from gitmem.store.folders import cache_folder


@dataclass(frozen=True)
class Profile:
    """`largest` is the most records that `load` takes in a few minutes, on two cores."""

    requirements: tuple[str, ...]
    largest: int
    searches_by_meaning: bool = True
    oldest_python: tuple[int, int] = (3, 11)
    loads_sqlite_extensions: bool = False


_RUNTIME = "onnxruntime==1.32.0"
_FASTEMBED = "fastembed==0.10.0"
PEERS = {
    "mem0": Profile(("mem0ai==2.2.1", "qdrant-client==1.21.0", _FASTEMBED, _RUNTIME), 10_000),
    "mempalace": Profile(
        ("mempalace==3.11.0", "chromadb==1.5.9", "tokenizers==0.22.2", _RUNTIME), 10_000
    ),
    "basic-memory": Profile(
        ("--pre", "basic-memory==0.24.1", "fastmcp==4.1.3", _FASTEMBED, _RUNTIME),
        1_000,
        oldest_python=(3, 12),
        loads_sqlite_extensions=True,
    ),
    "fts5": Profile((), 1_000_000, searches_by_meaning=False),
}


def _folder(name: str) -> Path:
    return cache_folder() / "peers" / name


def python_of(name: str) -> Path:
    return _folder(name) / "bin" / "python" if PEERS[name].requirements else Path(sys.executable)


def _is_installed(name: str) -> bool:
    mark, wanted = _folder(name) / "installed", " ".join(PEERS[name].requirements)
    return not wanted or (mark.is_file() and mark.read_text() == wanted)


def available() -> list[str]:
    return [name for name in PEERS if _is_installed(name)]


def install(name: str, python: str | None = None) -> str | None:
    """What went wrong, if anything did."""
    profile = PEERS[name]
    oldest = "python{}.{}".format(*profile.oldest_python)
    python = python or (sys.executable if sys.version_info >= profile.oldest_python else oldest)
    try:
        subprocess.run([python, "-m", "venv", "--clear", _folder(name)], check=True)
    except (OSError, subprocess.CalledProcessError):
        return f"it needs {oldest} or later; name one with --python"
    probe = [str(python_of(name)), "-c", "import sqlite3; sqlite3.Connection.load_extension"]
    if profile.loads_sqlite_extensions and subprocess.run(probe, capture_output=True).returncode:
        return "it needs a Python that loads SQLite extensions; name one with --python"
    pip = [str(python_of(name)), "-m", "pip", "install", "--quiet", *profile.requirements]
    if subprocess.run(pip).returncode:
        return "pip could not install it"
    (_folder(name) / "installed").write_text(" ".join(profile.requirements))
    return None
