"""What a conversation says of itself at its end."""

import re
from dataclasses import dataclass

from gitmem.model.text import tidy

# The topic of an open note that the next conversation should pick up.
NEXT_ACTION = "next action"

_NOTHING = re.compile(
    r"(n/?a|none|no|nil|null|-+|(nothing|no (new )?lessons?)( (new|much|special|notable|was|to"
    r"|learn(ed|t)?|report|add|note|change|record|failed|went wrong|here|this time|today))*)?"
)
_OPENING = re.compile(r"^next time[,:]?\s+(\S)", re.IGNORECASE)


def meant(text: str | None) -> str:
    """Empty for "nothing learned" and its like."""
    text = tidy(text or "")
    return "" if _NOTHING.fullmatch(text.strip(" .!\"'()").lower()) else text


@dataclass(frozen=True)
class WrapUp:
    did: str
    failed: str
    fix: str
    next_time: str

    @property
    def lesson(self) -> str:
        """The advice alone, so that the same advice from another day is known for the same."""
        if self.next_time:
            return _OPENING.sub(lambda match: match[1].upper(), self.next_time)
        return (
            f"{self.failed.rstrip('.')}. The fix: {self.fix}"
            if self.failed and self.fix
            else self.fix
        )

    @property
    def fields(self) -> dict[str, str]:
        """`failed` is the time of a bad outcome, so what failed goes under `trouble`."""
        details = {"trouble": self.failed, "fix": self.fix} if self.next_time else {}
        return {name: text for name, text in {"did": self.did, **details}.items() if text}
