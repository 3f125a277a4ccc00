import pytest

from tests.agents.programs import PROGRAMS


@pytest.fixture
def repo(fresh, monkeypatch):
    """On the real clock and with the usual user store, as the agents' hooks will see it."""
    fresh.commit({"billing/invoice.py": "total = 0\n"})
    monkeypatch.delenv("GITMEM_NOW")
    monkeypatch.delenv("GITMEM_USER_STORE")
    fresh.run("init")
    yield fresh
    fresh.attempt("daemon", "stop")


@pytest.fixture(params=PROGRAMS, ids=lambda program: program.name)
def agent(request, repo, home):
    return request.param(repo, home)
