"""Run a model in ONNX Runtime, from a graph that is built once beside its downloaded weights.

The built weights are saved as the runtime lays them out, and are mapped and not read. So all the
processes on a machine share one copy of them.
"""

import functools
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnxruntime
from filelock import FileLock
from numpy.typing import NDArray

from gitmem.store.folders import cache_folder

GRAPH = "model.onnx"
Files = dict[str, bytes]

# Raise it when a graph or the tuning changes.
_VERSION = 2
_PREFIX = "built-"
# Another installation, with another runtime, may still use its own build.
_KEPT_SECONDS = 30 * 86_400
_MAX_THREADS = 4
# A larger batch is no quicker, and the memory for it would stay with the process.
_TOKENS_IN_A_BATCH = 512


def threads() -> int:
    return min(os.cpu_count() or 1, _MAX_THREADS)


def _session(
    graph: Path | bytes, cores: int | None = None, save_as: Path | None = None
) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # errors are raised as well as logged
    options.intra_op_num_threads = cores or threads()
    options.enable_mem_pattern = False  # it would plan anew for every length of text
    # Otherwise its threads spin on after a query, on the cores that the search needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # The graphs are written as they run best, and a saved one must suit any processor.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if save_as:
        options.optimized_model_filepath = str(save_as)
        for key, value in (
            ("optimized_model_external_initializers_file_name", "weights"),
            ("save_external_prepacked_constant_initializers", "1"),
        ):
            options.add_session_config_entry(f"session.{key}", value)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _save(files: Files, built: Path) -> None:
    """The folder appears whole or not at all."""
    draft = built.with_name(f"{built.name}.draft")
    for old in built.parent.glob(f"{_PREFIX}*"):
        if old in (built, draft) or time.time() - old.stat().st_mtime > _KEPT_SECONDS:
            shutil.rmtree(old, ignore_errors=True)
    try:
        draft.mkdir()
        _session(files[GRAPH], save_as=draft / GRAPH)
        for name in files.keys() - {GRAPH}:
            (draft / name).write_bytes(files[name])
        for path in draft.iterdir():
            with path.open("r+b") as file:
                os.fsync(file)
        draft.rename(built)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """A batch is padded to its longest text, so texts of similar length go together."""
    waiting = sorted(range(len(lengths)), key=lambda at: -lengths[at])
    start = 0
    while start < len(waiting):
        end = start + max(_TOKENS_IN_A_BATCH // lengths[waiting[start]], 1)
        yield waiting[start:end]
        start = end


class Runner:
    """A model, built from its downloaded `folder` if need be. Raises if that is broken."""

    def __init__(self, folder: Path, cores: int | None = None) -> None:
        self._cores = cores
        self._folder, name = folder, f"{_PREFIX}{_VERSION}-{onnxruntime.__version__}"
        # A folder of models that several people share may be read-only.
        places = (folder / name, cache_folder() / "built" / folder.name / name)
        if any(map(self._opens, places)):
            return
        if not folder.is_dir():
            raise FileNotFoundError(folder)
        files = functools.cache(lambda: self.build(folder))
        for built in places:
            with suppress(Exception):
                built.parent.mkdir(parents=True, exist_ok=True)
                with FileLock(built.with_name("build.lock")):
                    if not self._opens(built):  # another process may have built it meanwhile
                        _save(files(), built)
                        self._open(built)
                return
        # Nothing can be written, as in a sandbox, so this process has a copy of its own.
        self.load_tokenizer(folder, files().__getitem__)
        self._session = _session(files()[GRAPH], cores)

    def _opens(self, built: Path) -> bool:
        # The runtime's and the tokenizers' errors share no base class.
        with suppress(Exception):
            self._open(built)
            return True
        return False

    def _open(self, built: Path) -> None:
        self._session = _session(built / GRAPH, self._cores)
        self.load_tokenizer(self._folder, lambda name: (built / name).read_bytes())

    def build(self, folder: Path) -> Files:
        """The graph, and any other file that is made from the download."""
        raise NotImplementedError

    def load_tokenizer(self, folder: Path, read_built: Callable[[str], bytes]) -> None:
        raise NotImplementedError

    def run(
        self, texts: Sequence[Sequence[int]], types: Sequence[Sequence[int]] = ()
    ) -> list[NDArray[np.float32]]:
        """One row for each text, which is given as the ids of its tokens."""
        rows: dict[int, NDArray[np.float32]] = {}
        for batch in _batches([*map(len, texts)]):
            ids, mask, kinds = np.zeros((3, len(batch), len(texts[batch[0]])), np.int64)
            for row, at in enumerate(batch):
                ids[row, : len(texts[at])], mask[row, : len(texts[at])] = texts[at], 1
                kinds[row, : len(texts[at])] = types[at] if types else 0
            [answers] = self._session.run(None, {"ids": ids, "mask": mask, "types": kinds})
            rows |= zip(batch, answers, strict=True)
        return [rows[at] for at in range(len(texts))]

    def run_side_by_side(self, texts: Sequence[Sequence[int]]) -> list[NDArray[np.float32]]:
        """As `run`, with a share of the texts for each core."""
        if (count := min(len(texts), threads())) < 2:
            return self.run(texts)
        with ThreadPoolExecutor(count - 1) as pool:
            others = pool.map(self.run, [texts[start::count] for start in range(1, count)])
            shares = [self.run(texts[::count]), *others]
        return [shares[at % count][at // count] for at in range(len(texts))]
