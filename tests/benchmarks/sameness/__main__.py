"""Measures the sameness judge."""

import argparse
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np

from gitmem.index.models import entailment
from gitmem.index.models.embedder import Embed, Embedder, ModelUnavailable, Vectors
from gitmem.index.models.entailment import Read
from gitmem.remember.sameness import compare, judge
from tests.benchmarks.sameness.judging import (
    CANDIDATES,
    groups,
    nearest_verdicts,
    remembering,
    remembering_answers,
)
from tests.benchmarks.sameness.pairs import PAIRS, Pair, read_findings, read_pairs, report
from tests.repos import SHARED

BASELINE_COSINE = 0.9


def report_all_judges(title: str, pairs: Sequence[Pair], embed: Embed, read: Read | None) -> None:
    def baseline(pair: Pair) -> str:
        one, other = embed([pair.a, pair.b])
        return "same" if one @ other >= BASELINE_COSINE else "unrelated"

    embed([text for pair in pairs for text in (pair.a, pair.b)])
    if read:
        report(title, pairs, lambda p: compare(p.a, [p.b], embed, read)[0].relation)
    report(f"{title}, no entailment model", pairs, lambda p: compare(p.a, [p.b], embed)[0].relation)
    report(f"{title}, no model", pairs, lambda p: compare(p.a, [p.b], None)[0].relation)
    report(f"{title}, baseline: cosine >= {BASELINE_COSINE}", pairs, baseline)


def report_findings(embed: Embed, read: Read | None) -> None:
    print("\nRewordings of one finding")
    for finding in read_findings():
        count = len(finding.rewordings)
        texts = [*finding.rewordings, *finding.others]
        group = groups(texts, embed, read)
        conflicts = sum(v.relation == "conflict" for *_, v in nearest_verdicts(texts, embed, read))
        largest, size = Counter(group[:count]).most_common(1)[0]
        strays = f"{group[count:].count(largest)} of {len(finding.others)} other findings"
        print(f"  {finding.name:<12}{size} of {count} in one group, with {strays}")
        if conflicts:
            print(f"  {'':<12}{conflicts} false conflicts")


def report_cost(embedder: Embedder, read: Read | None) -> None:
    texts = [text for finding in read_findings() for text in finding.rewordings]
    whole = dict(zip(texts, embedder.embed(texts), strict=True))

    def embed(batch: Sequence[str]) -> Vectors:
        is_cached = all(text in whole for text in batch)
        return np.array([whole[text] for text in batch]) if is_cached else embedder.embed(batch)

    print(f"\nCost a pair, with {CANDIDATES} close candidates")
    modes = {"both models": (embed, read)} if read else {}
    modes |= {"embeddings alone": (embed, None), "no model": (None, None)}
    for name, mode in modes.items():
        start = time.perf_counter()
        for new in range(CANDIDATES, len(texts)):
            compare(texts[new], texts[new - CANDIDATES : new], *mode)
        seconds = (time.perf_counter() - start) / (len(texts) - CANDIDATES) / CANDIDATES
        print(f"  {name:<18}{seconds * 1000:.1f} ms")


def report_shared(folder: Path, embed: Embed, read: Read | None) -> None:
    if not (folder / "pairs.tsv").exists():
        print(f"\nNo pairs.tsv in {folder}, so the public pairs are skipped; see --shared.")
        return
    pairs = read_pairs(folder / "pairs.tsv")
    for source in dict.fromkeys(pair.source for pair in pairs):
        report_all_judges(source, [pair for pair in pairs if pair.source == source], embed, read)
    unlike = [pair for pair in pairs if pair.label != "same"]
    merged = sum(compare(pair.a, [pair.b], embed)[0].relation == "same" for pair in unlike)
    print(f"\nPublic pairs wrongly merged: {merged} of {len(unlike)}")


def try_thresholds(embed: Embed, read: Read) -> None:
    """The judge's thresholds and their neighbours, on pairs that the model was not tuned on."""
    pairs, read = read_pairs(PAIRS / "limits.tsv"), remembering_answers(read)
    for step in (-0.1, 0.0, 0.1):
        conflict, rewording = judge.LEAST_CONFLICT + step, judge.LEAST_REWORDING + step
        with patch.multiple(judge, LEAST_CONFLICT=conflict, LEAST_REWORDING=rewording):
            title = f"limits.tsv, conflict >= {conflict:.2f}, rewording >= {rewording:.2f}"
            report(title, pairs, lambda p: compare(p.a, [p.b], embed, read)[0].relation)


def reader() -> Read | None:
    try:
        return entailment.load(download=True, show=True).read
    except ModelUnavailable as cause:
        print(f"Going on without the entailment model: {cause}")
        return None


def main() -> None:
    parser = argparse.ArgumentParser("python -m tests.benchmarks.sameness", description=__doc__)
    parser.add_argument("--shared", type=Path, default=SHARED / "pairs", help="the public pairs")
    parser.add_argument("--thresholds", action="store_true", help="try others on limits.tsv")
    options = parser.parse_args()
    embedder = Embedder()
    embed, read = remembering(embedder.embed), reader()
    if options.thresholds:
        if not read:
            raise SystemExit("The thresholds are those of the entailment model, which is missing.")
        try_thresholds(embed, read)
    else:
        for name in ("held-out.tsv", "limits.tsv"):
            report_all_judges(f"{name} (model-labelled)", read_pairs(PAIRS / name), embed, read)
        report_findings(embed, read)
        report_cost(embedder, read)
        report_shared(options.shared, embed, read)


main()
