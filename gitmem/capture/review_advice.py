"""The advice that the reader finds in review comments, counted by its pull requests."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gitmem.capture import requests
from gitmem.capture.answer import text_in
from gitmem.capture.review_comments import Comment
from gitmem.records.fields import literal_glob
from gitmem.records.secrets.scan import possible_secret
from gitmem.records.text import folded, one_line

LEAST_PULL_REQUESTS = 3

_LONGEST_ADVICE = 400
_MOST_KEPT = 120
_MOST_SOURCES = 10
_SHORTEST_QUOTE = 8
_LONGEST_QUOTE = 200


@dataclass
class Advice:
    """`sources` has one comment for each pull request, cut down to the words that give the advice.

    It is settled once it has been proposed, or found to be known.
    """

    text: str
    sources: list[Comment] = field(default_factory=list)
    is_settled: bool = False

    @property
    def is_due(self) -> bool:
        return len(self.sources) >= LEAST_PULL_REQUESTS and not self.is_settled

    @property
    def paths(self) -> list[str]:
        """The folder in which it was always given, if there is one."""
        folders = [posixpath.dirname(source.file.lstrip("/")) for source in self.sources]
        shared = posixpath.commonpath(folders)
        return [f"{literal_glob(shared)}/**"] if shared else []


def request_for(known: Sequence[Advice], comments: Sequence[Comment]) -> str:
    advice = [{"id": f"a{n}", "text": one.text} for n, one in enumerate(known)]
    listed = [
        {"id": f"c{n}", "file": one_line(one.file, 200), "text": one.text}
        for n, one in enumerate(comments)
    ]
    return requests.request_for(("reviews",), {"advice": advice, "comments": listed})


def _verified(item: dict[str, Any], comments: Sequence[Comment]) -> Iterator[Comment]:
    """The cited comments that exist, and contain the words that are quoted from them."""
    by_id = {f"c{n}": comment for n, comment in enumerate(comments)}
    cited = item.get("comments")
    for one in cited if isinstance(cited, list) else ():
        if isinstance(one, dict) and (comment := by_id.get(text_in(one, "id"))):
            words = text_in(one, "quote")
            plain = folded(words).strip()
            if len(plain.encode()) >= _SHORTEST_QUOTE and plain in folded(comment.text):
                yield replace(comment, text=one_line(words, _LONGEST_QUOTE))


def with_answer(
    known: Sequence[Advice], comments: Sequence[Comment], items: Sequence[dict[str, Any]]
) -> list[Advice]:
    """Add what the reader found. When there is too much, the oldest of the rarest advice goes."""
    by_id = {f"a{n}": advice for n, advice in enumerate(known)}
    by_text = {folded(advice.text): advice for advice in known}
    for item in items:
        sources, text = list(_verified(item, comments)), " ".join(text_in(item, "text").split())
        advice = by_id.get(text_in(item, "id"))
        if (
            not advice
            and sources
            and 0 < len(text) <= _LONGEST_ADVICE
            and not possible_secret(text)
        ):
            advice = by_text.setdefault(folded(text), Advice(text))
        if advice:
            by_pull = {source.pull: source for source in (*advice.sources, *sources)}
            advice.sources = list(by_pull.values())[:_MOST_SOURCES]
    return sorted(by_text.values(), key=lambda advice: len(advice.sources))[-_MOST_KEPT:]
