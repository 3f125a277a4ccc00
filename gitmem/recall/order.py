"""The highest of many scores, without sorting all of them."""

from collections.abc import Iterator

import numpy as np

from gitmem.index.corpus import Rows, Scores

_MOST_AT_ONCE = 512


def highest(scores: Scores, count: int) -> Rows:
    """The places of the `count` highest that are above zero, in no order."""
    places = np.flatnonzero(scores > 0)
    if len(places) <= count:
        return places
    return places[np.argpartition(-scores[places], count)[:count]]


def best_first(rows: Rows, scores: Scores, tie_break: Rows, first: int) -> Iterator[Rows]:
    """The rows in batches, of which the first has about `first`. The two keys are for all rows."""
    keys, count = scores[rows].round(4), min(first, _MOST_AT_ONCE)
    while len(rows):
        cut = max(len(rows) - count, 0)
        is_best = ~(keys < np.partition(keys, cut)[cut])
        best = rows[is_best]
        ordered = best[np.lexsort((-tie_break[best], -keys[is_best]))]
        for start in range(0, len(ordered), count):
            yield ordered[start : start + count]
        rows, keys, count = rows[~is_best], keys[~is_best], min(count * 2, _MOST_AT_ONCE)
