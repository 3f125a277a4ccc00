"""What `sync` must ask a person before it pushes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, cast

from gitmem.audit.events import revisions
from gitmem.caller import Caller
from gitmem.model.fields import choice
from gitmem.model.secrets import without_secrets
from gitmem.model.text import count, one_line
from gitmem.store import history
from gitmem.store.history import Commit
from gitmem.store.remote import Remote
from gitmem.store.store import BRANCH, Store
from gitmem.team import older_commits, rewinds, unpushed
from gitmem.team.unpushed import pushed_tips
from gitmem.workspace import Workspace

Answer = Literal["share", "keep-back"]
Confirm = Callable[[str], bool]

_MOST_LINES = 40


@dataclass(frozen=True)
class Question:
    """`lines` show what would leave. One that `needs_answer` is not settled by merely syncing."""

    matter: str
    lines: tuple[str, ...]
    needs_answer: bool
    keep_back: Callable[[], None]

    @property
    def stop(self) -> str:
        return (
            f"{self.matter}; a person must look at `gitmem sync`, and then run it with --share to "
            "send that, or with --keep-back to keep it on this machine and send the rest"
        )


def parse_answer(answer: str | None) -> Answer | None:
    return None if answer is None else cast(Answer, choice(Answer)(answer))


def _listed(lines: Sequence[str]) -> tuple[str, ...]:
    more = len(lines) - _MOST_LINES
    return (*lines[:_MOST_LINES], *([f"and {more:,} more: see `gitmem log`"] if more > 0 else []))


def about_lost_commits(
    workspace: Workspace,
    caller: Caller,
    store: Store,
    remote: Remote,
    lost: Sequence[Commit],
    theirs: str | None,
) -> Question | None:
    if not lost:
        return None
    matter = (
        f"{BRANCH} was {'force-pushed' if theirs else 'deleted'} on {remote.label}, perhaps to "
        f"remove a secret, and this clone would send {count(len(lost), 'commit')} back"
    )
    lines = [f"{c.oid[:10]} {one_line(without_secrets(c.message.subject), 100)}" for c in lost]
    return Question(
        matter, _listed(lines), True, lambda: rewinds.drop(workspace, caller, store, lost, theirs)
    )


def about_older_commits(
    workspace: Workspace, caller: Caller, store: Store, remote: Remote, tips: Iterable[str]
) -> Question | None:
    pushed = (f"^{tip}" for tip in pushed_tips(store))
    without_version = ("--invert-grep", "--grep=^Gitmem-Version: ", "--no-merges")
    older = older_commits.among(history.commits(store.git, *without_version, *tips, *pushed))
    if not older:
        return None
    found = older_commits.read(workspace, store, remote, older)
    holding = ", with words that nobody chose to share" if found.private else ""
    matter = f"an earlier gitmem left {count(len(older), 'unpushed commit')}{holding}"
    return Question(
        matter,
        (*_listed(found.lines), *(f"it holds {line}" for line in found.private)),
        bool(found.private),
        lambda: older_commits.clean(workspace, caller, store, found),
    )


def about_private_memories(workspace: Workspace, caller: Caller, store: Store) -> Question | None:
    """Those that the policy came to keep private after they were written, and before a push."""
    if store.name != "project" or not workspace.policy.has_private_settings:
        return None
    unshared = list(
        history.commits(store.git, store.tip() or "", *(f"^{t}" for t in pushed_tips(store)))
    )
    records = [
        revision.after
        for commit in unshared
        if commit.message.trailers.get("Op") not in ("publish", None)
        for revision in revisions(store, commit)
        if revision.after and not revision.before and workspace.policy.keeps_private(revision.after)
    ]
    if not records:
        return None

    def keep_back() -> None:
        ids = [record.id for record in records]
        unpushed.keep_privately(workspace, caller, ids, "The policy keeps it private.")
        cleaner = unpushed.WithoutMemories(unpushed.traces_of(store, ids, unshared))
        unpushed.rewrite(workspace, store, cleaner)

    some = count(len(records), "unpushed memory", "unpushed memories")
    matter = f"the policy now keeps {some} private"
    lines = [f"{record.id} {one_line(record.text, 100)}" for record in records]
    return Question(matter, _listed(lines), True, keep_back)


def is_settled(
    question: Question, caller: Caller, answer: Answer | None, confirm: Confirm | None
) -> bool:
    if not caller.is_person:
        return False
    if answer == "keep-back":
        question.keep_back()
    if answer:
        return True
    if confirm:
        return confirm("\n  ".join([f"{question.matter}:", *question.lines]))
    return not question.needs_answer
