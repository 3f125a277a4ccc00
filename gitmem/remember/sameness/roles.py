"""Differences of position: terms that swap roles, and a word put in another's place."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from itertools import combinations, product

from gitmem.remember.sameness.alignment import Alignment, Link
from gitmem.remember.sameness.differences import EDIT, Difference, shown
from gitmem.remember.sameness.lexicon import GRAMMAR
from gitmem.remember.sameness.statement import Statement, Term
from gitmem.remember.sameness.tokens import Kind

# Subjects and causes are found less surely than the rest, so their swap is only a hint.
_SWAPS = {
    "order": ("swap", "the order is reversed"),
    "flow": ("swap", "the direction is reversed"),
    "rank": ("swap", "the comparison is reversed"),
    "choice": ("swap", "the choice is reversed"),
    "voice": ("voice", "the roles are swapped"),
    "cause": ("voice", "cause and effect are swapped"),
}
_OPPOSED_SMALL_WORDS = [
    set(words.split("/"))
    for words in (
        *("from/to", "from/into", "to/by", "and/or", "in/out", "over/under", "for/against"),
        *("if/unless", "before/after", "</>", "+/-", "all/some", "≤/≥"),
    )
]
_MEANS = frozenset({"use", "by", "with", "via", "in", "as", "over", "through", "=", "follow"})
_SYMMETRIC = frozenset({"and", "or", "is", "are", "was", "were", "be", "="})
_WIDEST_LEAD_IN = 3
# With more stretches than this, one text is no rearranged copy of the other.
_MOST_RUNS = 12
# The share of words that a shuffled copy keeps, with room for an "is" or an "of" to change.
_SHUFFLED = 0.85


def _crossed(links: Sequence[Link], relation: str) -> bool:
    sides = [
        (a.sides.get(relation, 0), b.sides.get(relation, 0)) for a, b in links if a.weight == 1
    ]
    forth, back = sides.count((-1, 1)), sides.count((1, -1))
    straight = sides.count((1, 1)) + sides.count((-1, -1))
    if relation == "order" and not straight:
        return forth + back > 1
    return min(forth, back) > 0 and forth + back >= straight


def is_converse(pair: Alignment) -> bool:
    """Whether one says "A is faster than B" and the other "B is slower than A"."""
    return bool(pair.opposed) and _crossed(pair.links, "rank")


def _lead_in(term: Term, statement: Statement) -> list[str]:
    """The keys before a term, nearest first."""
    tokens = statement.tokens[max(0, term.place - 2 * _WIDEST_LEAD_IN) : term.place]
    keys = [
        "" if token.kind is Kind.MARK or token.word in ("and", "or") else token.key
        for token in reversed(tokens)
        if not token.is_a("filler")
    ]
    return (keys + [""] * _WIDEST_LEAD_IN)[:_WIDEST_LEAD_IN]


def _exchanged(pair: Alignment) -> Link | None:
    """Two terms that each stand where the other one stood."""
    keys = Counter(one.key for one, _ in pair.equal)
    unique = [link for link in pair.equal if keys[link[0].key] == 1]
    leads = {a: _lead_in(a, pair.one) for a, _ in unique}
    leads |= {b: _lead_in(b, pair.other) for _, b in unique}
    for (x, moved_x), (y, moved_y) in combinations(unique, 2):
        if moved_x.place < moved_y.place or y.place - x.place == 1 or leads[x] == leads[y]:
            continue
        if x.token.unit != y.token.unit or x.token.is_a("periodic") != y.token.is_a("periodic"):
            continue
        # "X is Y" and "X and Y" read the same both ways.
        if leads[x][0] == "" and leads[y][0] in ("", "is", "are"):
            continue
        width = next(n for n in range(1, _WIDEST_LEAD_IN + 1) if leads[x][:n] != leads[y][:n])
        if all(leads[a][:width] == leads[b][:width] for a, b in ((x, moved_y), (y, moved_x))):
            return x, y
    return None


def _runs(ones: Sequence[str], others: Sequence[str]) -> list[Match]:
    """Stretches that both hold, wherever they lie. The longest are taken first."""
    first: list[object] = list(ones)
    second: list[object] = list(others)
    runs: list[Match] = []
    while len(runs) <= _MOST_RUNS:
        run = SequenceMatcher(None, first, second, autojunk=False).find_longest_match()
        if not run.size:
            return sorted(runs)
        runs.append(run)
        # Blanked with values that match nothing.
        first[run.a : run.a + run.size] = [1] * run.size
        second[run.b : run.b + run.size] = [2] * run.size
    return []


def _mirrored(pair: Alignment) -> Iterator[Difference]:
    """Catches "X, some words, Y" against "Y, the same words, X", however long the parts are.

    Moving one phrase, as rewordings do, never puts three stretches in reverse order.
    """
    ones, others = (
        [t for t in side.tokens if t.kind is not Kind.MARK and not t.is_a("filler")]
        for side in (pair.one, pair.other)
    )
    keys = [t.key for t in ones], [t.key for t in others]
    shared = set(keys[0]) & set(keys[1])
    in_order = [[key for key in side if key in shared] for side in keys]
    if in_order[0] == in_order[1] and len(in_order[0]) == len(shared):
        return  # nothing has moved, and finding the runs is slow
    runs = _runs(*keys)
    kept = sum(run.size for run in runs) / max(1, len(ones), len(others))
    passive = [any(token.word == "by" for token in side) for side in (ones, others)]
    is_shuffle = kept >= _SHUFFLED and passive[0] == passive[1]
    for x, middle, y in combinations(runs, 3):
        if not y.b < middle.b < x.b:
            continue
        first, between, last = (ones[run.a : run.a + run.size] for run in (x, middle, y))
        # A phrase that brings its own preposition along keeps its role.
        is_phrase = all(part[0].is_a(*GRAMMAR) for part in (first, last))
        if is_phrase or all(t.word in _SYMMETRIC for t in between):
            continue
        reason = f"{first[0].shown} and {last[0].shown} change places"
        ends = (x.a + x.size, middle.a + middle.size, y.b + y.size, middle.b + middle.size)
        is_bare = not any(part[0].is_a(*GRAMMAR) for part in (first, last))
        if is_bare and ends == (middle.a, y.a, middle.b, x.b):
            yield Difference("swap", reason)
        elif is_shuffle:
            yield Difference(EDIT, reason)


def _turned_around(pair: Alignment) -> Iterator[Difference]:
    """Catches "copy from S3" against "copy to S3", where only a small word differs."""
    ones, others = (
        [t.word for t in s.tokens if t.kind is not Kind.MARK and not t.is_a("filler")]
        for s in (pair.one, pair.other)
    )
    changed = [(a, b) for a, b in zip(ones, others, strict=False) if a != b]
    if len(changed) == 1 and set(changed[0]) in _OPPOSED_SMALL_WORDS:
        yield Difference("swap", " against ".join(changed[0]))


def symbol_differences(pair: Alignment) -> Iterator[Difference]:
    ones, others = (
        {t.key for t in s.tokens if t.kind is Kind.SYMBOL} for s in (pair.one, pair.other)
    )
    if ones - others and others - ones:
        yield Difference(EDIT, f"{min(ones - others)} against {min(others - ones)}")


def swaps(pair: Alignment) -> Iterator[Difference]:
    if is_converse(pair):
        return
    same_verb = any(a.is_verb and b.is_verb and a.weight == 1 for a, b in pair.equal)
    for relation, (kind, reason) in _SWAPS.items():
        if _crossed(pair.links, relation):
            yield Difference("swap" if relation == "voice" and same_verb else kind, reason)
    flows = {a.sides.get("flow", 0) * b.sides.get("flow", 0) for a, b in pair.equal}
    if -1 in flows and 1 not in flows:
        yield Difference("voice", "the direction is reversed")
    if exchanged := _exchanged(pair):
        yield Difference("swap", " and ".join(map(shown, exchanged)) + " change places")
    yield from _mirrored(pair)
    yield from _turned_around(pair)


def _unrelated_words(pair: Alignment) -> Iterator[Link]:
    ones, others = (
        [term for term in side if term.weight == 1 and term.token.kind is not Kind.NUMBER]
        for side in pair.left
    )
    return product(ones, others)


def shared_neighbours(one: Term, other: Term) -> int:
    return sum(a == b for a, b in zip(one.neighbours, other.neighbours, strict=True))


def are_verbs(link: Link, pair: Alignment) -> bool:
    def is_verb(term: Term, statement: Statement) -> bool:
        before, after = statement.beside(term, -1), statement.beside(term, 1)
        after_noun = before is not None and not before.is_a("filler", "preposition", "verb")
        has_object = (
            after is not None and after.kind is not Kind.MARK and not after.is_a("auxiliary")
        )
        inflected = term.token.word.partition("_")[0].endswith(("s", "ed"))
        return term.is_verb or (after_noun and has_object and inflected and not term.is_name)

    return is_verb(link[0], pair.one) and is_verb(link[1], pair.other)


def is_means(term: Term) -> bool:
    """Whether a term says how a thing is done, as "zod" does in "validated with zod"."""
    return term.neighbours[0] in _MEANS and not term.negated and not term.in_subject


def substitutions(pair: Alignment) -> list[Link]:
    """Unrelated words that stand between the same neighbours."""
    return [(a, b) for a, b in _unrelated_words(pair) if a.neighbours == b.neighbours]


def _keys_without(terms: Sequence[Term], statement: Statement) -> list[str]:
    places = {term.place for term in terms}
    return [
        token.key
        for place, token in enumerate(statement.tokens)
        if place not in places and token.kind is not Kind.MARK and not token.is_a("filler")
    ]


def lone_edit(pair: Alignment) -> Link | None:
    """The one or two unrelated words on which otherwise equal sentences differ."""
    kept = [
        _keys_without(own, side) for side, own in zip((pair.one, pair.other), pair.own, strict=True)
    ]
    if kept[0] != kept[1] or max(map(len, pair.own)) > 2:
        return None
    # Verbs have too many synonyms to list, so a changed verb is left to the scores.
    others = (link for link in _unrelated_words(pair) if not are_verbs(link, pair))
    return next(((a, b) for a, b in others if a.neighbours[0] == b.neighbours[0]), None)
