"""Read frontmatter leniently, because what editors write is often not valid YAML."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from gitmem.records import frontmatter
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import parse_globs
from gitmem.records.hidden_text import without_hidden

_KEY = re.compile(r"""["']?([\w-]+)["']?[ \t]*:(.*)""")
_SCOPE_KEYS = ("paths", "globs", "applyto")
_RULE_KEYS = frozenset({*_SCOPE_KEYS, "description", "alwaysapply", "name", "status", "trigger"})
_ABOVE_FRONTMATTER = re.compile(r"(?:\s+|<!--.*?-->|(?:#|//|\[//\]:)[^\n]*)*+(?=---)", re.DOTALL)


@dataclass(frozen=True)
class Page:
    """A Markdown file. `header` has lower-case keys, and the globs are not in it."""

    header: dict[str, Any]
    globs: tuple[str, ...]
    body: str
    first_line: int

    def text(self, key: str) -> str:
        value = self.header.get(key)
        return "" if value is None or isinstance(value, dict | list) else str(value).strip()


def _entries(source: str) -> list[tuple[str, str]] | None:
    """Each key with its raw value, or None if this is just prose between two horizontal rules."""
    entries: list[tuple[str, str]] = []
    for line in source.split("\n"):
        if key := _KEY.fullmatch(line):
            entries.append((key[1].lower(), key[2]))
        elif entries:
            entries[-1] = entries[-1][0], f"{entries[-1][1]}\n{line}"
        elif line.strip() and not line.startswith("#"):
            return None
    return entries if entries or not source.strip() else None


def _globs(raw: str) -> list[str]:
    globs: list[str] = []
    value = re.sub(r"(?m)(^|\s)#.*", "", raw).strip()
    if value.startswith("[") and value.endswith("]"):
        value = value[1:-1]
    for line in value.split("\n"):
        globs += parse_globs(re.sub(r"^\s*(- |[|>][-+]?$)", "", line))
    bare = (glob.strip("\"'“”‘’ ") for glob in globs)
    return [glob for glob in bare if glob not in ("", "-", "null", "~")]


def _value(raw: str) -> object:
    try:
        return frontmatter.load(f"value: {raw}\n")["value"]
    except InvalidInput:
        return " ".join(raw.split())


def _frontmatter(text: str) -> tuple[list[tuple[str, str]], str] | None:
    with suppress(InvalidInput):
        source, body = frontmatter.split(text)
        if source is not None and (entries := _entries(source)) is not None:
            return entries, body
    return None


def read_page(text: str) -> Page:
    """Split a file into header and body. Comments and struck-out text are removed from the body."""
    above = _ABOVE_FRONTMATTER.match(text)
    found = _frontmatter(text[above.end() if above else 0 :])
    # Under a title, a line such as "Note: ..." between two `---` lines is prose, not frontmatter.
    if found and above and above[0].strip() and not _RULE_KEYS.intersection(dict(found[0])):
        found = None
    if found is None:
        return Page({}, (), without_hidden(text), 1)
    entries, body = found
    header = {key: _value(raw) for key, raw in entries if key not in _SCOPE_KEYS}
    if title := re.search(r"(?m)^#+ +(.+)", without_hidden(above[0] if above else "")):
        header.setdefault("title", title[1])
    globs = (glob for key, raw in entries if key in _SCOPE_KEYS for glob in _globs(raw))
    first_line = text.count("\n") - body.count("\n") + 1
    return Page(header, tuple(dict.fromkeys(globs)), without_hidden(body), first_line)
