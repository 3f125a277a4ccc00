"""The part of the API that concerns a team: sync, review, the check and its hooks."""

from collections.abc import Callable, Sequence

from gitmem.acts import purging, skills
from gitmem.acts.change import Change
from gitmem.acts.purging import Purged
from gitmem.api.handle import Handle, up_to_date
from gitmem.caller import require_person
from gitmem.model.fields import parse_store
from gitmem.model.record import StoreName
from gitmem.team import checking, guarding, hooks, publishing, review, sync
from gitmem.team.checking import Checked
from gitmem.team.hooks import Installed
from gitmem.team.questions import Answer, parse_answer
from gitmem.team.review import Proposal
from gitmem.team.sync import Synced


class Teamwork(Handle):
    @up_to_date
    def sync(
        self,
        remote: str | None = None,
        *,
        store: StoreName = "project",
        push: bool = True,
        confirm: Callable[[str], bool] | None = None,
        answer: Answer | None = None,
    ) -> Synced:
        """Fetch, merge and push. Nothing goes to a remote until a person has synced with it.

        That first time, `confirm` is told what will leave the machine, and may say no. Where the
        result is `stopped`, a person gives the `answer` "share" or "keep-back".
        """
        synced = sync.sync(
            self._workspace,
            self._caller(),
            remote,
            store=parse_store(store),
            push=push,
            confirm=confirm,
            answer=parse_answer(answer),
        )
        self._deliver()
        return synced

    def _deliver(self) -> None:
        """What has just come into force reaches the agents' files and the git hook."""
        self._workspace.catch_up()
        skills.deliver(self._workspace, self._now().date())
        guarding.note_whether_guarded(self._workspace)

    @up_to_date
    def publish(self, id: str, *, why: str | None = None) -> Change:
        """Move a private memory to the project store, without its history. For people only."""
        id, written = publishing.publish(self._workspace, self._caller(), id, why)
        return Change.of(id, "published", written)

    @up_to_date
    def purge(self, id: str, *, why: str | None = None) -> Purged:
        """Take a memory out of history, here and on the remote, by a forced push. For people only.

        It cannot be undone. The result says where the text may still be.
        """
        return purging.purge(self._workspace, self._caller(), id, why)

    @up_to_date
    def proposals(self, name: str | None = None) -> Sequence[Proposal]:
        """What waits for approval, oldest first, or the one with this name. For people only."""
        require_person(self._caller(), "review proposals")
        return (
            review.proposals(self._workspace)
            if name is None
            else [review.find(self._workspace, name)]
        )

    @up_to_date
    def approve(self, name: str, *, why: str | None = None) -> Change:
        """Put a proposal in force. For people only. The result's `id` is its name."""
        proposal, written = review.approve(self._workspace, self._caller(), name, why)
        self._deliver()
        return Change.of(proposal.name, "approved", written)

    @up_to_date
    def decline(self, name: str, *, why: str) -> Change:
        """Turn a proposal down, so that it is not made again. For people only."""
        proposal, written = review.decline(self._workspace, self._caller(), name, why)
        return Change.of(proposal.name, "declined", written)

    @up_to_date
    def push_proposals(
        self,
        name: str | None = None,
        *,
        remote: str | None = None,
        together: bool = False,
        confirm: Callable[[str], bool] | None = None,
        answer: Answer | None = None,
    ) -> Synced:
        """Sync, publish one proposal's branch or all, and open their pull requests.

        With `together`, all go out as one.
        """
        return publishing.push_proposals(
            self._workspace,
            self._caller(),
            name,
            remote,
            confirm,
            together=together,
            answer=parse_answer(answer),
        )

    def check(self, range: str | None = None, *, as_proposal: bool = False) -> Checked:
        """Judge commits by the policy: `A..B`, or by default what is staged or not yet shared.

        With `as_proposal`, a person's approval is taken as given.
        """
        with self._lock:
            return checking.commits(self._workspace, self._caller(), range, as_proposal=as_proposal)

    def check_hook(self, hook: str, argument: str | None = None, stdin: str = "") -> Checked:
        """Do the work of one of gitmem's git hooks, on what git handed to it."""
        with self._lock:
            return checking.for_hook(self._workspace, self._caller(), hook, argument, stdin)

    def install_hooks(self, *, server: bool = False) -> Installed:
        """Install the git hooks beside any others, or with `server`, pre-receive."""
        if not server and self._workspace.stores["project"].tip():
            self._deliver()
        return hooks.install(self._workspace.checkout, server=server)

    def uninstall_hooks(self) -> Installed:
        """For people only."""
        require_person(self._caller(), "remove the hooks")
        return hooks.uninstall(self._workspace.checkout)
