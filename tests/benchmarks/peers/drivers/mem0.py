"""mem0 without a language model (`infer=False`), on a local Qdrant, by vectors and BM25."""

import functools
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .common import DIMENSIONS, Record, Settings, dated_text, offer_model_to_fastembed

_USER = {"user_id": "benchmark"}
_BATCH = 16


def _metadata(record: Record) -> dict[str, str]:
    names = {"ref": "ref", "created": "created_at", "thread": "run_id"}
    return {theirs: record[ours] for ours, theirs in names.items() if record.get(ours)}


class Driver:
    def __init__(self, memory: Any) -> None:
        self._memory = memory

    def add(self, record: Record) -> None:
        self._memory.add(dated_text(record), **_USER, metadata=_metadata(record), infer=False)

    def load(self, records: list[Record]) -> None:
        records = sorted(records, key=lambda record: len(record["text"]))  # less padding
        texts = [dated_text(record) for record in records]
        vectors = self._memory.embedding_model.dense_model.embed(texts, _BATCH)
        self._memory.vector_store.insert(
            vectors=[vector.tolist() for vector in vectors],
            ids=[str(uuid.uuid4()) for _ in records],
            payloads=[
                _USER | _metadata(record) | {"data": text, "text_lemmatized": text, "role": "user"}
                for record, text in zip(records, texts, strict=True)
            ],
        )

    def search(self, query: str, k: int) -> list[str]:
        found = self._memory.search(query, top_k=k, filters=_USER)
        return [result["metadata"]["ref"] for result in found["results"]]


@contextmanager
def opened(settings: Settings) -> Iterator[Driver]:
    os.environ["MEM0_TELEMETRY"] = "False"
    offer_model_to_fastembed(settings)
    from fastembed import SparseTextEmbedding
    from mem0 import Memory

    # Its keyword "model" is a download of stop words, without which it uses vectors alone.
    SparseTextEmbedding.__init__ = functools.partialmethod(
        SparseTextEmbedding.__init__,
        specific_model_path=settings.home,
        stopwords=set(settings.stop_words),
    )
    store = {"path": f"{settings.home}/qdrant", "on_disk": True, "embedding_model_dims": DIMENSIONS}
    memory = Memory.from_config(
        {
            "embedder": {"provider": "fastembed", "config": {"model": settings.model}},
            "vector_store": {"provider": "qdrant", "config": store},
            "llm": {"provider": "openai", "config": {"api_key": "never-called"}},
        }
    )
    assert memory.vector_store._get_bm25_encoder()
    memory.embedding_model.embed("warm")
    yield Driver(memory)
    memory.vector_store.client.close()
