"""Skill memories as the SKILL.md folders that agents load."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from gitmem.hosts.exported_text import inert, slug
from gitmem.hosts.marks import EXPORTED
from gitmem.hosts.own_files import Exported, Plan, carry_out, is_ours, reconcile
from gitmem.hosts.profiles import USAGE_SKILL
from gitmem.model.record import Record
from gitmem.model.text import one_line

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


def plan_skills(root: Path, skills: Sequence[Record], folder: Path) -> Plan:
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
