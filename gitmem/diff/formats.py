"""Findings as a forge shows them. Anyone can write a memory or name a file, so both stay text."""

import hashlib
import json
from collections.abc import Callable

from gitmem.diff.findings import DiffFinding, Reviewed
from gitmem.records.text import count, fenced, one_line, printable

HEADINGS = {
    "broken": "Breaks a rule",
    "reverted": "Was reverted before",
    "stale": "Changes code that a memory cites",
    "applies": "Bears on this change",
}
_LENGTH = 1_500


def _message(finding: DiffFinding) -> str:
    """A part of a memory might say the opposite, so a long one is only named."""
    text = finding.text if len(finding.text) <= _LENGTH else f"See `gitmem show {finding.id}`."
    return f"{text}\n({finding.kind} {finding.id}; {finding.detail})"


def _markdown(reviewed: Reviewed) -> str:
    parts = ["### What this project's memory says about the change"] if reviewed.results else []
    for finding in reviewed.results:
        heading = HEADINGS[finding.reason] + (", which blocks it" if finding.blocks else "")
        place = f"{one_line(finding.path, 500)}:{finding.line}"
        parts += [f"**{heading}**", fenced(f"{place}\n{_message(finding)}")]
    if reviewed.omitted:
        parts.append(f"`gitmem diff --all` shows {count(reviewed.omitted, 'lesser finding')} too.")
    return "\n\n".join(parts)


def _for_github(text: str, also: str = "") -> str:
    """Its runner reads commands from these lines, and `##[` anywhere in one."""
    for character in f"%\r\n{also}":
        text = text.replace(character, f"%{ord(character):02X}")
    return text.replace("##[", "## [")


def _github(reviewed: Reviewed) -> str:
    def line(finding: DiffFinding) -> str:
        level = "notice" if finding.reason == "applies" else "warning"
        file, title = _for_github(finding.path, ":,"), f"gitmem%3A {HEADINGS[finding.reason]}"
        head = f"::{'error' if finding.blocks else level} file={file},line={finding.line}"
        return f"{head},title={title}::{_for_github(printable(_message(finding)))}"

    return "\n".join(map(line, reviewed.results))


def _gitlab(reviewed: Reviewed) -> str:
    """Its Code Quality report."""

    def issue(finding: DiffFinding) -> dict[str, object]:
        severity = "info" if finding.reason == "applies" else "major"
        identity = f"{finding.id} {finding.reason} {finding.path}".encode(errors="replace")
        return {
            "description": f"{HEADINGS[finding.reason]}: {' '.join(_message(finding).split())}",
            "check_name": f"gitmem-{finding.reason}",
            "fingerprint": hashlib.sha256(identity).hexdigest()[:32],
            "severity": "blocker" if finding.blocks else severity,
            "location": {"path": finding.path, "lines": {"begin": finding.line}},
        }

    return json.dumps(list(map(issue, reviewed.results)), indent=2)


FORMATS: dict[str, Callable[[Reviewed], str]] = {
    "markdown": _markdown,
    "github": _github,
    "gitlab": _gitlab,
}
