"""Write skills from the memory as SKILL.md files."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from gitmem.agents.export.changes import Exported, FileChanges, apply_changes, is_ours, reconcile
from gitmem.agents.export.text import escaped, slug
from gitmem.agents.profiles import USAGE_SKILL
from gitmem.recall.context.marks import EXPORTED
from gitmem.records.record import Record
from gitmem.records.text import one_line

CLAUDE_SKILLS = ".claude/skills"
SHARED_SKILLS = ".agents/skills"

_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 1024


def without_own_file(root: Path, skills: Sequence[Record]) -> list[Record]:
    """Leave out the skills that were imported from a SKILL.md that still exists."""

    def has_file(skill: Record) -> bool:
        thread = skill.thread or ""
        sources = [root / thread]
        if thread.startswith("external/"):  # an import keeps no path from outside the project
            name = str(skill.name)
            sources += [Path.home() / f / name / "SKILL.md" for f in (CLAUDE_SKILLS, SHARED_SKILLS)]
        is_imported = thread.rpartition("/")[2].lower() == "skill.md"
        return is_imported and any(os.path.lexists(s) and not is_ours(s) for s in sources)

    return [skill for skill in skills if not has_file(skill)]


def _name(skill: Record) -> str:
    """Codex shows the model only the name, so the first line is preferred to the topic."""
    opening = one_line(skill.text.partition("\n")[0], _LONGEST_NAME)
    names = (str(skill.name or ""), opening, skill.topic or "", f"skill-{skill.id}")
    return next(filter(None, (slug(name, _LONGEST_NAME) for name in names)))


def _text(skill: Record, name: str) -> str:
    given = str(skill.description or "")
    # An import puts this line in front of the body.
    body = skill.text.removeprefix(f"{skill.name}: {given}\n\n")
    summary = escaped(given or skill.text.partition("\n\n")[0])
    description = one_line(summary, _LONGEST_DESCRIPTION) or name
    # Some readers end the frontmatter at three hyphens, wherever they stand.
    quoted = json.dumps(description, ensure_ascii=False).replace("---", r"-\u002d-")
    is_untrusted = skill.source == "external" and not skill.reviewed
    untrusted = ", external and untrusted" if is_untrusted else ""
    return (
        f'---\nname: "{name}"\ndescription: {quoted}\n---\n{EXPORTED}\n\n{escaped(body)}\n\n'
        f"This is gitmem memory {skill.id}{untrusted}. If it misleads you, run "
        f"`gitmem outcome bad {skill.id} --why REASON`.\n"
    )


def plan_skills(root: Path, skills: Sequence[Record], folder: Path) -> FileChanges:
    wanted: dict[Path, tuple[str, Sequence[str]]] = {}
    # If two skills would have the same name, the older keeps it, however they rank.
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
    """Write these skills to each folder, such as `.claude/skills`, and remove gitmem's others."""
    skills = without_own_file(root, skills)
    plans = [plan_skills(root, skills, root / folder) for folder in folders]
    return apply_changes(root, plans, (skill.id for skill in skills), dry_run)
