"""The journal's files: one for each day and clone, read as one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from gitmem.index.request import Request
from gitmem.records import frontmatter
from gitmem.records.dates import parse_day_past
from gitmem.records.errors import InvalidInput, NotFound
from gitmem.records.result import JsonResult
from gitmem.records.text import decode
from gitmem.store.store import Store

FOLDER = "journal"
SECTIONS = (
    *("Decisions", "Lessons", "Outcomes", "Also recorded", "Open frictions", "Next actions"),
    *("Code", "Missing"),
)
_NAME = re.compile(r"(\d\d)-(\d\d)-.+\.md")
# An entry stays on one line of the file, so this stands for a line break in its text.
LINE_BREAK = "<br>"
_OWN_MARKUP = re.compile(rf"\\([!-/:-@\[-`{{-~])|\[(\w[\w.-]*)\]\([^)\s]*\)|{LINE_BREAK}")


@dataclass(frozen=True)
class Page:
    """`commits` are those that it tells of, and `gaps` what it lacks, each as "KIND ID"."""

    commits: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    sections: dict[str, list[str]] = field(default_factory=dict)

    def text(self, day: date) -> str:
        titles = dict.fromkeys([*SECTIONS, *self.sections])
        parts = (
            f"## {t}\n\n" + "\n".join(self.sections[t]) for t in titles if self.sections.get(t)
        )
        return "\n\n".join([f"# {day}", *parts]) + "\n"

    def render(self, day: date) -> bytes:
        header = frontmatter.dump({"commits": self.commits, "gaps": self.gaps})
        return f"---\n{header}---\n{self.text(day)}".encode()


def _without_markup(markdown: str, line_break: str) -> str:
    return _OWN_MARKUP.sub(lambda match: match[1] or match[2] or line_break, markdown)


def _sections(body: str) -> dict[str, list[str]]:
    parts = re.split(r"(?m)^## (.+)", body)
    lines = ([line for line in part.split("\n") if line.strip()] for part in parts[2::2])
    return dict(zip(parts[1::2], lines, strict=True))


@dataclass(frozen=True)
class Journal(JsonResult):
    """One day, from every clone, as Markdown."""

    day: date
    text: str
    gaps: tuple[str, ...]

    @property
    def plain_text(self) -> str:
        """Without link targets and escapes, so that each quoted text reads as it was written."""
        return _without_markup(self.text, "\n  ")

    @property
    def sections(self) -> dict[str, list[str]]:
        """The entries under each title, as plain text."""
        return {
            title: [_without_markup(line.removeprefix("- "), "\n") for line in lines]
            for title, lines in _sections(self.text).items()
        }


def path_of(day: date, clone: str) -> str:
    return f"{FOLDER}/{day.year}/{day:%m-%d}-{clone}.md"


def _parse(data: bytes) -> Page:
    """People may have edited it."""
    with suppress(InvalidInput):
        source, body = frontmatter.split(decode(data))
        header = frontmatter.load(source or "")
        lists = (header.get(name) for name in ("commits", "gaps"))
        commits, gaps = ([*map(str, items)] if isinstance(items, list) else [] for items in lists)
        return Page(commits, gaps, _sections(body))
    return Page()


def _files(store: Store) -> Iterator[tuple[date, str]]:
    tip = store.tip()
    for year in sorted(store.names_in(tip, FOLDER), reverse=True):
        for name in sorted(store.names_in(tip, f"{FOLDER}/{year}"), reverse=True):
            with suppress(ValueError):
                if match := _NAME.fullmatch(name):
                    yield date(int(year), int(match[1]), int(match[2])), f"{FOLDER}/{year}/{name}"


def days(store: Store) -> list[date]:
    """Those that have a journal, the latest first."""
    return list(dict.fromkeys(day for day, _ in _files(store)))


def pages(store: Store, day: date) -> dict[str, Page]:
    tip, folder = store.tip() or "", f"{FOLDER}/{day.year}"
    names = sorted(name for name in store.names_in(tip, folder) if name.startswith(f"{day:%m-%d}-"))
    return {
        f"{folder}/{name}": _parse(store.read(tip, f"{folder}/{name}") or b"") for name in names
    }


def merged(store: Store, day: date) -> Journal:
    """Two clones that had not synced may both tell of one thing."""
    found = pages(store, day).values()
    titles = dict.fromkeys(title for page in found for title in page.sections)
    sections = {
        t: list(dict.fromkeys(line for p in found for line in p.sections.get(t, ())))
        for t in titles
    }
    gaps = dict.fromkeys(gap for page in found for gap in page.gaps)
    return Journal(day, Page(sections=sections).text(day), tuple(gaps))


def of_day(request: Request, day: date | str | None) -> Journal:
    """By default the latest."""
    store = request.stores["project"]
    known = days(store)
    asked = parse_day_past(day, request.now.astimezone().date()) if day else None
    if not known:
        raise NotFound("there is no journal yet", "`gitmem run nightly` writes one")
    wanted = asked or known[0]
    if wanted not in known:
        raise NotFound(f"there is no journal of {wanted}", f"the latest is of {known[0]}")
    return merged(store, wanted)
