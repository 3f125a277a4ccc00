"""What `sync` must ask a person before it pushes."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

from gitmem.index.request import Request
from gitmem.records.errors import Refused
from gitmem.records.fields import choice
from gitmem.records.secrets.scan import without_secrets
from gitmem.records.text import count, one_line
from gitmem.store import carried, history
from gitmem.store.history import Commit
from gitmem.store.remote import Remote
from gitmem.store.revisions import revisions
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import BRANCH, Store
from gitmem.team.sync import fetched, old_commits, unpushed
from gitmem.team.sync.unpushed import WithoutMemories, pushed_tips

_FILE_NAME = "remote-tips.json"


def _file(store: Store) -> Path:
    return store.git_dir / "gitmem" / _FILE_NAME


def _saved(store: Store) -> dict[str, list[str]]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(_file(store).read_bytes()))
    return {}


def known_tips(store: Store, ref: str) -> list[str]:
    """Of a fetched branch. Ask before a fetch.

    A plain `git fetch` may have moved or deleted the fetched branch, so its
    reflog and a file of gitmem's own count too."""
    logged = store.git.maybe("rev-list", "--walk-reflogs", "-20", ref, "--") or ""
    tips = [*_saved(store).get(ref, ()), *logged.split(), store.objects.tip(ref)]
    return carried.present(store, list(dict.fromkeys(filter(None, tips))))


def note_tips(store: Store, ref: str, tips: Sequence[str]) -> None:
    saved = _saved(store)
    if saved.get(ref) != list(tips):
        with suppress(OSError):
            draft = _file(store).with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(saved | {ref: list(tips)}), encoding="utf-8")
            draft.replace(_file(store))


def lost(store: Store, remote: Remote, known: Sequence[str], theirs: str | None) -> list[Commit]:
    """Those that this clone still has on its branch, and so would push again."""
    ours, kept = store.tip(), [f"^{theirs}"] if theirs else []
    known = carried.present(store, known)  # following a purge deletes some
    gone = set(store.git.text("rev-list", *known, *kept).split()) if ours and known else set()
    unshared = history.commits(store.git, ours or "", *kept) if gone else ()
    commits = [commit for commit in unshared if commit.oid in gone]
    note_tips(store, remote.tracking(BRANCH), [*filter(None, [theirs]), *_newest(commits)])
    return commits


def _newest(commits: Sequence[Commit]) -> list[str]:
    parents = {oid for commit in commits for oid in commit.parents}
    return [commit.oid for commit in commits if commit.oid not in parents]


def drop(
    request: Request,
    store: Store,
    commits: Sequence[Commit],
    theirs: str | None,
) -> None:
    """Follow the remote, and keep this clone's own work. A memory that goes is kept privately."""
    if theirs is None:
        raise Refused(
            f"the remote has no {BRANCH} left to follow",
            "`gitmem purge ID` takes one memory out "
            "of this clone, and `gitmem sync --share` then sends the rest",
        )
    ids = {revision.id for commit in commits for revision in revisions(store, commit)}
    snapshot = Snapshot(store)
    snapshot.move_to(theirs)
    there = {id: record for id in ids if (record := snapshot.get(id))}
    # Where the remote has a memory in the same words, nothing that quotes it needs to go.
    texts = {
        (revision.id, revision.after.text)
        for commit in commits
        for revision in revisions(store, commit)
        if revision.after
    }
    differing = {id for id, text in texts if id not in there or there[id].text != text}
    cleaner = WithoutMemories(unpushed.traces_of(store, differing, commits), only_edited=there)
    if store.name == "project":
        reason = "The remote dropped it, so it is kept on this machine only."
        unpushed.keep_privately(request, ids - there.keys(), reason)
    unpushed.replay(
        request.workspace, store, fetched.vet(store, theirs).commit, _newest(commits), cleaner
    )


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
    request: Request,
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
    return Question(matter, _listed(lines), True, lambda: drop(request, store, lost, theirs))


def about_older_commits(
    request: Request, store: Store, remote: Remote, tips: Iterable[str]
) -> Question | None:
    pushed = (f"^{tip}" for tip in pushed_tips(store))
    without_version = ("--invert-grep", "--grep=^Gitmem-Version: ", "--no-merges")
    older = old_commits.among(history.commits(store.git, *without_version, *tips, *pushed))
    if not older:
        return None
    found = old_commits.read(request.workspace, store, remote, older)
    holding = ", with words that nobody chose to share" if found.private else ""
    matter = f"an earlier gitmem left {count(len(older), 'unpushed commit')}{holding}"
    return Question(
        matter,
        (*_listed(found.lines), *(f"it holds {line}" for line in found.private)),
        bool(found.private),
        lambda: old_commits.clean(request, store, found),
    )


def about_private_memories(request: Request, store: Store) -> Question | None:
    """Those that the policy came to keep private after they were written, and before a push."""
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
    matter = f"the policy now keeps {some} private"
    lines = [f"{record.id} {one_line(record.text, 100)}" for record in records]
    return Question(matter, _listed(lines), True, keep_back)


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
        return confirm("\n  ".join([f"{question.matter}:", *question.lines]))
    return not question.needs_answer
