"""Fuzz one of gitmem's own parsers: `python -m tests.benchmarks.fuzz TARGET SECONDS [CORPUS]`.

It needs atheris, which is no dependency of the project. Install it apart from the rest:

    pip install --target ../fuzzlib atheris
    PYTHONPATH=../fuzzlib python -m tests.benchmarks.fuzz shell 60

CORPUS is a folder of inputs to start from, and the run adds to it. A finding is an error that is
not gitmem's own, a broken invariant or a slow input. The run goes on after one, and prints each
that is the shortest of its kind so far.
"""

import argparse
import copy
import json
import re
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from markdown_it import MarkdownIt

from gitmem.agents.connect.json_text import Address, JsonText, without_comments
from gitmem.importing.draft import Draft, Origin
from gitmem.importing.markdown.frontmatter import read_page
from gitmem.importing.markdown.pages import read_markdown
from gitmem.learning.failures import retries
from gitmem.recall.shell import commands, files
from gitmem.records import codec
from gitmem.records.errors import GitmemError, InvalidInput
from gitmem.records.fields import with_fields
from gitmem.records.text import decode

LONGEST_INPUT = 2000
SLOW_SECONDS = 1.0
SECRET = "HUSH"
FORMATS = ("instructions", "rules", "skill", "adr", "log", "memory", "general")
MEMORY_PATH = "facts/0123456789.md"
RENDERER = MarkdownIt("commonmark")


def _is_commented_out(text: str) -> bool:
    """By CommonMark. Frontmatter is no Markdown, so files that may have any are left out."""
    if text.count(SECRET) != 1 or "---" in text:
        return False
    tokens = (one for token in RENDERER.parse(text) for one in (token, *(token.children or ())))
    html = (token.content.lstrip() for token in tokens if token.type.startswith("html"))
    comments = (re.match(r"(?s)<!(?=--).*?(?:-->|\Z)", source) for source in html)
    return any(comment and SECRET in comment[0] for comment in comments)


def statements(data: bytes) -> None:
    text, origin = decode(data), Origin("a.md", "a.md", "a.md")
    found = read_markdown(text, FORMATS[len(data) % len(FORMATS)], origin)
    if [one for one in found if isinstance(one, Draft) and SECRET in one.text]:
        assert not _is_commented_out(text), "a comment was imported"


def _read_back(data: bytes) -> object:
    try:
        return codec.parse(data, MEMORY_PATH)
    except InvalidInput as error:
        raise AssertionError(f"gitmem cannot read what it wrote: {error}") from None


def frontmatter(data: bytes) -> None:
    read_page(decode(data))
    codec.id_in(data, MEMORY_PATH)
    record = codec.parse(data, MEMORY_PATH)
    assert _read_back(codec.render(record)) == record
    changes = {"hits": 7, "topic": record.text[:40], "paths": None, "status": "retired"}
    cleared = with_fields(record, dict.fromkeys(list(record.details)[:1]))
    for after in (record, replace(cleared, text="New."), with_fields(record, changes)):
        try:
            written = codec.rewrite(data, MEMORY_PATH, after)
        except InvalidInput as error:
            raise AssertionError(f"a file that can be read cannot be changed: {error}") from None
        assert _read_back(written) == after


def shell(data: bytes) -> None:
    """A line that failed, its output and a line that worked, with a NUL between them."""
    failed, output, worked, *_ = [*data.decode(errors="replace").split("\0"), "", ""]
    for words in commands.simple_commands(failed):
        for call in commands.calls(words):
            _ = call.tasks, call.is_look_up, files.files_named(call)
    files.files_read(failed), files.files_written(failed)
    retries.shows_its_result(failed)
    if retry := retries.retry_of(failed, output, worked, is_next=True):
        assert retries.repeats(failed, failed, retry)
        retries.replaced_value(retry, failed)


def _places(value: object, above: Address = ()) -> Iterator[Address]:
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*above, key)
            yield from _places(value[key], (*above, key))


def _at(data: dict, address: Address):
    for key in address:
        data = data[key]
    return data


def _check_edit(text: str, method: str, address: Address, *value: object) -> None:
    document = JsonText(text, comments=True)
    wanted = copy.deepcopy(document.data)
    getattr(document, method)(address, *value)
    if method == "put":
        _at(wanted, address[:-1])[address[-1]] = value[0]
    elif method == "append":
        _at(wanted, address).append(value[0])
    else:
        del _at(wanted, address[:-1])[address[-1]]
        # A container that is left empty goes too, unless it holds a comment.
        while (address := address[:-1]) and not _at(wanted, address):
            if json.dumps(wanted) != json.dumps(document.data):
                del _at(wanted, address[:-1])[address[-1]]
    assert json.dumps(json.loads(without_comments(document.text))) == json.dumps(wanted), method
    if "/" not in text:
        json.loads(document.text)


def json_edits(data: bytes) -> None:
    text = data.decode(errors="replace")
    with suppress(InvalidInput):
        JsonText(text, comments=False)
    before = JsonText(text, comments=True).data
    edits: list[tuple] = [("put", ("new",), {"a": [1]})]
    for address in list(_places(before))[-8:]:
        edits.append(("remove", address))
        if all(isinstance(key, str) for key in address):
            edits.append(("put", address, True))
            if isinstance(_at(before, address), dict):
                edits.append(("put", (*address, "new"), {"a": [1]}))
            elif isinstance(_at(before, address), list):
                edits.append(("append", address, {"a": [1]}))
    for edit in edits:
        with suppress(InvalidInput):  # a key that is there twice
            _check_edit(text, *edit)


# Each target, with an input to start from.
TARGETS: dict[str, tuple[Callable[[bytes], None], str]] = {
    "statements": (statements, f"# A\n\nNever:\n- `b` <!-- {SECRET} -->\n- ~~c~~ @d.md [hits:1]\n"),
    "frontmatter": (frontmatter, "---\nkind: rule # a\npaths: [b/*]\nc:\n  - {d: 1}\n---\nE.\n"),
    "shell": (shell, 'A=1 pip "$(cat b)" <<C\nd\nC\0pip: command not found\0uv pip "$(cat b)"'),
    "json": (json_edits, '{\n  // a\n  "b": {"c": [1, /* d */ {}]},\n  "e": "f"\n}\n'),
}


def _reporting(target: Callable[[bytes], None]) -> Callable[[bytes], None]:
    shortest: dict[str, int] = {}

    def report(kind: str, data: bytes) -> None:
        if len(data) < shortest.get(kind, sys.maxsize):
            shortest[kind] = len(data)
            print(f"FINDING {kind}\t{data!r}", flush=True)

    def run(data: bytes) -> None:
        start = time.process_time()
        try:
            target(data)
        except GitmemError:
            pass
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[-2:]
            places = (f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
            report(f"{type(error).__name__} at {' > '.join(places)}", data)
        if time.process_time() - start > SLOW_SECONDS:
            report("slow", data)

    return run


def _instrument(atheris) -> None:
    """Only gitmem's own code guides the search, and its libraries keep their speed."""
    for name, module in list(sys.modules.items()):
        if not name.startswith("gitmem."):
            continue
        own = [one for one in vars(module).values() if getattr(one, "__module__", "") == name]
        members = [member for one in own if isinstance(one, type) for member in vars(one).values()]
        for one in (*own, *members):
            function = getattr(one, "fget", None) or getattr(one, "__wrapped__", one)
            if hasattr(function, "__code__"):
                atheris.instrument_func(function)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("seconds", type=int)
    parser.add_argument("corpus", type=Path, nargs="?")
    arguments = parser.parse_args()

    import atheris

    target, seed = TARGETS[arguments.target]
    corpus = arguments.corpus or Path(tempfile.mkdtemp(prefix="gitmem-fuzz-"))
    corpus.mkdir(parents=True, exist_ok=True)
    (corpus / "seed").write_bytes(seed.encode())
    options = [f"-max_total_time={arguments.seconds}", f"-max_len={LONGEST_INPUT}", "-timeout=30"]
    options += [f"-artifact_prefix={corpus}/", "-print_final_stats=1"]
    _instrument(atheris)
    atheris.Setup([sys.argv[0], str(corpus), *options], _reporting(target))
    atheris.Fuzz()


if __name__ == "__main__":
    main()
