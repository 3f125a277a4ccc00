"""Fits the judge's weights to the labelled pairs, and tries its limits on them."""

import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, product
from pathlib import Path

from gitmem.index.models.embedder import Embed
from gitmem.index.models.entailment import Read
from gitmem.remember.sameness import opinion
from gitmem.remember.sameness.evidence import Evidence, gather
from gitmem.remember.sameness.features import Features
from gitmem.remember.sameness.fitting import fit, fit_second
from gitmem.remember.sameness.judge import decide, examine
from gitmem.remember.sameness.opinion import LIMITS, Limits, Opinion, first_opinion
from gitmem.remember.sameness.second_opinion import readings, second_opinion, worth_reading
from tests.benchmarks.sameness.pairs import PAIRS, Pair, read_findings, read_pairs, report

WEIGHTS = Path(opinion.__file__).with_name("weights.json")
FOLDS = 5
# A finding gives hundreds of pairs, which would outweigh all the other subjects.
FINDING_STRIDE = 5

Case = tuple[Pair, Evidence, Opinion, Features | None]


def training_pairs() -> Iterator[Pair]:
    yield from read_pairs(PAIRS / "tuning.tsv")
    for finding in read_findings():
        alike = [Pair(a, b, "same") for a, b in combinations(finding.rewordings, 2)]
        unlike = [Pair(a, b, "compatible") for a, b in product(finding.others, finding.rewordings)]
        yield from (alike + unlike)[::FINDING_STRIDE]


def read_cases(embed: Embed, read: Read) -> Iterator[Case]:
    """The pairs that neither the first scores nor the entailment model were fitted to."""
    for pair in read_pairs(PAIRS / "limits.tsv"):
        found, opinions = examine(pair.a, [pair.b], embed)
        reading = readings(found, read)[0] if worth_reading(found, opinions) else None
        yield pair, found[0], opinions[0], reading


def second_weights(cases: Sequence[Case]) -> dict[str, dict[str, float]]:
    return fit_second(
        [(found, reading, pair.label) for pair, found, _, reading in cases if reading]
    )


def save(weights: dict[str, dict[str, dict[str, float]]]) -> None:
    WEIGHTS.write_text(json.dumps({**opinion.fitted(), **weights}, indent=2) + "\n")
    opinion.fitted.cache_clear()
    print(f"Fitted: {', '.join(weights)}")


def refit(embed: Embed, read: Read | None) -> None:
    pairs = list(training_pairs())
    for name, mode in (("model", embed), ("lexical", None)):
        save({name: fit([(gather(pair.a, [pair.b], mode)[0], pair.label) for pair in pairs])})
    if read:  # last, since it weighs the first scores
        save({"entailment": second_weights(list(read_cases(embed, read)))})


def folds(pairs: Sequence[Pair]) -> list[int]:
    """A fold for each pair. Pairs that a chain of shared texts connects fall in the same one."""
    parents: dict[str, str] = {}

    def root(text: str) -> str:
        while text in parents:
            text = parents[text]
        return text

    for pair in pairs:
        if root(pair.a) != root(pair.b):
            parents[root(pair.a)] = root(pair.b)
    return [zlib.crc32(root(pair.a).encode()) % FOLDS for pair in pairs]


def try_limits(mode: str, file: str, judge: Callable[[Pair, Limits], str]) -> None:
    """At the limits, and on either side."""
    for step in (-0.1, 0.0, 0.1):
        moved = Limits(
            round(LIMITS[mode].conflict + step, 2), round(LIMITS[mode].similar + step, 2)
        )
        verdicts = {pair: judge(pair, moved) for pair in read_pairs(PAIRS / file)}
        report(f"Cross-validated on {file}: {mode}, {moved}", list(verdicts), verdicts.__getitem__)


def cross_validate(embed: Embed | None) -> None:
    """Judges each tuning pair by weights that never saw it."""
    pairs = list(training_pairs())
    found = {pair: gather(pair.a, [pair.b], embed)[0] for pair in pairs}
    fold = dict(zip(pairs, folds(pairs), strict=True))
    weights = [
        fit([(found[pair], pair.label) for pair in pairs if fold[pair] != left_out])
        for left_out in range(FOLDS)
    ]

    def judge(pair: Pair, limits: Limits) -> str:
        first = first_opinion(found[pair], weights[fold[pair]], limits)
        return decide([found[pair]], [first])[0].relation

    try_limits("model" if embed else "lexical", "tuning.tsv", judge)


def cross_validate_second(embed: Embed, read: Read) -> None:
    cases = {case[0]: case for case in read_cases(embed, read)}
    fold = dict(zip(cases, folds(list(cases)), strict=True))
    weights = [
        second_weights([case for pair, case in cases.items() if fold[pair] != left_out])
        for left_out in range(FOLDS)
    ]

    def judge(pair: Pair, limits: Limits) -> str:
        _, found, first, reading = cases[pair]
        last = second_opinion(found, reading, weights[fold[pair]], limits) if reading else first
        return decide([found], [last])[0].relation

    try_limits("entailment", "limits.tsv", judge)
