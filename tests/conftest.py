import gc
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pygit2
import pytest
from filelock import FileLock
from hypothesis import settings

from gitmem.index import database
from gitmem.index.detect_agent import MARKS
from gitmem.index.models import entailment, runner
from gitmem.index.models.built_in import English, Entailment, Multilingual
from gitmem.index.models.embedder import MULTILINGUAL_MODEL, Embedder, ModelUnavailable
from gitmem.store.folders import model_folder
from tests.model_cache import cached
from tests.repos import AGENT, FACT, ROOT, Repo, Team
from tests.templates import Templates

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

RELEASE = "88969b17b138f7bbb3e5675b2d4a5da68b1253c9"
MODELS = model_folder()
MEMORY_DISK = Path("/dev/shm")
FOLDER_NUMBERS = itertools.count()
AGENT_VARIABLES = (
    "CLAUDE",
    "ANTHROPIC_",
    "CODEX_",
    "GEMINI_",
    "CURSOR_",
    "COPILOT_",
    "QWEN_",
    "OPENCODE_",
    "CLINE_",
    "AI_AGENT",
    "AGENT",
    *MARKS,
)


def pytest_configure():
    # Without bytecode, each process that a test starts would compile gitmem again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    # The workers fill the cores already, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if "TMPDIR" not in os.environ and can_hold_the_tests(MEMORY_DISK):
        os.environ["TMPDIR"] = tempfile.tempdir = str(MEMORY_DISK)


def pytest_collection_finish():
    # What is imported by now stays to the end, so the garbage collector need not walk it.
    gc.freeze()


def can_hold_the_tests(folder):
    """In a container it is often small, and may forbid the git hooks that tests put there."""
    if sys.platform != "linux" or not os.access(folder, os.W_OK):
        return False
    return shutil.disk_usage(folder).free > 2e9 and not os.statvfs(folder).f_flag & os.ST_NOEXEC


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory, worker_id):
    """A folder that all workers of this run share."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session")
def model(run_folder):
    """The real models, downloaded once into the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "_MAX_THREADS", 1)
        patch.setattr(English, "embed", cached(English.embed, run_folder / "vectors"))
        patch.setattr(Multilingual, "embed", cached(Multilingual.embed, run_folder / "others"))
        patch.setattr(Entailment, "read", cached(Entailment.read, run_folder / "readings"))
        with FileLock(run_folder / "download.lock"):
            Embedder().load(insist=True)
            with suppress(ModelUnavailable):  # only the tests that ask for `read` need it
                entailment.load(download=True)
        yield


@pytest.fixture
def uncached(model, monkeypatch):
    """For tests of the models' own arithmetic: every call is computed."""
    monkeypatch.setattr(English, "embed", English.embed.__wrapped__)
    monkeypatch.setattr(Multilingual, "embed", Multilingual.embed.__wrapped__)
    monkeypatch.setattr(Entailment, "read", Entailment.read.__wrapped__)


@pytest.fixture(scope="session")
def read(model):
    try:
        entailment.load()
    except ModelUnavailable as cause:
        pytest.skip(str(cause))
    return lambda pairs: entailment.load().read(pairs)


@pytest.fixture(scope="session")
def multilingual(model, run_folder):
    try:
        with FileLock(run_folder / "download.lock"):
            return Embedder(MULTILINGUAL_MODEL).load(insist=True)
    except ModelUnavailable as cause:
        pytest.skip(str(cause))


@pytest.fixture(scope="session", autouse=True)
def unsynced():
    """No test can cut the power, so commands in this process skip the wait for the disk."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "SYNCHRONOUS", "OFF")
        patch.setattr(type(pygit2.settings), "enable_fsync_gitdir", lambda *_: None)
        yield


@pytest.fixture
def tmp_path(tmp_path):
    """pytest reuses the name of a folder that it removed, and gitmem keeps some answers by path."""
    (folder := tmp_path / str(next(FOLDER_NUMBERS))).mkdir()
    return folder


@pytest.fixture(scope="session")
def no_agents(tmp_path_factory):
    """A folder for the start of the PATH, so that the reader never starts a developer's agent."""
    folder = tmp_path_factory.mktemp("no-agents")
    for name in ("claude", "codex", "gemini", "copilot", "qwen", "opencode", "cline"):
        (folder / name).write_text("#!/bin/sh\necho 'tests start no real agent' >&2\nexit 1\n")
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def home(request, tmp_path_factory, monkeypatch, no_agents):
    """A throwaway home with a git identity, and a set clock."""
    # A test with no folder has no store, so it gets the models only if it asks for them.
    if "tmp_path" in request.fixturenames:
        request.getfixturevalue("model")
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        is_ours = name.startswith(("GIT_", "GITMEM_", "XDG_", "EDITOR", "VISUAL", *AGENT_VARIABLES))
        if is_ours and name != "AGENT_PROGRAMS":  # scripts/test-agents sets that one
            monkeypatch.delenv(name)
    variables = {
        "HOME": home,
        "PATH": f"{no_agents}{os.pathsep}{os.environ['PATH']}",
        "GIT_CONFIG_GLOBAL": home / ".gitconfig",
        "GIT_CONFIG_NOSYSTEM": 1,
        "GITMEM_MODEL_DIR": MODELS,
        "GITMEM_DATA_DIR": home / "data",
        "GITMEM_USER_STORE": home / "user.git",
        "GITMEM_NO_DAEMON": 1,
        "GITMEM_CEILING_PID": os.getpid(),  # an agent may have started the tests
        "GITMEM_NOW": "2026-03-03T10:00:00Z",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    Path(home, ".gitconfig").write_text(
        "[user]\nname = alice\nemail = alice@example.com\n[init]\ndefaultBranch = main\n"
    )
    return home


@pytest.fixture(scope="session")
def templates(tmp_path_factory):
    return Templates(tmp_path_factory.mktemp("templates"))


@pytest.fixture
def fresh(tmp_path, templates):
    """A repository with one code commit, and no memory yet."""
    return templates.after(Repo.create, tmp_path / "project")


def start_memory(path):
    Repo(path).run("init")


@pytest.fixture
def repo(fresh, templates):
    return templates.after(start_memory, fresh.path)


@pytest.fixture
def team(repo, monkeypatch):
    """`repo` with a remote. Sharing needs no embeddings, so these tests save their cost."""
    monkeypatch.setenv("GITMEM_MODEL", "none")
    return Team.around(repo)


@pytest.fixture
def fact(repo, team):
    """An agent's fact that the remote has."""
    id = repo.remember(FACT, actor=AGENT)
    repo.run("sync")
    return id


@pytest.fixture
def bob(team, fact):
    return team.clone("bob")


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The folder of the first release's code, to write stores as it did."""
    folder = tmp_path_factory.mktemp("released")
    parts = ("gitmem", "templates", "hooks")
    archive = subprocess.run(["git", "archive", RELEASE, *parts], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("this checkout lacks the history of the first release")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder
