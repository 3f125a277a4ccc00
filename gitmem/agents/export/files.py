"""Write memories as a block of AGENTS.md, as rule files and as skills."""

import codecs
import hashlib
import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gitmem.agents.file_edits import (
    Edit,
    Exported,
    FileChanges,
    carry_out,
    is_inside,
    is_ours,
    newline_of,
    read_file,
    real,
    reconcile,
)
from gitmem.agents.profiles import USAGE_SKILL
from gitmem.recall.context.marks import BLOCK_BEGIN, BLOCK_END, EXPORTED, block_spans
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.record import Record
from gitmem.records.text import one_line, printable

_CODE_OR_INCLUDE = re.compile(r"(`+)[\s\S]*?\1|(?<![\w`])@[\w.~/\\][^\s`]*")
_OTHER_LINE_ENDS = re.compile("[\u2028\u2029]")


def inert(text: str) -> str:
    """Text that cannot act as one of our marks, pull in a file (`@path`) or, in a skill, run a
    command as it loads (an exclamation mark before code)."""
    text = _OTHER_LINE_ENDS.sub("\n", printable(text))
    text = re.sub(r"(?i)<!--(?=\s*gitmem)", "&lt;!--", text)
    text = re.sub(r"(?<!\S)!(?=`)|(?<=```)!", "! ", text).replace("```! ", "``` ")
    return _CODE_OR_INCLUDE.sub(lambda match: match[0] if match[1] else f"`{match[0]}`", text)


def item(record: Record, *, with_scope: bool) -> list[str]:
    """The lines of one list item. All but the first are indented, so none can end the list."""
    facts = [record.kind, record.id]
    if record.source == "external" and not record.reviewed:
        facts.append("external, untrusted")
    if with_scope and record.paths:
        facts.append("for " + ", ".join(f"`{one_line(glob, 200)}`" for glob in record.paths))
    if record.when:
        facts.append("before " + ", ".join(one_line(moment, 200) for moment in record.when))
    first, *rest = inert(f"[{'; '.join(facts)}] {record.text}").split("\n")
    return [f"- {first}", *(f"  {line}".rstrip() for line in rest)]


def fitted(
    records: Sequence[Record], lines: int, characters: int, *, with_scope: bool
) -> tuple[list[str], list[str]]:
    """The lines of as many whole memories as fit, and their ids. One too long is passed over."""
    kept: list[str] = []
    ids = []
    for record in records:
        longer = kept + item(record, with_scope=with_scope)
        if len(longer) <= lines and sum(map(len, longer)) <= characters:
            kept = longer
            ids.append(record.id)
    if left := len(records) - len(ids):
        kept += ["", f"{left} more did not fit here; `gitmem recall QUERY` finds them."]
    return kept, ids


def slug(text: str, limit: int) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:limit].strip("-")


_RULE_FILE_LINES, _RULE_FILE_CHARACTERS = 100, 9_000
_BRACES = re.compile(r"\{([^{}]*)\}")
_MOST_GLOBS = 100


@dataclass(frozen=True)
class RuleFormat:
    """`signs` are the files that show that a project uses the tool."""

    folder: str
    suffix: str
    signs: tuple[str, ...]
    header: Callable[[Sequence[str]], str]


def _comma_list(globs: Sequence[str]) -> str:
    """Braces are spelt out, since these tools split the list at every comma."""
    waiting, done = list(globs), list[str]()
    while waiting and len(done) < _MOST_GLOBS:
        glob = waiting.pop(0)
        if braces := _BRACES.search(glob):
            head, tail = glob[: braces.start()], glob[braces.end() :]
            waiting[:0] = [head + choice + tail for choice in braces[1].split(",")]
        else:
            done.append(glob)
    return ",".join(done + waiting)


CLAUDE_RULES = RuleFormat(
    ".claude/rules",
    ".md",
    (".claude", "CLAUDE.md"),
    lambda globs: "paths:" + "".join(f"\n  - {json.dumps(g, ensure_ascii=False)}" for g in globs),
)
FORMATS = (
    CLAUDE_RULES,
    RuleFormat(
        ".cursor/rules",
        ".mdc",
        (".cursor", ".cursorrules"),
        # Not YAML: Cursor would take quotes for part of a glob.
        lambda globs: f"description:\nglobs: {_comma_list(globs)}\nalwaysApply: false",
    ),
    RuleFormat(
        ".github/instructions",
        ".instructions.md",
        (".github/instructions", ".github/copilot-instructions.md"),
        lambda globs: f"applyTo: {json.dumps(_comma_list(globs), ensure_ascii=False)}",
    ),
)


def _spelt_out(root: Path, glob: str) -> str:
    """To gitmem a bare name matches at any depth and a folder covers its files; not to them."""
    sign, glob = "!" * glob.startswith("!"), one_line(glob, 1000).removeprefix("!")
    glob = glob.replace("\\", "/")
    name = glob.removeprefix("./").strip("/")
    is_folder = glob.endswith("/") or os.path.isdir(root / name)  # noqa: PTH112 (never raises)
    anywhere = "/" not in glob.rstrip("/") and not name.startswith("**")
    return sign + "**/" * anywhere + name + "/**" * is_folder


def plan_rules(root: Path, scoped: Sequence[Record], format: RuleFormat) -> FileChanges:
    """One file for each set of globs."""
    groups: dict[tuple[str, ...], list[Record]] = {}
    for record in scoped:
        globs = tuple(sorted({_spelt_out(root, glob) for glob in record.paths}))
        groups.setdefault(globs, []).append(record)
    folder, wanted = root / format.folder, {}
    for globs, records in groups.items():
        digest = hashlib.sha256("\n".join(globs).encode()).hexdigest()[:6]
        name = slug(f"gitmem {slug(globs[0], 40)} {digest}", 60)
        lines, ids = fitted(records, _RULE_FILE_LINES, _RULE_FILE_CHARACTERS, with_scope=False)
        opening = ["---", format.header(globs), "---", EXPORTED, ""]
        text = "\n".join([*opening, "From the project's memory, for these files:", "", *lines, ""])
        wanted[folder / f"{name}{format.suffix}"] = (text, ids)
    return reconcile(root, wanted, folder.glob(f"gitmem-*{format.suffix}"))


CLAUDE_SKILLS = ".claude/skills"
SHARED_SKILLS = ".agents/skills"

_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 1024


def lacking_a_file(root: Path, skills: Sequence[Record]) -> list[Record]:
    """Without those that were imported from a SKILL.md which is still there."""

    def has_file(skill: Record) -> bool:
        thread = skill.thread or ""
        sources = [root / thread]
        if thread.startswith("external/"):  # an import keeps no path from outside the project
            name = str(skill.extra.get("name"))
            sources += [Path.home() / f / name / "SKILL.md" for f in (CLAUDE_SKILLS, SHARED_SKILLS)]
        is_imported = thread.rpartition("/")[2].lower() == "skill.md"
        return is_imported and any(os.path.lexists(s) and not is_ours(s) for s in sources)

    return [skill for skill in skills if not has_file(skill)]


def _name(skill: Record) -> str:
    """Codex shows the model nothing but the name, so a topic alone would say too little."""
    opening = one_line(skill.text.partition("\n")[0], _LONGEST_NAME)
    names = (str(skill.extra.get("name") or ""), opening, skill.topic or "", f"skill-{skill.id}")
    return next(filter(None, (slug(name, _LONGEST_NAME) for name in names)))


def _text(skill: Record, name: str) -> str:
    given = str(skill.extra.get("description") or "")
    # An import puts this line in front of the body.
    body = skill.text.removeprefix(f"{skill.extra.get('name')}: {given}\n\n")
    summary = inert(given or skill.text.partition("\n\n")[0])
    description = one_line(summary, _LONGEST_DESCRIPTION) or name
    # Some readers end the frontmatter at three hyphens, wherever they stand.
    quoted = json.dumps(description, ensure_ascii=False).replace("---", r"-\u002d-")
    untrusted = ", external and untrusted" * (skill.source == "external" and not skill.reviewed)
    return (
        f'---\nname: "{name}"\ndescription: {quoted}\n---\n{EXPORTED}\n\n{inert(body)}\n\n'
        f"This is gitmem memory {skill.id}{untrusted}. If it misleads you, run "
        f"`gitmem outcome bad {skill.id} --why REASON`.\n"
    )


def plan_skills(root: Path, skills: Sequence[Record], folder: Path) -> FileChanges:
    wanted: dict[Path, tuple[str, Sequence[str]]] = {}
    # The oldest keeps a name that two want, whatever their order of rank.
    for skill in sorted(skills, key=lambda skill: (skill.created, skill.id)):
        file = folder / _name(skill) / "SKILL.md"
        is_foreign = os.path.lexists(file) and not is_ours(file)
        if is_foreign or file in wanted or file.parent.name == USAGE_SKILL:
            stem = slug(file.parent.name, _LONGEST_NAME - len(skill.id) - 1)
            file = folder / slug(f"{stem}-{skill.id}", _LONGEST_NAME) / "SKILL.md"
        wanted[file] = (_text(skill, file.parent.name), [skill.id])
    return reconcile(root, wanted, folder.glob("*/SKILL.md"))


def write_skills(
    root: Path, skills: Sequence[Record], folders: Sequence[str | Path], *, dry_run: bool = False
) -> Exported:
    """Make our skills in each folder, such as `.claude/skills`, exactly these."""
    skills = lacking_a_file(root, skills)
    plans = [plan_skills(root, skills, root / folder) for folder in folders]
    return carry_out(root, plans, (skill.id for skill in skills), dry_run)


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
            raise InvalidInput("a code fence in it is never closed", "close it")
        return text
    for start, end in reversed(spans):  # a merge can leave two
        text = text[:start] + block * (start == spans[0][0]) + text[end:]
    return text


def _plan_block(target: Path, records: Sequence[Record]) -> FileChanges:
    lines, ids = fitted(records, _LINES, _CHARACTERS, with_scope=True)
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
    """Keep the block in `target`, the rule files and the skills. A relative `target` starts at
    `root`. Where no tool of the project has rule files, scoped memories follow the core."""
    root = real(root)
    target = real((root / target).parent) / target.name
    if not (target.is_relative_to(root) and is_inside(target, root)):
        raise Refused(
            f"{target} is outside the project, or a link to there", "name a file inside it"
        )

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
