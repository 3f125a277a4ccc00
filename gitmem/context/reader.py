"""One context of one conversation: what it holds already, and what is added to it."""

from dataclasses import dataclass, replace

from gitmem.caller import Caller
from gitmem.context import core, frame, occasions
from gitmem.context.loading import Loading
from gitmem.hosts.native import HostFiles
from gitmem.ledger import activity
from gitmem.ledger.loads import Load
from gitmem.model.dates import format_time
from gitmem.workspace import Workspace

# What loads unasked comes many times in a conversation, so it gets less than the host allows.
ADDITION_BYTES = 6_000


@dataclass(frozen=True)
class Context:
    """`ids` are the memories in `text`. `omitted` counts those that did not fit."""

    text: str
    ids: tuple[str, ...]
    omitted: int

    def to_json(self) -> dict[str, object]:
        return {"text": self.text, "ids": list(self.ids), "omitted": self.omitted}


class Reader:
    """`name` tells a sub-agent from the main one. With no session, nothing is remembered."""

    def __init__(
        self, workspace: Workspace, caller: Caller, host: HostFiles, name: str = ""
    ) -> None:
        self.workspace, self.caller, self.host, self.name = workspace, caller, host, name
        self.today = caller.now.date()
        self.is_capturing = not activity.is_paused(workspace.folder)

    def in_context(self) -> dict[str, Load]:
        session = self.caller.session
        return self.workspace.ledger.loads.in_context(session, self.name) if session else {}

    def loading(self, room: int = ADDITION_BYTES) -> Loading:
        return Loading(self.workspace, self.today, self.in_context(), self.host, room)

    def with_core(
        self, topic: str | None = None, cap: int = frame.HOST_BYTES
    ) -> tuple[str, Loading]:
        """The core, and the addition that follows it."""
        chosen = core.choose(self.workspace, self.today, self.host, topic)
        loading = self.loading(cap - frame.size(chosen.text) - 1)
        occasions.after_core(loading, chosen)
        return chosen.text, loading

    def deliver(self, loading: Loading, before: str = "") -> Context:
        """Put on record that the reader has this now."""
        self.workspace.ledger.marks.note_days([self.today])
        in_front = loading.ids("shown", "held", "host")
        self.workspace.ledger.hits.note_shown(in_front, self.today)
        if self.caller.session:
            now = format_time(self.caller.now)
            loads = [
                x if self.is_capturing or x.via != "path" else replace(x, detail="")
                for x in loading.loads
            ]
            self.workspace.ledger.loads.note(self.caller.session, self.name, loads, now)
        for load in loading.loads:
            if load.via in ("path", "moment") and load.verdict in ("shown", "held", "host"):
                has_place = load.via == "path" and load.verdict != "host"
                self.count_hit(load.id, load.via, load.detail if has_place else None)
        shown = loading.ids("shown")
        text = "\n".join(filter(None, [before, loading.text()]))
        return Context(
            text,
            tuple(id for id in shown if not id.startswith("mode:")),
            len(set(loading.ids("cut")) - set(shown)),
        )

    def count_hit(self, id: str, how: str, place: str | None = None) -> None:
        if self.is_capturing:
            session = self.caller.session or self.caller.actor
            self.workspace.ledger.hits.note([id], self.today, session, how, place)
