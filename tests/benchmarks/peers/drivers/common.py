"""What every driver is given, and the one way in which they show a peer a date or the model."""

import functools
from dataclasses import dataclass
from datetime import datetime
from typing import Any

Record = dict[str, Any]
DIMENSIONS = 384


@dataclass(frozen=True)
class Settings:
    home: str
    model: str
    model_files: str
    threads: int
    stop_words: list[str]


def day_of(record: Record) -> str:
    if not record.get("created"):
        return ""
    created = datetime.fromisoformat(record["created"])
    return f"{created.day} {created:%B %Y}"


def dated_text(record: Record) -> str:
    """The peers filter by a date but do not rank by one, so it goes where a search sees it."""
    day = day_of(record)
    return f"{record['text']} ({day})" if day else record["text"]


def offer_model_to_fastembed(settings: Settings) -> None:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(
        model=settings.model,
        pooling=PoolingType.MEAN,
        normalization=True,
        sources=ModelSource(hf=settings.model),
        dim=DIMENSIONS,
        model_file="onnx/model.onnx",
    )
    # Not every peer has a setting for these two.
    TextEmbedding.__init__ = functools.partialmethod(
        TextEmbedding.__init__, specific_model_path=settings.model_files, threads=settings.threads
    )
