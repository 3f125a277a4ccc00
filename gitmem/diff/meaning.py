"""Find the memories that bear on a change by what it says.

The embedding model reads code poorly, so its likeness counts for little alone. A memory that names
something which the change adds, or that is scoped to the file, needs less of it.
"""

import functools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from gitmem.diff.patch import FileDiff, Line
from gitmem.index.models.embedder import ModelUnavailable
from gitmem.index.terms import term_set
from gitmem.index.workspace import Workspace
from gitmem.recall.search import highest
from gitmem.records.record import Entry, Record
from gitmem.store import timeouts

# Lessons are left out. Each is about one past change, and seldom about the next one in that file.
KINDS = ("rule", "decision", "regression", "hold")
_MOST_PIECES, _MOST_IN_A_HOOK = 300, 40
_PIECE_LENGTH = 500
_NEAREST = 5
_LEAST_COSINE = 0.2
# A name that this many memories have tells none of them apart.
_COMMON = 20
_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])|[^\W\x00-\x7f]+")
_TOKEN = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*")
_IS_CODE = re.compile(r"_|[a-z][A-Z]|\w\w\.\w\w")
_CODE_SPAN = re.compile(r"`([^`\n]{2,60})`|\b([A-Za-z_][\w.]{2,60})\(\)")


@dataclass(frozen=True)
class Piece:
    """Changed lines that are near each other. `words` is what is embedded for them."""

    path: str
    line: int
    added: tuple[Line, ...]
    words: str


@dataclass(frozen=True)
class Likeness:
    """`name` is something that the memory names and that the line adds."""

    entry: Entry
    path: str
    line: int
    cosine: float
    shared_terms: int
    name: str | None


def _pieces_of(file: FileDiff) -> Iterator[Piece]:
    """A long hunk is cut up, and short ones in one function go together."""
    lines: list[tuple[Line, bool]] = []
    section, size = "", 0

    def piece() -> Piece:
        text = " ".join([PurePosixPath(file.path).stem, section, *(one.text for one, _ in lines)])
        words = " ".join(_WORD.findall(text[: 4 * _PIECE_LENGTH]))[:_PIECE_LENGTH]
        added = tuple(line for line, is_added in lines if is_added)
        return Piece(file.path, lines[0][0].number, added, words.lower())

    for hunk in () if file.is_deleted else file.hunks:
        changed = [(line, True) for line in hunk.added]
        for one in changed or [(Line(hunk.line, line.text), False) for line in hunk.removed]:
            if lines and (size > _PIECE_LENGTH or hunk.section != section):
                yield piece()
                lines, size = [], 0
            section, size = hunk.section, size + len(one[0].text.strip())
            lines.append(one)
    if lines:
        yield piece()


def pieces_of(files: Sequence[FileDiff]) -> list[Piece]:
    """Past the limit, every file still gets its turn."""
    numbered = [pair for file in files for pair in enumerate(_pieces_of(file))]
    most = _MOST_IN_A_HOOK if timeouts.is_in_hook() else _MOST_PIECES
    return [piece for _, piece in sorted(numbered, key=lambda pair: pair[0])[:most]]


@functools.lru_cache(maxsize=4096)
def _names(text: str) -> tuple[re.Pattern[str], ...]:
    """The pieces of code that a memory's text names."""
    spans = [quoted or f"{called}(" for quoted, called in _CODE_SPAN.findall(text)]
    bare = [token for token in _TOKEN.findall(_CODE_SPAN.sub(" ", text)) if _IS_CODE.search(token)]
    names = dict.fromkeys(re.sub(r"\(.*\)$", "(", name.strip()) for name in [*spans, *bare][:40])
    return tuple(
        re.compile(rf"(?<!\w){re.escape(name)}" + (r"(?!\w)" if name[-1].isalnum() else ""))
        for name in names
        if len(name) > 2
    )


def _own_text(record: Record) -> str:
    return record.text[record.own_from or 0 :]


def _likeness(entry: Entry, piece: Piece, cosine: float) -> Likeness:
    text = _own_text(entry.record)
    shared = len(term_set(text) & term_set(piece.words))
    for line in piece.added:
        for name in _names(text):
            if match := name.search(line.text[:1000]):
                return Likeness(entry, piece.path, line.number, cosine, shared, match[0])
    return Likeness(entry, piece.path, piece.line, cosine, shared, None)


def _cosines(workspace: Workspace, pieces: Sequence[Piece]) -> Iterator[np.ndarray]:
    """For each piece, its cosine with every memory. Without the model they are all zero."""
    corpus, embedder, vectors = workspace.corpus, workspace.vectors.embedder, None
    with suppress(ModelUnavailable):
        corpus.embed_more(workspace.vectors, workspace.progress)
        vectors = embedder.embed([piece.words for piece in pieces])
    for at, piece in enumerate(pieces):
        if vectors is None or not embedder.understands(piece.words):
            yield np.zeros(len(corpus), np.float32)
        else:
            yield embedder.calibrated(corpus.cosines(vectors[at]))


def likenesses(workspace: Workspace, files: Sequence[FileDiff]) -> list[Likeness]:
    """For each piece of the change, the memories that are nearest or that name something in it."""
    corpus, pieces, found = workspace.corpus, pieces_of(files), []
    with corpus.catalog.steady():
        corpus.refresh()
        wanted = corpus.of_kind(*KINDS)
        if not (pieces and wanted.any()):
            return []
        entry_at = functools.cache(corpus.entry)
        for piece, cosines in zip(pieces, _cosines(workspace, pieces), strict=True):
            cosines = cosines * wanted
            rows = {row for row in highest(cosines, _NEAREST) if cosines[row] >= _LEAST_COSINE}
            tokens = _TOKEN.findall(" ".join(line.text[:200] for line in piece.added))
            for term in term_set(" ".join(set(tokens))):
                having = corpus.postings(term)[0]
                if len(having) <= _COMMON:
                    rows.update(having[wanted[having]])
            found += [_likeness(entry_at(int(row)), piece, float(cosines[row])) for row in rows]
    return found
