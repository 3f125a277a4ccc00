"""What `gitmem status` lists as open: the inbox, each item with its commands, and reminders."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from gitmem.inbox.items import Item
from gitmem.index.workspace import Workspace
from gitmem.learning import improve
from gitmem.store import history

_RECENT = timedelta(days=14)


@dataclass(frozen=True)
class OpenLoop:
    """Something that is waiting to be settled. `kind` is that of an item of the inbox, or else
    improve, job, hook or outcomes."""

    kind: str
    id: str
    text: str


def _commands(item: Item) -> list[str]:
    """The usual ways to settle it."""
    id, resolve, why = item.id, f"resolve {item.id}", "--why REASON"
    if item.kind == "friction" and len(item.ids) == 2:
        return [f"{resolve} kept --keep {side} {why}" for side in item.ids]
    if item.kind in ("friction", "quarantine") and item.ids:
        return [f"revalidate {item.ids[0]} {why}", f"retire {item.ids[0]} {why}"]
    return {
        "decision": [f"decide {id} {why}"],
        "prediction": [f"{resolve} right {why}", f"{resolve} wrong {why}"],
        "hold": [f"{resolve} released {why}", f"{resolve} renewed --until DATE {why}"],
        "guard": [f"guards drop {id}"],
    }.get(item.kind, [f"review show {id}"])


def _loop(item: Item) -> OpenLoop:
    ways = " or ".join(f"`gitmem {way}`" for way in _commands(item))
    text = f"{item.state.rstrip('.')}: {item.summary.rstrip('.')}; settle it with {ways}"
    return OpenLoop("proposal" if item.kind == "suggestion" else item.kind, item.id, text)


def _no_outcomes(workspace: Workspace, now: datetime) -> Iterator[OpenLoop]:
    """A reminder if no outcome was reported recently, since trust only changes through outcomes."""
    store, since = workspace.stores["project"], now - _RECENT
    tip = store.tip() or ""
    if not history.tip_at(store.git, tip, since):
        return
    lately = (
        "-1",
        "--format=%H",
        f"--max-age={int(since.timestamp())}",
        "--grep=^Gitmem-Outcome: ",
    )
    if not store.git.text("log", *lately, tip):
        yield OpenLoop(
            "outcomes",
            "",
            f"none has been reported in {_RECENT.days} days; "
            "say which memories helped or misled with `gitmem outcome`",
        )


def open_loops(workspace: Workspace, now: datetime, inbox: Sequence[Item]) -> list[OpenLoop]:
    return [
        *map(_loop, inbox),
        *(
            OpenLoop("improve", id, "waits for a revision; give one with `gitmem improve`")
            for id in improve.unfinished(workspace)
        ),
        *_no_outcomes(workspace, now),
    ]
