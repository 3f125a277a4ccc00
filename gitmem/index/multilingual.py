"""Whether this clone uses the multilingual model. Once it does, it goes on doing so."""

import sqlite3
from collections.abc import Iterable
from typing import Literal

import numpy as np

from gitmem.index.corpus import Corpus, until_changed
from gitmem.index.database import is_damaged
from gitmem.index.language import is_wholly_foreign
from gitmem.index.ledger.ledger import Marks

Cause = Literal["memories", "prompts"]

LATEST_PROMPTS = 10
_MARK = "multilingual"
# Fewer may be quotations, or English that was mistaken.
_FEWEST = 3
_SHARE_OF_STATEMENTS = 0.1
# Notes and the project's docs often have pasted logs and translations.
_SHARE_OF_ALL = 0.5


def cause(marks: Marks) -> str | None:
    return marks.get(_MARK)


def switch_on(marks: Marks, why: Cause) -> None:
    try:
        marks.claim(_MARK, why)
    except sqlite3.Error as error:  # the next read tries again
        if is_damaged(error):
            raise


@until_changed
def is_mostly_foreign(corpus: Corpus) -> bool:
    foreign, everything = map(np.count_nonzero, (corpus.foreign(), corpus.rows["present"]))
    return bool(foreign > _SHARE_OF_ALL * everything)


@until_changed
def memories_call_for_it(corpus: Corpus) -> bool:
    if np.count_nonzero(corpus.foreign()) < _FEWEST:
        return False
    foreign = corpus.foreign()[corpus.statements()]
    enough = max(_FEWEST, _SHARE_OF_STATEMENTS * len(foreign))
    return bool(foreign.sum() >= enough) or is_mostly_foreign(corpus)


def prompts_call_for_it(latest: Iterable[str]) -> bool:
    return sum(map(is_wholly_foreign, set(latest))) >= _FEWEST
