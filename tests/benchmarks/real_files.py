"""Questions and prompts about real projects' instruction files, some of which have no answer.

    python -m tests.benchmarks.real_files [folder] [--rerank] [--misses]

The folder has one sub-folder for each repository in real_files.toml. Set GITMEM_MODEL=none to
measure keywords alone.
"""

import argparse
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from gitmem import Memory
from tests.benchmarks.scratch import memory_of_files
from tests.repos import SHARED

DATA = SHARED / "real-files"
LABELS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def files_of(repository: Path) -> dict[str, str]:
    """By their published names, which the copies change so that no agent obeys them."""
    paths = (p for p in sorted(repository.rglob("*")) if p.is_file() and p.name != "LICENSE.txt")
    names = {path.relative_to(repository).as_posix(): path for path in paths}
    return {
        re.sub(r"(^|/)dot-", r"\1.", name).replace(".md.txt", ".md"): path.read_text("utf-8")
        for name, path in names.items()
    }


def words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text))


def answers(memory: Memory, files: dict[str, str], pointers: list[str]) -> set[str]:
    """The ids of the memories that hold one of the lines, or a sentence of it."""
    texts = {entry.id: words(entry.text) for entry in memory.list()}
    found: set[str] = set()
    for pointer in pointers:
        ending, number = pointer.split(":")
        file = min((name for name in files if name.endswith(ending)), key=len)
        line = re.sub(r"^\s*\d+\. ", "", files[file].splitlines()[int(number) - 1])
        for piece in (line, max(line.split(". "), key=len)):
            if holders := {id for id, text in texts.items() if words(piece) in text}:
                break
        assert holders, f"no memory holds {pointer}"
        found |= holders
    return found


def _recalled(memory: Memory, question: str, *, rerank: bool) -> list[set[str]]:
    found = memory.recall(question, k=5, rerank=rerank)
    return [{match.id, *match.rewordings} for match in found.results]


def _measures(places: list[set[str]], right: set[str]) -> Iterator[tuple[str, float]]:
    if right:
        yield "the answer is in the top 5", any(place & right for place in places)
        yield "the answer comes first", any(place & right for place in places[:1])
        yield "memories given, with an answer", len(places)
    else:
        yield "nothing is given, with no answer", not places
        yield "memories given, with no answer", len(places)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    parser.add_argument("--rerank", action="store_true", help="for the questions")
    parser.add_argument("--misses", action="store_true", help="list them")
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not there; give the folder of the files")
    results = defaultdict(list)
    for repository, groups in LABELS.items():
        files = files_of(arguments.data / repository)
        with memory_of_files(files) as memory:
            for group, labelled in groups.items():
                for query, pointers in labelled.items():
                    right = answers(memory, files, pointers)
                    if group.endswith("prompts"):
                        served = memory.context(prompt=query)
                        places = [{id} for id in served.ids]
                        results[group, "bytes served"].append(len(served.text.encode()))
                    else:
                        places = _recalled(memory, query, rerank=arguments.rerank)
                    measures = dict(_measures(places, right))
                    for name, value in measures.items():
                        results[group, name].append(value)
                    if arguments.misses and not next(iter(measures.values())):
                        print(f"{'missed' if right else 'noise'}, {len(places)} given: {query}")
    for (group, name), values in sorted(results.items()):
        counted = f"{sum(values)} of {len(values)}"
        figure = f"{mean(values):.1f} each" if name.startswith(("memories", "bytes")) else counted
        print(f"{group:18}{name:36}{figure}")


if __name__ == "__main__":
    main()
