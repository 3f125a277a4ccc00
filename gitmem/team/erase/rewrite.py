"""Rewrite history without a memory, and read and write the marker file that tells other clones."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence

from gitmem.records import codec
from gitmem.records.layout import PURGES, is_memory_path
from gitmem.store import history
from gitmem.store.history import Commit, FileChange
from gitmem.store.objects import Objects, TreeEntry, quoted
from gitmem.store.store import Store
from gitmem.team.erase.traces import Traces

_SCRATCH = b"refs/gitmem/rewriting"
_NAMES_A_COMMIT = re.compile(r"(?m)^(Gitmem-(?:Undoes|Since): )([0-9a-f]{40,64})$")


def hashed_id(oid: str) -> str:
    """A marker has only this hash of an old id, since a forge may serve the commit to anyone with
    the id."""
    return hashlib.sha256(oid.encode()).hexdigest()[:16]


class FullHistory:
    """Every commit that some tips reach, with every version of every file."""

    def __init__(self, store: Store, tips: Iterable[str]) -> None:
        self.store = store
        tips = sorted(set(tips))
        self.commits = list(history.commits(store.git, *tips)) if tips else []
        self.changes = {commit.oid: self._changes(commit) for commit in self.commits}
        files = {
            (c.path, c.new.oid)
            for some in self.changes.values()
            for c in some
            if c.new and c.new.is_file
        }
        oids = sorted({oid for _, oid in files})
        blobs = dict(zip(oids, store.objects.read_blobs(oids), strict=True))
        self.files = {(path, oid): blobs[oid] for path, oid in sorted(files)}

    def _changes(self, commit: Commit) -> Sequence[FileChange]:
        if len(commit.parents) < 2:
            return commit.changes
        return list(history.changed_files(self.store.objects, commit.parents[0], commit.oid))

    def already_purged(self, id: str) -> set[str]:
        """The commits that an earlier purge of this id has already cleaned."""
        markers = [
            c.oid
            for c in self.commits
            if any(change.path == f"{PURGES}/{id}" for change in c.changes)
        ]
        return set(self.store.git.text("rev-list", *markers).split()) if markers else set()

    def versions_of(self, id: str) -> list[tuple[str, bytes]]:
        own = Traces(id, ()).is_own
        return [(path, data) for (path, _), data in self.files.items() if own(path, data)]


class _Rewriter:
    """Writes the cleaned commits with `git fast-import`, in batches."""

    def __init__(self, past: FullHistory, traces: Traces, known: Mapping[str, str]) -> None:
        self._past, self._traces = past, traces
        self._cleaned = {key: traces.file(key[0], data) for key, data in past.files.items()}
        self.new = {
            c.oid: known[hashed_id(c.oid)] for c in past.commits if hashed_id(c.oid) in known
        }
        self._batch: dict[str, int] = {}
        self._stream: list[bytes] = []

    def _after(self, path: str, entry: TreeEntry) -> tuple[str, bytes | None] | None:
        """The file's new path and its new content (None if unchanged), or None if it is removed."""
        if (path, entry.oid) not in self._cleaned:
            return path, None
        cleaned = self._cleaned[path, entry.oid]
        return cleaned and (
            cleaned[0],
            None if cleaned[1] == self._past.files[path, entry.oid] else cleaned[1],
        )

    def _operations(self, changes: Sequence[FileChange]) -> list[bytes]:
        gone = [old for path, entry, _ in changes if entry and (old := self._after(path, entry))]
        lines = [b"D %s\n" % quoted(path) for path, _ in gone]
        for path, _, entry in changes:
            if entry and (new := self._after(path, entry)):
                name, data = quoted(new[0]), new[1]
                kept = b"M %o %s %s\n" % (entry.mode, entry.oid.encode(), name)
                lines.append(
                    kept
                    if data is None
                    else b"M %o inline %s\ndata %d\n%s\n" % (entry.mode, name, len(data), data)
                )
        return lines

    def _name(self, oid: str) -> bytes:
        return b":%d" % self._batch[oid] if oid in self._batch else self.new.get(oid, oid).encode()

    def _flush(self) -> None:
        if self._batch:
            get_marks = [b"get-mark :%d\n" % mark for mark in self._batch.values()]
            stream = b"".join([*self._stream, *get_marks, b"reset %s\n\n" % _SCRATCH])
            command = (
                "-c",
                "core.ignoreCase=false",
                "fast-import",
                "--quiet",
                "--date-format=raw-permissive",
            )
            self.new |= zip(
                self._batch, self._past.store.git.text(*command, stdin=stream).split(), strict=True
            )
        self._batch, self._stream = {}, []

    def _message(self, commit: Commit, raw: str) -> str:
        files = (
            (c.path, e.oid) for c in self._past.changes[commit.oid] for e in (c.old, c.new) if e
        )
        touched = {
            codec.id_in(self._past.files[key], key[0])
            for key in files
            if key in self._past.files and is_memory_path(key[0])
        }
        message = self._traces.message(raw, touched)
        if any(oid in self._batch for _, oid in _NAMES_A_COMMIT.findall(message)):
            self._flush()
        return _NAMES_A_COMMIT.sub(
            lambda match: match[1] + self.new.get(match[2], match[2]), message
        )

    def _add_commit(self, commit: Commit, raw: bytes) -> None:
        header, _, body = raw.partition(b"\n\n")
        changes, old = self._past.changes[commit.oid], body.decode(errors="surrogateescape")
        message = self._message(commit, old)
        is_clean = all(self._after(path, new) == (path, None) for path, _, new in changes if new)
        if (
            is_clean
            and message == old
            and not any(p in self.new or p in self._batch for p in commit.parents)
        ):
            return
        self._batch[commit.oid] = len(self._batch) + 1
        data = message.encode(errors="surrogateescape")
        people = [
            line + b"\n"
            for line in header.split(b"\n")
            if line.startswith((b"author ", b"committer "))
        ]
        links = (
            b"%s %s\n" % (b"merge" if n else b"from", self._name(p))
            for n, p in enumerate(commit.parents)
        )
        self._stream += [
            b"reset %s\ncommit %s\nmark :%d\n" % (_SCRATCH, _SCRATCH, self._batch[commit.oid]),
            *people,
        ]
        self._stream += [
            b"data %d\n%s\n" % (len(data), data),
            *links,
            *self._operations(changes),
            b"\n",
        ]

    def run(self) -> dict[str, str]:
        done = self._past.already_purged(self._traces.id) | self.new.keys()
        commits = [commit for commit in self._past.commits if commit.oid not in done]
        raws = Objects(self._past.store.git_dir).read_blobs([commit.oid for commit in commits])
        for commit, raw in zip(commits, raws, strict=True):
            self._add_commit(commit, raw)
        self._flush()
        return {old: new for old, new in self.new.items() if old != new}


def rewritten(past: FullHistory, traces: Traces, known: Mapping[str, str]) -> dict[str, str]:
    """Write the cleaned commits, and return the new id of each commit that changed.

    `known` has the replacements that another clone made, by hashed old id. No ref moves. Signatures
    are lost.
    """
    return _Rewriter(past, traces, known).run()


def marker_path(id: str) -> str:
    return f"{PURGES}/{id}"


def render_marker(new_commits: Mapping[str, str], earlier: Mapping[str, str]) -> bytes:
    pairs = {**earlier, **{hashed_id(old): new for old, new in new_commits.items()}}
    return "".join(f"{old} {new}\n" for old, new in sorted(pairs.items())).encode()


def markers_at(store: Store, tip: str | None) -> dict[str, dict[str, str]]:
    """Read the markers: for each purged id, a map from hashed old commit ids to new ones."""
    found = {}
    ids = store.names_in(tip, PURGES)
    # Keep the order in which they were made, since each purge rewrote the result of the last.
    made = history.commits(store.git, tip or "", "--", PURGES) if len(ids) > 1 else ()
    order = [change.path.rpartition("/")[2] for commit in made for change in commit.changes]
    for id in dict.fromkeys(id for id in (*order, *sorted(ids)) if id in ids):
        marker = (store.read(tip or "", marker_path(id)) or b"").decode(errors="replace")
        rows = map(str.split, marker.splitlines())
        found[id] = {row[0]: row[1] for row in rows if len(row) == 2 and row[1].isalnum()}
    return found


def has_old_commits(
    store: Store, tip: str, beyond: str | None, replaced: Mapping[str, str]
) -> bool:
    """Whether `tip` has a commit that the purge replaced, not counting those that `beyond` has."""
    excluded = [f"^{beyond}"] if beyond else []
    commits = store.git.text("rev-list", tip, *excluded).split()
    return any(hashed_id(oid) in replaced for oid in commits)


def present_here(store: Store, replaced: Mapping[str, str]) -> dict[str, str]:
    """The replacements that this clone has. The clone that purged also rewrote unpushed commits."""
    return {old: new for old, new in replaced.items() if store.objects.has_commit(new)}
