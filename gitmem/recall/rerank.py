"""A second opinion on what passed the gate, by a model that reads query and text together."""

import re
from collections.abc import Sequence

from gitmem.index.catalog import Catalog
from gitmem.index.embedder import NO_MODEL, Embedder, ModelUnavailable
from gitmem.model.entry import Entry
from gitmem.recall.authority import Candidate, in_order

_MOST_READ = 60
_MAX_CHARACTERS = 1200
_LOWEST_LOGIT = -12
# Any weight from 0.02 to 0.04 does as well.
_PER_LOGIT = 0.03
_QUESTION = re.compile(r"[^.!?:\n]+\?")


def _passage(catalog: Catalog, entry: Entry) -> str:
    """A reply is read after the question that it answers."""
    before = catalog.turn_before(entry.id)
    asked = _QUESTION.findall(before.text[-_MAX_CHARACTERS:]) if before else []
    return " ".join([*asked[-1:], entry.text[:_MAX_CHARACTERS]]).strip()


def _add_verdicts(catalog: Catalog, query: str, candidates: Sequence[Candidate]) -> None:
    from gitmem.index.reranker import load_reranker  # most reads never need its imports

    passages = [_passage(catalog, candidate.entry) for candidate in candidates]
    logits = load_reranker().logits(query[:_MAX_CHARACTERS], passages)
    gains = ((logits - _LOWEST_LOGIT).clip(0) * _PER_LOGIT).tolist()
    for candidate, own, of_its_place in zip(candidates, gains, sorted(gains)[::-1], strict=True):
        # A successor is here for the words of what it replaced, and must not sink for its own.
        stands_in = "replaces" in candidate.parts
        candidate.parts["rerank"] = max(own, of_its_place) if stands_in else own


def add_second_opinion(
    catalog: Catalog, embedder: Embedder, query: str, served: Sequence[Candidate]
) -> list[str]:
    """Add a part to the scores of the best. Returns notices, where that could not be done."""
    if embedder.name == NO_MODEL:
        return ["not re-ranked: models are switched off"]
    if not Embedder().understands(query):
        return ["not re-ranked: the model reads only English"]
    try:
        if served:
            _add_verdicts(catalog, query, in_order(served)[:_MOST_READ])
    except ModelUnavailable as cause:
        return [f"not re-ranked: {cause}"]
    return []
