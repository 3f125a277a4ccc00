"""Choose the memories and skills that go into the agents' files. The team commits those files."""

import re
from contextlib import suppress
from datetime import date
from pathlib import Path

from gitmem.agents.connect import diagnosis
from gitmem.agents.export.changes import Exported
from gitmem.agents.export.files import write_for_agents
from gitmem.agents.export.skills import CLAUDE_SKILLS, SHARED_SKILLS, write_skills
from gitmem.index.workspace import Workspace
from gitmem.recall.context import core
from gitmem.recall.context.agent_files import AgentFiles
from gitmem.recall.gate import Gate
from gitmem.recall.rank import Candidate, Packer, Shortlist
from gitmem.records.actor import is_person
from gitmem.records.errors import GitmemError, StoreError
from gitmem.records.record import Entry, Record
from gitmem.records.rights import is_pinned_or_constitutional, is_untrusted

# Memories of these kinds end by themselves, and an exported file would then be out of date.
_TEMPORARY_KINDS = ("friction", "note", "hold", "prediction")

_EXCLUDE_MARK = "# gitmem: a skill from memory"


def _loses_a_conflict(shortlist: Shortlist, place: Candidate) -> bool:
    """A file is not updated when a conflict is settled, so it gets only the side that wins now."""
    rivals = Packer(shortlist).standing_rivals(place)
    return any(rival.store == "project" for rival in rivals)


def shareable(gate: Gate, entries: list[Entry]) -> list[Record]:
    """The memories that are served, shared and trusted, with one for each group of rewordings."""
    shortlist = Shortlist(gate)
    leaders: dict[str, Entry] = {}
    for entry in (entry for entry in entries if entry.store == "project"):
        place = shortlist.admit(Candidate(entry, {}))
        if place is None or entry.id not in (place.entry.id, *place.rewordings):
            continue
        # A private wording may lead the group on this machine. The team's file needs a shared one.
        leads = place.entry.id == entry.id or place.entry.store != "project"
        if leads and not _loses_a_conflict(shortlist, place):
            leaders.setdefault(place.entry.id, entry)
    return [
        entry.record
        for entry in leaders.values()
        if entry.record.kind not in _TEMPORARY_KINDS
        and not entry.record.mode_name
        and not is_untrusted(entry.record)
    ]


def shareable_skills(workspace: Workspace, today: date) -> list[Record]:
    """An agent follows a skill file with no warning around it, so a person must have seen the
    skill."""
    skills = shareable(Gate.local(workspace, today), workspace.catalog.standing("skill"))
    return [skill for skill in skills if skill.reviewed or is_person(skill.author)]


def to_agent_files(workspace: Workspace, target: Path, today: date, *, dry_run: bool) -> Exported:
    root, catalog = workspace.checkout.work_tree, workspace.catalog
    if root is None:
        raise StoreError("there is no work tree here", "go to a checkout")
    gate = Gate.local(workspace, today)

    def wanted(entries: list[Entry]) -> list[Record]:
        """Leave out memories that were imported from a file that still exists."""
        records = shareable(gate, entries)
        return [r for r in records if not (r.thread and r.ref and (root / r.thread).is_file())]

    chosen = core.choose(gate, workspace.policy, AgentFiles())
    withheld = (catalog.get(load.id) for load in chosen.loads if load.verdict == "withheld")
    members = [*(member.entry for member in chosen.members), *filter(None, withheld)]
    members = [
        e for e in members if e.record.kind != "rule" or is_pinned_or_constitutional(e.record)
    ]
    standing = catalog.standing("rule", "decision", "regression", "lesson", "fact", "measurement")
    rules = [
        e for e in standing if e.record.kind == "rule" and not (e.record.paths or e.record.when)
    ]
    return write_for_agents(
        root,
        target,
        [record for record in wanted([*members, *rules]) if record.kind != "skill"],
        wanted([entry for entry in standing if entry.record.paths or entry.record.when]),
        shareable_skills(workspace, today),
        dry_run=dry_run,
    )


def _keep_out_of_git(workspace: Workspace, files: tuple[str, ...]) -> None:
    """Each clone writes its own skill files. Unless git ignores them, they get committed by
    mistake."""
    exclude = workspace.checkout.common_dir / "info" / "exclude"
    exclude.parent.mkdir(exist_ok=True)
    with exclude.open("a+b") as file:
        file.seek(0)
        known = file.read().splitlines()
        for line in (f"/{name}".encode() for name in files):
            if line not in known:
                file.write(b"\n%s\n%s\n" % (_EXCLUDE_MARK.encode(), line))


def update_skill_files(workspace: Workspace, today: date, agent: str | None = None) -> None:
    """Write the skill files for one agent, or for all connected ones.

    A failure is ignored, because the core still lists the skills.
    """
    root = workspace.checkout.work_tree
    if root is None or not workspace.catalog.has_kind("skill"):
        return
    with suppress(OSError, GitmemError):
        agents = [agent] if agent else diagnosis.connected(root)
        folders = {CLAUDE_SKILLS if name == "claude-code" else SHARED_SKILLS for name in agents}
        exported = write_skills(root, shareable_skills(workspace, today), sorted(folders))
        if exported.written:
            _keep_out_of_git(workspace, exported.written)


def stop_ignoring_skills(workspace: Workspace) -> None:
    """Stop git from ignoring the skill files, since an export is meant to be committed."""
    exclude = workspace.checkout.common_dir / "info" / "exclude"
    with suppress(OSError):
        old = exclude.read_bytes()
        if (new := re.sub(b"\n%s\n.*\n" % _EXCLUDE_MARK.encode(), b"", old)) != old:
            exclude.write_bytes(new)
