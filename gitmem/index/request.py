"""One call of the API: who makes it, and when. This is worked out once, and passed down."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path

from gitmem.index.catalog import Catalog
from gitmem.index.detect_agent import calling_agent
from gitmem.index.ledger.ledger import Ledger
from gitmem.index.workspace import Workspace
from gitmem.records.actor import GITMEM, is_person, parse_actor, person
from gitmem.records.dates import parse_time
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.plan import Plan
from gitmem.records.policy import Policy
from gitmem.records.record import StoreName
from gitmem.store.checkout import Checkout
from gitmem.store.store import Store

_SESSION_VARIABLES = (
    "GITMEM_SESSION",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_THREAD_ID",
    "GEMINI_SESSION_ID",
)


Plans = Sequence[tuple[StoreName, Plan]]


@dataclass
class Act:
    """One thing that somebody did, which may take a commit in each of several stores. The later
    commits name the `first`, so that an undo finds them all.

    `look` is shown the plans before anything is written, and stops the act by raising.
    """

    look: Callable[[Plans], None] | None = None
    first: str | None = None

    def show(self, plans: Plans) -> None:
        if self.look and not self.first:
            self.look(plans)


@dataclass(frozen=True)
class Request:
    workspace: Workspace
    actor: str
    now: datetime
    session: str | None = None
    # The agent that a person dictated this to.
    via: str | None = None
    act: Act | None = None

    def as_one_act(self) -> "Request":
        return self if self.act else replace(self, act=Act())

    def on(self, workspace: Workspace) -> "Request":
        """Return the same request, for another project's memory."""
        return replace(self, workspace=workspace)

    def as_gitmem(self) -> "Request":
        """Return a request for a change that one of gitmem's own rules makes."""
        return Request(self.workspace, GITMEM, self.now)

    @property
    def is_person(self) -> bool:
        return is_person(self.actor)

    @property
    def today(self) -> date:
        return self.now.date()

    @property
    def catalog(self) -> Catalog:
        return self.workspace.catalog

    @property
    def checkout(self) -> Checkout:
        return self.workspace.checkout

    @property
    def folder(self) -> Path:
        return self.workspace.folder

    @property
    def ledger(self) -> Ledger:
        return self.workspace.ledger

    @property
    def policy(self) -> Policy:
        return self.workspace.policy

    @property
    def stores(self) -> dict[StoreName, Store]:
        return self.workspace.stores


def require_person(request: Request, verb: str) -> None:
    if not request.is_person:
        raise Refused(f"only a person can {verb}", "ask one to run this command")


def current_actor(checkout: Checkout) -> str:
    if given := os.environ.get("GITMEM_ACTOR"):
        try:
            return parse_actor(given)
        except InvalidInput as error:
            raise error.within("GITMEM_ACTOR: ") from None
    if agent := calling_agent():
        return f"agent:{agent}"
    return person(checkout.user[0])


def agents_actor(name: str) -> str:
    """Return the actor for an entry point that only agents use. It can never be a person."""
    given = os.environ.get("GITMEM_ACTOR", "")
    return parse_actor(given if given.lower().startswith("agent:") else f"agent:{name}")


def current_time() -> datetime:
    if not (given := os.environ.get("GITMEM_NOW")):
        return datetime.now(UTC).replace(microsecond=0)
    try:
        moment = parse_time(given)
    except InvalidInput as error:
        raise error.within("GITMEM_NOW: ") from None
    if not 1971 <= moment.year < 2100:
        raise InvalidInput("GITMEM_NOW: git can only date commits from 1971 to 2099")
    return moment


def current_session() -> str | None:
    return next((os.environ[name] for name in _SESSION_VARIABLES if os.environ.get(name)), None)
