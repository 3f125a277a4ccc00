"""Begin to embed a large import on the spare cores, while one core checks and stores it."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress

from gitmem.importing.draft import Draft
from gitmem.index.models.embedder import Embedder, ModelUnavailable, Vectors
from gitmem.index.vectors import VectorCache, digest
from gitmem.index.workspace import Workspace
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import parse_fields, parse_text
from gitmem.records.record import Record
from gitmem.store import timeouts

# Fewer are committed before the model has loaded.
FEWEST = 500
# Stopping waits for one such step.
_STEP = 64


def _gist(draft: Draft) -> str | None:
    """The text that its memory would be embedded by. The import reports a draft that is bad."""
    with suppress(InvalidInput):
        fields = parse_fields({name: draft.fields.get(name) for name in ("own_from", "topic")})
        return Record.unchecked({**fields, "text": parse_text(draft.text)}).gist
    return None


class HeadStart:
    """It stops at the end of its `with` block. The vectors stay in memory until `save`, because
    SQLite would make this thread wait for the interpreter at every row."""

    def __init__(self) -> None:
        self._thread: threading.Thread | None = None
        self._stop = threading.Event()
        self._done: dict[bytes, Vectors] = {}

    def __enter__(self) -> "HeadStart":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()

    def begin(self, workspace: Workspace, drafts: Sequence[Draft]) -> None:
        spare, cache = (os.cpu_count() or 1) - 1, workspace.vectors
        is_possible = spare and cache.embedder.is_english and not timeouts.is_in_hook()
        # To compare them with failed memories, the import embeds them all before it commits.
        if len(drafts) < FEWEST or not is_possible or workspace.catalog.failed():
            return
        texts = list(dict.fromkeys(filter(None, map(_gist, drafts))))
        if missing := [texts[at] for at in cache.unsaved([*map(digest, texts)])]:
            self._thread = threading.Thread(target=self._embed, args=(missing, spare), daemon=True)
            self._thread.start()

    def _embed(self, texts: list[str], cores: int) -> None:
        texts.sort(key=len)
        with suppress(ModelUnavailable):  # the import downloads it later, or says why not
            embedder = Embedder.on_fewer_cores(cores)
            while texts and not self._stop.is_set():
                step, texts[:_STEP] = texts[:_STEP], []
                self._done.update(zip(map(digest, step), embedder.embed(step), strict=True))

    def save(self, cache: VectorCache, stored: Sequence[Record]) -> None:
        """Nothing is kept of a draft that was refused."""
        if self._done and cache.embedder.is_english:
            keys = (digest(record.gist) for record in stored)
            cache.save({key: self._done[key] for key in keys if key in self._done})
