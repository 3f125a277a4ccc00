"""Measures the sameness judge, or refits its weights: python -m tests.benchmarks.sameness"""

import argparse
import json
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path

import numpy as np

from gitmem.index.embedder import Embedder, Vectors
from gitmem.sameness import Embed, Verdict, compare
from gitmem.sameness.evidence import gather
from gitmem.sameness.fitting import fit
from gitmem.sameness.judge import LIMITS, Limits, decide

ROOT = Path(__file__).resolve().parents[2]
PAIRS = Path(__file__).with_name("pairs")
WEIGHTS = ROOT / "gitmem" / "sameness" / "weights.json"
SHARED = ROOT.parent / "shared" / "data" / "pairs"

LABELS = ("same", "conflict", "compatible", "different")
RELATIONS = ("same", "similar", "conflict")
BASELINE_COSINE = 0.9
CANDIDATES = 10
FOLDS = 5
# A finding gives hundreds of pairs, which would outweigh all the other subjects.
FINDING_STRIDE = 5


@dataclass(frozen=True)
class Pair:
    a: str
    b: str
    label: str
    source: str = ""


@dataclass(frozen=True)
class Finding:
    name: str
    rewordings: list[str]
    others: list[str]  # on the same subject, but saying something else


def read_table(path: Path) -> list[dict[str, str]]:
    header, *lines = path.read_text(encoding="utf-8").rstrip("\n").split("\n")
    return [dict(zip(header.split("\t"), line.split("\t"), strict=True)) for line in lines]


def read_pairs(path: Path) -> list[Pair]:
    return [Pair(r["a"], r["b"], r["label"], r.get("source", "")) for r in read_table(path)]


def read_findings() -> list[Finding]:
    findings: dict[str, Finding] = {}
    for row in read_table(PAIRS / "findings.tsv"):
        finding = findings.setdefault(row["finding"], Finding(row["finding"], [], []))
        (finding.rewordings if row["label"] == "same" else finding.others).append(row["text"])
    return list(findings.values())


def remembering(embed: Embed) -> Embed:
    known: dict[str, Vectors] = {}

    def cached(texts: Sequence[str]) -> Vectors:
        if missing := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(missing, embed(missing), strict=True))
        return np.array([known[text] for text in texts])

    return cached


def nearest_verdicts(texts: Sequence[str], embed: Embed) -> Iterator[tuple[int, int, Verdict]]:
    """Compares each text with its nearest earlier ones, as a run of writes would."""
    vectors = embed(texts)
    for new, text in enumerate(texts):
        nearest = np.argsort(-(vectors[:new] @ vectors[new]))[:CANDIDATES]
        verdicts = compare(text, [texts[old] for old in nearest], embed)
        yield from ((new, old, verdict) for old, verdict in zip(nearest, verdicts, strict=True))


def groups(texts: Sequence[str], embed: Embed) -> list[int]:
    """A group number for each text."""
    group = list(range(len(texts)))
    for new, old, verdict in nearest_verdicts(texts, embed):
        if verdict.relation in ("same", "similar"):
            group = [group[old] if number == group[new] else number for number in group]
    return group


def report(title: str, pairs: Sequence[Pair], judge: Callable[[Pair], str]) -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for pair in pairs:
        counts[pair.label][judge(pair)] += 1
    print(f"\n{title}\n  {'label':<12}{'pairs':>6}" + "".join(f"{r:>10}" for r in RELATIONS))
    for label in filter(counts.__contains__, LABELS):
        total = counts[label].total()
        shares = "".join(f"{counts[label][relation] / total:>10.1%}" for relation in RELATIONS)
        print(f"  {label:<12}{total:>6}{shares}")


def report_all_judges(title: str, pairs: Sequence[Pair], embed: Embed) -> None:
    def baseline(pair: Pair) -> str:
        one, other = embed([pair.a, pair.b])
        return "same" if one @ other >= BASELINE_COSINE else "unrelated"

    embed([text for pair in pairs for text in (pair.a, pair.b)])
    report(title, pairs, lambda pair: compare(pair.a, [pair.b], embed)[0].relation)
    report(f"{title}, no model", pairs, lambda pair: compare(pair.a, [pair.b], None)[0].relation)
    report(f"{title}, baseline: cosine >= {BASELINE_COSINE}", pairs, baseline)


def report_findings(embed: Embed) -> None:
    print("\nRewordings of one finding (used in tuning)")
    for finding in read_findings():
        count = len(finding.rewordings)
        group = groups([*finding.rewordings, *finding.others], embed)
        largest, size = Counter(group[:count]).most_common(1)[0]
        strays = f"{group[count:].count(largest)} of {len(finding.others)} other findings"
        print(f"  {finding.name:<12}{size} of {count} in one group, with {strays}")


def report_cost(embedder: Embedder) -> None:
    texts = [text for finding in read_findings() for text in finding.rewordings]
    whole = dict(zip(texts, embedder.embed(texts), strict=True))

    def embed(batch: Sequence[str]) -> Vectors:
        is_cached = all(text in whole for text in batch)
        return np.array([whole[text] for text in batch]) if is_cached else embedder.embed(batch)

    print(f"\nCost a pair, with {CANDIDATES} close candidates")
    modes = {"texts cached": embed, "words cached too": remembering(embed), "no model": None}
    for name, mode in modes.items():
        start = time.perf_counter()
        for new in range(CANDIDATES, len(texts)):
            compare(texts[new], texts[new - CANDIDATES : new], mode)
        seconds = (time.perf_counter() - start) / (len(texts) - CANDIDATES) / CANDIDATES
        print(f"  {name:<18}{seconds * 1000:.1f} ms")


def report_shared(folder: Path, embed: Embed) -> None:
    if not (folder / "pairs.tsv").exists():
        print(f"\nNo pairs.tsv in {folder}, so the public pairs are skipped; see --shared.")
        return
    pairs = read_pairs(folder / "pairs.tsv")
    for source in dict.fromkeys(pair.source for pair in pairs):
        report_all_judges(source, [pair for pair in pairs if pair.source == source], embed)
    unlike = [pair for pair in pairs if pair.label != "same"]
    merged = sum(compare(pair.a, [pair.b], embed)[0].relation == "same" for pair in unlike)
    print(f"\nPublic pairs wrongly merged: {merged} of {len(unlike)}")


def training_pairs() -> Iterator[Pair]:
    yield from read_pairs(PAIRS / "tuning.tsv")
    for finding in read_findings():
        alike = [Pair(a, b, "same") for a, b in combinations(finding.rewordings, 2)]
        unlike = [Pair(a, b, "compatible") for a, b in product(finding.others, finding.rewordings)]
        yield from (alike + unlike)[::FINDING_STRIDE]


def refit(embed: Embed) -> None:
    pairs = list(training_pairs())
    weights = {
        name: fit([(gather(pair.a, [pair.b], mode)[0], pair.label) for pair in pairs])
        for name, mode in (("model", embed), ("lexical", None))
    }
    WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")
    print(f"Fitted {WEIGHTS.relative_to(ROOT)} to {len(pairs)} pairs.")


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


def cross_validate(embed: Embed | None, limits: Limits) -> None:
    """Judges each tuning pair by weights that never saw it, at the limits and on either side."""
    pairs = list(training_pairs())
    cases = [
        (pair, gather(pair.a, [pair.b], embed), fold)
        for pair, fold in zip(pairs, folds(pairs), strict=True)
    ]
    weights = [
        fit([(found[0], pair.label) for pair, found, fold in cases if fold != left_out])
        for left_out in range(FOLDS)
    ]
    for step in (-0.1, 0.0, 0.1):
        moved = Limits(round(limits.conflict + step, 2), round(limits.similar + step, 2))
        verdicts = {p: decide(found, weights[fold], moved)[0].relation for p, found, fold in cases}
        title = f"Cross-validated, {'with the' if embed else 'no'} model, {moved}"
        report(title, read_pairs(PAIRS / "tuning.tsv"), verdicts.__getitem__)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=SHARED, help="folder of the public pairs")
    parser.add_argument("--refit", action="store_true", help="fit the weights to the tuning pairs")
    parser.add_argument("--cross-validate", action="store_true", help="try the limits on folds")
    options = parser.parse_args()
    embedder = Embedder()
    embed = remembering(embedder.embed)
    if options.refit:
        refit(embed)
        return
    if options.cross_validate:
        cross_validate(embed, LIMITS["model"])
        cross_validate(None, LIMITS["lexical"])
        return
    report_all_judges("Tuning pairs (model-labelled)", read_pairs(PAIRS / "tuning.tsv"), embed)
    if (held_out := PAIRS / "held-out.tsv").exists():
        report_all_judges("Held-out pairs (model-labelled)", read_pairs(held_out), embed)
    else:
        print("\nNo held-out.tsv, so the held-out pairs are skipped.")
    report_findings(embed)
    report_cost(embedder)
    report_shared(options.shared, embed)


if __name__ == "__main__":
    main()
