"""The embedding model. gitmem must also work without it."""

import functools
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from gitmem.index.language import is_foreign
from gitmem.index.models import download as hub
from gitmem.index.models.download import ModelUnavailable as ModelUnavailable
from gitmem.records.policy import DEFAULT_MODEL
from gitmem.store import timeouts
from gitmem.store.folders import hub_cache, model_folder

if TYPE_CHECKING:
    from fastembed import TextEmbedding

Vectors = NDArray[np.float32]
Embed = Callable[[Sequence[str]], Vectors]

MODEL = hub.Published(
    DEFAULT_MODEL,
    "751bff37182d3f1213fa05d7196b954e230abad9",
    ("tokenizer.json", "onnx/model.onnx", "config.json"),
)
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MULTILINGUAL = hub.Published(
    MULTILINGUAL_MODEL,
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    ("config.json", "sentencepiece.bpe.model", "model.safetensors"),
)
NO_MODEL = "none"
BATCH_SIZE = 16

# The default model was trained on 256 tokens, so more only costs time.
_MAX_CHARACTERS = 1200
_UNRELATED = (
    "Run the migrations before the tests.",
    "Where did she spend last summer?",
    "The invoice is due at the end of the month.",
    "How long should bread dough rise?",
    "Buttons use the brand's dark green.",
    "The goalkeeper was sent off.",
)


# A model's first load is too slow for a hook, because of its imports and because it may have to
# be built. A later one is quick enough.
_ever_loaded: set[str] = set()


class Model(Protocol):
    def embed(self, texts: list[str], batch_size: int, /) -> Iterable[NDArray[Any]]: ...


@functools.cache
def _fastembed() -> "type[TextEmbedding]":
    # Imported here because it takes a second or two.
    from fastembed import TextEmbedding
    from loguru import logger

    logger.disable("fastembed")
    return TextEmbedding


@functools.cache
def _open(name: str, folder: str, *, offline: bool, show: bool = False) -> Model:
    """Raises `ModelUnavailable`."""
    from gitmem.index.models import built_in, runner  # a hook without a model never needs them

    models, threads = Path(folder), runner.threads()
    if name == DEFAULT_MODEL:
        return MODEL.open(built_in.English, models, download=not offline, show=show)
    if name == MULTILINGUAL_MODEL:
        return MULTILINGUAL.open(built_in.Multilingual, models, download=not offline, show=show)
    hub_name = _hub_name(name)
    if offline:
        try:
            return _fastembed()(name, cache_dir=folder, threads=threads, local_files_only=True)
        except Exception:  # fastembed and onnxruntime share no base class
            raise ModelUnavailable(hub.why_missing(models, name)) from None
    with hub.downloading(models, name, show=show):
        if hub_name:
            from huggingface_hub import model_info

            # Offline, this fails at once, whereas fastembed would retry for 12 seconds.
            model_info(hub_name, timeout=hub.TIMEOUT_SECONDS)
            _delete_truncated_json(hub_name)
        return _fastembed()(name, cache_dir=folder, threads=threads)


def _hub_name(name: str) -> str | None:
    for model in _fastembed().list_supported_models():
        if model["model"].lower() == name.lower():
            return str(model["sources"]["hf"]) if model["sources"].get("hf") else None
    raise ModelUnavailable(f"fastembed has no model named {name!r}")


def _delete_truncated_json(hub_name: str) -> None:
    """Delete partly downloaded JSON files. fastembed repairs only partly downloaded weights."""
    for file in hub_cache(model_folder(), hub_name).glob("snapshots/*/*.json"):
        try:
            json.loads(file.read_bytes())
        except (OSError, ValueError):
            for path in (file.resolve(), file):
                path.unlink(missing_ok=True)


class Embedder:
    """Turns text into unit vectors. The model loads, and downloads once, at first use."""

    def __init__(self, name: str = DEFAULT_MODEL, *, show_download: bool = False) -> None:
        self.name = name
        self._show_download = show_download
        self._model: Model | None = None

    @classmethod
    def on_fewer_cores(cls, most: int) -> "Embedder":
        """The default model, to run beside other work. Raises `ModelUnavailable`."""
        from gitmem.index.models import built_in, runner

        embedder = cls()
        opening = functools.partial(built_in.English, cores=min(most, runner.threads()))
        embedder._model = MODEL.open(opening, model_folder(), download=False, show=False)
        return embedder

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one row for each text. Raises `ModelUnavailable`."""
        clipped = [text[:_MAX_CHARACTERS] for text in texts]
        vectors = np.array(list(self.load().embed(clipped, BATCH_SIZE)), dtype=np.float32)
        unit: Vectors = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
        return unit

    @property
    def is_english(self) -> bool:
        return self.name == DEFAULT_MODEL

    def knows_the_script(self, text: str) -> bool:
        """This is all that can be asked of code, whose words may pass for any language."""
        letters = [character for character in text[:_MAX_CHARACTERS] if character.isalpha()]
        latin = sum(character < "\u0250" for character in letters)
        return not self.is_english or latin * 2 > len(letters)

    def understands(self, text: str) -> bool:
        """To the English model, any two texts in another language look alike."""
        return self.knows_the_script(text) and not (self.is_english and is_foreign(text))

    def calibrated(self, cosines: Vectors) -> Vectors:
        """Convert cosines to the default model's scale, where unrelated texts score about zero."""
        return self.scaled(cosines - self._baseline)

    def scaled(self, differences: Vectors) -> Vectors:
        """Convert differences between cosines to the default model's scale."""
        return differences / np.float32(1 - self._baseline)

    @functools.cached_property
    def _baseline(self) -> float:
        if self.is_english:
            return 0.0
        vectors = self.embed(_UNRELATED)
        return float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())

    def load(self, *, download: bool = True, insist: bool = False) -> Model:
        """Load the model. With `insist`, try the download even if it failed a moment ago."""
        if self.name == NO_MODEL:
            raise ModelUnavailable("the embedding model is switched off")
        if self._model is None:
            if timeouts.is_in_hook() and self.name not in _ever_loaded:
                raise ModelUnavailable("the model is not loaded, and a hook cannot wait for it")
            models = model_folder()
            try:
                self._model = _open(self.name, str(models), offline=True)
            except ModelUnavailable:
                should_wait = not insist and hub.failed_just_now(models, self.name)
                if not download or should_wait or timeouts.is_in_hook():
                    raise
                self._model = _open(self.name, str(models), offline=False, show=self._show_download)
            _ever_loaded.add(self.name)
        return self._model

    def release(self) -> None:
        """Give the model's memory back. It loads again at the next use."""
        self._model = None
        _open.cache_clear()
