"""Read commits and what they changed. `git log` does this faster than a walk in libgit2."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from gitmem.errors import InvalidInput
from gitmem.model.actor import AGENT_EMAIL, parse_actor, person
from gitmem.model.audit import Message, parse_message
from gitmem.store.command import Git
from gitmem.store.objects import TreeEntry
from gitmem.store.trees import FileChange

_FORMAT = "--format=%H%x00%P%x00%an%x00%ae%x00%at%x00%B"
_LATEST_TIME = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


@dataclass(frozen=True)
class Commit:
    oid: str
    parents: tuple[str, ...]
    author: str
    email: str
    time: datetime
    message: Message
    changes: tuple[FileChange, ...]

    @property
    def actor(self) -> str:
        """The trailer's actor. A commit made by hand is its git author's."""
        try:
            return parse_actor(self.message.trailers.get("Actor", self.author))
        except InvalidInput:
            is_agent = self.email == AGENT_EMAIL or self.author.endswith("[bot]")
            return person(self.author).replace("human:", "agent:" if is_agent else "human:", 1)


def _entry(mode: str, oid: str) -> TreeEntry | None:
    return TreeEntry(int(mode, 8), oid) if int(mode, 8) else None


def commits(git: Git, *selection: str) -> Iterator[Commit]:
    """The commits that `git log` selects, oldest first. A merge lists no changes."""
    options = (
        "-z",
        "--raw",
        "--no-abbrev",
        "--no-renames",
        "--no-notes",
        "--no-color",
        "--no-relative",
    )
    fields = git.fields("log", *options, "--date-order", "--reverse", _FORMAT, *selection)
    at = 0
    while at < len(fields):
        oid, parents, author, email, stamp, message = fields[at : at + 6]
        at += 6
        changes = []
        while at < len(fields) and fields[at].lstrip("\n").startswith(":"):
            old_mode, new_mode, old, new, _ = fields[at].lstrip("\n:").split()
            changes.append(FileChange(fields[at + 1], _entry(old_mode, old), _entry(new_mode, new)))
            at += 2
        time = datetime.fromtimestamp(min(int(stamp or 0), _LATEST_TIME), UTC)
        yield Commit(
            oid.strip(),
            tuple(parents.split()),
            author,
            email,
            time,
            parse_message(message),
            tuple(changes),
        )


def tip_at(git: Git, tip: str, moment: datetime) -> str | None:
    """The newest commit on the branch's own line that was made by `moment`."""
    if moment.timestamp() <= 0:
        return None
    until = f"--min-age={int(moment.timestamp())}"
    return git.text("rev-list", "--first-parent", "-1", until, tip) or None


def is_cut_off(git: Git, commit: Commit) -> bool:
    """Whether it only seems to have no parents, because a shallow clone left them out."""
    if commit.parents:
        return False
    return "\nparent " in git.text("cat-file", "commit", commit.oid).partition("\n\n")[0]


def is_ancestor(git: Git, older: str, newer: str) -> bool:
    return git.maybe("merge-base", "--is-ancestor", older, newer) is not None
