"""The last step before a commit that can leave the machine: take out what nobody chose to share."""

from dataclasses import replace

from gitmem.audit.private_words import Words
from gitmem.errors import Refused, StoreError
from gitmem.model.audit import Act
from gitmem.model.layout import new_id
from gitmem.model.record import StoreName
from gitmem.model.sharing import WORDS, possible_secret_in, shared_reason, shared_record
from gitmem.workspace import Workspace

# A person has read what these bring in, or it was on the branch before.
_CHOSEN = ("publish", "approve", "undo")


def refuse_private_text(workspace: Workspace, act: Act) -> None:
    """For the project store. A new memory would have gone to the private store, so this stops
    the change of a shared one."""
    for record in act.records if act.op not in _CHOSEN else ():
        old = workspace.catalog.in_store("project", record.id)
        if record.kind == "friction" and record.about:  # it only quotes what is shared
            continue
        if workspace.policy_slip and (old is None or old.text != record.text):
            raise StoreError(workspace.policy_slip)
        if act.op != "import" and (kind := possible_secret_in(record, old.record if old else None)):
            raise Refused(
                f"this may hold {kind}, and {record.id} is shared; use a placeholder such as "
                "<secret>, or remember it on its own, which keeps it private"
            )


def split(workspace: Workspace, store: StoreName, act: Act) -> tuple[Act, dict[str, bytes]]:
    """The act as it may be shared, and the files that keep the rest in the private store."""
    if store == "private":
        return replace(act, reason=act.private_reason or act.reason), {}
    # An export is imported as it is, and what is stored already is not this act's to change.
    is_new = {r.id: not workspace.catalog.in_store(store, r.id) for r in act.records}
    new = [r for r in act.records if is_new[r.id] and act.op not in ("import", "undo")]
    quote = next((str(r.extra["quote"]) for r in new if r.extra.get("quote")), None)
    words = Words(act.private_reason or act.reason, quote)
    act = replace(act.including(*map(shared_record, new)), reason=shared_reason(act.reason))
    if words == Words(act.reason):
        return act, {}
    about = act.records[0].id if act.records else "none"
    name = f"{about}/{new_id()}"
    act = replace(act, trailers={**act.trailers, "Words": name})
    return act, {f"{WORDS}/{name}": words.render()}
