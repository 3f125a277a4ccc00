"""Write memories that apply to certain paths as rule files for Claude Code, Cursor and Copilot."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gitmem.agents.export.changes import FileChanges, reconcile
from gitmem.agents.export.text import list_within, slug
from gitmem.recall.context.marks import EXPORTED
from gitmem.records.record import Record
from gitmem.records.text import one_line

_RULE_FILE_LINES, _RULE_FILE_CHARACTERS = 100, 9_000
_BRACES = re.compile(r"\{([^{}]*)\}")
_MOST_GLOBS = 100


@dataclass(frozen=True)
class RuleFormat:
    """One tool's rule files. A project uses the tool if it has any of the `detected_by` paths."""

    folder: str
    suffix: str
    detected_by: tuple[str, ...]
    header: Callable[[Sequence[str]], str]


def _comma_list(globs: Sequence[str]) -> str:
    """Braces are expanded, since these tools split the list at every comma."""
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
        # This is not YAML: Cursor would take quotes to be part of a glob.
        lambda globs: f"description:\nglobs: {_comma_list(globs)}\nalwaysApply: false",
    ),
    RuleFormat(
        ".github/instructions",
        ".instructions.md",
        (".github/instructions", ".github/copilot-instructions.md"),
        lambda globs: f"applyTo: {json.dumps(_comma_list(globs), ensure_ascii=False)}",
    ),
)


def _explicit_glob(root: Path, glob: str) -> str:
    """Add the `**` that other tools need.

    In gitmem a bare name matches at any depth, and a folder covers the files in it.
    """
    sign = "!" if glob.startswith("!") else ""
    glob = one_line(glob, 1000).removeprefix("!").replace("\\", "/")
    name = glob.removeprefix("./").strip("/")
    is_folder = glob.endswith("/") or os.path.isdir(root / name)  # noqa: PTH112 (never raises)
    if "/" not in glob.rstrip("/") and not name.startswith("**"):
        name = f"**/{name}"
    return f"{sign}{name}/**" if is_folder else sign + name


def plan_rules(root: Path, scoped: Sequence[Record], format: RuleFormat) -> FileChanges:
    """One file for each set of globs."""
    groups: dict[tuple[str, ...], list[Record]] = {}
    for record in scoped:
        globs = tuple(sorted({_explicit_glob(root, glob) for glob in record.paths}))
        groups.setdefault(globs, []).append(record)
    folder, wanted = root / format.folder, {}
    for globs, records in groups.items():
        digest = hashlib.sha256("\n".join(globs).encode()).hexdigest()[:6]
        name = slug(f"gitmem {slug(globs[0], 40)} {digest}", 60)
        lines, ids = list_within(records, _RULE_FILE_LINES, _RULE_FILE_CHARACTERS, with_scope=False)
        opening = ["---", format.header(globs), "---", EXPORTED, ""]
        text = "\n".join([*opening, "From the project's memory, for these files:", "", *lines, ""])
        wanted[folder / f"{name}{format.suffix}"] = (text, ids)
    return reconcile(root, wanted, folder.glob(f"gitmem-*{format.suffix}"))
