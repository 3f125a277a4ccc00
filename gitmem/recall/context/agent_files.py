"""The instruction files that an agent loads by itself, and which memories they contain."""

import functools
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from gitmem.records.errors import InvalidInput
from gitmem.records.hidden_text import without_hidden
from gitmem.records.record import Record
from gitmem.records.text import decode, folded, one_line

# Claude Code and Gemini CLI both stop at this depth.
MOST_HOPS = 5
_MENTION = re.compile(
    r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|`[^`\n]*`"
    r"|(?<![A-Za-z0-9/.@\\=+-])@((?:\\ |[^\s`'\"()\[\]<>,;*，。；：、）」])+)",
    re.DOTALL,
)
# One of these may contain nothing but imports, and so give no memory of its own.
USUAL_FILES = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")
PAGE_SUFFIXES = (".md", ".markdown", ".mdx", ".mdc", ".txt")


def mentions(text: str) -> list[tuple[str, int]]:
    """Each path, with the index of its line. Those in code are left out, as agents leave them."""
    found, line, done = [], 0, 0
    for match in _MENTION.finditer(text):
        line, done = line + text.count("\n", done, match.start()), match.start()
        if path := (match[1] or "").replace("\\ ", " ").partition("#")[0].rstrip(".:!?_"):
            found.append((path, line))
    return found


def is_only_mentions(text: str) -> bool:
    rest = _MENTION.sub(lambda match: "" if match[1] else match[0], text)
    return "@" in text and not any(character.isalpha() for character in rest)


def looks_like_a_page(path: str) -> bool:
    """Whether a mention names a text file, unlike `@alice`, `@types/node` or `@Override`."""
    return PurePosixPath(path).suffix.lower() in PAGE_SUFFIXES


_LARGEST_FILE = 1_000_000
_MOST_FILES = 200
_SHORTEST_LINE = 12
# Codex reads no more of a project's instructions than this, unless its settings say otherwise.
_CODEX_BYTES = 32 * 1024
_SCOPED = re.compile(r"\A\s*---\n(?:(?!---).*\n)*?(?:paths|globs): *(?:\S|\n *-)")
_ALWAYS = re.compile(r"(?m)^alwaysApply: *true")

# In each group, only the first file that exists is loaded.
_AT_THE_TOP = {
    "claude-code": (("CLAUDE.md", "AGENTS.md"), (".claude/CLAUDE.md",), ("CLAUDE.local.md",)),
    "codex": (("AGENTS.override.md", "AGENTS.md"),),
    "gemini": (("GEMINI.md",),),
    "cursor": (("AGENTS.md",), (".cursorrules",)),
    "copilot": (("AGENTS.md",), (".github/copilot-instructions.md",)),
    "qwen-code": (("QWEN.md",), ("AGENTS.md",)),
    "opencode": (("AGENTS.md", "CLAUDE.md"),),
    "cline": (("AGENTS.md",),),
}
_IN_FOLDERS = {"claude-code": "CLAUDE.md", "gemini": "GEMINI.md", "cursor": "AGENTS.md"}
_RULES = {"claude-code": ".claude/rules/**/*.md", "cursor": ".cursor/rules/**/*.mdc"}
_SKILLS = {"claude-code": ".claude/skills"}


def _codex_limit(root: Path) -> int:
    """Codex obeys a project's setting only if it trusts the project, so take the lower limit."""
    import tomllib  # only Codex's hooks pay for the import

    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    limit = _CODEX_BYTES
    for folder in (home, root / ".codex"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            settings = tomllib.loads((folder / "config.toml").read_text(encoding="utf-8"))
            given = int(settings["project_doc_max_bytes"])
            limit = given if folder == home else min(limit, given)
    return limit


class AgentFiles:
    """The instruction files that `agent` loads from `root`; with no agent, none.

    `paths` are the files being worked on, which make the agent load more.
    """

    def __init__(
        self, agent: str | None = None, root: Path | None = None, paths: Sequence[str] = ()
    ) -> None:
        self._agent, self._root, self._paths = agent or "", root or Path(), paths
        self._is_known = agent in _AT_THE_TOP and root is not None

    def _read(self, name: str) -> str | None:
        try:
            path = self._root / name
            if not path.is_file() or path.stat().st_size >= _LARGEST_FILE:
                return None
            data = path.read_bytes()
            if self._agent == "codex":
                return data[: _codex_limit(self._root)].decode(errors="ignore")
            return decode(data)
        except (OSError, InvalidInput):
            return None

    def _names(self) -> Iterator[str]:
        for group in _AT_THE_TOP[self._agent]:
            yield next((name for name in group if (self._root / name).is_file()), group[0])
        if name := _IN_FOLDERS.get(self._agent):
            folders = (folder for path in self._paths for folder in PurePosixPath(path).parents)
            yield from (f"{folder}/{name}" for folder in folders if folder.name)
        if rules := _RULES.get(self._agent):
            yield from sorted(p.relative_to(self._root).as_posix() for p in self._root.glob(rules))

    def _loads_now(self, name: str, text: str) -> bool:
        if "/rules/" not in name or _ALWAYS.search(text):
            return True
        return bool(self._paths) if _SCOPED.match(text) else self._agent != "cursor"

    @functools.cached_property
    def _texts(self) -> dict[str, str]:
        texts: dict[str, str] = {}
        pending = [(name, 0) for name in self._names()] if self._is_known else []
        for name, hops in pending:
            text = None if name in texts or len(texts) >= _MOST_FILES else self._read(name)
            if text is not None and self._loads_now(name, text):
                text = without_hidden(text)
                texts[name] = folded(text)
                if self._agent in ("claude-code", "gemini") and hops < MOST_HOPS:
                    pending += [
                        (
                            posixpath.normpath(posixpath.join(posixpath.dirname(name), other)),
                            hops + 1,
                        )
                        for other, _ in mentions(text)
                        if looks_like_a_page(other)
                    ]
        return texts

    @property
    def names(self) -> list[str]:
        return list(self._texts)

    def _skill_file(self, record: Record) -> str | None:
        name = str(record.name or "")
        file = f"{_SKILLS.get(self._agent, '.agents/skills')}/{name}/SKILL.md"
        is_plain = re.fullmatch(r"[a-z0-9-]{1,64}", name)
        return file if self._is_known and is_plain and (self._root / file).is_file() else None

    def containing(self, record: Record) -> str | None:
        """The loaded file that says what this memory says."""
        if record.kind == "skill":
            return self._skill_file(record)
        whole = folded(record.text)
        for name, words in self._texts.items():
            if "/rules/" in name and record.paths and not self._paths:
                continue
            # An import puts a statement's heading in front of it.
            own = folded(self._statement(record)) if name == record.thread else whole
            if folded(record.id) in words or (len(own) > _SHORTEST_LINE and own in words):
                return name
        return None

    @staticmethod
    def _statement(record: Record) -> str:
        if record.own_from is not None:
            return record.text[record.own_from :]
        return record.text.partition("\n")[2] or record.text.partition(": ")[2] or record.text

    def opening(self, record: Record) -> str:
        """The first words of a memory: enough to find its line, but too little to obey it."""
        return one_line(self._statement(record) if record.thread else record.text, 24)
