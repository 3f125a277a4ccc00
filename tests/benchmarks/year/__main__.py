"""Replay a simulated year of a busy project, with the learning loop on and off."""

import argparse
import pickle
import tempfile
from pathlib import Path

from tests.benchmarks import models
from tests.benchmarks.year import report
from tests.benchmarks.year.replay import replay
from tests.benchmarks.year.script import script

# From the first Monday to the end of December.
_DAYS = 361
_ARMS = ("on", "off")


def _figures(repository: Path) -> Path:
    return repository.with_suffix(".pickle")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tests.benchmarks.year", description=__doc__)
    parser.add_argument("--days", type=int, default=_DAYS, help="stop after this many")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--loop", nargs="+", choices=_ARMS, default=_ARMS, help="run only these")
    parser.add_argument("--keep", type=Path, help="leave the repositories in KEEP/on and KEEP/off")
    parser.add_argument(
        "--report", action="store_true", help="run nothing, and report on the runs in KEEP"
    )
    parser.add_argument("--plot", type=Path, help="where to draw; it needs the `bench` extra")
    options = parser.parse_args()
    if not 1 <= options.days <= _DAYS:
        parser.error(f"--days must be from 1 to {_DAYS}")
    if options.report:
        for name in options.loop:
            if not (options.keep and _figures(options.keep / name).exists()):
                parser.error(f"--report needs --keep, with a finished run with the loop {name}")
    elif options.keep and any((options.keep / name).exists() for name in options.loop):
        parser.error(f"{options.keep} holds an earlier run; remove it, or name another folder")
    return options


def main() -> None:
    options, arms = _options(), {}
    if not options.report:
        models.prepare()
    days = script(options.days, options.seed)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.loop:
            folder = Path(options.keep or scratch, name).resolve()
            if not options.report:
                arm = replay(days, folder, options.seed, loop=name == "on")
                _figures(folder).write_bytes(pickle.dumps(arm))
            arms[name] = pickle.loads(_figures(folder).read_bytes())
            print(f"Loop {name}", *report.table(arms[name]), "", sep="\n", flush=True)
    for target, is_met, figure in report.targets(arms["on"]) if "on" in arms else ():
        print(f"{'met   ' if is_met else 'MISSED'} {target}: {figure}")
    if options.plot:
        report.plot(arms, options.plot)


if __name__ == "__main__":
    main()
