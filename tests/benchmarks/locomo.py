"""The share of LoCoMo's evidence that gitmem and each installed peer put in their top 10 turns.

    python -m tests.benchmarks.locomo [locomo10.json] [--systems gitmem,gitmem-rerank,mem0]

The data (Maharana et al., ACL 2024; CC BY-NC 4.0) is `data/locomo10.json` in the repository
snap-research/LoCoMo. Category 5 is adversarial and has no answers, so it is left out.
"""

import argparse
import json
import re
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from tests.benchmarks import peers
from tests.benchmarks.scratch import memory_of
from tests.repos import SHARED

DATA = SHARED / "locomo" / "conversations.json"
OURS = ("gitmem", "gitmem-rerank")
CATEGORIES = (1, 2, 3, 4)
PLACES = 10


class Question(NamedTuple):
    text: str
    category: int
    evidence: set[str]


class Score(NamedTuple):
    category: int
    turns_found: int
    turns: int
    share_of_sessions: float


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


def questions(sample):
    """Those that have evidence."""
    refs = {turn["ref"] for turn in notes(sample["conversation"])}
    for question in sample["qa"]:
        evidence = refs & set(re.findall(r"D\d+:\d+", " ".join(question["evidence"])))
        if evidence and question["category"] in CATEGORIES:
            yield Question(question["question"], question["category"], evidence)


def rankings(system, sample):
    """For each question, the refs of the turns that the system returns."""
    turns = list(notes(sample["conversation"]))
    asked = [question.text for question in questions(sample)]
    if system in OURS:
        rerank = system == "gitmem-rerank"
        with memory_of(turns) as memory:
            answers = [memory.recall(text, k=PLACES, rerank=rerank) for text in asked]
        assert not any(answer.notices for answer in answers), answers[0].notices
        return [[match.record.ref for match in answer.results] for answer in answers]
    with tempfile.TemporaryDirectory() as folder, peers.open_peer(system, folder) as peer:
        peer.load(turns)
        return [peer.search(text, PLACES)[0] for text in asked]


def kept_rankings(system, sample, folder):
    file = folder / f"{system}-{sample['sample_id']}.json"
    if not file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(rankings(system, sample)))
    return json.loads(file.read_bytes())


def _sessions(refs):
    return {ref.partition(":")[0] for ref in refs}


def score(question, found):
    evidence, sessions = question.evidence, _sessions(question.evidence)
    share = len(sessions & _sessions(found)) / len(sessions)
    return Score(question.category, len(evidence.intersection(found)), len(evidence), share)


def _manageable(system, samples):
    """A peer that cannot load them all in a few minutes gets one conversation."""
    turns = sum(len(list(notes(sample["conversation"]))) for sample in samples)
    return samples[:1] if system in peers.PEERS and peers.PEERS[system].largest < turns else samples


def _figures(scores):
    groups = [[s for s in scores if s.category == category] for category in CATEGORIES] + [scores]
    by_turn = [[s.turns_found / s.turns for s in group] for group in groups]
    by_session = [[s.share_of_sessions for s in group] for group in groups]
    pooled = sum(s.turns_found for s in scores) / sum(s.turns for s in scores)
    shares = (*by_turn, [pooled], *by_session)
    return "".join(f"{mean(group):7.3f}" if group else f"{'-':>7}" for group in shares)


def report(scores):
    """One table for each set of conversations that some system managed, with all that did."""
    columns = (*CATEGORIES, "all", "pooled", *CATEGORIES, "all")
    for names in dict.fromkeys(tuple(managed) for managed in scores.values() if managed):
        rows = {
            system: [score for name in names for score in managed[name]]
            for system, managed in scores.items()
            if set(names) <= set(managed)
        }
        print(f"\n{', '.join(names)}: {len(next(iter(rows.values())))} questions")
        print(f"{'':20}{'by turn':42}by session")
        print(f"{'category':14}" + "".join(f"{column:>7}" for column in columns))
        for system, row in rows.items():
            print(f"{system:14}{_figures(row)}")
    print("\nby turn, in each conversation")
    for system, managed in scores.items():
        shares = (mean(s.turns_found / s.turns for s in row) for row in managed.values())
        print(f"{system:14}" + "".join(f"{share:7.3f}" for share in shares))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    parser.add_argument("--systems", help="default: gitmem both ways, and every installed peer")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save and reuse rankings there")
    arguments = parser.parse_args()
    if not arguments.data.is_file():
        parser.error(f"{arguments.data} is not there; give the path of locomo10.json")
    ready = [*OURS, *peers.available()]
    systems = arguments.systems.split(",") if arguments.systems else ready
    if unknown := set(systems) - set(ready):
        parser.error(f"cannot run {', '.join(sorted(unknown))}; choose from {', '.join(ready)}")
    if missing := [name for name in peers.PEERS if name not in ready]:
        print(f"Not installed: {', '.join(missing)}. See python -m tests.benchmarks.peers")
    samples = json.loads(arguments.data.read_bytes())
    scores = {system: {} for system in systems}
    with tempfile.TemporaryDirectory() as scratch:
        for system in systems:
            for sample in _manageable(system, samples):
                found = kept_rankings(system, sample, arguments.keep or Path(scratch))
                scores[system][sample["sample_id"]] = [*map(score, questions(sample), found)]
    report(scores)


if __name__ == "__main__":
    main()
