"""Questions that a decision answers despite later chatter, and those that a fact beside it answers.

python -m tests.benchmarks.decisions [--errors]
"""

import sys
import tomllib
from pathlib import Path

from tests.benchmarks.scratch import memory_of

_LATER = {"author": "agent:claude-code", "created": "2026-02-01"}


def _records(cases):
    for case in cases:
        yield {"text": case["text"], "kind": "decision", "created": "2026-01-01"}
        for text in case["chatter"] + [fact for fact, _ in case["facts"]]:
            yield {"text": text, "source": "inferred", **_LATER}


def _report(memory, name, asked):
    first = returned = 0
    for answer, question in asked:
        found = [match.text for match in memory.recall(question, k=5).results]
        first += found[:1] == [answer]
        returned += answer in found
        if "--errors" in sys.argv and found[:1] != [answer]:
            print(f"  {question} {found[:1]}")
    print(f"{name}: first for {first} of {len(asked)}, in the top five for {returned}")


def main():
    sets = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    for name, cases in sets.items():
        with memory_of(_records(cases)) as memory:
            asked = [(case["text"], question) for case in cases for question in case["asked"]]
            _report(memory, f"{name}, the decision", asked)
            _report(memory, f"{name}, the fact", [fact for case in cases for fact in case["facts"]])


if __name__ == "__main__":
    main()
