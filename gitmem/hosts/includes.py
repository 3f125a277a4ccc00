"""`@path` in an instruction file, by which an agent loads another file."""

import re
from pathlib import PurePosixPath

# Claude Code and Gemini CLI both stop at this depth.
MOST_HOPS = 5
_MENTION = re.compile(
    r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|`[^`\n]*`"
    r"|(?<![A-Za-z0-9/.@\\=+-])@((?:\\ |[^\s`'\"()\[\]<>,;*，。；：、）」])+)",
    re.DOTALL,
)
# One of these may hold nothing but imports, and so give no memory of its own.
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
    """Unlike `@alice`, `@types/node` or `@Override`."""
    return PurePosixPath(path).suffix.lower() in PAGE_SUFFIXES
