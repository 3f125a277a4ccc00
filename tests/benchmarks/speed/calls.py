"""Warm calls in one process: recall, a write, and catching up, at each size and beside peers."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from unittest.mock import patch

import gitmem
from gitmem.index import vector_table
from gitmem.index.models.embedder import Embedder
from tests.benchmarks.peers import PEERS, open_peer
from tests.benchmarks.speed import stores, texts
from tests.benchmarks.speed.timing import Row, Times, in_turns, ratio_row, timed

OURS = "gitmem"
FLOOR = ("embedding", 0)
_K = 10

Table = dict[tuple[str, int], Times]


@dataclass(frozen=True)
class Calls:
    """`agreement` is the share of the exact scan's results that the largest store returns."""

    sizes: Sequence[int]
    questions: Table
    prompts: Table
    lone_writes: Table
    writes: Table
    catching_up: Table
    agreement: float


def _catch_up(memory: gitmem.Memory, folder: Path, text: str) -> float:
    path = f"facts/by-hand/{os.urandom(5).hex()}.md"
    content = f"---\nauthor: human:bob\ncreated: 2026-01-01T00:00:00Z\n---\n{text}\n"
    stream = stores.commit_stream("Add a fact", path, content, "refs/heads/gitmem/main^0")
    stores.git(folder, "fast-import", "--quiet", stdin=stream)
    return timed(lambda: memory.recall(text))()


def _agreement(memory: gitmem.Memory, rounds: int) -> float:
    shared = total = 0
    for question in islice(texts.questions("agreement"), rounds):
        quick = {match.id for match in memory.recall(question).results}
        with patch.object(vector_table, "ALL_EXACT_UP_TO", float("inf")):
            exact = {match.id for match in memory.recall(question).results}
        shared, total = shared + len(quick & exact), total + len(exact)
    return shared / total


def measure(sizes: Sequence[int], names: Sequence[str], rounds: int) -> Calls:
    folders = {(OURS, size): stores.ours(size) for size in sizes}
    wanted = [(name, size) for name in names for size in sizes if size <= PEERS[name].largest]
    theirs = {key: stores.theirs(*key) for key in wanted}
    with ExitStack() as stack:
        peers = {key: stack.enter_context(open_peer(key[0], theirs[key])) for key in wanted}
        ours = {
            key: stack.enter_context(gitmem.Memory(folder, actor=stores.ACTOR))
            for key, folder in folders.items()
        }
        embedder, refs = Embedder(), count()
        reads = {
            FLOOR: timed(lambda text: embedder.embed([text])),
            **{key: timed(lambda text, m=m: m.recall(text, k=_K)) for key, m in ours.items()},
            **{key: lambda text, p=p: p.search(text, _K)[1] for key, p in peers.items()},
        }
        writes = {key: timed(memory.remember) for key, memory in ours.items()} | {
            key: lambda text, p=p: p.add([{"ref": f"new-{next(refs)}", "text": text}])[0]
            for key, p in peers.items()
        }
        catching_up = {
            key: lambda text, k=key: _catch_up(ours[k], folders[k], text) for key in ours
        }
        lone = [text for text in texts.lone_statements() if not ours[OURS, sizes[-1]].known(text)]
        stores.say("Timing recall and writes")
        return Calls(
            sizes,
            in_turns(reads, texts.questions("timed"), rounds),
            in_turns(reads, texts.long_prompts("timed"), rounds // 5),
            in_turns(writes, lone, min(rounds // 2, len(lone) - 1)),
            in_turns(writes, texts.new_statements("written"), rounds),
            in_turns(catching_up, texts.new_statements("foreign"), rounds // 5),
            _agreement(ours[OURS, sizes[-1]], rounds),
        )


def _best_peer(table: Mapping[tuple[str, int], Times], size: int) -> tuple[str, float] | None:
    """A peer that cannot be loaded to this size counts at the largest that it can."""
    largest = {name: table[name, at].median for name, at in sorted(table) if at <= size}
    rivals = [name for name in largest if name in PEERS and PEERS[name].searches_by_meaning]
    return min(((name, largest[name]) for name in rivals), key=lambda p: p[1], default=None)


def rows(calls: Calls, small: int, usual: int) -> Iterator[Row]:
    large = calls.sizes[-1]
    recall, floor = calls.questions[OURS, usual], calls.questions[FLOOR]
    yield ratio_row(f"Recall at {usual:,}, median", recall.median, floor.median, "embedding", 2)
    yield Row("The same, p95", f"{recall.p95:.1f} ms (embedding: {floor.p95:.1f} ms)")
    if best := _best_peer(calls.questions, usual):
        above = (recall.median - floor.median, best[1] - floor.median)
        yield ratio_row("The same, time above the embedding", *above, best[0], 0.25)
    if ("mem0", usual) in calls.writes:
        for name, table, most in (
            ("A durable write with nothing close to it", calls.lone_writes, 1),
            ("A write that must be judged", calls.writes, 3),
        ):
            costs = (table[system, usual].median for system in (OURS, "mem0"))
            yield ratio_row(f"{name}, at {usual:,}", *costs, "mem0", most)
    if best := _best_peer({k: v for k, v in calls.writes.items() if k[0] != "mem0"}, usual):
        write = calls.writes[OURS, usual].median
        yield ratio_row("The same, beside the next peer", write, best[1], best[0], 1)
    for name, table, most in (
        ("Recall of a question", calls.questions, 3),
        ("Recall of a long prompt", calls.prompts, 3),
        ("A judged write", calls.writes, 2),
        ("The first recall after a foreign commit", calls.catching_up, 3),
    ):
        costs = (table[OURS, large].median, table[OURS, small].median)
        yield ratio_row(f"{name} at {large:,}", *costs, f"at {small:,}", most)
    yield Row(f"Results at {large:,} that an exact scan gives too", f"{calls.agreement:.1%}")
