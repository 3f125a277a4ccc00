import pytest


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """These tests read only text, so they need no git identity and no model."""
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"
