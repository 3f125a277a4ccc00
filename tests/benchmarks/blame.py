"""How often a failed command's blame falls on the right memory: `python -m tests.benchmarks.blame`.

Each case is a memory, a command and its output, model-labelled as guilty or not. `real` marks the
output that the real tool printed.
"""

import json
import sys
from pathlib import Path

from gitmem.signals.blame import blame

SETS = ("tuning", "held-out")


def cases(name):
    file = Path(__file__).parent / "failures" / f"{name}.jsonl"
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def is_blamed(case):
    return bool(blame({"id": case["memory"]}, case["command"], case["output"]))


def main():
    for name in SETS:
        found = cases(name)
        print(f"{name}: {len(found)} cases, {sum(case['real'] for case in found)} with real output")
        for label, guilty in (("guilty caught", True), ("innocent blamed", False)):
            blamed = [is_blamed(case) for case in found if case["guilty"] == guilty]
            print(f"  {label}: {sum(blamed)} of {len(blamed)}")
        for case in found if "--errors" in sys.argv else ():
            if is_blamed(case) != case["guilty"]:
                print(f"  wrong: {json.dumps(case, ensure_ascii=False)}")


if __name__ == "__main__":
    main()
