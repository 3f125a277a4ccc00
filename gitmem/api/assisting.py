"""The part of the API that serves agents: context, hooks, wrap-ups, and a view of what loads."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gitmem import patience
from gitmem.acts import exporting, skills, wrapping_up
from gitmem.acts.wrapping_up import WrappedUp
from gitmem.api.handle import AnyPath, Handle, several, up_to_date
from gitmem.caller import Caller, agents_actor
from gitmem.context import asking, inspecting
from gitmem.context.asking import Occasion
from gitmem.context.inspecting import Inspection
from gitmem.context.reader import Context
from gitmem.conversation import explaining, following
from gitmem.conversation.explaining import Delivery
from gitmem.errors import Refused
from gitmem.hosts import events, replies
from gitmem.hosts.events import Happening
from gitmem.hosts.exporting import Exported
from gitmem.hosts.profiles import profile_of
from gitmem.hosts.replies import Reply
from gitmem.learn import comparing
from gitmem.ledger import activity
from gitmem.model.fields import parse_store
from gitmem.model.record import StoreName
from gitmem.model.wrap_up import WrapUp, meant


def _topic(given: str | None) -> str | None:
    return given or os.environ.get("GITMEM_TOPIC")


class Assisting(Handle):
    @up_to_date
    def context(
        self,
        *,
        paths: AnyPath | Sequence[AnyPath] = (),
        when: str | Sequence[str] = (),
        prompt: str | None = None,
        topic: str | None = None,
        modes: str | Sequence[str] = (),
    ) -> Context:
        """The core, or else what these files, moments, modes and this prompt call for.

        Within a session, nothing is given twice, and what no longer holds is taken back.
        """
        occasion = Occasion(several(paths), several(when), prompt, _topic(topic), several(modes))
        return asking.context(self._workspace, self._caller(), occasion)

    @up_to_date
    def inspect(
        self,
        *,
        paths: AnyPath | Sequence[AnyPath] = (),
        when: str | Sequence[str] = (),
        prompt: str | None = None,
        topic: str | None = None,
        agent: str | None = None,
    ) -> Inspection:
        """What loads where and what it costs, and why each memory would or would not load.

        With `agent`, what that program loads from its own files is left out.
        """
        occasion = Occasion(several(paths), several(when), prompt, _topic(topic))
        host = agent and profile_of(agent).name
        return inspecting.inspect(self._workspace, self._caller(), occasion, host)

    @up_to_date
    def delivery(self, id: str, session: str) -> Delivery:
        """Whether that conversation was shown this memory, and if not, why not."""
        return explaining.delivery(self._workspace, self._workspace.catalog.find(id), session)

    def hook(self, agent: str, event: Mapping[str, Any]) -> dict[str, Any]:
        """Answer one hook event, in that agent's own form. Empty where there is nothing to say."""
        if (happening := events.parse(agent, event)) is None:
            return {}
        with patience.hurried():
            return replies.render(happening, self._follow(happening))

    @up_to_date
    def _follow(self, happening: Happening) -> Reply:
        caller = Caller(agents_actor(happening.agent), self._now(), happening.session)
        return following.follow(self._workspace, caller, happening, _topic(None))

    @up_to_date
    def wrap_up(
        self,
        *,
        did: str | None = None,
        failed: str | None = None,
        fix: str | None = None,
        next_time: str | None = None,
        next_actions: str | Sequence[str] = (),
        store: StoreName | None = None,
    ) -> WrappedUp:
        """Close a piece of work with its lesson. With no `next_time` and no `fix` there is none."""
        said = WrapUp(*map(meant, (did, failed, fix, next_time)))
        actions = list(dict.fromkeys(filter(None, map(meant, several(next_actions)))))
        home = store and parse_store(store)
        return wrapping_up.wrap_up(self._workspace, self._caller(), said, actions, home)

    @up_to_date
    def export_to_agents(self, file: AnyPath = "AGENTS.md", *, dry_run: bool = False) -> Exported:
        """For agents without hooks: keep a marked block in `file`, with rule files and skills."""
        if not dry_run:
            comparing.compare_a_few(self._workspace, self._caller())
            skills.hand_over_to_git(self._workspace)
        return exporting.to_agent_files(
            self._workspace, Path(file), self._now().date(), dry_run=dry_run
        )

    @up_to_date
    def pause(self) -> bool:
        """Stop all capture in this clone. Memory is still served. False if it was paused."""
        return activity.set_paused(self._workspace.folder, paused=True)

    @up_to_date
    def resume(self) -> bool:
        """Capture again. For people only. False if it was not paused."""
        if not self._caller().is_person:
            raise Refused("only a person can switch capture on again; ask them to run this")
        return activity.set_paused(self._workspace.folder, paused=False)
