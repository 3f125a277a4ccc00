"""Fetch and load the re-ranking model. Every caller must be able to do without it."""

import functools
import io
from contextlib import redirect_stderr, suppress
from pathlib import Path

from gitmem.index.cross_encoder import FILES, CrossEncoder
from gitmem.index.embedder import ModelUnavailable
from gitmem.places import hub_cache, model_folder

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
_HUB_TIMEOUT_SECONDS = 10


def _download(models: Path) -> None:
    from huggingface_hub import hf_hub_download, model_info

    with redirect_stderr(io.StringIO()):
        model_info(MODEL, timeout=_HUB_TIMEOUT_SECONDS)  # fails at once, where a download retries
        for name in FILES:
            hf_hub_download(MODEL, name, cache_dir=models, force_download=True)


def _files(models: Path) -> Path:
    cache = hub_cache(models, MODEL)
    return cache / "snapshots" / (cache / "refs" / "main").read_text("ascii").strip()


@functools.cache
def _open(models: Path) -> CrossEncoder:
    with suppress(Exception):  # missing or damaged; tokenizers raises a bare Exception
        return CrossEncoder(_files(models))
    try:
        _download(models)
        return CrossEncoder(_files(models))
    except Exception as error:
        raise ModelUnavailable(f"the model {MODEL} could not be downloaded") from error


def load_reranker() -> CrossEncoder:
    """It is downloaded at first use. Raises `ModelUnavailable`."""
    return _open(model_folder())
