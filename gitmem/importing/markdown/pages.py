"""Decide what kind of Markdown file this is, and read it as that."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from gitmem.importing.draft import Draft, Origin, Problem, statement_ref
from gitmem.importing.export import MARKDOWN_MARK
from gitmem.importing.formats import Format, governed_folder
from gitmem.importing.markdown import contributing, wording
from gitmem.importing.markdown.blocks import parse_sections, plain_line, rewrite_prose
from gitmem.importing.markdown.decision_records import is_a_template, looks_like_adr, read_adr
from gitmem.importing.markdown.frontmatter import Page, read_page
from gitmem.importing.markdown.passages import LONGEST_LEAD
from gitmem.importing.markdown.sections import FileContext, looks_like_log, read_statements
from gitmem.recall.context import agent_files
from gitmem.recall.context.marks import without_own_output
from gitmem.recall.shell.moments import OPENING_A_PULL_REQUEST
from gitmem.records import frontmatter
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import literal_glob
from gitmem.records.hidden_text import without_struck
from gitmem.records.secrets.scan import find_secret

_OBSERVATION = re.compile(r"^(\s*[-*+] )\[([^\W\d][\w -]{1,40})\] +(?=\S)")
_RELATION = re.compile(r"^(\s*[-*+] )(\w+) \[\[([^\[\]]+)\]\]")
_CONFLICT = re.compile(r"(?m)^(?:<{7}|>{7}) \w")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
# Instruction files count as written by people, even if an agent runs the import.
_BY_PEOPLE = {"tier": "strategic", "source": "direct"}
_NOTE_KINDS = {"user": "fact", "feedback": "lesson", "project": "fact", "reference": "fact"}


@dataclass(frozen=True)
class Include:
    """An `@file` mention, with the paths and the lead-in that apply to the included file.

    `is_alone` is true if the mention has a line to itself.
    """

    target: str
    line: int
    paths: tuple[str, ...]
    lead: str
    is_alone: bool


def _scope(page: Page, format: Format, origin: Origin) -> tuple[str, ...]:
    folder = governed_folder(origin.relative)
    if format == "memory":
        # Notes in a top folder such as `docs/` apply to the whole project. Deeper ones apply only
        # to their folder, since they describe one part or are sample data.
        folder = re.sub(r"(?i)(^|/)memory(-bank)?(/.*)?$", "", folder)
        folder = folder if "/" in folder else ""
    # A rule file is limited to a folder only if it is in a tool's folder there, such as `.cursor`.
    elif format != "instructions" and not (format == "rules" and "/." in origin.relative):
        folder = ""
    always = page.text("alwaysapply").lower() in ("true", "yes", "on", "1")
    globs = () if always else page.globs
    if not folder:
        return globs
    folder = literal_glob(folder)
    within = (glob if "/" in glob else f"**/{glob}" for glob in globs)
    rooted = (g if g.startswith((f"{folder}/", "!")) else f"{folder}/{g}" for g in within)
    return tuple(rooted) or (f"{folder}/**",)


def _document(text: str, fields: dict[str, Any], origin: Origin) -> Iterator[Draft]:
    if text := without_struck(text).strip():
        ref = statement_ref(text, fields.get("paths", ()))
        fields = {**fields, "thread": origin.thread, "position": 0, "ref": ref, "own_from": 0}
        yield Draft(text=text, fields=fields, path=origin.path, line=1, form="document")


def _skill(page: Page, origin: Origin) -> Iterator[Draft]:
    name = page.text("name") or PurePosixPath(origin.path).parent.name
    description = " ".join(page.text("description").split())
    fields = {"kind": "skill", "tier": "strategic", "topic": name, "paths": page.globs}
    fields |= {"name": name, "description": description}
    if description or page.body.strip():
        opening = f"{name}: {description}" if description else name
        if page.text("disable-model-invocation").lower() == "true":
            opening += "\n\nOnly when the user asks for this skill by name."
        yield from _document(f"{opening}\n\n{page.body.strip()}", fields, origin)


def _note_type(page: Page) -> str | None:
    """The type of one of Claude Code's single-fact notes, or None for any other page."""
    metadata = page.header.get("metadata")
    written = str(metadata.get("type") if isinstance(metadata, dict) else page.text("type"))
    return written if written in _NOTE_KINDS and page.text("name") else None


def _note(page: Page, note_type: str, origin: Origin) -> Iterator[Draft]:
    summary, body = page.text("description"), page.body.strip()
    fields = {"kind": _NOTE_KINDS[note_type], "source": "inferred", "topic": page.text("name")}
    return _document(body if summary in body else f"{summary}\n\n{body}", fields, origin)


def _own_file(text: str, origin: Origin) -> Draft:
    source, body = frontmatter.split(text)
    return Draft(text=body, fields=frontmatter.load(source or ""), path=origin.path, line=1)


def _is_basic_memory(page: Page) -> bool:
    marked = "permalink" in page.header and "type" in page.header
    return marked or bool(re.search(r"(?im)^#+ observations\s+[-*+] \[", page.body))


def _as_sentence(line: str) -> str:
    """Rewrite basic-memory's `- [category] text` and `- relation [[target]]` as plain text."""
    line = _OBSERVATION.sub(lambda m: f"{m[1]}{m[2].replace('_', ' ')}: ", line)
    return _RELATION.sub(lambda m: f"{m[1]}{m[2].replace('_', ' ')} {m[3]}", line)


def _shared(page: Page, format: Format, paths: tuple[str, ...]) -> dict[str, Any]:
    by_agent = format in ("log", "memory")
    shared: dict[str, Any] = {"source": "inferred"} if by_agent else _BY_PEOPLE.copy()
    shared |= {"paths": paths, "description": page.text("description")}
    shared["tags"] = page.header.get("tags")
    shared["created"] = wording.day_of(wording.heading_date(page.text("created")))
    return {name: value for name, value in shared.items() if value}


def _condition(page: Page, format: Format) -> str:
    """A lead-in that says when a rule file applies."""
    if format != "rules":
        return ""
    if description := " ".join(page.text("description").split()):
        return f"{description}\n"
    is_manual = page.text("trigger") == "manual" or (
        page.text("alwaysapply").lower() == "false" and not page.globs
    )
    return "Only when the user asks for this rule file by name:\n" if is_manual else ""


def _with_includes(
    found: Iterator[Draft | Problem], paths: tuple[str, ...], inherited: str
) -> Iterator[Draft | Problem | Include]:
    for item in found:
        body = item.text[len(item.context) :] if isinstance(item, Draft) else ""
        if not isinstance(item, Draft) or "@" not in item.text:
            yield item
            continue
        lines = body.split("\n")
        is_alone = [agent_files.is_only_mentions(line) for line in lines]
        own = "\n".join(line for n, line in enumerate(lines) if not is_alone[n]).strip()
        lead = f"{item.context}{own}\n" if own and len(own) <= LONGEST_LEAD else item.context
        for target, n in agent_files.mentions(body):
            yield Include(target, (item.line or 1) + n, paths, lead, is_alone[n])
        for target, _ in agent_files.mentions(item.context.removeprefix(inherited)):
            yield Include(target, item.line or 1, paths, item.context, False)
        if own or find_secret(body):  # `plan_import` reports the secret
            yield item


def _prose(
    page: Page, format: Format, origin: Origin, included_by: Include | None
) -> Iterator[Draft | Problem | Include]:
    paths = _scope(page, format, origin) or (included_by.paths if included_by else ())
    basic = _is_basic_memory(page)
    body = rewrite_prose(page.body, lambda line, _: (_as_sentence if basic else plain_line)(line))
    root = parse_sections(body, page.first_line)
    if format == "guide":
        root = contributing.with_welcome_apart(contributing.without_boilerplate(root))
    is_adr = format == "adr" or (format == "general" and looks_like_adr(page, root))
    if is_adr and not is_a_template(origin.relative):
        if root.body():
            yield from read_adr(page, root, origin)
        return
    if format == "general" and (basic or looks_like_log(root)):
        format = "memory" if basic else "log"
    elif format == "general" and (page.globs or "alwaysapply" in page.header):
        format = "rules"
    lead = (included_by.lead if included_by else "") + _condition(page, format)
    if is_adr:
        lead += "From a template or an example of a decision record:\n"
    above = FileContext(lead, page.text("title"), ("observations", "relations") if basic else ())
    found = read_statements(root, format, origin, _shared(page, format, paths), above)
    # An `@name` in a guide is a person or a package, unless an agent's file includes the guide.
    is_for_people = format == "guide" and not included_by
    yield from found if is_for_people else _with_includes(found, paths, lead)


def read_markdown(
    text: str, format: Format, origin: Origin, included_by: Include | None = None
) -> Iterator[Draft | Problem | Include]:
    """Yield the drafts, problems and includes of a Markdown file."""
    if not (text := without_own_output(text)):
        return
    if MARKDOWN_MARK in " ".join(text[:1000].split()):
        raise InvalidInput(
            "this is gitmem's own Markdown export, which is for reading",
            "to move memories, use JSON Lines: gitmem export --format jsonl",
        )
    if _CONFLICT.search(re.sub(r"```[\s\S]*?```", "", text)):
        raise InvalidInput("it contains merge conflict markers", "resolve the conflict first")
    page = read_page(_COLOUR_CODE.sub("", text))
    described = page.text("name") and page.text("description")
    if format == "template":
        when = OPENING_A_PULL_REQUEST
        fields = {**_BY_PEOPLE, "kind": "rule", "topic": "pull requests", "when": when}
        whole = contributing.template_text(_COLOUR_CODE.sub("", text), origin.path)
        yield from _document(whole, fields, origin)
    elif "id" in page.header and "kind" in page.header:
        yield _own_file(text, origin)
    elif format != "skill" and (note_type := _note_type(page)):
        yield from _note(page, note_type, origin)
    elif format == "skill" or (format == "general" and described and not page.globs):
        yield from _skill(page, origin)
    else:
        yield from _prose(page, format, origin, included_by)
