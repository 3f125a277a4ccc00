"""The actor is whoever makes a change. It is written `human:NAME` or `agent:NAME`."""

import re

from gitmem.records.errors import InvalidInput

# The actor of a change that one of gitmem's own rules makes, without being asked.
GITMEM = "agent:gitmem"
AGENT_EMAIL = "agent@gitmem.invalid"

_ACTOR = re.compile(r"(human|agent):\s*([^\x00-\x1f\x7f-\x9f<>\u2028\u2029]{1,200})", re.IGNORECASE)


def parse_actor(text: str) -> str:
    match = _ACTOR.fullmatch(text.strip())
    if not match:
        raise InvalidInput(f"{text!r} is not an actor", "write human:NAME or agent:NAME")
    return f"{match[1].lower()}:{match[2]}"


def person(name: str) -> str:
    """Turn a user's name from git into an actor."""
    return "human:" + (" ".join(re.sub(r"[\x00-\x1f\x7f-\x9f<>]", " ", name).split()) or "unknown")


def is_person(actor: str) -> bool:
    return actor.startswith("human:")


def actor_name(actor: str) -> str:
    return actor.partition(":")[2]
