"""Fetch and open the files of a cross-encoder."""

import io
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from gitmem.index.models.embedder import HUB_TIMEOUT_SECONDS, ModelUnavailable
from gitmem.store.folders import hub_cache

_Model = TypeVar("_Model")
_FILES = ("config.json", "tokenizer.json", "model.safetensors")


@dataclass(frozen=True)
class Published:
    """A model on the hub, pinned to the commit that gitmem's weights were fitted to."""

    name: str
    commit: str

    def open(
        self, load: Callable[[Path], _Model], models: Path, *, download: bool, show: bool = False
    ) -> _Model:
        """Load the model, and download it first if allowed. Raises `ModelUnavailable`."""
        folder = hub_cache(models, self.name) / "snapshots" / self.commit
        # If the files are missing or damaged, tokenizers raises a bare Exception.
        with suppress(Exception):
            return load(folder)
        if not download:
            raise ModelUnavailable(
                f"the model {self.name} is not downloaded; `gitmem init` fetches it"
            )
        try:
            with redirect_stderr(sys.stderr if show else io.StringIO()):
                self._download(models)
            return load(folder)
        except Exception as error:
            raise ModelUnavailable(f"the model {self.name} could not be downloaded") from error

    def _download(self, models: Path) -> None:
        from huggingface_hub import hf_hub_download, model_info

        # Offline, this fails at once, whereas a download would keep retrying.
        model_info(self.name, timeout=HUB_TIMEOUT_SECONDS)
        for file in _FILES:
            hf_hub_download(
                self.name, file, revision=self.commit, cache_dir=models, force_download=True
            )
