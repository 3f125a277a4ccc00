import pytest

from gitmem.index.models.embedder import Embedder
from tests.benchmarks.sameness.judging import remembering


@pytest.fixture(scope="package")
def embed(model):
    return remembering(Embedder().embed)


@pytest.fixture(params=["embeddings", "entailment"])
def models(request, embed):
    """The judge's last two arguments, without the entailment model and with it."""
    return embed, request.getfixturevalue("read") if request.param == "entailment" else None
