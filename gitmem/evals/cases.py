"""The cases on the branches, and those that an act gives rise to."""

from collections.abc import Iterator
from dataclasses import replace

from gitmem.errors import InvalidInput
from gitmem.model import case
from gitmem.model.audit import Act
from gitmem.model.case import Case
from gitmem.store import trees
from gitmem.store.store import Store
from gitmem.workspace import Workspace


def files_in(store: Store, commit: str | None, folder: str) -> dict[str, bytes]:
    top = trees.entry_at(store.objects, commit, folder) if commit else None
    found = trees.changed_files(store.objects, None, top.oid) if top and top.is_folder else ()
    oids = {f"{folder}/{path}": new.oid for path, _, new in found if new and new.is_file}
    return dict(sorted(zip(oids, store.objects.read_blobs(list(oids.values())), strict=True)))


def cases_in(store: Store, commit: str | None) -> Iterator[Case | tuple[str, str]]:
    """A file that cannot be read comes as its path and its fault."""
    for path, data in files_in(store, commit, case.FOLDER).items():
        if case.is_case_path(path):
            try:
                yield case.parse(data, path)
            except InvalidInput as error:
                yield path, str(error)


def with_cases(workspace: Workspace, store: str, act: Act) -> Act:
    """Each bad outcome and each new regression brings its case along, in the same commit."""
    made = []
    for record in act.records if act.op not in ("approve", "undo", "import") else ():
        old = workspace.catalog.in_store(store, record.id)
        if old and record.bad > old.record.bad:
            made.append(case.build(None, {"situation": record.failure, "withhold": record.id}))
        elif not old and record.kind == "regression":
            incident = str(record.extra.get("incident") or "")
            named = workspace.catalog.in_store(store, incident)
            situation = (named.record.failure or named.text) if named else incident or record.text
            made.append(case.build(None, {"situation": situation, "serve": record.id}))
            act = act.including(replace(record, extra={**record.extra, "case": made[-1].name}))
    return replace(act, files={**act.files, **{one.path: one.render() for one in made}})
