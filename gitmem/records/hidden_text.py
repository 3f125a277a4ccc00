"""Remove comments and struck-out text from Markdown, without changing its line numbers."""

import re

# A placeholder for struck-out text. It stays until it is known whether the whole line was struck
# out, in which case what is under the line goes too.
STRUCK = "\ue000"

_MAY_HIDE = re.compile(r"(?i)<!--|\{/\*|~~|<(?:del|s|strike)[ >]|\]: *(?:#|<>)")
_LITERAL = re.compile(
    r"(?s)<!--.*?(?:-->|\Z)|(\\.|(`++)(?:[^`]|(?!\2(?!`))`++){1,2000}+\2(?!`))|`+"
)
# A comment that is never closed matches the group `open`, so the search need not start again.
_COMMENTS = (
    re.compile(r"(?s)<!--(?:-?>|.*?(?:-->|(?P<open>\Z)))"),
    re.compile(r"(?ms)^[ \t>*+\d.)-]{0,40}<!--.*"),
    re.compile(r"(?s)\{/\*.*?(?:\*/\}|(?P<open>\Z))"),
    re.compile(r"(?m)^\[(?://|comment|_)?\]: *(?:#|<>).*"),
)
_STRIKES = (
    re.compile(r"(?s)~~(?![\s~])(?:(?!\n\n|~~).){1,4000}+~~"),
    re.compile(r"(?is)<(del|s|strike)(?: [^<>\n]{0,200})?>(?:(?!</?\1[ >]).)*+</\1>"),
)
# A line is wholly struck out if only its bullet, emphasis or a remark such as "(obsolete)" is left.
_NOTHING_ELSE = re.compile(
    rf"(?:\[[ xX]\]|[^\w{STRUCK}]|_|\d+[.)])*+{STRUCK}(?:[(（][^()（）\n]{{0,80}}[)）]|[\W_])*+"
)


def _masked(text: str) -> str:
    """Return the text with each character of code, and of an escape, replaced by `x`."""
    # Imported here because it is slow to load, and hooks use this module.
    from markdown_it import MarkdownIt

    def cover(match: re.Match[str]) -> str:
        return re.sub(".", "x", match[0]) if match[1] else match[0]

    lines = text.split("\n")
    # Any HTML but a comment may contain Markdown, so other tags are hidden from the parser.
    for token in MarkdownIt().disable("inline").parse(re.sub(r"<(?!!--)|\r", "x", text)):
        start, end = token.map or (0, 0)
        if token.type == "fence":
            lines[start:end] = ["x" * len(line) for line in lines[start:end]]
        elif token.type in ("inline", "code_block"):
            lines[start:end] = _LITERAL.sub(cover, "\n".join(lines[start:end])).split("\n")
    return "\n".join(lines)


def _without(pattern: re.Pattern[str], mark: str, text: str, mask: str) -> tuple[str, str]:
    spans = [m.span() for m in pattern.finditer(mask) if m.groupdict().get("open") is None]

    def cut(source: str) -> str:
        parts, done = [], 0
        for start, end in spans:
            parts += [source[done:start], mark, "\n" * source.count("\n", start, end)]
            done = end
        return "".join([*parts, source[done:]])

    return cut(text), cut(mask)


def without_hidden(text: str) -> str:
    """Remove comments, and replace each struck-out passage by `STRUCK`. Code is left as it is."""
    text = text.replace(STRUCK, "")
    if not _MAY_HIDE.search(text):
        return text
    mask = _masked(text)
    for pattern in (*_COMMENTS, *_STRIKES):
        text, mask = _without(pattern, STRUCK if pattern in _STRIKES else "", text, mask)
    return text


def is_struck(text: str) -> bool:
    """Whether all of a title, paragraph or item was struck out."""
    return STRUCK in text and bool(_NOTHING_ELSE.fullmatch(text[:400].strip()))


def without_struck(text: str) -> str:
    """Remove the lines that are wholly struck out, and whatever is indented under them."""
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
