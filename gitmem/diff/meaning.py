"""Find the memories that bear on a change by what they say.

The embedding model reads code poorly, and finds anything about a project near to all of its code.
So likeness seldom counts alone. The best sign is that a rule names something that the change adds.
"""

import functools
import re
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from gitmem.diff.vocabulary import common_words, words_of
from gitmem.index.corpus import Scores
from gitmem.index.models.embedder import ModelUnavailable
from gitmem.index.request import Request
from gitmem.index.terms import term_set
from gitmem.index.workspace import Workspace
from gitmem.recall.context import guides
from gitmem.recall.prompts import intent
from gitmem.recall.search import highest
from gitmem.records.negation import NEGATION
from gitmem.records.record import Entry, Record
from gitmem.store import timeouts
from gitmem.store.patch import FileDiff, Line

# Lessons are left out. Each is about one past change, and seldom about the next one in that file.
KINDS = ("rule", "decision", "regression", "hold")
_MOST_PIECES, _MOST_IN_A_HOOK = 300, 40
_PIECE_LENGTH = 500
_NEAREST = 5
# A term that more memories have tells none of them apart.
_MOST_WITH_A_TERM = 20
_PROSE = (".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc")

# The least cosine, by what else there is to go on.
_WITH_A_NAME = 0.25
_WITH_A_BANNED_WORD = 0.3
_WITH_SHARED_WORDS = 0.4
_DIRECTS = re.compile(rf"(?i)\b(?:{NEGATION}|avoid|instead of|rather than|prefer|always|must)\b")

_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]*")
_ADDRESS = re.compile(r"\]\([^)]*\)|https?://\S+")
_TOKEN = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*")
_IS_CODE = re.compile(r"_|^[a-z]+[A-Z]|\w\w\.\w\w")
_CODE_SPAN = re.compile(r"`([^`\n]{2,60})`|\b([A-Za-z_][\w.]{2,60})\(\)")


@dataclass(frozen=True)
class Piece:
    """Changed lines that are near each other. `words` is what is embedded for them."""

    path: str
    line: int
    added: tuple[Line, ...]
    words: str

    @functools.cached_property
    def terms(self) -> set[str]:
        return term_set(self.words)


@dataclass(frozen=True)
class Likeness:
    """`name` is something that the memory names and that the line adds. If it `is_enough`, the
    memory bears on the change even with no scope."""

    entry: Entry
    path: str
    line: int
    cosine: float
    name: str | None
    is_enough: bool


def _pieces_of(file: FileDiff, common: Set[str]) -> Iterator[Piece]:
    """A long hunk is cut up, and short ones in one function go together."""
    lines: list[tuple[Line, bool]] = []
    section, size = "", 0

    def piece() -> Piece:
        text = " ".join([PurePosixPath(file.path).stem, section, *(one.text for one, _ in lines)])
        words = (word for word in words_of(text[: 4 * _PIECE_LENGTH]) if word not in common)
        added = tuple(line for line, is_added in lines if is_added)
        return Piece(file.path, lines[0][0].number, added, " ".join(words)[:_PIECE_LENGTH])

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


def pieces_of(files: Sequence[FileDiff], common: Set[str]) -> list[Piece]:
    """Past the limit, every file still gets its turn."""
    numbered = [pair for file in files for pair in enumerate(_pieces_of(file, common))]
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


@functools.lru_cache(maxsize=4096)
def _terms(text: str) -> tuple[set[str], set[str]]:
    """All of a memory's terms, and those of what it turns down."""
    terms = term_set(text)
    return terms, terms - term_set(intent.affirmed(text))


def _named(text: str, piece: Piece, common: Set[str]) -> tuple[str, int] | None:
    for line in piece.added:
        for name in _names(text):
            match = name.search(line.text[:1000])
            if match and not all(word in common for word in words_of(match[0])):
                return match[0], line.number
    return None


def _is_enough(record: Record, text: str, piece: Piece, cosine: float, name: str | None) -> bool:
    terms, banned = _terms(text)
    if not record.is_from_a_file:
        least = _WITH_A_BANNED_WORD if banned & piece.terms else _WITH_SHARED_WORDS
        return bool(name or (terms & piece.terms and cosine >= least))
    # An instruction file has much that only describes, and nobody chose each line as a rule.
    if not name or guides.is_background(record) or piece.path.lower().endswith(_PROSE):
        return False
    is_telling = not _PLAIN_WORD.fullmatch(name) or bool(term_set(name) & banned)
    return is_telling and bool(_DIRECTS.search(text))


def _likeness(entry: Entry, piece: Piece, cosine: float, common: Set[str]) -> Likeness:
    text = _ADDRESS.sub("", entry.text[entry.record.own_from or 0 :])
    name, line = _named(text, piece, common) or (None, piece.line)
    is_enough = _is_enough(entry.record, text, piece, cosine, name)
    return Likeness(entry, piece.path, line, cosine, name, is_enough)


def _cosines(workspace: Workspace, pieces: Sequence[Piece]) -> Iterator[Scores | None]:
    """For each piece, its cosine with every memory, or None where the model cannot tell."""
    corpus, embedder, vectors = workspace.corpus, workspace.vectors.embedder, None
    with suppress(ModelUnavailable):
        corpus.embed_more(workspace.vectors, workspace.progress)
        vectors = embedder.embed([piece.words for piece in pieces])
    for at, piece in enumerate(pieces):
        if vectors is None or not embedder.knows_the_script(piece.words):
            yield None
        else:
            yield embedder.calibrated(corpus.cosines(vectors[at]))


def likenesses(request: Request, files: Sequence[FileDiff]) -> list[Likeness]:
    """For each piece of the change, the memories that are nearest or that share a rare term."""
    corpus, work_tree, found = request.workspace.corpus, request.checkout.work_tree, []
    with corpus.catalog.steady():
        corpus.refresh()
        if not (wanted := corpus.of_kind(*KINDS)).any():
            return []
        common = common_words(work_tree, request.today) if work_tree else frozenset()
        unread = corpus.foreign() & request.workspace.vectors.embedder.is_english
        pieces, entry_at = pieces_of(files, common), functools.cache(corpus.entry)
        for piece, cosines in zip(pieces, _cosines(request.workspace, pieces), strict=False):
            rows = set() if cosines is None else set(highest(cosines * wanted * ~unread, _NEAREST))
            tokens = _TOKEN.findall(" ".join(line.text[:200] for line in piece.added))
            for term in term_set(" ".join(set(tokens))):
                having = corpus.postings(term)[0]
                rows.update(having if len(having) <= _MOST_WITH_A_TERM else ())
            for row in (int(row) for row in rows if wanted[row]):
                cosine = _WITH_A_NAME if cosines is None or unread[row] else float(cosines[row])
                if cosine >= _WITH_A_NAME:
                    found.append(_likeness(entry_at(row), piece, cosine, common))
    return found
