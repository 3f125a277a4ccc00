"""Answer calls on stdin with one driver, and time each."""

import importlib
import json
import os
import sys
import time

from .common import Settings


def main() -> None:
    # Peers print, and some rearrange the standard streams, so the replies get their own.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    module = importlib.import_module(f".{sys.argv[1].replace('-', '_')}", __package__)
    with module.opened(Settings(**json.loads(sys.argv[2]))) as driver:
        print(json.dumps([None, 0]), file=replies)
        for line in sys.stdin:
            method, *arguments = json.loads(line)
            start = time.perf_counter()
            result = getattr(driver, method)(*arguments)
            print(json.dumps([result, time.perf_counter() - start]), file=replies)


if __name__ == "__main__":
    main()
    os._exit(0)  # a peer's idle threads must not keep the benchmark waiting
