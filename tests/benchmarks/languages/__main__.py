"""Prompts in seven languages, put to the prompt hook's search over real instruction files.

    python -m tests.benchmarks.languages FOLDER... [--errors] [--keep STORES] [--check]

Between them, the folders have one sub-folder for each repository in sources.toml and in
real_files.toml.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from gitmem import Memory
from gitmem.index import catalog
from gitmem.recall.prompts.prose import own_words
from tests.benchmarks import real_files
from tests.benchmarks.languages import labels
from tests.benchmarks.languages.labels import LANGUAGE_OF, LANGUAGES, SETS, Prompt
from tests.benchmarks.scratch import imported_into, memory_in
from tests.repos import SHARED

Files = dict[str, str]

# An import repeats a heading or an introduction in every memory under it.
_MOST_HOLDERS = 8
_NOISE = "noise"
# None of the real prompts was typed in these projects.
_NOISE_STORES = ("modelcontextprotocol-python-sdk", "zjackz-askjeff")


@dataclass(frozen=True)
class Outcome:
    prompt: Prompt
    served: Sequence[str]
    size: int
    has_a_rule: bool
    was_imported: bool

    @property
    def is_right(self) -> bool:
        return self.has_a_rule if self.prompt.rules else not self.served


def _real_prompts(file: Path) -> Iterator[Prompt]:
    for line in file.read_text("utf-8").splitlines():
        real = json.loads(line)
        for repository in _NOISE_STORES:
            yield Prompt(own_words(real["prompt"]), real["lang"], repository, _NOISE, ())


@contextmanager
def _store(folder: Path, files: Files) -> Iterator[Memory]:
    """One that was kept gets a new index, since the way that words are read may have changed."""
    is_whole = (mark := folder / "imported").exists()
    for index in folder.rglob(f"{catalog.FILE_NAME}*"):
        index.unlink()
    with memory_in(folder) if is_whole else imported_into(folder, files) as memory:
        mark.touch()
        yield memory


def _let_it_switch(memory: Memory, prompts: Sequence[Prompt]) -> None:
    """Leave the store as it is once gitmem has met these languages and its daemon has caught up."""
    for prompt in [prompt for prompt in prompts if prompt.language != "en"][:5]:
        memory.recall(prompt.text)
    memory.run("embed")


def _holders(texts: dict[str, str], phrase: str) -> list[str]:
    ids = [id for id, text in texts.items() if labels.holds(text, phrase)]
    if len(ids) <= _MOST_HOLDERS:
        return ids
    print(f"{phrase!r} does not count, because {len(ids)} memories hold it", file=sys.stderr)
    return []


def _outcomes(memory: Memory, files: Files, prompts: Sequence[Prompt]) -> Iterator[Outcome]:
    _let_it_switch(memory, prompts)
    texts = {entry.id: entry.text for entry in memory.list()}
    for prompt in prompts:
        if prompt.is_from_real_files:
            right = real_files.answers(memory, files, list(prompt.rules))
        else:
            right = {id for phrase in prompt.rules for id in _holders(texts, phrase)}
        context = memory.context(prompt=prompt.text)
        served = [texts[id] for id in context.ids]
        has_a_rule = bool(right.intersection(context.ids))
        yield Outcome(prompt, served, len(context.text.encode()), has_a_rule, bool(right))


def _run(prompts: Iterable[Prompt], files: dict[str, Files], stores: Path) -> Iterator[Outcome]:
    by_store = defaultdict(list)
    for prompt in prompts:
        # An English project is measured in a store that has never met another language.
        is_mixed = LANGUAGE_OF[prompt.repository] == "en" and prompt.language != "en"
        by_store[prompt.repository + "-mixed" * is_mixed].append(prompt)
    for name, its_prompts in by_store.items():
        its_files = files[its_prompts[0].repository]
        with _store(stores / name, its_files) as memory:
            yield from _outcomes(memory, its_files, its_prompts)


def _share(flags: Sequence[bool]) -> str:
    return f"{sum(flags)} of {len(flags)} ({mean(flags):.0%})" if flags else ""


def _right(outcomes: Iterable[Outcome], name: str, *, with_rules: bool) -> str:
    ours = [one for one in outcomes if one.prompt.set == name]
    return _share([one.is_right for one in ours if bool(one.prompt.rules) == with_rules])


def _print_table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    if rows := [row for row in rows if any(row[1:])]:
        print(*(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows]), sep="\n")
        print()


def _report(outcomes: Sequence[Outcome]) -> None:
    own, crossed, noise = (defaultdict(list[Outcome]) for _ in range(3))
    for one in sorted(outcomes, key=lambda one: [*LANGUAGES].index(one.prompt.language)):
        typed, written = one.prompt.language, LANGUAGE_OF[one.prompt.repository]
        pair = f"{LANGUAGES[typed]} on {LANGUAGES[written]}"
        if one.prompt.set == _NOISE:
            noise[pair].append(one)
        elif typed != written:
            crossed[pair].append(one)
        else:
            own[LANGUAGES[typed] + ", from real_files" * one.prompt.is_from_real_files].append(one)
    columns = [(name, with_rules) for name in SETS for with_rules in (True, False)]
    _print_table(
        [
            "",
            *(f"{name}: {'a rule' if wanted else 'nothing'} is served" for name, wanted in columns),
        ],
        (
            [row, *(_right(ones, name, with_rules=wanted) for name, wanted in columns)]
            for row, ones in own.items()
        ),
    )
    crossed["all"] = [one for ones in crossed.values() for one in ones]
    _print_table(
        ["Prompts on files", *(f"{name}: a rule is served" for name in SETS)],
        (
            [row, *(_right(ones, name, with_rules=True) for name in SETS)]
            for row, ones in crossed.items()
        ),
    )
    _print_table(
        ["Real prompts on unrelated files", "something is served", "bytes, on average"],
        (
            [row, _share([bool(o.served) for o in ones]), f"{mean(o.size for o in ones):.0f}"]
            for row, ones in noise.items()
        ),
    )


def _print_errors(outcomes: Iterable[Outcome]) -> None:
    """Those of the held-out prompts are never listed, so that nothing is tuned to them."""
    for one in outcomes:
        if one.prompt.set == "tuning" and not one.is_right:
            prompt = one.prompt
            fault = (
                "noise" if not prompt.rules else "missed" if one.was_imported else "not imported"
            )
            print(f"{fault} [{prompt.repository}.{prompt.language}] {prompt.text}")
            for rule in prompt.rules:
                print(f"    wanted: {rule}")
            for text in one.served:
                # The end, since many memories begin with the same headings.
                print(f"    served: {' '.join(text.split())[-120:]}")
    print()


def _print_counts(prompts: Iterable[Prompt]) -> None:
    counts = Counter(
        (p.set, p.language, LANGUAGE_OF[p.repository], "a rule" if p.rules else "none")
        for p in prompts
        if not p.is_from_real_files
    )
    for (name, typed, written, need), count in sorted(counts.items()):
        print(f"{name}, {typed} on {written}: {count} need {need}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--errors", action="store_true", help="list those of the tuning prompts")
    parser.add_argument(
        "--keep", type=Path, metavar="STORES", help="keep and reuse the stores here"
    )
    parser.add_argument("--check", action="store_true", help="only check and count the labels")
    parser.add_argument("--only", action="append", choices=LANGUAGES, help="prompts typed in this")
    parser.add_argument("--no-noise", action="store_true", help="leave out the real prompts")
    parser.add_argument(
        "--real-prompts",
        type=Path,
        default=SHARED / "prompts" / "prompts.jsonl",
        help="JSON lines with `prompt` and `lang`; left out if the file is not there",
    )
    return parser


def main() -> None:
    parser = _parser()
    arguments = parser.parse_args()
    prompts = list(labels.prompts())
    if not (arguments.check or arguments.no_noise) and arguments.real_prompts.exists():
        prompts += _real_prompts(arguments.real_prompts)
    prompts = [
        prompt for prompt in prompts if prompt.language in (arguments.only or [prompt.language])
    ]
    files = {}
    for repository in dict.fromkeys(prompt.repository for prompt in prompts):
        if repository not in LANGUAGE_OF:
            parser.error(f"{repository} is in neither sources.toml nor real_files.toml")
        found = [path for folder in arguments.folders if (path := folder / repository).is_dir()]
        if not found:
            parser.error(f"none of the folders has {repository}")
        files[repository] = real_files.files_of(found[0])
    if faults := [fault for p in prompts for fault in labels.faults(p, files[p.repository])]:
        sys.exit("\n".join(faults))
    if arguments.check:
        _print_counts(prompts)
        return
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = list(_run(prompts, files, (arguments.keep or Path(scratch)).resolve()))
    if arguments.errors:
        _print_errors(outcomes)
    _report(outcomes)


if __name__ == "__main__":
    main()
