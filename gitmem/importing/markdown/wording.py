"""Interpret the words, dates and inline tags of a heading or a statement."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from gitmem.importing.draft import CJK
from gitmem.importing.formats import format_by_name
from gitmem.records.dates import parse_date
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import parse_field
from gitmem.records.record import Kind

_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d{4}年\d\d?月\d\d?日"
    r"|\d\d?(?:st|nd|rd|th)?[ -][A-Za-z]{3,9},?[ -]\d{4}|[A-Z][a-z]{2,8}\.? \d\d?\w{0,2},? \d{4}"
)
_FILE_NAME = re.compile(r"(?i)`?([\w.-]+\.mdc?|\.\w+rules)`?(?:\s+(?:version |v)[\d.]+)?")
_DECISIONS = re.compile(
    r"(?i)\W*(?:(?:key|recent|active|major|design|technical|architectur\w+|project|and|&) )*"
    r"decisions(?: made| log| and \w+)?\W*|\W*(?:关键|技术|设计|架构)*决策(?:记录)?\W*"
)
_EXAMPLE = re.compile(r"(?i)\b(?:examples?|samples?|templates?|e\.g)\b|示例|例如|模板")
_VERBS = (
    "use|run|keep|prefer|avoid|add|write|make|ensure|follow|check|put|call|read|update|remove"
    "|include|implement|handle|create|set|fix|ask|treat|define|provide|verify|test|mock|commit"
    "|document|return|place|pin|name|import|stop|start|consider|be|let|no|only|please|do"
)
_INSTRUCTION = re.compile(
    r"\b(?:always|never|must|should|shall|do not|don['’]t|make sure|forbidden|not allowed)\b"
    rf"|(?:^|[.:;,]\**\s+)[\W\d]*(?:{_VERBS})\s|必须|禁止|不要|不得|始终|务必|应该|避免|ください",
    re.IGNORECASE,
)
_HEADING_KINDS: dict[Kind, re.Pattern[str]] = {
    "lesson": re.compile(r"(?i)\b(lessons?|learn(ed|ings?)|gotchas|pitfalls)\b|教训|经验"),
    "decision": re.compile(r"(?i)\bdecisions\b|决策"),
    "rule": re.compile(
        r"(?i)\b(rules?|conventions?|guidelines|style|standards|practices|principles|policy"
        r"|don['’]ts?|never|always|workflow)\b|规范|原则|规则"
    ),
}
_CONTINUES = re.compile(
    r"\W*(?:(?:for )?(?:examples?|instance)|e\.g|usage|output|result|good|bad|correct|incorrect"
    r"|wrong|right|before|after|why|reason|rationale|how to apply|instead|or|示例|例如|原因)"
    r"[*_. ]*[:：]"
    r"|(?:this(?! (?:file|project|repo|guide|document|package))|that|these|those|it|they"
    r"|otherwise|then|instead|however|but|for example)\b",
    re.IGNORECASE,
)
_STORY_LABEL = re.compile(
    r"(?im)^\W{0,6}(?:learning|action|problem|symptoms?|(?:root )?cause|solution|fix|lesson"
    r"|prevention|问题|根本原因|原因|解决方案|教训)\W{0,2}[:：]"
)
_FIELDS = {
    **{name: name for name in ("trust", "source", "used", "hits", "refresh", "expires")},
    **{name: name for name in ("created", "tier", "kind", "status", "stance", "topic", "pinned")},
    "src": "source",
    "id": "label",
    "supersedes": "supersedes",
}
# Alone in brackets, these may well be prose, as in "[source: the wiki]".
_ALSO_PROSE = ("source", "status", "kind", "tier", "topic", "id", "created")
_PAIR = r"\s*[A-Za-z_]{2,20}\s*:[^\[\]|\n]{0,200}"
_TAG = re.compile(
    r"(?P<code>```[\s\S]*?```|~~~[\s\S]*?~~~)"
    rf"|[ \t]?(?P<tick>`?)\[(?P<pairs>{_PAIR}(?:\|{_PAIR})*)\](?P=tick)(?![(\[])"
    r"|`[^`\n]*`"
)


def leading_date(text: str) -> re.Match[str] | None:
    """What looks like a date at the start of a log entry, valid or not."""
    return _DATE.match(text, len(text) - len(text.lstrip("[(*_` ")))


def heading_date(title: str) -> re.Match[str] | None:
    return _DATE.search(title)


def day_of(found: re.Match[str] | None) -> date | None:
    """The date, or None if it is impossible or ambiguous."""
    try:
        return parse_date(re.sub("[年月]", "-", found[0]).rstrip("日")) if found else None
    except InvalidInput:
        return None


def clean_heading(title: str) -> str:
    """A heading without its number, its emphasis and the name of the file."""
    title = re.sub(r"^\d{1,2}(?:\.\d{1,2})*[.)]\s+|\s*\{#[\w-]+\}$", "", title)
    title = re.sub(r"^(\*\*?|__)(.+)\1$", r"\2", title)
    return re.sub(r"(?i)^(?:claude|agents|gemini|memory)\.md\s*[-–—:]\s+", "", title).rstrip(":： ")


def names_an_agents_file(title: str) -> bool:
    """Whether the title is just a file name such as "CLAUDE.md", which carries no meaning."""
    name = _FILE_NAME.fullmatch(title)
    return bool(name and format_by_name(name[1]) != "general")


def lists_decisions(headings: Sequence[str], leads: Sequence[str]) -> bool:
    """Whether the nearest heading lists real decisions, and not rejected ones or examples."""
    is_example = any(map(_EXAMPLE.search, (*headings, *leads)))
    return bool(_DECISIONS.fullmatch(headings[-1])) and not is_example


def topic_of(title: str) -> str | None:
    undated = re.sub(r"^\$\(.*?\)|[\[(]\W*[\])]", "", _DATE.sub("", title[:400]))
    return re.sub(r"^[^\w.]+|[`*]", "", undated).strip(" -–—:")[:100].strip() or None


def is_instruction(text: str) -> bool:
    return bool(_INSTRUCTION.search(" ".join(text.partition("```")[0].split())))


def is_statement(title: str) -> bool:
    """Whether a heading with nothing under it says something, unlike an empty "Open Issues"."""
    words = title.split()
    if (
        len(re.findall(f"[{CJK}]", title)) > 5
        or is_instruction(title)
        or title.endswith((".", "!"))
    ):
        return True
    return len(words) > 3 or (len(words) == 3 and not title.istitle())


def is_one_lesson(text: str) -> bool:
    """Whether labels such as "Problem:" and "Fix:" make a section a single lesson."""
    labels = [label.lower() for label in _STORY_LABEL.findall(text)]
    return len(labels) > 1 and labels.count(labels[0]) == 1


def kind_of(text: str, headings: tuple[str, ...], default: Kind) -> Kind:
    nearest = headings[-1] if headings else ""
    named = (kind for kind, words in _HEADING_KINDS.items() if words.search(nearest))
    return next(named, "rule" if is_instruction(text) else default)


def continues(paragraph: str) -> bool:
    """Whether the paragraph clearly continues the one before. A match only keeps more together."""
    return bool(_CONTINUES.match(paragraph))


@dataclass(frozen=True)
class Tagged:
    text: str
    fields: dict[str, Any]
    problems: list[str]


def _pairs(match: re.Match[str]) -> list[tuple[str, str]]:
    parts = (part.partition(":") for part in (match["pairs"] or "").split("|"))
    pairs = [(key.strip().lower(), value.strip(" \\\t\n")) for key, _, value in parts]
    known = [key for key, _ in pairs if key in _FIELDS]
    line_end = match.string[match.end() : match.end() + 1] in ("", "\n")
    if not known or (match["tick"] and not (line_end and len(known) > 1)):
        return []
    return [] if len(pairs) == 1 and known[0] in _ALSO_PROSE else pairs


def has_tag(text: str) -> bool:
    return any(_pairs(match) for match in _TAG.finditer(text))


def take_tags(text: str) -> Tagged:
    """Move the tags outside code from the text into fields. Unknown keys stay in the text."""
    fields: dict[str, Any] = {}
    problems: list[str] = []

    def take(match: re.Match[str]) -> str:
        if not (pairs := _pairs(match)):
            return match[0]
        kept = []
        for key, value in pairs:
            name = _FIELDS.get(key)
            try:
                if name is None:
                    kept.append(f"{key}:{value}")
                elif name == "supersedes":
                    names = (part.strip() for part in value.split(","))
                    fields[name] = (*fields.get(name, ()), *filter(None, names))
                elif parse_field(name, value) is not None:
                    fields.setdefault(name, value)
            except InvalidInput:
                kept.append(f"{key}:{value}")
                problems.append(f"the tag's {key} is not valid, so it was left in the text")
        return f" [{'|'.join(kept)}]" if kept else ""

    return Tagged(_TAG.sub(take, text).strip(), fields, problems)
