"""What a conversation says of itself at its end."""

import re
from dataclasses import dataclass

from gitmem.model.text import tidy

# The topic of an open note that the next conversation should pick up.
NEXT_ACTION = "next action"

_NOTHING = re.compile(
    r"(n/?a|none|no|nil|null|-+|(nothing|no (new )?lessons?)( (new|much|special|notable|in particular"
    r"|was|to|learn(ed|t)?|report|add|note|change|record|failed|went wrong|here|this time|today))*)?"
)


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
        advice = re.sub(r"(?i)^next time[,:]?\s+(?=\S)", "", self.next_time)
        if advice:
            return advice[0].upper() + advice[1:] if re.match(r"[a-z]+ ", advice) and advice != self.next_time else advice
        return f"{self.failed.rstrip('.')}. The fix: {self.fix}" if self.failed and self.fix else self.fix

    @property
    def fields(self) -> dict[str, str]:
        """`failed` is the time of a bad outcome, so what failed goes under `trouble`."""
        details = {"trouble": self.failed, "fix": self.fix} if self.next_time else {}
        return {name: text for name, text in {"did": self.did, **details}.items() if text}
