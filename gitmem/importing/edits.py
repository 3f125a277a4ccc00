"""Work out which new statements of a file are edits of the statements that have left it."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from gitmem.importing.draft import CJK, Draft
from gitmem.records.record import Record

# These limits are strict. A wrong pair shows a false history in `gitmem why`, whereas a missed pair
# only means that the old memory is retired instead of superseded.
_MIN_SIMILARITY = 0.68
_MIN_SIMILARITY_ACROSS_HEADINGS = 0.85
_MAX_CANDIDATES = 8
# A word that is in more records than this does not help to find candidates.
_COMMON_WORD = 200

_WORD = re.compile(rf"[{CJK}]|\d+(?:[.:]\d+)*|[^\W\d_{CJK}]+")
_SPACED = re.compile(rf"[{CJK}]|[^\W{CJK}]+(?:[-./:][^\W{CJK}]+)*")
_LABEL = re.compile(r"([^:：=\n]{2,40})[:：=]\**\s*\S")
_BEFORE_A_VALUE = frozenset({"to", "in", "on", "at", "with", "is", "are", "as", "from", "by"})
_SMALL_WORDS = _BEFORE_A_VALUE | {
    *("a", "an", "the", "of", "for", "and", "or", "be", "it", "this", "that"),
    *("use", "always", "never", "do", "not", "don", "t", "must", "should", "please"),
}


def _words(text: str) -> list[str]:
    every = _WORD.findall(text[:4000].lower())
    return [word for word in every if word not in _SMALL_WORDS] or every


def without_heading(text: str, topic: str | None) -> str:
    heading = re.search(rf"{re.escape(topic)}(`| \(.*?\))?:", text) if topic else None
    return text[heading.end() if heading else 0 :].strip()


def _own_parts(draft: Draft, record: Record) -> tuple[str, str, bool]:
    """The old and new text without their headings and lead-ins, and whether those are the same."""
    if record.own_from:
        is_neighbour = record.text[: record.own_from].split() == draft.context.split()
        return record.text[record.own_from :], draft.text[len(draft.context) :], is_neighbour
    opening = re.match(r"\s*".join(map(re.escape, draft.context.split())), record.text)
    if opening and (draft.context or not record.topic):
        return record.text[opening.end() :].strip(), draft.text[len(draft.context) :], True
    new = draft.text[len(draft.context) :]
    return without_heading(record.text, record.topic), new, False


def _only_values_differ(old: list[str], new: list[str]) -> bool:
    shapes = [["0" if word[0].isdigit() else word for word in words] for words in (old, new)]
    return shapes[0] == shapes[1]


def _same_label(old: str, new: str) -> bool:
    """Whether two short texts have one label, as "Database: MySQL" and "Database: Postgres" do."""
    labels = _LABEL.match(old), _LABEL.match(new)
    short = max(len(old), len(new)) < 50
    if not (short and labels[0] and labels[1]):
        return False
    generic = re.search(r"(?i)\b(note|important|warning|tip|todo|never|always|do)", labels[0][1])
    return labels[0][1] == labels[1][1] and not generic


def _swapped_value(old: str, new: str) -> bool:
    """Whether just one word differs, as in "Indent with tabs" and "Indent with spaces"."""
    before, after = _SPACED.findall(old.lower()), _SPACED.findall(new.lower())
    if len(before) != len(after):
        return False
    kept = [word for word, other in zip(before, after, strict=True) if word == other]
    if len(kept) != len(before) - 1 or _SMALL_WORDS.issuperset(kept):
        return False
    return len(kept) > 2 or (kept == before[:-1] and kept[-1] in _BEFORE_A_VALUE)


def _similarity(draft: Draft, record: Record) -> float:
    """A score up to 1. It is 0 if the statements are not versions of each other."""
    old_text, new_text, same_context = _own_parts(draft, record)
    old, new = _words(old_text), _words(new_text)
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    score = matcher.ratio()
    if not same_context:
        return score * 0.99 if score >= _MIN_SIMILARITY_ACROSS_HEADINGS else 0
    kept = sum(block.size for block in matcher.get_matching_blocks())
    extended = kept == min(len(old), len(new)) >= 2 and old[0] == new[0]
    if score >= _MIN_SIMILARITY:
        return score
    edited = extended or _only_values_differ(old, new) or _same_label(old_text, new_text)
    return max(score, 0.01) if edited or _swapped_value(old_text, new_text) else 0


def pair_edits(drafts: Sequence[Draft], records: Sequence[Record]) -> dict[int, Record]:
    """For the index of each draft that is an edit, the record that it replaces."""
    by_word: defaultdict[str, list[int]] = defaultdict(list)
    for index, record in enumerate(records):
        for word in set(_words(record.text)):
            by_word[word].append(index)
    scored = []
    for number, draft in enumerate(drafts):
        shared: Counter[int] = Counter()
        for word in dict.fromkeys(_words(draft.text)):
            if len(indexes := by_word.get(word, [])) <= _COMMON_WORD:
                shared.update(indexes)
        for index, _ in shared.most_common(_MAX_CANDIDATES):
            if score := _similarity(draft, records[index]):
                apart = abs(draft.fields.get("position", 0) - (records[index].position or 0))
                scored.append((-score, apart, number, index))
    pairs: dict[int, Record] = {}
    taken: set[int] = set()
    for _, _, number, index in sorted(scored):
        if number not in pairs and index not in taken:
            pairs[number] = records[index]
            taken.add(index)
    return pairs
