"""Find a failed command's output in an agent's report. The report is pushed at once, and output
can hold anything: an address, a customer's data, a password."""

from collections.abc import Sequence

from gitmem.caller import Caller
from gitmem.model.entry import Entry
from gitmem.recall.receipts import conversation_of
from gitmem.workspace import Workspace

# A shorter match may be chance, or the agent's own words.
_SHORTEST = 24


def _without(reason: str, output: str, note: str, memory: str) -> str:
    """Each stretch of the reason that the output has too gives way to the note."""
    pieces = {output[at : at + _SHORTEST] for at in range(len(output) - _SHORTEST + 1)}
    spans: list[list[int]] = []
    for at in range(len(reason) - _SHORTEST + 1):
        if (piece := reason[at : at + _SHORTEST]) in pieces and piece not in memory:
            if spans and at <= spans[-1][1]:
                spans[-1][1] = at + _SHORTEST
            else:
                spans.append([at, at + _SHORTEST])
    for start, end in reversed(spans):
        reason = f"{reason[:start]} {note} {reason[end:]}"
    return reason


def removed(workspace: Workspace, caller: Caller, reason: str, about: Sequence[Entry]) -> str:
    """What a person types is their own choice, and stays as it is."""
    if caller.is_person:
        return reason
    ids = {entry.id for entry in about}
    suspicions = [one for one in workspace.ledger.suspicions.all() if one.id in ids]
    conversation = conversation_of(workspace, caller)
    seen = [*(one.evidence for one in suspicions), *(conversation.outputs if conversation else ())]
    used = "".join(f" that used `{one.used}`" for one in suspicions[:1])
    note = f"(the output of a command{used})"
    folded_reason, output = " ".join(reason.split()), " ".join("\n".join(seen).split())
    cleaned = _without(folded_reason, output, note, " ".join(entry.text for entry in about))
    return reason if cleaned == folded_reason else " ".join(cleaned.split())
