"""Makes sure that a run has the default models. A write does without one, which would skew it."""

from gitmem.index.models import entailment
from gitmem.index.models.embedder import Embedder, ModelUnavailable


def prepare() -> None:
    try:
        Embedder(show_download=True).load(insist=True)
        entailment.load(download=True, show=True)
    except ModelUnavailable as cause:
        raise SystemExit(str(cause)) from None
    entailment.release()
