"""Recognise instruction files, rules, skills, decision records and notes by their paths."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Literal

from gitmem.recall.context.guides import is_guide, is_template

Format = Literal[
    "instructions", "rules", "skill", "adr", "log", "memory", "json", "guide", "template", "general"
]

TOOL_FOLDERS = frozenset(
    {".agents", ".claude", ".clinerules", ".codex", ".cursor", ".gemini", ".github", ".windsurf"}
)
INSTALLED = frozenset({".git", ".tox", ".venv", "__pycache__", "node_modules", "site-packages"})

_NOT_OURS = INSTALLED | {
    *("vendor", "vendored", "third_party", "third-party", "venv", "bower_components"),
    *("fixture", "fixtures", "__fixtures__", "testdata", "test-data", "test_data"),
}
_ABOUT_A_FOLDER = re.compile(r"(readme|index|(\d+-)?(adr-)?template)\.\w+")
# Agents look for these names in capitals, so docs/agents.md is just a page about agents.
_LOWER_CASE_PAGE = re.compile(r"^(?!\.)(?!.*/\.).*/(claude|agents|gemini|memory|skill)\.md$")
_NAMES: dict[Format, str] = {
    "skill": r"skill\.md",
    "instructions": r"(claude|agents|gemini)(\.local|\.override)?\.md"
    r"|\.github/copilot-instructions\.md",
    "rules": r"\.(cursor|windsurf|cline)rules|[^/]+\.mdc|[^/]+\.instructions\.md"
    r"|(\.(claude|cursor|windsurf)/rules|\.clinerules)/.+\.md",
    "adr": r"(adrs?|decisions|decision[-_]records|architecture[-_]decisions)/([^/]+/)?"
    r"(adr[-_]?)?\d[^/]*\.md|adr[-_]?\d[^/]*\.md",
    "log": r"\.(jules|learnings)/[^/]+\.md"
    r"|([^/]*[-_.])?(learnings|lessons|lessons[-_]learn(ed|t))\.md",
    "memory": r"memory\.md|(memory-bank|\.claude/(.+/)?(agent-)?memory)/.+\.md"
    r"|memory/\d{4}-\d\d-\d\d[^/]*\.md",
    "json": r"(memory|memories)\.jsonl|mem0[^/]*(export|memories)[^/]*\.json",
}
_PATTERNS = {name: re.compile(f"(?:^|/)(?:{shape})$") for name, shape in _NAMES.items()}


def format_by_name(path: str) -> Format:
    if is_guide(path) or is_template(path):
        return "guide" if is_guide(path) else "template"
    lower = path.lower()
    if _ABOUT_A_FOLDER.fullmatch(lower.rpartition("/")[2]) or _LOWER_CASE_PAGE.match(path):
        return "general"
    return next((name for name, shape in _PATTERNS.items() if shape.search(lower)), "general")


def governed_folder(path: str) -> str:
    """The folder that an instruction or rule file applies to. Empty means the whole project."""
    parts = PurePosixPath(path).parts[:-1]
    end = next((n for n, part in enumerate(parts) if part in TOOL_FOLDERS), len(parts))
    return "/".join(parts[:end])


def _is_ours(path: str) -> bool:
    return _NOT_OURS.isdisjoint(path.lower().split("/")[:-1])


def recognised(paths: Iterable[str]) -> list[str]:
    """The files that an import of the project reads, among its relative POSIX paths."""
    return [path for path in paths if format_by_name(path) != "general" and _is_ours(path)]
