"""Time a verdict with few and many items waiting: `python -m tests.benchmarks.verdicts`.

One verdict is the post and the page that follows it. It is then undone, which is not timed.
"""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from time import perf_counter

from gitmem.web.api import PageMemory
from tests.repos import Repo
from tests.web.serving import served

FEW, MANY = 4, 50
ROUNDS = 21


def _with_items(folder, number):
    """Half are proposals, and half frictions."""
    folder.mkdir()
    Repo(folder).git("init", "--quiet")
    with PageMemory(folder, actor="agent:benchmark") as agent:
        agent.init()
        for n in range(number // 2):
            agent.remember(f"Keep rule r{n}.", tier="constitutional", distinct=True)
            for port in (8000 + n, 9000 + n):
                agent.remember(f"Service s{n} listens on port {port}.")
    return PageMemory(folder, actor="human:benchmark")


def _milliseconds(site, item):
    verdict = "approve" if item.kind == "proposal" else "keep-2"
    form = {"id": item.id, "verdict": verdict, "why": "It is so."}
    form["seen"] = site.get(f"/?item={item.id}").checksum
    form["seen"] = site.post("plan", form).json["checksum"]
    start = perf_counter()
    commit = site.post("verdict", form).json["commit"]
    assert "data-is-open" in site.get("/").text
    taken = perf_counter() - start
    assert site.post("verdict", {"id": commit, "verdict": "undo"}).status == 200
    return 1000 * taken


def main():
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["GITMEM_USER_STORE"] = str(scratch / "user.git")
        os.environ["GITMEM_DATA_DIR"] = str(scratch / "data")
        memories = [stack.enter_context(_with_items(scratch / str(n), n)) for n in (FEW, MANY)]
        sites = [stack.enter_context(served(memory)) for memory in memories]
        few, many = (len(memory.inbox()) for memory in memories)
        print(f"| Verdict | {few} waiting | {many} | Ratio |\n|---|---|---|---|")
        for kind, name in (("proposal", "Approve"), ("friction", "Keep a side")):
            items = [next(i for i in memory.inbox() if i.kind == kind) for memory in memories]
            rounds = [list(map(_milliseconds, sites, items)) for _ in range(ROUNDS)]
            small, large = map(median, zip(*rounds, strict=True))
            print(f"| {name} | {small:,.0f} ms | {large:,.0f} ms | {large / small:.1f} |")


if __name__ == "__main__":
    main()
