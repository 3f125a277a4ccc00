"""Bring other tools' files in, as one commit."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gitmem.audit.story import events_of
from gitmem.bridge.changes import is_whole_export
from gitmem.bridge.draft import Draft, Problem
from gitmem.bridge.plan import ImportPlan, plan_import
from gitmem.caller import Caller
from gitmem.errors import InvalidInput, Refused
from gitmem.index.embedder import ModelUnavailable
from gitmem.learn.batch import link_batch
from gitmem.learn.frictions import commit_settling
from gitmem.model import lifecycle
from gitmem.model.audit import Act
from gitmem.model.layout import new_id
from gitmem.model.record import Record, StoreName
from gitmem.model.text import one_line
from gitmem.workspace import Workspace
from gitmem.write.commit import Written, check_rights, lookup_after, parse_reason

_FILES_NAMED = 20


@dataclass(frozen=True)
class Imported:
    """`gone` are memories whose statement has left its file. They are kept."""

    records: tuple[Record, ...]
    skipped: int
    problems: tuple[Problem, ...]
    gone: tuple[Record, ...]
    commit: str | None
    notices: tuple[str, ...] = ()

    @property
    def created(self) -> int:
        return len(self.records)

    def to_json(self) -> dict[str, Any]:
        return {
            "created": self.created,
            "skipped": self.skipped,
            "problems": [asdict(problem) for problem in self.problems],
            "results": [record.to_json() for record in self.records],
            "gone": [record.id for record in self.gone],
            "commit": self.commit,
            "notices": list(self.notices),
        }


def _act(plan: ImportPlan, existing: Sequence[Record], files: Sequence[str], reason: str) -> Act:
    targets = {id for record in plan.records for id in record.supersedes}
    replaced = [old for old in existing if old.id in targets and old.status != "superseded"]
    count = len(plan.records)
    origin = files[0] if len(files) == 1 else f"{len(files)} files"
    lines = [f"- {one_line(name, 200)}" for name in files[:_FILES_NAMED]]
    lines += [f"- and {len(files) - _FILES_NAMED} more"] * (len(files) > _FILES_NAMED)
    summary = (
        "\n".join(["Imported from:", *lines])
        if len(files) > 1
        else f"Imported from {lines[0][2:]}."
    )
    if replaced:
        summary += (
            f"\n\nThe source has changed, so this supersedes {len(replaced)} of its memories."
        )
    return Act(
        "import",
        (*plan.records, *map(lifecycle.supersede, replaced)),
        f"{reason}\n\n{summary}".strip(),
        title=f"{count} {'memory' if count == 1 else 'memories'} from {origin}",
    )


def _without_former_wordings(workspace: Workspace, drafts: Sequence[Draft]) -> list[Draft]:
    """An export from before an `edit` is out of date, and must not supersede that edit."""
    stored = {
        id: workspace.catalog.get(id) for d in drafts if (id := str(d.fields.get("id") or ""))
    }
    ids = {
        entry.id
        for draft in drafts
        if (entry := stored.get(str(draft.fields.get("id")))) and entry.text != draft.text
    }
    changes = (
        (change for event in events_of(workspace, ids) for change in event.changes) if ids else ()
    )
    former = {(change.id, change.before) for change in changes if change.field == "text"}
    return [draft for draft in drafts if (str(draft.fields.get("id")), draft.text) not in former]


def _embed(workspace: Workspace) -> tuple[str, ...]:
    """Pay for the vectors now, under a progress bar, and not at the first recall."""
    workspace.catch_up()
    try:
        workspace.embed_everything()
    except ModelUnavailable as cause:
        return (f"these can be found by keywords only: {cause}",)
    return ()


def import_files(
    workspace: Workspace,
    caller: Caller,
    paths: Sequence[Path],
    *,
    store: StoreName,
    dry_run: bool,
    why: str | None,
) -> Imported:
    from gitmem.bridge.sources import read_sources  # markdown-it is slow to import

    reason = parse_reason(why)
    root = workspace.checkout.work_tree or workspace.checkout.common_dir
    reading = read_sources(
        paths, root, lambda done, total: workspace.progress("Reading", done, total)
    )
    drafts = _without_former_wordings(workspace, reading.drafts)
    restored = {str(draft.fields["id"]) for draft in drafts if is_whole_export(draft)}
    plan = ImportPlan([], 0, [], [])

    def permit(record: Record, replaced: Sequence[Record]) -> None:
        try:
            lifecycle.check_consistent(record)
        except InvalidInput as error:
            raise Refused(str(error)) from None
        lookup = lookup_after(workspace, replaced)
        check_rights(caller, None, record, lookup)
        for old in replaced:
            check_rights(caller, old, lifecycle.supersede(old), lookup)

    def decide() -> Act | None:
        nonlocal plan
        existing = [entry.record for entry in workspace.catalog.entries(store=store)]
        plan = plan_import(
            drafts,
            existing,
            actor=caller.actor,
            now=caller.now,
            new_id=new_id,
            permit=permit,
            files=reading.files,
        )
        if not plan.records:
            return None
        act = _act(plan, existing, reading.files, reason)
        return (
            act
            if dry_run
            else act.including(*link_batch(workspace, caller, plan.records, restored))
        )

    if dry_run:
        decide()
    written = Written(None, None) if dry_run else commit_settling(workspace, caller, store, decide)
    new_ids = {record.id for record in plan.records}
    opened = (
        [r for r in written.act.records if r.about and r.status == "open" and r.id not in new_ids]
        if written.act
        else []
    )
    return Imported(
        records=tuple(plan.records),
        skipped=plan.skipped + len(reading.drafts) - len(drafts),
        problems=(*reading.problems, *plan.problems),
        gone=tuple(plan.gone),
        commit=written.commit,
        notices=(
            *(_embed(workspace) if written.commit else ()),
            *(f"{f.about[1]} conflicts with {f.about[0]}; see the friction {f.id}" for f in opened),
        ),
    )
