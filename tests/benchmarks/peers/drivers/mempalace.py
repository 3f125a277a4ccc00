"""MemPalace on Chroma, re-ranking the union of its vector and keyword candidates."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from .common import Record, Settings, dated_text

_WING = "benchmark"
_BATCH = 1000


def _room(record: Record) -> str:
    return record.get("thread") or "general"


class Driver:
    def __init__(self, palace: str, server: Any, searcher: Any, model: Any) -> None:
        self._palace, self._server, self._searcher, self._model = palace, server, searcher, model

    def add(self, record: Record) -> None:
        outcome = self._server.tool_add_drawer(
            _WING, _room(record), dated_text(record), source_file=record["ref"]
        )
        assert outcome["success"], outcome

    def load(self, records: list[Record]) -> None:
        """Chroma pads every text to 256 tokens. The same vectors come far sooner without that."""
        drawers = self._server._get_collection(create=True)
        records = sorted(records, key=lambda record: len(record["text"]))
        shared = {"wing": _WING, "chunk_index": 0, "filed_at": datetime.now().isoformat()}  # noqa: DTZ005
        padding = self._model.tokenizer.padding
        self._model.tokenizer.no_padding()
        for start in range(0, len(records), _BATCH):
            batch = records[start : start + _BATCH]
            texts = [dated_text(record) for record in batch]
            drawers.upsert(
                ids=[f"drawer_{record['ref']}" for record in batch],
                documents=texts,
                embeddings=[self._model([text])[0].tolist() for text in texts],
                metadatas=[shared | {"room": _room(r), "source_file": r["ref"]} for r in batch],
            )
        self._model.tokenizer.enable_padding(**padding)

    def search(self, query: str, k: int) -> list[str]:
        found = self._searcher.search_memories(
            query, self._palace, n_results=k, candidate_strategy="union", lang="en"
        )
        assert "error" not in found, found
        return [hit["source_path"] for hit in found["results"]]


def _offer_model_to_chroma(settings: Settings) -> None:
    source = Path(settings.model_files)
    target = Path(settings.home, ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx")
    if not target.exists():
        target.mkdir(parents=True)
        for file in (*source.glob("*.json"), source / "onnx" / "model.onnx"):
            (target / file.name).symlink_to(file.resolve())
        vocabulary = json.loads((source / "tokenizer.json").read_bytes())["model"]["vocab"]
        (target / "vocab.txt").write_text("\n".join(vocabulary))


@contextmanager
def opened(settings: Settings) -> Iterator[Driver]:
    palace = f"{settings.home}/palace"
    os.environ |= {
        "ANONYMIZED_TELEMETRY": "False",
        "MEMPALACE_EMBEDDING_THREADS": str(settings.threads),
        "MEMPALACE_PALACE_PATH": palace,
    }
    _offer_model_to_chroma(settings)
    del sys.argv[1:]  # its server reads them on import
    from mempalace import embedding, mcp_server, searcher

    mcp_server._get_collection(create=True)
    model = embedding.get_embedding_function()
    model(["warm"])
    yield Driver(palace, mcp_server, searcher, model)
