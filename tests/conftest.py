import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pygit2
import pytest
from hypothesis import settings

from gitmem.index import database
from gitmem.index.models import entailment
from gitmem.index.models.embedder import Embedder, ModelUnavailable
from gitmem.index.request import MARKS
from gitmem.store.folders import model_folder
from tests.repos import AGENT, FACT, ROOT, Repo, Team

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

RELEASE = "88969b17b138f7bbb3e5675b2d4a5da68b1253c9"
MODELS = model_folder()
AGENT_VARIABLES = ("CLAUDE", "CODEX_", "GEMINI_", "CURSOR_", "AI_AGENT", "AGENT", *MARKS)


@pytest.fixture(scope="session")
def model():
    """The real models, downloaded once into the user's own cache."""
    Embedder().load(insist=True)
    with suppress(ModelUnavailable):  # only the tests that ask for `read` need it
        entailment.load(download=True)


@pytest.fixture(scope="session")
def read(model):
    try:
        return entailment.load().read
    except ModelUnavailable as cause:
        pytest.skip(str(cause))


@pytest.fixture(scope="session", autouse=True)
def unsynced():
    """No test can cut the power, so commands in this process skip the wait for the disk."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "SYNCHRONOUS", "OFF")
        patch.setattr(type(pygit2.settings), "enable_fsync_gitdir", lambda *_: None)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, model):
    """A throwaway home with a git identity, and a set clock."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(("GIT_", "GITMEM_", "XDG_", "EDITOR", "VISUAL", *AGENT_VARIABLES)):
            monkeypatch.delenv(name)
    variables = {
        "HOME": home,
        "GIT_CONFIG_GLOBAL": home / ".gitconfig",
        "GIT_CONFIG_NOSYSTEM": 1,
        "GITMEM_MODEL_DIR": MODELS,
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


@pytest.fixture
def fresh(tmp_path):
    """A repository with one code commit, and no memory yet."""
    return Repo.create(tmp_path / "project")


@pytest.fixture
def repo(fresh):
    fresh.run("init")
    return fresh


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
