"""Named sets of directives, which load only when they are asked for, or at their moment."""

import re

from gitmem.context import frame
from gitmem.context.loading import Loading
from gitmem.errors import NotFound
from gitmem.index.catalog import Catalog
from gitmem.model.record import STANDING
from gitmem.model.text import one_line
from gitmem.places import shipped

_ASKED = re.compile(
    r"(?:^\s*/?|\b(?:use|using|in|into|to|enter|enable|on|go) )([\w-]+)[ -]mode"
    r"(?=\s*$|:| (?:for|and|now|please|on|to|here)\b)|^\s*mode: *([\w-]+)",
    re.IGNORECASE,
)
_TURNED_DOWN = re.compile(
    r"\b(no|not|never|don't|without|leave|exit|stop|end|off|disable)\b", re.IGNORECASE
)


def _shipped() -> dict[str, list[str]]:
    files = (shipped("templates") / "modes").glob("*.md")
    return {
        file.stem: re.findall(r"(?m)^- (.+)", file.read_text(encoding="utf-8")) for file in files
    }


def names(catalog: Catalog) -> list[str]:
    return sorted({*_shipped(), *catalog.targets("mode")})


def asked_for(catalog: Catalog, prompt: str) -> list[str]:
    """As in "use creative mode"."""
    clauses = [
        c
        for c in re.split(r"[.,;!?\n]", prompt)
        if "mode" in c.lower() and not _TURNED_DOWN.search(c)
    ]
    named = {
        (before or after).lower() for clause in clauses for before, after in _ASKED.findall(clause)
    }
    return sorted(named.intersection(names(catalog))) if named else []


def load(loading: Loading, name: str) -> None:
    """A project's own directives add to those that gitmem ships under that name."""
    catalog, name = loading.workspace.catalog, name.strip().lower()
    if name not in (known := names(catalog)):
        raise NotFound(f"there is no mode {one_line(name)!r}; there is {', '.join(known)}")
    if (directives := _shipped().get(name)) and loading.is_new(f"mode:{name}"):
        lines = [f"## {name.capitalize()} mode", *(f"- {frame.inert(line)}" for line in directives)]
        if loading.say_all(lines):
            loading.judge(f"mode:{name}", "shown", "mode", name)
    for entry in catalog.linking_to(name, "mode"):
        if entry.record.status in STANDING:
            loading.offer(entry, "mode", name)
