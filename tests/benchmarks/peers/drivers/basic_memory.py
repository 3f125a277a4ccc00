"""basic-memory through its MCP tools, in hybrid search, on SQLite with sqlite-vec."""

import asyncio
import json
import os
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path

from .common import DIMENSIONS, Record, Settings, dated_text, offer_model_to_fastembed


def _title(ref: str) -> str:
    """A title is a file name and is searched, so it is one word that no query holds."""
    return f"n{ref.encode().hex()}"


class Driver:
    def __init__(self, runner: asyncio.Runner, notes: Path) -> None:
        self._run, self._notes = runner.run, notes

    def add(self, record: Record) -> None:
        from basic_memory.index.local_schedulers import drain_background_tasks
        from basic_memory.index.note_content_materialization import drain_pending_materializations
        from basic_memory.mcp.tools import write_note

        folder = record.get("thread") or "notes"
        self._run(write_note(_title(record["ref"]), dated_text(record), folder))
        self._run(drain_pending_materializations())
        self._run(drain_background_tasks())

    def load(self, records: list[Record]) -> None:
        """Write the files, and do what `basic-memory reindex` does."""
        from basic_memory.cli.commands.db import _reindex
        from basic_memory.config import ConfigManager

        for record in records:
            folder = self._notes / (record.get("thread") or "notes")
            folder.mkdir(exist_ok=True)
            (folder / f"{_title(record['ref'])}.md").write_text(dated_text(record))
        config = ConfigManager().config
        self._run(_reindex(config, search=True, embeddings=True, full=False, project=None))

    def search(self, query: str, k: int) -> list[str]:
        from basic_memory.mcp.tools import search_notes

        # Its floor of 0.55 is meant for another model, and would drop most answers of this one.
        options = {"search_type": "hybrid", "min_similarity": 0.0, "output_format": "json"}
        found = self._run(search_notes(query, page_size=k, **options))
        assert isinstance(found, dict), found
        return [bytes.fromhex(hit["title"][1:]).decode() for hit in found["results"]]


def _configure(settings: Settings, notes: Path) -> None:
    folder = Path(settings.home, ".basic-memory")
    folder.mkdir(exist_ok=True)
    notes.mkdir(exist_ok=True)
    config = {
        "projects": {"main": {"path": str(notes)}},
        "default_project": "main",
        "semantic_search_enabled": True,
        "semantic_embedding_model": settings.model,
        "semantic_embedding_dimensions": DIMENSIONS,
        "semantic_embedding_threads": settings.threads,
        "index_changes": False,
        "auto_update": False,
        "logfire_enabled": False,
    }
    (folder / "config.json").write_text(json.dumps(config))


@contextmanager
def opened(settings: Settings) -> Iterator[Driver]:
    os.environ["BASIC_MEMORY_NO_PROMOS"] = "1"
    notes = Path(settings.home, "notes")
    _configure(settings, notes)
    offer_model_to_fastembed(settings)
    from basic_memory.mcp.server import lifespan, mcp
    from loguru import logger

    logger.remove()
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        runner.run(stack.enter_async_context(lifespan(mcp)))
        driver = Driver(runner, notes)
        driver.load([])  # it refuses to search a project that was never indexed
        driver.search("warm", 1)
        yield driver
        runner.run(stack.aclose())
