"""Modes: named sets of directives, which load only when someone asks for them."""

import re

from gitmem.index.catalog import Catalog
from gitmem.records.negation import NEGATION
from gitmem.store.folders import shipped

_ASKED = re.compile(
    r"(?:^\s*/?|\b(?:use|using|in|into|to|enter|enable|on|go) )([\w-]+)[ -]mode"
    r"(?=\s*$|:| (?:for|and|now|please|on|to|here)\b)|^\s*mode: *([\w-]+)",
    re.IGNORECASE,
)
_TURNED_DOWN = re.compile(
    rf"\b({NEGATION}|without|leave|exit|stop|end|off|disable)\b", re.IGNORECASE
)


def built_in() -> dict[str, list[str]]:
    """The directives of each mode that comes with gitmem."""
    files = (shipped("templates") / "modes").glob("*.md")
    return {
        file.stem: re.findall(r"(?m)^- (.+)", file.read_text(encoding="utf-8")) for file in files
    }


def names(catalog: Catalog) -> list[str]:
    return sorted({*built_in(), *catalog.targets("mode")})


def asked_for(catalog: Catalog, prompt: str) -> list[str]:
    """The modes that a prompt turns on, as "use creative mode" does."""
    clauses = [
        c
        for c in re.split(r"[.,;!?\n]", prompt)
        if "mode" in c.lower() and not _TURNED_DOWN.search(c)
    ]
    named = {
        (before or after).lower() for clause in clauses for before, after in _ASKED.findall(clause)
    }
    return sorted(named.intersection(names(catalog))) if named else []
