"""Turn an act into one commit: check it, write it, and only then say that it is done."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gitmem.caller import Caller
from gitmem.errors import InvalidInput, Refused, StoreError
from gitmem.model import codec, layout, lifecycle, rights
from gitmem.model.actor import actor_name
from gitmem.model.audit import Act, format_message
from gitmem.model.entry import Entry
from gitmem.model.record import Record, StoreName
from gitmem.model.rights import Lookup
from gitmem.model.secrets import field_lines, refuse_secret
from gitmem.model.text import tidy
from gitmem.places import shipped
from gitmem.store.objects import Signature
from gitmem.store.store import Store
from gitmem.workspace import Workspace

MAX_REASON = 10_000
_AGENT_EMAIL = "agent@gitmem.invalid"


@dataclass(frozen=True)
class Written:
    """`commit` is None where there was nothing to do."""

    act: Act | None
    commit: str | None


def parse_reason(reason: str | None, *, required: bool = False) -> str:
    text = tidy(reason or "")
    if required and not text:
        raise InvalidInput("a reason is needed; say why, for whoever reads the log later")
    if len(text) > MAX_REASON:
        raise InvalidInput(f"the reason is over {MAX_REASON:,} characters; shorten it")
    refuse_secret(text, "the reason")
    return text


def store_of(entry: Entry) -> StoreName:
    if entry.store == "reference":
        raise Refused(f"{entry.id} is a section of the project's docs; edit that file instead")
    return entry.store


def lookup_after(workspace: Workspace, records: Sequence[Record]) -> Lookup:
    """Finds memories as they will be once these records are written."""
    changed = {record.id: record for record in records}

    def lookup(id: str) -> Record | None:
        stored = None if id in changed else workspace.catalog.get(id)
        return stored.record if stored else changed.get(id)

    return lookup


def check_rights(caller: Caller, before: Record | None, after: Record, lookup: Lookup) -> None:
    if not caller.is_person and (what := rights.needs_person(before, after, lookup)):
        raise Refused(f"an agent may not {what}; ask a person to run this command")


def _check(caller: Caller, before: Record | None, after: Record, lookup: Lookup) -> None:
    values = after.to_json()
    if before:  # only what is new, or a secret committed by hand could never be retired
        values = {name: new for name, (_, new) in codec.field_changes(before, after).items()}
    refuse_secret(values.pop("text", ""))
    refuse_secret("\n".join(field_lines(values)), "a field")
    if before is None or values.keys() & {"tier", "expires", "supersedes"}:
        lifecycle.check_consistent(after)
    check_rights(caller, before, after, lookup)


def signature(workspace: Workspace, caller: Caller) -> Signature:
    user = workspace.checkout.user
    email = user[1] if caller.is_person else _AGENT_EMAIL
    return Signature((actor_name(caller.actor), email), user, caller.now)


def starting_files() -> dict[str, bytes]:
    names = {layout.README_PATH: "branch-README.md", layout.POLICY_PATH: "gitmem.toml"}
    return {path: (shipped("templates") / name).read_bytes() for path, name in names.items()}


def _files(
    workspace: Workspace, caller: Caller, store: Store, tip: str | None, act: Act
) -> dict[str, bytes]:
    files = {} if tip else starting_files()
    names_in = functools.cache(functools.partial(store.names_in, tip))
    lookup = lookup_after(workspace, act.records)
    for record in act.records:
        old = workspace.catalog.in_store(store.name, record.id)
        _check(caller, old.record if old else None, record, lookup)
        if old and tip:
            birth = functools.cache(functools.partial(store.birth, tip, old.path))
            files[old.path] = codec.rewrite(
                store.read(tip, old.path) or b"", old.path, record, birth
            )
        else:
            files[layout.place(record, names_in)] = codec.render(record)
    return files | dict(act.files)


def commit_act(
    workspace: Workspace, caller: Caller, name: StoreName, plan: Callable[[], Act | None]
) -> Written:
    """`plan` sees an index that is level with the branch, and runs again if the branch moves."""
    store = workspace.stores[name]
    store.create_repository()
    # The user store serves every project, so one project's commit would mean nothing there.
    code = workspace.checkout.head()[0] if name != "user" else None
    act: Act | None = None

    def build(tip: str | None) -> str | None:
        nonlocal act
        workspace.catch_up()
        if workspace.policy_problem:
            raise StoreError(workspace.policy_problem)
        if (act := plan()) is None:
            return None
        files = _files(workspace, caller, store, tip, act)
        message = format_message(act, actor=caller.actor, code=code)
        return store.write_commit(
            [tip] if tip else [], files, signature(workspace, caller), message
        )

    commit = store.advance(build, "write")
    return Written(act, commit)
