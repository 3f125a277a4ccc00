"""Measure what gitmem costs, beside whichever peers are installed.

The first run builds its stores, which takes a quarter of an hour. They are kept for later runs.
"""

import argparse
import os
import shutil
from itertools import chain
from pathlib import Path

from tests.benchmarks import models
from tests.benchmarks.peers import PEERS, available
from tests.benchmarks.speed import bulk, calls, disk, fresh_clone, processes, report, stores

_PARTS = ("calls", "processes", "daemon", "projects", "import", "clone", "why", "nightly", "weekly")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tests.benchmarks.speed", description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", help="numbers of memories")
    parser.add_argument("--quick", action="store_true", help="small stores and few rounds")
    parser.add_argument("--rounds", type=int, help="questions to time; at least 5")
    parser.add_argument("--only", nargs="+", choices=_PARTS, help="leave out the other parts")
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=available())
    parser.add_argument("--plot", type=Path, help="where to draw; it needs the `bench` extra")
    parser.add_argument(
        "--year", type=Path, help="a repository from `python -m tests.benchmarks.year --keep`"
    )
    options = parser.parse_args()
    options.sizes = sorted(options.sizes or [100, 1_000, 10_000, 100_000][: 4 - 2 * options.quick])
    options.rounds = max(options.rounds or (10 if options.quick else 50), 5)
    options.only = options.only or [p for p in _PARTS if not (options.quick and p == "daemon")]
    return options


def main() -> None:
    options = _options()
    models.prepare()
    stores.CACHE.mkdir(parents=True, exist_ok=True)
    os.environ.pop("GITMEM_NO_DAEMON", None)
    os.environ |= {"GITMEM_USER_STORE": str(stores.CACHE / "none"), "GITMEM_ACTOR": stores.ACTOR}
    os.environ["GITMEM_DATA_DIR"] = str(stores.CACHE / "data")
    largest, rounds = options.sizes[-1], options.rounds
    usual = min(options.sizes, key=lambda size: abs(size - 10_000))
    small = max([size for size in options.sizes[:-1] if size <= 1_000] or options.sizes[:1])
    rows = []
    if "calls" in options.only:
        measured = calls.measure(options.sizes, options.peers, rounds)
        rows += calls.rows(measured, small, usual)
        stores.say(report.targets(rows))
        print(report.by_size(measured), end="\n\n", flush=True)
        if options.plot:
            report.plot(measured, options.plot)
    others = {
        "processes": processes.commands(usual, rounds),
        "daemon": processes.daemon(largest),
        "projects": chain(processes.projects(small), processes.projects(usual)),
        "import": bulk.importing(usual),
        "clone": fresh_clone.first_recall(min(largest, 3_000)),
        "why": bulk.why(max(largest // 100, 10), max(largest, 100), rounds),
        "nightly": bulk.nightly(small, largest, max(rounds // 10, 3)),
        "weekly": bulk.weekly(*((30, 100) if options.quick else (300, 3000))),
    }
    for row in (row for part in others if part in options.only for row in others[part]):
        stores.say(f"{row.measure}: {row.figure}")
        rows.append(row)
    rows += disk.branch(options.year) if options.year else ()
    print(report.targets(rows))
    if hasattr(os, "getloadavg"):
        print(f"\n{os.cpu_count()} cores, with a load of {os.getloadavg()[1]:.1f}.")
    if absent := [name for name in PEERS if name not in options.peers]:
        print(f"\nNot run: {', '.join(absent)}. See python -m tests.benchmarks.peers install")
    shutil.rmtree(stores.CACHE / "working", ignore_errors=True)


main()
