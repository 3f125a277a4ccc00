"""Who is calling, and when. Doors work this out once, and it is passed down from there."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime

from gitmem.agent_signs import calling_agent
from gitmem.errors import InvalidInput, Refused
from gitmem.model.actor import is_person, parse_actor, person
from gitmem.model.dates import parse_time
from gitmem.store.code import Checkout

_SESSION_MARKS = (
    "GITMEM_SESSION",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_THREAD_ID",
    "GEMINI_SESSION_ID",
)


@dataclass(frozen=True)
class Caller:
    actor: str
    now: datetime
    session: str | None = None
    # The agent that a person dictated this to.
    via: str | None = None

    @property
    def is_person(self) -> bool:
        return is_person(self.actor)


def require_person(caller: Caller, verb: str) -> None:
    if not caller.is_person:
        raise Refused(f"only a person can {verb}; ask one to run this command")


def current_actor(checkout: Checkout) -> str:
    if given := os.environ.get("GITMEM_ACTOR"):
        try:
            return parse_actor(given)
        except InvalidInput as error:
            raise InvalidInput(f"GITMEM_ACTOR: {error}") from None
    if agent := calling_agent():
        return f"agent:{agent}"
    return person(checkout.user[0])


def agents_actor(name: str) -> str:
    """For a door that only agents use. Nothing can make it a person's."""
    given = os.environ.get("GITMEM_ACTOR", "")
    return parse_actor(given if given.lower().startswith("agent:") else f"agent:{name}")


def current_time() -> datetime:
    if not (given := os.environ.get("GITMEM_NOW")):
        return datetime.now(UTC).replace(microsecond=0)
    try:
        moment = parse_time(given)
    except InvalidInput as error:
        raise InvalidInput(f"GITMEM_NOW: {error}") from None
    if not 1971 <= moment.year < 2100:
        raise InvalidInput("GITMEM_NOW: git can only date commits from 1971 to 2099")
    return moment


def current_session() -> str | None:
    return next((os.environ[mark] for mark in _SESSION_MARKS if os.environ.get(mark)), None)
