"""The labelled pairs, and the table that says how a judge did on them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

PAIRS = Path(__file__).resolve().parents[1] / "pairs"
LABELS = ("same", "conflict", "compatible", "different")
RELATIONS = ("same", "similar", "conflict")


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


def report(title: str, pairs: Sequence[Pair], judge: Callable[[Pair], str]) -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for pair in pairs:
        counts[pair.label][judge(pair)] += 1
    print(f"\n{title}\n  {'label':<12}{'pairs':>6}" + "".join(f"{r:>10}" for r in RELATIONS))
    for label in filter(counts.__contains__, LABELS):
        total = counts[label].total()
        shares = "".join(f"{counts[label][relation] / total:>10.1%}" for relation in RELATIONS)
        print(f"  {label:<12}{total:>6}{shares}")
