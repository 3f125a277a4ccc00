"""The real models answer each input once in a run of the tests. All workers share the answers."""

import functools
import hashlib
import os
import tempfile
from pathlib import Path

import numpy as np


def cached(method, folder):
    """Wrap a model's method that gives an array, or None, for each of its inputs.

    Each answer is a file, so that threads and workers need no lock.
    """
    folder.mkdir(exist_ok=True)

    @functools.wraps(method)
    def answers(model, inputs, *options):
        files = [folder / hashlib.sha256(ascii(given).encode()).hexdigest() for given in inputs]
        new = {file: given for file, given in zip(files, inputs, strict=True) if not file.exists()}
        if new:
            for file, answer in zip(new, method(model, list(new.values()), *options), strict=True):
                _save(file, answer)
        return [_load(file) for file in files]

    return answers


def _save(file, answer):
    handle, draft = tempfile.mkstemp(dir=file.parent)
    with os.fdopen(handle, "wb") as stream:
        stream.write(b"" if answer is None else answer.astype(np.float32).tobytes())
    Path(draft).replace(file)


def _load(file):
    answer = np.fromfile(file, np.float32)
    return answer if answer.size else None
