"""Write memories as a block of AGENTS.md, together with the rule files and skills."""

import codecs
from collections.abc import Sequence
from pathlib import Path

from gitmem.agents.export.changes import Exported, FileChanges, apply_changes, is_inside
from gitmem.agents.export.rule_files import CLAUDE_RULES, FORMATS, plan_rules
from gitmem.agents.export.skills import CLAUDE_SKILLS, SHARED_SKILLS, plan_skills, without_own_file
from gitmem.agents.export.text import list_within
from gitmem.agents.file_edits import Edit, newline_of, read_file, real
from gitmem.recall.context.marks import BLOCK_BEGIN, BLOCK_END, block_spans
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.record import Record

_OPENING = (
    BLOCK_BEGIN,
    "## Project memory",
    "",
    "Run `gitmem recall QUERY` for more, `gitmem remember TEXT` to add to it, and",
    "`gitmem outcome bad ID --why REASON` when one of these misleads you.",
    "",
)
# With the opening, the count of omitted memories and the end mark, a block has at most 50 lines.
_BLOCK_LINES, _BLOCK_CHARACTERS = 41, 8_000
_SHARED_SKILLS_DETECTED_BY = (".agents", ".codex", ".gemini", ".cursor", "AGENTS.md", "GEMINI.md")
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}


def _with_block(text: str, lines: Sequence[str]) -> str:
    newline = newline_of(text)
    block = newline.join(lines)
    if not (spans := block_spans(text)):
        ending = text[len(text.rstrip("\r\n")) :]
        if text:
            text += newline * max(0, 2 - ending.count("\n"))
        text += block + newline
        if not block_spans(text):
            raise InvalidInput("a code fence in it is never closed", "close it")
        return text
    for start, end in reversed(spans):  # a merge can leave two blocks, and only the first is kept
        text = text[:start] + (block if start == spans[0][0] else "") + text[end:]
    return text


def _plan_block(target: Path, records: Sequence[Record]) -> FileChanges:
    lines, ids = list_within(records, _BLOCK_LINES, _BLOCK_CHARACTERS, with_scope=True)
    before = read_file(target)
    mark = next(filter((before or b"").startswith, _BYTE_ORDER_MARKS))
    encoding = _BYTE_ORDER_MARKS[mark]
    try:
        text = (before or b"").removeprefix(mark).decode(encoding, "surrogateescape")
        if "\0" in text:
            raise UnicodeError
        text = _with_block(text, [*_OPENING, *lines, BLOCK_END])
        return FileChanges(
            [Edit(target, before, mark + text.encode(encoding, "surrogateescape"))], ids
        )
    except UnicodeError:
        raise InvalidInput(f"{target} cannot be read as text", "save it as UTF-8") from None
    except InvalidInput as error:
        raise error.within(f"{target}: ") from None


def write_for_agents(
    root: Path,
    target: Path,
    core: Sequence[Record],
    scoped: Sequence[Record],
    skills: Sequence[Record],
    *,
    dry_run: bool,
) -> Exported:
    """Update the block in `target`, the rule files and the skills.

    A relative `target` is taken from `root`. If no tool of the project has rule files, the scoped
    memories go in the block, after the core.
    """
    root = real(root)
    target = real((root / target).parent) / target.name
    if not (target.is_relative_to(root) and is_inside(target, root)):
        raise Refused(
            f"{target} is outside the project, or a link to there", "name a file inside it"
        )

    def uses(detected_by: Sequence[str]) -> bool:
        return target.name in detected_by or any((root / sign).exists() for sign in detected_by)

    formats = [format for format in FORMATS if uses(format.detected_by)]
    in_rules = [record for record in scoped if record.paths and formats]
    ruled = {record.id for record in in_rules}
    in_block = {r.id: r for r in (*core, *(r for r in scoped if r.id not in ruled))}
    skills = without_own_file(root, skills)
    folders = [CLAUDE_SKILLS] if CLAUDE_RULES in formats else []
    if uses(_SHARED_SKILLS_DETECTED_BY) or not folders:
        folders.append(SHARED_SKILLS)
    plans = [
        _plan_block(target, list(in_block.values())),
        *(plan_rules(root, in_rules, format) for format in formats),
        *(plan_skills(root, skills, root / folder) for folder in folders),
    ]
    return apply_changes(root, plans, (r.id for r in (*core, *scoped, *skills)), dry_run)
