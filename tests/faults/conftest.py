import pytest


@pytest.fixture(autouse=True)
def keywords_only(home, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")
