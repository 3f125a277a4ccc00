"""The project's own docs, searchable by section. They are read in place, and never committed."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from gitmem.index import database
from gitmem.index.catalog import Catalog
from gitmem.index.database import Progress
from gitmem.records import frontmatter
from gitmem.records.errors import InvalidInput
from gitmem.records.record import STARTING_TRUST, Record
from gitmem.records.text import decode, printable, tidy

_SUFFIXES = (".md", ".mdx", ".markdown", ".rst", ".txt")
_MARK = "reference:"
_MAX_FILE_BYTES = 2_000_000
# The model reads little more than this, so a longer section is cut between its blocks.
_SECTION_LENGTH = 1200


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    """Yield each top-level block as its heading level, or 0, and its text."""
    # Imported here because it is needed only when a doc has changed.
    from markdown_it import MarkdownIt

    lines = text.split("\n")
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    for at, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0:
            yield int(token.tag[1]), tokens[at + 1].content
        elif token.map and token.level == 0 and token.type != "hr":
            yield 0, "\n".join(lines[token.map[0] : token.map[1]]).rstrip()


def sections(text: str) -> Iterator[tuple[list[str], str]]:
    """Each section's headings, outermost first, and its body."""
    with suppress(InvalidInput):
        text = frontmatter.split(text)[1]
    headings: dict[int, str] = {}
    body = ""
    for level, block in _blocks(text):
        if body and (level or len(body) + len(block) > _SECTION_LENGTH):
            yield list(headings.values()), body
            body = ""
        if level:
            headings = {outer: title for outer, title in headings.items() if outer < level}
            headings[level] = block
        else:
            body = f"{body}\n\n{block}" if body else block
    if body:
        yield list(headings.values()), body


def _records(name: str, file: Path) -> Iterator[Record]:
    if file.stat().st_size > _MAX_FILE_BYTES:
        raise InvalidInput(f"the file is over {_MAX_FILE_BYTES:,} bytes")
    anchors: Counter[str] = Counter()
    for headings, body in sections(tidy(decode(file.read_bytes()))):
        anchor = re.sub(r"[^\w-]", "", (headings or ["top"])[-1].lower().replace(" ", "-"))
        anchors[anchor] += 1
        yield Record(
            id=f"{name}#{anchor}" + (f"~{anchors[anchor]}" if anchors[anchor] > 1 else ""),
            text=f"{' > '.join(headings)}\n\n{body}".strip(),
            status="active",
            kind="reference",
            tier="strategic",
            source="observed",
            author="human:unknown",
            trust=STARTING_TRUST["observed"],
            created=datetime.fromtimestamp(int(file.stat().st_mtime), UTC),
        )


def _docs_under(start: Path) -> Iterator[Path]:
    if start.is_file():
        yield start
    for folder, subfolders, names in os.walk(start):
        subfolders[:] = [name for name in subfolders if name[0] != "." and name != "node_modules"]
        yield from (Path(folder, name) for name in names if name.lower().endswith(_SUFFIXES))


def _stamps(work_tree: Path, folders: Sequence[str]) -> dict[str, str]:
    """Map each doc to a string that changes whenever the file does."""
    stamps = {}
    root = work_tree.resolve()
    for file in (file for folder in folders for file in _docs_under(work_tree / folder)):
        with suppress(OSError):
            # The policy comes from a shared branch, so no folder or link may lead outside the
            # project.
            real = file.resolve()
            name = file.relative_to(work_tree).as_posix()
            inside = real.is_relative_to(root) and ".git" not in real.relative_to(root).parts
            if inside and real.suffix.lower() in _SUFFIXES and printable(name) == name:
                stat = real.stat()
                stamps[_MARK + name] = f"{stat.st_mtime_ns} {stat.st_size} {stat.st_ino}"
    return stamps


def catch_up(
    catalog: Catalog, work_tree: Path | None, folders: Sequence[str], progress: Progress
) -> None:
    """Update the index from the docs in this work tree."""
    stamps = _stamps(work_tree, folders) if work_tree and folders else {}
    if stamps == catalog.marks(_MARK):
        return
    with database.transaction(catalog.db):
        changed = sorted({mark for mark, _ in stamps.items() ^ catalog.marks(_MARK).items()})
        for done, mark in enumerate(changed, 1):
            name = mark.removeprefix(_MARK)
            catalog.remove_files("reference", f"{name}#")
            try:
                if work_tree and mark in stamps:
                    for record in _records(name, work_tree / name):
                        catalog.put_file("reference", record.id, record)
            except (InvalidInput, OSError) as error:
                catalog.put_file("reference", f"{name}#", str(error))
            catalog.set_mark(mark, stamps.get(mark))
            progress("Reading docs", done, len(changed))
