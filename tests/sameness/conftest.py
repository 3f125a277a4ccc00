import pytest

from gitmem.index.embedder import Embedder
from tests.benchmarks.sameness import remembering


@pytest.fixture(scope="package")
def embed():
    return remembering(Embedder().embed)
