"""The last step before a commit that can leave the machine: take out what nobody chose to share."""

from dataclasses import replace

from gitmem.audit.private_words import Words
from gitmem.caller import Caller
from gitmem.errors import Refused, StoreError
from gitmem.model.audit import Act
from gitmem.model.layout import new_id
from gitmem.model.record import Record, StoreName
from gitmem.model.secrets import field_lines
from gitmem.model.sharing import (
    WORDS,
    possible_secret_in,
    quotations_in,
    shared_reason,
    shared_record,
)
from gitmem.workspace import Workspace
from gitmem.write import pasted

# A person has read what these bring in, or it was on the branch before.
_CHOSEN = ("publish", "approve", "undo")
_MOST_NAMED = 20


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


def doubt(workspace: Workspace, caller: Caller, record: Record) -> str | None:
    """What a new memory may hold, that keeps it in the private store."""
    if pasted.has_personal_output(workspace, caller, [record.text, *field_lines(record.extra)]):
        return "personal details from a command's output"
    return possible_secret_in(record)


def shareable_reason(workspace: Workspace, caller: Caller, reason: str, own: str) -> str:
    """`own` is the text of the memories that it is about."""
    quotes = [line.partition(': "')[2] for line in quotations_in(reason)]
    reason = pasted.without_prompts(workspace, caller, shared_reason(reason), own, quotes)
    return pasted.without_output(workspace, caller, reason, own)


def split(
    workspace: Workspace, caller: Caller, store: StoreName, act: Act
) -> tuple[Act, dict[str, bytes]]:
    """The act as it may be shared, and the files that keep the rest in the private store."""
    if store == "private":
        return replace(act, reason=act.private_reason or act.reason), {}
    # An export is imported as it is, and what is stored already is not this act's to change.
    is_new = {r.id: not workspace.catalog.in_store(store, r.id) for r in act.records}
    new = [r for r in act.records if is_new[r.id] and act.op not in ("import", "undo")]
    quote = next((str(r.extra["quote"]) for r in new if r.extra.get("quote")), None)
    words = Words(act.private_reason or act.reason, quote)
    own = " ".join(record.text for record in act.records[:_MOST_NAMED])
    # What a rule writes holds nothing from a conversation.
    reason = (
        shared_reason(act.reason)
        if act.rule
        else shareable_reason(workspace, caller, act.reason, own)
    )
    act = replace(act.including(*map(shared_record, new)), reason=reason)
    if words == Words(act.reason):
        return act, {}
    about = act.records[0].id if act.records else "none"
    name = f"{about}/{new_id()}"
    act = replace(act, trailers={**act.trailers, "Words": name})
    return act, {f"{WORDS}/{name}": words.render()}
