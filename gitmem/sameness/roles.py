"""Differences of position: terms that swap roles, and a word put in another's place."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

from gitmem.sameness.alignment import Alignment, Link
from gitmem.sameness.differences import Difference, shown
from gitmem.sameness.statement import Statement, Term
from gitmem.sameness.tokens import Kind

# Subjects and causes are found less surely than the rest, so their swap is only a hint.
_SWAPS = {
    "order": ("swap", "the order is reversed"),
    "flow": ("swap", "the direction is reversed"),
    "rank": ("swap", "the comparison is reversed"),
    "voice": ("voice", "the roles are swapped"),
    "cause": ("voice", "cause and effect are swapped"),
}
_WIDEST_LEAD_IN = 3


def _crossed(links: Sequence[Link], relation: str) -> bool:
    sides = [
        (a.sides.get(relation, 0), b.sides.get(relation, 0)) for a, b in links if a.weight == 1
    ]
    forth, back = sides.count((-1, 1)), sides.count((1, -1))
    straight = sides.count((1, 1)) + sides.count((-1, -1))
    if relation == "flow" and not straight:
        return forth + back > 0
    return min(forth, back) > 0 and forth + back >= straight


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
    keys = [one.key for one, _ in pair.equal]
    unique = [link for link in pair.equal if keys.count(link[0].key) == 1]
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


def swaps(pair: Alignment) -> Iterator[Difference]:
    # "A is faster than B" says what "B is slower than A" says.
    if pair.opposed and _crossed(pair.links, "rank"):
        return
    same_verb = any(a.is_verb and b.is_verb and a.weight == 1 for a, b in pair.equal)
    for relation, (kind, reason) in _SWAPS.items():
        if _crossed(pair.links, relation):
            yield Difference("swap" if relation == "voice" and same_verb else kind, reason)
    if exchanged := _exchanged(pair):
        yield Difference("swap", " and ".join(map(shown, exchanged)) + " change places")


def neighbour(term: Term, statement: Statement, step: int) -> str:
    distance = step
    while (token := statement.beside(term, distance)) and token.is_a("filler"):
        distance += step
    return "" if token is None or token.kind is Kind.MARK else token.key


def _unrelated_words(pair: Alignment) -> Iterator[Link]:
    ones, others = (
        [term for term in side if term.weight == 1 and term.token.kind is not Kind.NUMBER]
        for side in pair.left
    )
    return product(ones, others)


def shares_neighbour(link: Link, pair: Alignment, step: int) -> bool:
    return neighbour(link[0], pair.one, step) == neighbour(link[1], pair.other, step)


def substitutions(pair: Alignment) -> list[Link]:
    """Unrelated words that stand between the same neighbours."""
    return [
        link
        for link in _unrelated_words(pair)
        if shares_neighbour(link, pair, -1) and shares_neighbour(link, pair, 1)
    ]


def lone_edit(pair: Alignment) -> Link | None:
    """The one or two unrelated words on which otherwise equal sentences differ."""
    kept = [
        [term.key for term in side.terms if term not in own]
        for side, own in zip((pair.one, pair.other), pair.own, strict=True)
    ]
    if kept[0] != kept[1] or max(map(len, pair.own)) > 2:
        return None
    in_place = (link for link in _unrelated_words(pair) if shares_neighbour(link, pair, -1))
    return next(in_place, None)


def modifiers(pair: Alignment) -> list[Link]:
    """Unrelated words that qualify one noun: "the billing service" and "the search service"."""
    nouns = {one.key for one, _ in pair.equal if one.token.kind is Kind.WORD}
    return [
        link
        for link in _unrelated_words(pair)
        if neighbour(link[0], pair.one, 1) in nouns and shares_neighbour(link, pair, 1)
    ]
