"""What a verdict is given on: a proposal, a friction or a memory, as the person sees it."""

from dataclasses import dataclass

from gitmem.inbox import choices, effects, items
from gitmem.inbox.choices import Choice
from gitmem.inbox.items import Item
from gitmem.index.request import Request
from gitmem.records.errors import NotFound, Refused
from gitmem.records.record import Entry, Record
from gitmem.records.result import JsonResult
from gitmem.team import pending, review
from gitmem.team.review import Proposal


@dataclass(frozen=True)
class Matter(JsonResult):
    """`item` is None for a memory that is not in the inbox. `about` are the stored memories that it
    concerns, and `texts` those whose words a verdict may change. `checksum` covers all of that."""

    id: str
    item: Item | None
    proposal: Proposal | None
    about: tuple[Entry, ...]
    texts: tuple[Record, ...]
    choices: tuple[Choice, ...]
    checksum: str


def checksum_of(record: Record) -> str:
    """That of a matter which is one memory."""
    return effects.digest(None, [effects.content(record)])


def _of_proposal(request: Request, name: str, item: Item | None) -> Matter:
    workspace = request.workspace
    proposal = review.find(workspace, name)
    asked = pending.read(workspace.stores[proposal.store], proposal.name, proposal.commit)
    try:
        planned, can_approve = review.approval(workspace, proposal, "").records, True
    except Refused:
        planned, can_approve = (), False
    texts = review.rewordable(workspace, proposal.store, planned)
    rule = asked.whole.message.trailers.get("Rule")
    offered = choices.of_proposal(rule, can_approve=can_approve, can_reword=bool(texts))
    about = tuple(filter(None, map(request.catalog.get, proposal.ids)))
    checksum = effects.digest(proposal.commit, [effects.content(e.record) for e in about])
    return Matter(proposal.name, item, proposal, about, tuple(texts), tuple(offered), checksum)


def _of_memory(request: Request, entry: Entry, item: Item | None) -> Matter:
    about: tuple[Entry, ...] = (entry,)
    offered = choices.of_memory(entry.record)
    if entry.record.kind == "friction":
        if entry.record.status != "open":
            raise Refused(f"{entry.id} has been settled already", f"see `gitmem why {entry.id}`")
        about = tuple(filter(None, map(request.catalog.get, entry.record.about)))
        offered = choices.of_friction(about)
    texts = tuple(one.record for one in about) if len(about) == 1 else ()
    checksum = effects.digest(None, [effects.content(one.record) for one in about])
    own = choices.BY_KIND.get(item.kind) if item else None
    return Matter(entry.id, item, None, about, texts, own or tuple(offered), checksum)


def find(request: Request, asked: str) -> Matter:
    """By a memory's id or a proposal's name, or the start of either."""
    waiting = {item.id: item for item in items.inbox(request.workspace, request.now)}
    asked = asked.strip()
    item = waiting.get(asked)
    if item and item.kind in ("proposal", "suggestion"):
        return _of_proposal(request, asked, item)
    try:
        entry = request.catalog.find(asked)
    except NotFound:
        name = review.find(request.workspace, asked).name
        return _of_proposal(request, name, waiting.get(name))
    return _of_memory(request, entry, waiting.get(entry.id))
