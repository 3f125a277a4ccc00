"""Gather what goes into one addition to an agent's context, and the verdict on each memory."""

from collections.abc import Mapping, Sequence

from gitmem.index.ledger.conversations import Load, Verdict
from gitmem.index.workspace import Workspace
from gitmem.recall.context import frame
from gitmem.recall.context.agent_files import HostFiles
from gitmem.recall.gate import Gate
from gitmem.recall.rank import Candidate, Packer, Shortlist
from gitmem.recall.show import Warnings
from gitmem.records.record import Entry

# For the frame, its heading, and the line that says how many were left out.
_OVERHEAD = 200


class Loading:
    """`in_context` is what the reader has been told already, and `host` what it loads itself."""

    def __init__(
        self,
        workspace: Workspace,
        gate: Gate,
        in_context: Mapping[str, Load],
        host: HostFiles,
        room: int,
    ) -> None:
        self.workspace, self.gate, self.host = workspace, gate, host
        self.today = gate.today
        self.loads: list[Load] = []
        self._told = {id: load.verdict for id, load in in_context.items()}
        self._at_moments = {id for id, load in in_context.items() if load.via == "moment"}
        self._room = self._whole_room = room - _OVERHEAD
        self._items: list[str] = []
        self._notices: list[str] = []
        self._shortlist = Shortlist(gate)
        self._warnings = Warnings(workspace.checkout, gate)

    def ids(self, *verdicts: Verdict) -> list[str]:
        return list(dict.fromkeys(load.id for load in self.loads if load.verdict in verdicts))

    def is_new(self, id: str) -> bool:
        return id not in self._told

    def judge(self, id: str, verdict: Verdict, via: str, detail: str = "") -> None:
        self.loads.append(Load(id, verdict, via, detail))
        if verdict in ("shown", "warned"):
            self._told[id] = verdict

    def _fits(self, line: str) -> bool:
        if fits := frame.size(line) < self._room:
            self._room -= frame.size(line) + 1
        return fits

    def say(self, text: str) -> bool:
        """A word from gitmem itself. False if there is no room for it."""
        return self.say_all([frame.notice(text)])

    def say_all(self, lines: Sequence[str]) -> bool:
        if fits := self._fits("\n".join(lines)):
            self._notices += lines
        return fits

    def offer(self, entry: Entry, via: str, detail: str = "") -> None:
        """A memory that has not been through the gate."""
        if place := self._shortlist.admit(Candidate(entry, {})):
            disputes = Packer(self._shortlist).warnings(place)
            warnings = [*self._warnings.about(place.entry.record), *place.warnings, *disputes]
            self.serve(place.entry, via, detail, warnings, place.rewordings)
        else:
            self.withhold(entry, via)

    def serve(
        self,
        entry: Entry,
        via: str,
        detail: str,
        warnings: Sequence[str],
        rewordings: Sequence[str],
    ) -> None:
        # A hold matters most at the very act, however long it has been in the context.
        is_reminder = (
            entry.record.kind == "hold" and via == "moment" and entry.id not in self._at_moments
        )
        if "shown" in map(self._told.get, (entry.id, *rewordings)) and not is_reminder:
            self.judge(entry.id, "held", via, detail)
        elif (file := self.host.holding(entry.record)) and not warnings:
            self.judge(entry.id, "host", via, file)
        elif self._fits(line := frame.item(entry.record, warnings)):
            self._items.append(line)
            self.judge(entry.id, "shown", via, detail)
        elif (via == "moment" or frame.size(line) > self._whole_room) and self._fits(
            pointer := frame.pointer(entry.record)
        ):
            self._items.append(pointer)
            self.judge(entry.id, "shown", via, detail)
        else:
            self.judge(entry.id, "cut", via)

    def withhold(self, entry: Entry, via: str) -> None:
        """Only a failure is worth a line, or the agent would find it out again for itself."""
        reason = self.gate.why_withheld(entry) or ""
        if self.gate.has_failed(entry):
            self.warn(entry, via, reason)
        else:
            self.judge(entry.id, "withheld", via, reason)

    def warn(self, entry: Entry, via: str, reason: str) -> None:
        """Tell the agent, once, not to rely on a memory. Its text is left out on purpose."""
        if self._told.get(entry.id) == "warned":
            return
        was_shown = self._told.get(entry.id) == "shown"
        subject = f"{entry.id}, shown earlier," if was_shown else entry.id
        text = f"Do not rely on {subject}: {reason}".replace(",:", ":")
        if file := self.host.holding(entry.record):
            text += f". {file} still holds it (from {self.host.opening(entry.record)!r}); "
            text += "ignore that line, and tell the user"
        if self.say(text):
            self.judge(entry.id, "warned", via, reason)

    def text(self) -> str:
        cut = len(set(self.ids("cut")) - set(self.ids("shown")))
        items = [frame.RECALLED, *self._items] if self._items else []
        return frame.framed([*items, *self._notices, *[frame.left_out(cut)] * bool(cut)])
