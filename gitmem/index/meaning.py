"""Which model compares a text with which memories.

The English model is the better one on English, so it gets each pair of English texts. The
multilingual model gets all the other pairs. Without it, those go by keywords.
"""

from typing import NamedTuple

from gitmem.index import multilingual
from gitmem.index.corpus import Corpus, Mask, until_changed
from gitmem.index.language import ENGLISH, language_of
from gitmem.index.vectors import VectorCache
from gitmem.index.workspace import Workspace


class Part(NamedTuple):
    """The rows that one model reads."""

    cache: VectorCache
    rows: Mask


@until_changed
def _english(corpus: Corpus) -> Mask:
    return ~corpus.foreign()


@until_changed
def _everything(corpus: Corpus) -> Mask:
    return corpus.foreign() | True


def parts(workspace: Workspace, corpus: Corpus, text: str) -> list[Part]:
    """The main model's part comes first. A row in no part has no cosine with this text."""
    main, present = workspace.vectors, corpus.rows["present"]
    if not present.any():
        return []
    if not main.embedder.is_english:
        return [Part(main, _everything(corpus))]
    workspace.choose_models(corpus)
    is_english, has_foreign = main.embedder.understands(text), corpus.foreign().any()
    # Where other languages are usual, a text need not surely be in one of them.
    if is_english and workspace.wants_multilingual:
        is_english = language_of(text) in (None, ENGLISH)
    second = workspace.multilingual() if has_foreign or not is_english else None
    # Among many in another language, a memory that is too short to tell is probably in it too.
    if not is_english or (second and multilingual.is_mostly_foreign(corpus)):
        return [Part(second, _everything(corpus))] if second else []
    if not second and multilingual.is_mostly_foreign(corpus) and language_of(text) != ENGLISH:
        return []
    found = [Part(main, _english(corpus))] if (_english(corpus) & present).any() else []
    return [*found, Part(second, corpus.foreign())] if second else found


def cache_for(workspace: Workspace, *texts: str) -> VectorCache | None:
    """The vectors of a model that is loaded and can read all these texts, if there is one."""
    if all(map(workspace.embedding_for, texts)):
        return workspace.vectors
    return workspace.multilingual()
