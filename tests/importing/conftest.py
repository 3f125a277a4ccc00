from pathlib import Path

import pytest

from tests.importing.project import Project


@pytest.fixture
def project(tmp_path: Path) -> Project:
    (tmp_path / "work").mkdir()
    return Project(tmp_path / "work")
