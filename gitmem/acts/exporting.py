"""Choose what goes into the files of agents that have no hooks. The team commits those files."""

from datetime import date
from pathlib import Path

from gitmem.context import core
from gitmem.errors import StoreError
from gitmem.hosts.exporting import Exported, write_for_agents
from gitmem.hosts.native import HostFiles
from gitmem.model.actor import is_person
from gitmem.model.entry import Entry
from gitmem.model.record import Record
from gitmem.model.rights import is_untrusted
from gitmem.recall.authority import Candidate
from gitmem.recall.pack import Packer
from gitmem.recall.sieve import Sieve
from gitmem.workspace import Workspace

# These end by themselves, and a file would go on saying them.
_PASSING = ("friction", "note", "hold", "prediction")


def _loses(workspace: Workspace, sieve: Sieve, place: Candidate) -> bool:
    """A file cannot mark a dispute that ends tomorrow, so it has only the side that stands."""
    rivals = Packer(workspace.catalog, sieve).standing_rivals(place)
    return any(rival.store == "project" for rival in rivals)


def shareable(workspace: Workspace, entries: list[Entry], today: date) -> list[Record]:
    """Those that are served, shared and trusted, one for each group of rewordings."""
    sieve = Sieve(workspace.catalog, today, None)
    leaders: dict[str, Entry] = {}
    for entry in (entry for entry in entries if entry.store == "project"):
        place = sieve.admit(Candidate(entry, {}))
        if place is None or entry.id not in (place.entry.id, *place.rewordings):
            continue
        # A private wording may lead the group on this machine, which is nothing to the team.
        leads = place.entry.id == entry.id or place.entry.store != "project"
        if leads and not _loses(workspace, sieve, place):
            leaders.setdefault(place.entry.id, entry)
    return [
        entry.record
        for entry in leaders.values()
        if entry.record.kind not in _PASSING
        and not entry.record.mode
        and not is_untrusted(entry.record)
    ]


def shareable_skills(workspace: Workspace, today: date) -> list[Record]:
    """A host follows a skill's file without a frame, so a person must have seen it."""
    skills = shareable(workspace, workspace.catalog.standing("skill"), today)
    return [skill for skill in skills if skill.reviewed or is_person(skill.author)]


def to_agent_files(workspace: Workspace, target: Path, today: date, *, dry_run: bool) -> Exported:
    root, catalog = workspace.checkout.work_tree, workspace.catalog
    if root is None:
        raise StoreError("there is no work tree here; go to a checkout")

    def wanted(entries: list[Entry]) -> list[Record]:
        """Not what was imported from a file that is still there to say it."""
        records = shareable(workspace, entries, today)
        return [r for r in records if not (r.thread and r.ref and (root / r.thread).is_file())]

    chosen = core.choose(workspace, today, HostFiles(None, None))
    held_back = (catalog.get(load.id) for load in chosen.loads if load.verdict == "withheld")
    members = [*(member.entry for member in chosen.members), *filter(None, held_back)]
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
