import pytest

from gitmem.index.models.embedder import Embedder
from tests.benchmarks.sameness.judging import remembering


@pytest.fixture(scope="package")
def embed(model):
    return remembering(Embedder().embed)


@pytest.fixture
def models(embed, read):
    """The judge's last two arguments."""
    return embed, read


@pytest.fixture(params=["both models", "embeddings", "no model"])
def any_models(request, embed):
    """For what must be true whichever models there are."""
    read = request.getfixturevalue("read") if request.param == "both models" else None
    return None if request.param == "no model" else embed, read
