"""Rewordings and conflicts in other languages: `python -m tests.benchmarks.reader_pairs`.

Each language of `pairs/languages.tsv` gets a new store. The first text of every pair is remembered,
then the second, and then `gitmem run capture` asks the reader. What counts is the links and the
frictions in the store. The pairs are model-written and model-labelled. `--command` and `--folder`
are as in `tests.benchmarks.capture`.
"""

import csv
import os
import tempfile
from argparse import ArgumentParser
from collections import Counter
from itertools import groupby
from pathlib import Path

from gitmem import Memory
from gitmem.index.models.embedder import MULTILINGUAL_MODEL, Embedder
from tests.benchmarks.capture import add_model_options, read_with
from tests.repos import Repo

PAIRS = Path(__file__).with_name("pairs") / "languages.tsv"
LABELS = ("same", "conflict", "compatible")


def found_in(memory):
    """Each pair of ids that is linked or has a friction, with the label that this amounts to."""
    records = [entry.record for entry in memory._workspace.catalog.entries()]
    links = {frozenset((r.id, id)): "same" for r in records for id in r.similar}
    return links | {frozenset(r.about): "conflict" for r in records if r.about}


def play(rows, folder, totals):
    os.environ["GITMEM_USER_STORE"] = str(folder / "user.git")
    os.environ["GITMEM_DATA_DIR"] = str(folder / "data")
    with Memory(Repo.create(folder / "project").path) as memory:
        memory.init()
        ones, others = ([memory.remember(row[side]) for row in rows] for side in ("one", "other"))
        totals["judged locally"] += len(found_in(memory))
        totals["pairs asked about"] += len(memory._workspace.ledger.pairs.waiting())
        for notice in memory.run("capture").notices:
            print(notice)
        reader, found = memory.status().reader, found_in(memory)
    totals.update({"calls": reader.calls, "tokens": reader.tokens})
    for row, one, other in zip(rows, ones, others, strict=True):
        row["is_near"] = any(near.id == one.id for near in other.neighbours)
        row["found"] = found.pop(frozenset((one.id, other.id)), "compatible")
    totals["links and frictions between other memories"] += len(found)


def line(name, rows):
    groups = ([row for row in rows if row["label"] == label] for label in LABELS)
    right = (f"{sum(r['found'] == r['label'] for r in g)} of {len(g)}" for g in groups)
    return f"{name}: " + ", ".join(map(" ".join, zip(LABELS, right, strict=True)))


def main():
    parser = ArgumentParser(description=__doc__)
    add_model_options(parser)
    parser.add_argument("--errors", action="store_true", help="print the cases that went wrong")
    given, totals = parser.parse_args(), Counter()
    Embedder(MULTILINGUAL_MODEL).load(insist=True)
    with PAIRS.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    with tempfile.TemporaryDirectory() as scratch:
        read_with(given, Path(scratch))
        for language, group in groupby(rows, lambda row: row["language"]):
            play(some := list(group), Path(scratch, language), totals)
            print(line(language, some))
    print(line("all", rows), *(f"{name}: {n:,}" for name, n in totals.items()), sep="\n")
    for row in rows if given.errors else ():
        if row["found"] != row["label"]:
            print(*row.values(), sep="\t")


if __name__ == "__main__":
    main()
