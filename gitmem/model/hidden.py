"""Take out of Markdown what its reader never sees, or sees struck out. Lines keep their numbers."""

import re

# Stands for struck-out text until it is known whether that text governed anything.
STRUCK = "\ue000"

_HIDDEN = re.compile(
    r"(?P<code>^[ \t>]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+)?(?P<fence>`{3,}+(?=[^`\n]*$)|~{3,}+)"
    r".*?(?:^[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)"
    r"|(?<!`)(?P<ticks>`{1,2})(?!`)(?:(?!\n\n)[^`]){1,2000}+(?P=ticks)|\\[<~])"
    r"|(?P<comment><!--(?:-?>|.*?-->)|^[ \t]*<!--.*\Z|\{/\*.*?\*/\}"
    r"|^\[(?://|comment|_)?\]: *(?:#|<>)[^\n]*)"
    r"|(?P<struck>~~(?![\s~])(?:(?!\n\n|~~).){1,4000}+~~"
    r"|<(?P<tag>del|s|strike)(?: [^<>\n]*)?>.*?</(?P=tag)>)",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
# All that is left of a line may be its mark, emphasis, or a remark such as "(obsolete)".
_NOTHING_ELSE = re.compile(
    rf"(?:\[[ xX]\]|[\W_]|\d+[.)])*{STRUCK}(?:[\W_]|[(（][^()（）\n]{{0,80}}[)）])*?", re.DOTALL
)


def without_hidden(text: str) -> str:
    """Comments are gone, and each struck-out passage is `STRUCK`. Code stays as it is."""

    def hide(match: re.Match[str]) -> str:
        if match["code"]:
            return match[0]
        return STRUCK * bool(match["struck"]) + "\n" * match[0].count("\n")

    return _HIDDEN.sub(hide, text.replace(STRUCK, ""))


def is_struck(text: str) -> bool:
    """Whether all of a title, paragraph or item was struck out."""
    return STRUCK in text and bool(_NOTHING_ELSE.fullmatch(text[:400].strip()))


def without_struck(text: str) -> str:
    """Lines that were all struck out go, and so does what is indented under them."""
    if STRUCK not in text:
        return text
    kept, depth = [], None
    for line in text.split("\n"):
        indent = len(line) - len(line.lstrip())
        if depth is not None and (indent > depth or not line.strip()):
            continue
        depth = indent if is_struck(line) else None
        if depth is None:
            kept.append(re.sub(rf"(?:(?<=\s)|^){STRUCK}+ ?|{STRUCK}", "", line))
    return "\n".join(kept).strip()
