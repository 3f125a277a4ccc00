"""Runs the judge over many texts."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from gitmem.index.models.embedder import Embed, Vectors
from gitmem.index.models.entailment import Read
from gitmem.remember.sameness import Verdict, compare

CANDIDATES = 10


def remembering(embed: Embed) -> Embed:
    known: dict[str, Vectors] = {}

    def cached(texts: Sequence[str]) -> Vectors:
        if missing := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(missing, embed(missing), strict=True))
        return np.array([known[text] for text in texts])

    return cached


def remembering_answers(read: Read) -> Read:
    answer = functools.cache(lambda pair: read([pair])[0])
    return lambda pairs: [answer(pair) for pair in pairs]


def nearest_verdicts(
    texts: Sequence[str], embed: Embed, read: Read | None = None
) -> Iterator[tuple[int, int, Verdict]]:
    """Compares each text with its nearest earlier ones, as a run of writes would."""
    vectors = embed(texts)
    for new, text in enumerate(texts):
        nearest = np.argsort(-(vectors[:new] @ vectors[new]))[:CANDIDATES]
        verdicts = compare(text, [texts[old] for old in nearest], embed, read)
        yield from ((new, old, verdict) for old, verdict in zip(nearest, verdicts, strict=True))


def groups(texts: Sequence[str], embed: Embed, read: Read | None = None) -> list[int]:
    """A group number for each text."""
    group = list(range(len(texts)))
    for new, old, verdict in nearest_verdicts(texts, embed, read):
        if verdict.relation in ("same", "similar"):
            group = [group[old] if number == group[new] else number for number in group]
    return group
