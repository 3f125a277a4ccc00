"""Memory for agents that have no hooks, in the files that they load by themselves."""

import codecs
from collections.abc import Sequence
from pathlib import Path

from gitmem.errors import InvalidInput, Refused
from gitmem.hosts.edits import Edit, newline_of, read_file, real
from gitmem.hosts.exported_text import fitted
from gitmem.hosts.marks import BLOCK_BEGIN, BLOCK_END, block_spans
from gitmem.hosts.own_files import Exported, Plan, carry_out, is_inside
from gitmem.hosts.rule_files import CLAUDE_RULES, FORMATS, plan_rules
from gitmem.hosts.skills import (
    CLAUDE_SKILLS,
    SHARED_SKILLS,
    lacking_a_file,
    plan_skills,
    write_skills,
)
from gitmem.model.record import Record

__all__ = ["Exported", "write_for_agents", "write_skills"]

_OPENING = (
    BLOCK_BEGIN,
    "## Project memory",
    "",
    "Run `gitmem recall QUERY` for more, `gitmem remember TEXT` to add to it, and",
    "`gitmem outcome bad ID --why REASON` when one of these misleads you.",
    "",
)
# With the opening, the count of the rest and the last mark, a block has at most 50 lines.
_LINES, _CHARACTERS = 41, 8_000
_SHARED_SKILL_SIGNS = (".agents", ".codex", ".gemini", ".cursor", "AGENTS.md", "GEMINI.md")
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
        text += newline * max(0, 2 - ending.count("\n")) * bool(text) + block + newline
        if not block_spans(text):
            raise InvalidInput("a code fence in it is never closed; close it")
        return text
    for start, end in reversed(spans):  # a merge can leave two
        text = text[:start] + block * (start == spans[0][0]) + text[end:]
    return text


def _plan_block(target: Path, records: Sequence[Record]) -> Plan:
    lines, ids = fitted(records, _LINES, _CHARACTERS, with_scope=True)
    before = read_file(target)
    mark = next(filter((before or b"").startswith, _BYTE_ORDER_MARKS))
    encoding = _BYTE_ORDER_MARKS[mark]
    try:
        text = (before or b"").removeprefix(mark).decode(encoding, "surrogateescape")
        if "\0" in text:
            raise UnicodeError
        text = _with_block(text, [*_OPENING, *lines, BLOCK_END])
        return Plan([Edit(target, before, mark + text.encode(encoding, "surrogateescape"))], ids)
    except UnicodeError:
        raise InvalidInput(f"{target} cannot be read as text; save it as UTF-8") from None
    except InvalidInput as error:
        raise InvalidInput(f"{target}: {error}") from None


def write_for_agents(
    root: Path,
    target: Path,
    core: Sequence[Record],
    scoped: Sequence[Record],
    skills: Sequence[Record],
    *,
    dry_run: bool,
) -> Exported:
    """Keep the block in `target`, the rule files and the skills. A relative `target` starts at
    `root`. Where no tool of the project has rule files, scoped memories follow the core."""
    root = real(root)
    target = real((root / target).parent) / target.name
    if not (target.is_relative_to(root) and is_inside(target, root)):
        raise Refused(f"{target} is outside the project, or a link to there; name a file inside it")

    def uses(signs: Sequence[str]) -> bool:
        return target.name in signs or any((root / sign).exists() for sign in signs)

    formats = [format for format in FORMATS if uses(format.signs)]
    in_rules = [record for record in scoped if record.paths and formats]
    ruled = {record.id for record in in_rules}
    in_block = {r.id: r for r in (*core, *(r for r in scoped if r.id not in ruled))}
    skills = lacking_a_file(root, skills)
    folders = [CLAUDE_SKILLS] * (CLAUDE_RULES in formats)
    folders += [SHARED_SKILLS] * (uses(_SHARED_SKILL_SIGNS) or not folders)
    plans = [
        _plan_block(target, list(in_block.values())),
        *(plan_rules(root, in_rules, format) for format in formats),
        *(plan_skills(root, skills, root / folder) for folder in folders),
    ]
    return carry_out(root, plans, (r.id for r in (*core, *scoped, *skills)), dry_run)
