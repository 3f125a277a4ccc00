"""What a failed command does to a memory: `python -m tests.benchmarks.blame [--errors]`.

Each case is a memory, a command and its output, model-labelled as guilty or not. `real` marks the
output that the real tool printed. `then` lists the commands that worked afterwards, and `branch` is
the code branch that was checked out. Each case runs through the hooks, on two days.
"""

import json
import os
import sys
import tempfile
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import gitmem
from gitmem.learning.failures.blame import blame
from tests.repos import AGENT, Repo

SETS = ("tuning", "held-out", "workarounds", "workarounds-held-out")


def cases(name):
    file = Path(__file__).parent / "failures" / f"{name}.jsonl"
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def is_blamed(case):
    return bool(blame({"id": case["memory"]}, case["command"], case["output"]))


def fate(case, folder):
    """Whether the memory is "withheld", "noted" or "untouched" in the end."""
    folder.mkdir(parents=True)
    repo = Repo(folder)
    repo.git("init", "--quiet", "--initial-branch", "main")
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com")
    repo.git(*identity, "commit", "--quiet", "--allow-empty", "-m", "Start")
    repo.git("checkout", "--quiet", "-B", case.get("branch") or "main")
    id = None
    for day in (3, 4):
        session, now = f"day-{day}", datetime(2026, 3, day, 10, tzinfo=UTC)
        with gitmem.Memory(folder, actor=AGENT, session=session, clock=lambda t=now: t) as memory:
            memory.init()
            id = id or memory.remember(case["memory"], kind=case.get("kind", "fact")).id
            memory.show(id)
            failure = {"error": f"Exit code 1\n{case['output']}"}
            success = {"tool_response": {"stdout": "", "stderr": ""}}
            events = [("PostToolUseFailure", case["command"], failure)]
            events += [("PostToolUse", command, success) for command in case.get("then", ())]
            for name, command, result in events:
                call = {"tool_name": "Bash", "tool_input": {"command": command}, **result}
                envelope = {"session_id": session, "cwd": str(folder), "hook_event_name": name}
                memory.hook("claude-code", envelope | call)
            warnings = " ".join(memory.show(id).warnings)
    if "not served" in warnings:
        return "withheld"
    return "noted" if "in doubt" in warnings else "untouched"


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GITMEM_USER_STORE"] = str(Path(scratch, "user.git"))
        os.environ["GITMEM_DATA_DIR"] = str(Path(scratch, "data"))
        for name in SETS:
            found = cases(name)
            fates = [fate(case, Path(scratch, name, str(n))) for n, case in enumerate(found)]
            print(f"{name}: {len(found)} cases")
            for label, guilty in (("guilty", True), ("innocent", False)):
                pairs = zip(found, fates, strict=True)
                print(f"  {label}: {dict(Counter(f for c, f in pairs if c['guilty'] == guilty))}")
            for case, end in zip(found, fates, strict=True) if "--errors" in sys.argv else ():
                if end == ("untouched" if case["guilty"] else "withheld"):
                    print(f"  {end}: {json.dumps(case, ensure_ascii=False)}")


if __name__ == "__main__":
    main()
