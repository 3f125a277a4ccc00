"""The share of LoCoMo's evidence turns that recall puts in its top 10, with default settings.

    python -m tests.benchmarks.locomo [locomo10.json]

The data (Maharana et al., ACL 2024; CC BY-NC 4.0) is `data/locomo10.json` in the repository
snap-research/LoCoMo. Category 5 is adversarial and has no answers, so it is left out.
"""

import argparse
import json
import re
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

from tests.benchmarks.scratch import memory_of
from tests.repos import SHARED

DATA = SHARED / "locomo" / "conversations.json"


def notes(conversation):
    for name, turns in conversation.items():
        if re.fullmatch(r"session_\d+", name):
            written = conversation[f"{name}_date_time"]
            created = datetime.strptime(written, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            for turn in turns:
                yield {
                    "text": f"{turn['speaker']}: {turn['text']}",
                    "kind": "note",
                    "thread": name,
                    "created": created.isoformat(),
                    "ref": turn["dia_id"],
                }


def scores(sample):
    """(category, evidence turns found, evidence turns) for each question that has evidence."""
    turns = list(notes(sample["conversation"]))
    refs = {turn["ref"] for turn in turns}
    with memory_of(turns) as memory:
        for question in sample["qa"]:
            evidence = refs & set(re.findall(r"D\d+:\d+", " ".join(question["evidence"])))
            if evidence and question["category"] <= 4:
                found = {match.record.ref for match in memory.recall(question["question"]).results}
                yield question["category"], len(found & evidence), len(evidence)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    data = parser.parse_args().data
    if not data.is_file():
        parser.error(f"{data} is not there; give the path of locomo10.json")
    groups = defaultdict(list)
    for sample in json.loads(data.read_bytes()):
        for category, *counts in scores(sample):
            for group in (sample["sample_id"], f"category {category}", "all"):
                groups[group].append(counts)
    print(f"{'':12}{'questions':>10}{'per question':>14}{'pooled':>8}")
    for group, rows in sorted(groups.items()):
        pooled = sum(found for found, _ in rows) / sum(total for _, total in rows)
        print(f"{group:12}{len(rows):10}{mean(f / t for f, t in rows):14.3f}{pooled:8.3f}")


if __name__ == "__main__":
    main()
