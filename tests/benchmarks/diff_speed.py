"""Time `gitmem diff` on 50 files at 10,000 memories: `python -m tests.benchmarks.diff_speed`.

The command runs as a process of its own, with a warm daemon. The change adds two runs of eight
lines to each of 50 of gitmem's own source files, and other lines in each round.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from gitmem.index.models.embedder import Embedder
from gitmem.store import patch
from tests.benchmarks.speed import stores
from tests.benchmarks.speed.timing import in_turns, timed
from tests.repos import ROOT, Repo

MEMORIES, FILES, ROUNDS = 10_000, 50, 7


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(GITMEM_USER_STORE=f"{scratch}/user.git", GITMEM_ACTOR=stores.ACTOR)
        os.environ["GITMEM_DATA_DIR"] = f"{scratch}/data"
        repo, chance, embedder = Repo(stores.ours(MEMORIES)), random.Random(0), Embedder()
        sources = [
            file.read_text().splitlines(True) for file in sorted(ROOT.glob("gitmem/**/*.py"))
        ]
        sources = [lines for lines in sources if len(lines) > 60]

        def commit(files):
            for number, lines in enumerate(files):
                repo.write(Path("src", f"module_{number}.py"), "".join(lines))
            repo.git("add", "src"), repo.git("commit", "--quiet", "--no-gpg-sign", "-m", "Change")

        def changes():
            files = sources[:FILES]
            commit(files)
            while True:
                for lines in files * 2:
                    at, start = chance.randrange(len(lines)), chance.randrange(50)
                    lines[at:at] = chance.choice(sources[FILES:])[start : start + 8]
                commit(files)
                hunks = (h for file in patch.parse(repo.git("show", "-U0")) for h in file.hunks)
                yield ["\n".join(line.text for line in (*h.removed, *h.added)) for h in hunks]

        def gitmem(*arguments):
            command = [sys.executable, "-m", "gitmem", *arguments]
            quiet = {"stdin": subprocess.DEVNULL, "capture_output": True}
            subprocess.run(command, cwd=repo.path, check=True, **quiet)

        gitmem("daemon", "start"), gitmem("recall", "warm up")
        try:
            subjects = {
                "diff": timed(lambda _: gitmem("diff", "HEAD")),
                "embed": timed(embedder.embed),
            }
            times = in_turns(subjects, changes(), ROUNDS)
        finally:
            gitmem("daemon", "stop")
    diff, embed = times["diff"].median, times["embed"].median
    print(f"{diff:,.0f} ms, against {embed:,.0f} ms to embed its hunks: {diff / embed:.2f}")


if __name__ == "__main__":
    main()
