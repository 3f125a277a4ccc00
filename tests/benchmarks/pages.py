"""Time each view of `gitmem ui` at two sizes of store: `python -m tests.benchmarks.pages`."""

import os
import tempfile
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from urllib.parse import quote

from gitmem.web.api import PageMemory
from tests.benchmarks.speed import stores, texts
from tests.benchmarks.speed.timing import in_turns, timed
from tests.web.serving import served

SMALL, LARGE = 100, 10_000
ROUNDS = 11
PROPOSALS = 5
VIEWS = {
    f"Review, {PROPOSALS} proposals": "/",
    "Browse, first page": "/browse",
    "Browse, last page": "/browse?page=1000",
    "Browse, filtered": "/browse?kind=lesson&tier=operational",
    # Every memory has been written since, which is the most there can be to take back.
    "Browse, first look at a past date": "/browse?as_of={year}-01-01",
    "Search": "/browse?q={question}",
    "Why, latest events": "/why",
    "Why, one memory": "/why?q={id}",
    "What loads where": "/loads",
    "Try a prompt": "/loads?prompt={question}",
    "Is it learning?": "/learning",
}


def _fetcher(site, id, path):
    years = count(2000)  # the last date that was asked for is cached

    def fetch(question):
        reply = site.get(path.format(id=id, question=quote(question), year=next(years)))
        assert reply.status == 200, reply.text

    return timed(fetch)


def _with_proposals(folder):
    with PageMemory(folder, actor="agent:benchmark") as agent:
        for number in range(PROPOSALS):
            agent.remember(f"Keep rule r{number}.", tier="constitutional")
    return folder


def main():
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        os.environ["GITMEM_USER_STORE"] = str(Path(scratch, "user.git"))
        os.environ["GITMEM_DATA_DIR"] = str(Path(scratch, "data"))
        sites = {}
        for size in (SMALL, LARGE):
            memory = stack.enter_context(
                PageMemory(_with_proposals(stores.ours(size)), actor=stores.ACTOR)
            )
            sites[size] = stack.enter_context(served(memory)), memory.browse().entries[0].id
        print(f"| View | {SMALL} memories | {LARGE:,} | Ratio |\n|---|---|---|---|")
        for name, path in VIEWS.items():
            subjects = {size: _fetcher(*site, path) for size, site in sites.items()}
            times = in_turns(subjects, texts.questions("pages"), ROUNDS)
            small, large = times[SMALL].median, times[LARGE].median
            print(
                f"| {name} | {small:,.0f} ms | {large:,.0f} ms | {large / small:.1f} |", flush=True
            )


if __name__ == "__main__":
    main()
