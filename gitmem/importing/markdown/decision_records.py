"""Read architecture decision records (ADRs), as adr-tools and MADR write them."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from urllib.parse import unquote

from gitmem.importing.draft import Draft, Origin, Problem, statement_ref
from gitmem.importing.markdown import wording
from gitmem.importing.markdown.blocks import Section
from gitmem.importing.markdown.frontmatter import Page
from gitmem.records.hidden_text import STRUCK, without_struck
from gitmem.records.record import Status
from gitmem.records.text import one_line

_DECISION = re.compile(r"(?i)\W*(the )?decision( outcome)?\W*")
_NUMBER = re.compile(r"(?i)^(?:adr[-_ ]?#?\d+\s*[-.:–—]?|\d+\s*[.:]|\d+ [-–—])\s+")
_STATUSES: dict[Status, re.Pattern[str]] = {
    "superseded": re.compile(r"(?i)super[sc]eded|replaced"),
    "retired": re.compile(r"(?i)rejected|deprecated|withdrawn|obsolete|abandoned|not accepted"),
    "open": re.compile(r"(?i)proposed|pending|draft|\bopen\b|review|deferred"),
    # The word must come first, so that "Not yet approved" does not match.
    "decided": re.compile(r"(?i)^[\W\d]*(?:status\W+)?(?:accepted|approved|adopted|decided)\b"),
}
_STATUS_NAMES = (
    "status",
    "statut",
    "estado",
    "stato",
    "статус",
    "状态",
    "狀態",
    "ステータス",
    "상태",
)
_TEMPLATE = re.compile(
    r"(?i)(?:^|/)(?:(?:examples?|samples?|templates?)/"
    r"|(?:adr[-_]?)?\d*[-_]?(?:adr[-_])?(?:example|sample|template)(?:[-_](?:adr|decision))?\.\w+$)"
)
_MARK = re.compile(r"[\[(]([^\[\]()]{3,20})[\])]")
_FEW_WORDS = 30
_PARTLY = re.compile(r"(?i)\b(partly|partial(ly)?|in part|parts? of|some of|sections? of)\b")
_LINK = re.compile(
    r"(?im)(?:^(?:[^\w\n]|\d){0,40}|(?<=[.;,] )|\bstatus\W+(?:\w+\W+)?)"
    r"(?:this (?:adr|decision|record) (?:is |was |has been )?)?"
    r"(?P<verb>super[sc]edes|replaces|(?:super[sc]eded|replaced)[ *_-]{0,3}by)\b"
    r"(?P<rest>(?:\[[^\[\]]*\]\([^()]*\)|\.(?!\s)|[^\n.;])*)"
)
_TARGET = re.compile(
    r"\[[^\[\]]*\]\(<?(?P<link>[^()#>]+)[^()]*\)|(?P<file>[\w.-]+\.md)"
    r"|(?:\badr[-_ ]?#?|^[\W_]*|(?:,|\band) +#?)(?P<number>\d+)\b",
    re.IGNORECASE,
)


def _section(root: Section, name: str) -> Section | None:
    return next((s for s in root.walk() if s.title.strip("*:： ").lower() == name), None)


def _labelled(name: str, page: Page, root: Section) -> str:
    """A value from the frontmatter, from a section of that name, or from a "Name: value" line."""
    section = _section(root, name)
    line = re.search(rf"(?im)^[-*+|#_ ]*{name}[*_ ]*[:：|][*_ ]*(.+)", page.body)
    return page.text(name) or (section.body() if section else "") or (line[1] if line else "")


def looks_like_adr(page: Page, root: Section) -> bool:
    decides = sum(bool(_DECISION.fullmatch(section.title)) for section in root.walk()) == 1
    context = any(section.title.lower().startswith("context") for section in root.walk())
    return decides and (context or bool(_labelled("status", page, root)))


def is_a_template(path: str) -> bool:
    return bool(_TEMPLATE.search(path))


def _opens_with_a_status(text: str) -> bool:
    """True for "Rejected" and "**Deprecated**: see 7", false for "Rejected requests are logged"."""
    first = re.match(r"[\W_]*([^\W_]+)(?:[*_]*\s*$|[*_]|\s*[:.,(–—-])", text)
    return bool(first and any(words.fullmatch(first[1]) for words in _STATUSES.values()))


def _written_status(page: Page, root: Section) -> str:
    """The status as it is written. Without a known label, a very short section or value is used."""
    if found := next(filter(None, (_labelled(name, page, root) for name in _STATUS_NAMES)), ""):
        return found
    values = [section.body() for section in root.walk() if section.level > 1][:2]
    if any(_DECISION.fullmatch(section.title) for section in root.walk()):
        # The headings are in English, so accept only a known status word in the title or at the
        # top.
        top = [root, *(section for section in root.children if section.level == 1)]
        marks = [mark for section in top for mark in _MARK.findall(section.title)]
        marks += [block.text for section in top for block in section.blocks] + values
        return next((mark for mark in marks if _opens_with_a_status(mark)), "")
    values += re.findall(r"(?m)^[-*+_ ]*[^\s:：]{2,20}[*_]*[:：][*_ ]*(.+)", page.body[:400])
    return next((v for v in values if 0 < len(v) <= _FEW_WORDS and not re.search(r"\d", v)), "")


def _status(written: str) -> Status | None:
    """The status that the text means, or None if it is not understood."""
    plain = re.sub(r"\[[^\[\]]*\]\([^()]*\)", "", without_struck(written))
    # A status section may list a history, so the last line that names a status is used.
    for line in reversed(re.split(r"\n\s*(?:\n|[-*+] )", plain)):
        line = re.sub(r"(?is)\b(super[sc]edes|replaces|amend(s|ed)|extend(s|ed)|see)\b.*", "", line)
        if _PARTLY.search(line):
            return "decided"
        if named := [status for status, words in _STATUSES.items() if words.search(line)]:
            is_a_template = len(named) > 1 and re.search(r"\w\W*[|/]\W*\w", line)
            is_qualified = named[0] == "decided" and re.search(r"[,;]\s*[a-z]{3}", line)
            return None if is_a_template or is_qualified else named[0]
        if 0 < len(re.sub(r"[\W\d]", "", line)) <= _FEW_WORDS and not re.search(r"[:：]", line):
            return None
    has_words = any(character.isalpha() for character in plain)
    is_only_links = re.match(r"(?i)\W*(super[sc]edes|replaces|amend|extend)", plain)
    return None if (has_words and not is_only_links) or STRUCK in written else "decided"


def _links(text: str, thread: str, *, passive: bool) -> tuple[str, ...]:
    names = []
    for link in _LINK.finditer(text):
        if link["verb"].lower().endswith("by") != passive or _PARTLY.search(link[0]):
            continue
        for target in _TARGET.finditer(link["rest"][:1000]):
            number = target["number"] and (target["number"].lstrip("0") or "0")
            name = number or unquote(target["link"] or target["file"]).rpartition("/")[2]
            names.append(str(PurePosixPath(thread).parent / name))
    return tuple(dict.fromkeys(names))


def _title_and_text(root: Section, title: str) -> tuple[str, str]:
    """The title, and the text with the decision moved to the top, where search reads it."""
    top = root
    if root.children and root.children[0].level == 1:
        first, *others = root.children
        title = first.title
        top = Section("", 0, 1, root.blocks + first.blocks, first.children + others)
    title = _NUMBER.sub("", title)
    decision = next((s for s in top.children if _DECISION.fullmatch(s.title)), None)
    rest = Section("", 0, 1, top.blocks, [s for s in top.children if s is not decision])
    parts = (title, decision.body() if decision else "", rest.body())
    return title, "\n\n".join(part for part in parts if part)


def _header_lines(page: Page) -> str:
    keys = (key for key in page.header if re.match(r"status|super[sc]ede", key))
    values = ((key, page.header[key]) for key in keys if page.header[key])
    return "\n".join(
        f"{key.capitalize()}: {', '.join(map(str, v)) if isinstance(v, list) else v}"
        for key, v in values
    )


def read_adr(page: Page, root: Section, origin: Origin) -> Iterator[Draft | Problem]:
    title, text = _title_and_text(root, page.text("title") or PurePosixPath(origin.relative).stem)
    text = without_struck(f"{text}\n\n{_header_lines(page)}").strip()
    written = _written_status(page, root)
    partly = _PARTLY.search(written)
    replaced_by = () if partly else _links(text, origin.thread, passive=True)
    status = "superseded" if replaced_by else _status(written)
    if status is None:
        words = one_line(without_struck(written), 40)
        cause = f"{words!r} is not known" if words else "is struck out"
        message = (
            f"the status {cause}, so this decision "
            "is open; settle it with `gitmem decide` or `gitmem retire`"
        )
        yield Problem(origin.path, None, message)
    fields = {
        "kind": "decision",
        "status": status or "open",
        "tier": "strategic",
        "topic": wording.topic_of(title.replace(STRUCK, "")),
        "created": wording.day_of(wording.heading_date(_labelled("date", page, root))),
        "thread": origin.thread,
        "position": 0,
        "own_from": 0,
        "ref": statement_ref(text, () if status else ["unknown status"]),
    }
    yield Draft(
        text=text,
        fields={name: value for name, value in fields.items() if value is not None},
        path=origin.path,
        line=1,
        form="document",
        replaces=_links(text, origin.thread, passive=False),
        replaced_by=replaced_by,
    )
