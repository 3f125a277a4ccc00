"""Download a model from the hub. A failure names its cause, which is kept for `status`."""

import errno
import io
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from gitmem.records.text import one_line
from gitmem.store.folders import hub_cache

TIMEOUT_SECONDS = 10
_RETRY_SECONDS = 600
_LONGEST_CAUSE = 200
_OF_THE_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.ENOTDIR)
# An address can contain a password before its host, and a signature after its path.
_CREDENTIALS = re.compile(r"(?<=://)\S*@|(?<=\S)\?\S+")

_Model = TypeVar("_Model")


class ModelUnavailable(Exception):
    """A model cannot be used just now. The message tells the user why."""


def _route() -> str:
    from urllib.parse import urlsplit
    from urllib.request import getproxies, proxy_bypass

    from huggingface_hub import constants

    hub, proxies = constants.ENDPOINT, getproxies()
    with suppress(ValueError):
        scheme, host = urlsplit(hub).scheme, urlsplit(hub).hostname or ""
        if (proxy := proxies.get(scheme) or proxies.get("all")) and not proxy_bypass(host):
            return f"{hub} through the proxy {proxy if '://' in proxy else f'http://{proxy}'}"
    return hub


def _cause(error: BaseException, models: Path) -> str:
    """The hub's client wraps the real cause in advice about its own arguments."""
    chain = [error]
    while (inner := chain[-1].__cause__ or chain[-1].__context__) and inner not in chain:
        chain.append(inner)
    for one in chain:
        if type(one).__name__ == "OfflineModeIsEnabled":
            return "HF_HUB_OFFLINE is set"
        if status := getattr(getattr(one, "response", None), "status_code", None):
            return f"{_route()} answered with status {status}"
        if isinstance(one, OSError) and one.errno in _OF_THE_DISK:
            return f"cannot write to {models}: {one.strerror}"
    said = next(filter(None, map(str, reversed(chain))), type(error).__name__)
    said = one_line(_CREDENTIALS.sub("", said), _LONGEST_CAUSE).rstrip(".")
    if "CERTIFICATE_VERIFY_FAILED" in said:
        return f"the certificate of {_route()} is not trusted, so name its issuer in SSL_CERT_FILE"
    return f"{said} (from {_route()})"


def _note(models: Path, name: str) -> Path:
    folder = hub_cache(models, name)
    return folder.with_name(f"{folder.name}.failed")


def why_missing(models: Path, name: str) -> str:
    with suppress(OSError):
        if said := _note(models, name).read_text("utf-8", "replace"):
            return f"{said}; `gitmem init` tries again"
    return f"the model {name} is not downloaded; `gitmem init` fetches it"


def failed_just_now(models: Path, name: str) -> bool:
    """Someone who is offline should not wait for the network at every command."""
    with suppress(OSError):
        return abs(time.time() - _note(models, name).stat().st_mtime) < _RETRY_SECONDS
    return False


@contextmanager
def downloading(models: Path, name: str, *, show: bool) -> Iterator[None]:
    """Raises `ModelUnavailable` for whatever goes wrong inside."""
    note = _note(models, name)
    try:
        with redirect_stderr(sys.stderr if show else io.StringIO()):
            yield
    except Exception as error:  # fastembed, the hub's client and onnxruntime share no base class
        cause = _CREDENTIALS.sub("", _cause(error, models))
        said = f"the model {name} could not be downloaded: {cause}"
        with suppress(OSError):
            models.mkdir(parents=True, exist_ok=True)
            note.write_text(said, "utf-8", "replace")
        raise ModelUnavailable(said) from error
    with suppress(OSError):
        note.unlink()


@dataclass(frozen=True)
class Published:
    """A model on the hub, pinned to the commit that gitmem's weights and thresholds fit."""

    name: str
    commit: str
    files: tuple[str, ...] = ("config.json", "tokenizer.json", "model.safetensors")

    def folder(self, models: Path) -> Path:
        return hub_cache(models, self.name) / "snapshots" / self.commit

    def open(
        self, load: Callable[[Path], _Model], models: Path, *, download: bool, show: bool = False
    ) -> _Model:
        """Load the model, and download it first if allowed. Raises `ModelUnavailable`."""
        # If the files are missing or damaged, tokenizers raises a bare Exception.
        with suppress(Exception):
            return load(self.folder(models))
        if not download:
            raise ModelUnavailable(why_missing(models, self.name))
        with downloading(models, self.name, show=show):
            # This keeps the files that are here already, under this commit or another.
            self._download(models, again=False)
            with suppress(Exception):
                return load(self.folder(models))
            self._download(models, again=True)
            return load(self.folder(models))

    def _download(self, models: Path, *, again: bool) -> None:
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

        # Offline, this fails at once, whereas a download would keep retrying.
        first = hf_hub_url(self.name, self.files[0], revision=self.commit)
        get_hf_file_metadata(first, timeout=TIMEOUT_SECONDS)
        for file in self.files:
            hf_hub_download(
                self.name, file, revision=self.commit, cache_dir=models, force_download=again
            )
