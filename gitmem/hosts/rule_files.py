"""Path-scoped memories as the rule files of Claude Code, Cursor and Copilot."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gitmem.hosts.exported_text import fitted, slug
from gitmem.hosts.marks import EXPORTED
from gitmem.hosts.own_files import Plan, reconcile
from gitmem.model.record import Record
from gitmem.model.text import one_line

_LINES, _CHARACTERS = 100, 9_000
_BRACES = re.compile(r"\{([^{}]*)\}")
_MOST_GLOBS = 100


@dataclass(frozen=True)
class RuleFormat:
    """`signs` are the files that show that a project uses the tool."""

    folder: str
    suffix: str
    signs: tuple[str, ...]
    header: Callable[[Sequence[str]], str]


def _comma_list(globs: Sequence[str]) -> str:
    """Braces are spelt out, since these tools split the list at every comma."""
    waiting, done = list(globs), list[str]()
    while waiting and len(done) < _MOST_GLOBS:
        glob = waiting.pop(0)
        if braces := _BRACES.search(glob):
            head, tail = glob[: braces.start()], glob[braces.end() :]
            waiting[:0] = [head + choice + tail for choice in braces[1].split(",")]
        else:
            done.append(glob)
    return ",".join(done + waiting)


CLAUDE_RULES = RuleFormat(
    ".claude/rules",
    ".md",
    (".claude", "CLAUDE.md"),
    lambda globs: "paths:" + "".join(f"\n  - {json.dumps(g, ensure_ascii=False)}" for g in globs),
)
FORMATS = (
    CLAUDE_RULES,
    RuleFormat(
        ".cursor/rules",
        ".mdc",
        (".cursor", ".cursorrules"),
        # Not YAML: Cursor would take quotes for part of a glob.
        lambda globs: f"description:\nglobs: {_comma_list(globs)}\nalwaysApply: false",
    ),
    RuleFormat(
        ".github/instructions",
        ".instructions.md",
        (".github/instructions", ".github/copilot-instructions.md"),
        lambda globs: f"applyTo: {json.dumps(_comma_list(globs), ensure_ascii=False)}",
    ),
)


def _spelt_out(root: Path, glob: str) -> str:
    """To gitmem a bare name matches at any depth and a folder covers its files; not to them."""
    sign, glob = "!" * glob.startswith("!"), one_line(glob, 1000).removeprefix("!")
    glob = glob.replace("\\", "/")
    name = glob.removeprefix("./").strip("/")
    is_folder = glob.endswith("/") or os.path.isdir(root / name)  # noqa: PTH112 (never raises)
    anywhere = "/" not in glob.rstrip("/") and not name.startswith("**")
    return sign + "**/" * anywhere + name + "/**" * is_folder


def plan_rules(root: Path, scoped: Sequence[Record], format: RuleFormat) -> Plan:
    """One file for each set of globs."""
    groups: dict[tuple[str, ...], list[Record]] = {}
    for record in scoped:
        globs = tuple(sorted({_spelt_out(root, glob) for glob in record.paths}))
        groups.setdefault(globs, []).append(record)
    folder, wanted = root / format.folder, {}
    for globs, records in groups.items():
        digest = hashlib.sha256("\n".join(globs).encode()).hexdigest()[:6]
        name = slug(f"gitmem {slug(globs[0], 40)} {digest}", 60)
        lines, ids = fitted(records, _LINES, _CHARACTERS, with_scope=False)
        opening = ["---", format.header(globs), "---", EXPORTED, ""]
        text = "\n".join([*opening, "From the project's memory, for these files:", "", *lines, ""])
        wanted[folder / f"{name}{format.suffix}"] = (text, ids)
    return reconcile(root, wanted, folder.glob(f"gitmem-*{format.suffix}"))
