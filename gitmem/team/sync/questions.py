"""What `sync` must ask a person before it pushes."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, cast

from gitmem.index.request import Request
from gitmem.records.fields import choice
from gitmem.records.layout import is_memory_path, kind_of_path
from gitmem.records.secrets.scan import without_secrets
from gitmem.records.text import count, one_line
from gitmem.store import history
from gitmem.store.history import Commit
from gitmem.store.remote import Remote
from gitmem.store.revisions import revisions
from gitmem.store.store import BRANCH, Store
from gitmem.team.sync import dropped, old_commits, unpushed
from gitmem.team.sync.unpushed import pushed_tips

Answer = Literal["share", "keep-back"]
Confirm = Callable[[str], bool]

_MOST_LINES = 40


@dataclass(frozen=True)
class Question:
    """A question about what a push would send. `lines` list what that is.

    If it `needs_answer`, running `gitmem sync` without --share or --keep-back does not settle it.
    """

    summary: str
    lines: tuple[str, ...]
    needs_answer: bool
    keep_back: Callable[[], None]

    @property
    def stop_message(self) -> str:
        return (
            f"{self.summary}; a person must look at `gitmem sync`, and then run it with --share to "
            "send that, or with --keep-back to keep it on this machine and send the rest"
        )


def parse_answer(answer: str | None) -> Answer | None:
    return None if answer is None else cast(Answer, choice(Answer)(answer))


def _listed(lines: Sequence[str]) -> tuple[str, ...]:
    more = len(lines) - _MOST_LINES
    if more <= 0:
        return tuple(lines)
    return (*lines[:_MOST_LINES], f"and {more:,} more: see `gitmem log`")


def about_lost_commits(
    request: Request,
    store: Store,
    remote: Remote,
    lost: Sequence[Commit],
    theirs: str | None,
) -> Question | None:
    if not lost:
        return None
    summary = (
        f"{BRANCH} was {'force-pushed' if theirs else 'deleted'} on {remote.label}, perhaps to "
        f"remove a secret, and this clone would send {count(len(lost), 'commit')} back"
    )
    lines = [f"{c.oid[:10]} {one_line(without_secrets(c.message.subject), 100)}" for c in lost]
    return Question(
        summary, _listed(lines), True, lambda: dropped.drop_here(request, store, lost, theirs)
    )


def about_older_commits(
    request: Request, store: Store, remote: Remote, tips: Iterable[str]
) -> Question | None:
    pushed = (f"^{tip}" for tip in pushed_tips(store))
    without_version = ("--invert-grep", "--grep=^Gitmem-Version: ", "--no-merges")
    older = old_commits.among(history.commits(store.git, *without_version, *tips, *pushed))
    if not older:
        return None
    found = old_commits.read(request.workspace, store, remote, older)
    detail = ", with words that nobody chose to share" if found.private else ""
    summary = f"an earlier gitmem left {count(len(older), 'unpushed commit')}{detail}"
    return Question(
        summary,
        (*_listed(found.lines), *(f"it contains {line}" for line in found.private)),
        bool(found.private),
        lambda: old_commits.clean(request, store, found),
    )


def about_private_memories(request: Request, store: Store) -> Question | None:
    """Ask about unpushed memories that a later change of the policy made private."""
    if store.name != "project" or not request.policy.has_private_settings:
        return None
    unshared = list(
        history.commits(store.git, store.tip() or "", *(f"^{t}" for t in pushed_tips(store)))
    )
    records = [
        revision.after
        for commit in unshared
        if commit.message.trailers.get("Op") not in ("publish", None)
        for revision in revisions(store, commit)
        if revision.after and not revision.before and request.policy.keeps_private(revision.after)
    ]
    if not records:
        return None

    def keep_back() -> None:
        ids = [record.id for record in records]
        unpushed.keep_privately(request, ids, "The policy keeps it private.")
        cleaner = unpushed.WithoutMemories(unpushed.traces_of(store, ids, unshared))
        unpushed.rewrite(request.workspace, store, cleaner)

    some = count(len(records), "unpushed memory", "unpushed memories")
    summary = f"the policy now keeps {some} private"
    lines = [f"{record.id} {one_line(record.text, 100)}" for record in records]
    return Question(summary, _listed(lines), True, keep_back)


def is_settled(
    question: Question, request: Request, answer: Answer | None, confirm: Confirm | None
) -> bool:
    if not request.is_person:
        return False
    if answer == "keep-back":
        question.keep_back()
    if answer:
        return True
    if confirm:
        return confirm("\n  ".join([f"{question.summary}:", *question.lines]))
    return not question.needs_answer


def first_push_summary(
    store: Store, remote: Remote, ours: str, theirs: str | None, *, is_sent: bool = False
) -> str:
    """What the first sync will send, or with `is_sent`, what it has sent."""
    changed = history.changed_files(store.objects, theirs, ours)
    kinds = Counter(kind_of_path(change.path) for change in changed if is_memory_path(change.path))
    contents = ", ".join(count(n, kind) for kind, n in kinds.most_common())
    if contents:
        opening = "this first sync sent" if is_sent else "the first sync sends"
        what = f"{opening} {BRANCH} to {remote.url}: {contents}"
    else:
        opening = "from now on" if is_sent else "once you have synced"
        what = f"{opening}, {BRANCH} goes to {remote.url}: the memories that you add"
    return (
        f"{what}, with their history, reasons and authors' names. "
        "Private memories and receipts never leave this machine"
    )
