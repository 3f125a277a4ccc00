"""What a repository's history teaches: `python -m tests.benchmarks.history REPOSITORY`.

It works in a clone of its own, with no reader. It learns up to the commit that is 300 before the
tip, and replays those 300 through `gitmem diff`. It then learns up to the tip, and applies each
reverted patch again: as it was, and with its lines moved down and indented anew.
"""

import argparse
import json
import os
import random
import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean
from time import perf_counter

from gitmem import Memory
from gitmem.store import patch
from gitmem.store.patch import PLAIN_PATCH
from tests.repos import Repo

REPLAYED, SAMPLED = 300, 100
AROUND = 25


def seconds(work):
    start = perf_counter()
    work()
    return perf_counter() - start


def excerpt(repo, commit, finding):
    """The changed lines near a finding, for whoever labels it."""
    shown = repo.git("show", "--format=", "-m", "--first-parent", "-U3", commit, "--", finding.path)
    lines, near, number = shown.split("\n"), 0, 0
    for at, line in enumerate(lines):
        if line.startswith("@@"):
            number = int(line.split()[2].split(",")[0]) - 1
        elif not line.startswith("-") and (number := number + 1) <= finding.line:
            near = at
    return "\n".join(line[:160] for line in lines[max(0, near - 8) : near + AROUND])


def replay(repo, memory, commits, sample_file):
    reviews = {commit: memory.diff(commit).results for commit in commits}
    found = [(commit, finding) for commit, results in reviews.items() for finding in results]
    quiet = sum(not results for results in reviews.values())
    reasons = dict(Counter(finding.reason for _, finding in found))
    print(f"  {len(found)} findings in {len(commits)} commits: {reasons}")
    print(f"  {mean(map(len, reviews.values())):.2f} for each commit; {quiet} commits have none")
    if sample_file:
        sample = random.Random(0).sample(found, min(SAMPLED, len(found)))
        rows = (
            finding.to_json()
            | {"commit": repo.git("log", "-1", "--format=%s", commit)}
            | {"change": excerpt(repo, commit, finding)}
            for commit, finding in sample
        )
        sample_file.write_text("".join(json.dumps(row) + "\n" for row in rows))


def moved(text):
    """The same change, 40 lines further down in a file that is indented anew."""
    for file in patch.parse(text):
        yield f"--- a/{file.path}\n+++ b/{file.path}"
        for hunk in file.hunks:
            old, new = len(hunk.removed), len(hunk.added)
            yield f"@@ -{hunk.after + 41},{old} +{hunk.line + 40},{new} @@"
            yield from (f"-  {line.text}" for line in hunk.removed)
            yield from (f"+  {line.text}" for line in hunk.added)


def reapply(repo, memory):
    """The patch is the commit that was reverted."""
    lessons, caught = [e for e in memory.list(status="active") if e.record.tried], Counter()
    for lesson in lessons:
        commit = lesson.text.partition(") was tried, and reverted in ")[0][-10:]
        text = repo.git("show", "--format=", "-m", "--first-parent", *PLAIN_PATCH, commit)
        for name, change in (("as it was", text), ("moved", "\n".join(moved(text)))):
            results = memory.diff(patch=change).results
            caught[name] += any((f.id, f.reason) == (lesson.id, "reverted") for f in results)
    print(f"  of {len(lessons)} reverted patches, caught: {dict(caught)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--sample", type=Path, help="write 100 findings here, to be labelled")
    parser.add_argument("--time", action="store_true", help="compare with git log --stat")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GITMEM_USER_STORE"] = str(Path(scratch, "user.git"))
        os.environ["GITMEM_DATA_DIR"] = str(Path(scratch, "data"))
        os.environ["GITMEM_SETTINGS"] = str(settings := Path(scratch, "settings.toml"))
        settings.write_text("[capture]\nread = false\n")
        Repo(Path(scratch)).git("clone", "--quiet", "--shared", given.repository.resolve(), "code")
        repo = Repo(Path(scratch, "code"))
        repo.git("remote", "remove", "origin")
        commits = repo.git(
            "rev-list", "--first-parent", "--reverse", f"-{REPLAYED}", "HEAD"
        ).split()
        repo.git("reset", "--quiet", "--hard", f"{commits[0]}^")
        with Memory(repo.path, actor="human:benchmark") as memory:
            memory.init()
            taken = seconds(lambda: memory.import_files(history=True))
            kinds = Counter(entry.record.kind for entry in memory.list())
            print(f"{repo.git('rev-list', '--count', 'HEAD')} commits gave {dict(kinds)}")
            if given.time:
                log = seconds(lambda: repo.git("log", "--stat"))
                print(f"  {taken:.1f} s, against {log:.1f} s for git log --stat: {taken / log:.2f}")
            replay(repo, memory, commits, given.sample)
            repo.git("reset", "--quiet", "--hard", commits[-1])
            memory.import_files(history=True)
            reapply(repo, memory)


if __name__ == "__main__":
    main()
