"""Merge two histories, memory by memory.

The result depends only on the commits, so `gitmem check` can work it out again.
Counts are merged by their growth since the base, so the base must contain all that both sides have.
"""

import functools
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from gitmem.records import codec, layout, rights
from gitmem.records.actor import GITMEM, is_person
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import with_fields
from gitmem.records.kinds import CONFLICT_ADVICE, friction
from gitmem.records.merge import merge_records, undercuts, upheld, with_text_of
from gitmem.records.plan import Plan
from gitmem.records.policy import merge_policies, parse_policy, settings
from gitmem.records.record import COUNTS, STANDING, Record
from gitmem.records.rights import Growth, content_changes
from gitmem.records.text import one_line
from gitmem.store import history
from gitmem.store.carried import carried
from gitmem.store.history import Commit
from gitmem.store.objects import Signature
from gitmem.store.revisions import revisions
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store


def record_changes(store: Store, commit: Commit) -> list[tuple[Record | None, Record]]:
    """Each readable memory that the commit wrote, before and after."""
    return [(change.before, change.after) for change in revisions(store, commit) if change.after]


class GrowthSums:
    """Sums of growth, by the id of the memory."""

    def __init__(self) -> None:
        self.sums: defaultdict[str, dict[str, float]] = defaultdict(dict)

    def add(self, changes: Iterable[tuple[Record | None, Record]], sign: int = 1) -> None:
        for before, after in changes:
            sums = self.sums[after.id]
            for name, step in rights.growth(before, after).items():
                sums[name] = sums.get(name, 0) + sign * step


def grown_files(store: Store, tip: str, growth: Mapping[str, Growth]) -> dict[str, bytes | None]:
    snapshot = Snapshot(store)
    snapshot.move_to(tip)
    files: dict[str, bytes | None] = {}
    for id, steps in growth.items():
        record = snapshot.get(id)
        if record and (after := rights.grown(record, steps)) != record:
            path = snapshot.paths_of(id)[0]
            birth = functools.partial(store.birth, tip, path)
            files[path] = codec.rewrite(snapshot.file(path) or b"", path, after, birth)
    return files


_REVIEW = "If the agent was right, make its change yourself. If not, retire this friction."


@dataclass(frozen=True)
class _Version:
    path: str
    data: bytes
    record: Record


@dataclass
class _Side:
    """What one side did since the base: to memories by id, and to every file by path."""

    tip: str
    files: dict[str, bytes | None] = field(default_factory=dict)
    before: dict[str, _Version] = field(default_factory=dict)
    after: dict[str, _Version] = field(default_factory=dict)

    def new_links(self) -> Iterator[tuple[str, Record]]:
        for id, version in self.after.items():
            old = self.before[id].record.supersedes if id in self.before else ()
            if version.record.status in STANDING:
                yield from (
                    (to, version.record) for to in version.record.supersedes if to not in old
                )


@dataclass
class Merge:
    """`files` turn our tree into the merged one. `clashes` say what could not be combined."""

    files: dict[str, bytes | None] = field(default_factory=dict)
    clashes: list[str] = field(default_factory=list)
    frictions: list[str] = field(default_factory=list)


def _side(store: Store, base: str | None, tip: str) -> _Side:
    changes = list(history.changed_files(store.objects, base, tip))
    side = _Side(tip)
    for path, (old, new) in history.contents(store.objects, changes).items():
        side.files[path] = new
        for data, commit, versions in ((old, base, side.before), (new, tip, side.after)):
            if data is not None and commit and layout.is_memory_path(path):
                with suppress(InvalidInput):
                    record = store.parse(data, commit, path)
                    versions[record.id] = _Version(path, data, record)
    return side


def _derived_id(*parts: str) -> str:
    """Every clone that meets the same clash writes the same file."""
    return "c" + hashlib.sha256("\0".join(parts).encode()).hexdigest()[:9]


def _lost_setting(key: str, ours: bytes) -> str:
    with suppress(InvalidInput, KeyError):
        lost = json.dumps(settings(parse_policy(ours))[key], ensure_ascii=False)
        return f"Both set {key} in the policy; {one_line(lost, 200)} gave way."
    return "Both changed the policy, and one file cannot be read; ours gave way."


class _Merger:
    def __init__(self, store: Store, base: str | None, ours: str, theirs: str) -> None:
        self._store, self._base = store, base
        self._mine, self._other = _side(store, base, ours), _side(store, base, theirs)
        # Each memory that stays in force, with the side whose supersede of it gives way.
        self._upheld: list[tuple[Record, _Side]] = []
        self.result = Merge()

    def _add(self, record: Record) -> None:
        self.result.files[layout.place(record, lambda folder: set())] = codec.render(record)

    def _rewrite(self, side: _Side, path: str, data: bytes, record: Record) -> None:
        birth = functools.partial(self._store.birth, side.tip, path)
        self.result.files[path] = codec.rewrite(data, path, record, birth)

    def _open_friction(self, summary: str, *sides: Record) -> None:
        id = _derived_id("friction", *sorted(side.id for side in sides))
        created = max(side.created for side in sides)
        advice, kept = (
            (CONFLICT_ADVICE, "Both are kept") if len(sides) > 1 else (_REVIEW, "It stands")
        )
        self._add(friction(summary, sides, advice, id=id, author=GITMEM, created=created))
        self.result.clashes.append(f"{summary} {kept}; see the friction {id}.")
        self.result.frictions.append(id)

    def _keep_rival_text(self, kept: Record, rival: Record) -> None:
        unshared = dict.fromkeys((*COUNTS, "ref", "similar", "supersedes"))
        copy = with_fields(rival, {**unshared, "id": _derived_id(kept.id, rival.text)})
        status = "retired" if copy.status == "superseded" else copy.status
        self._add(replace(copy, status=status, trust=min(copy.trust, copy.trust_ceiling)))
        if kept.status in (*STANDING, "quarantined"):
            self._open_friction(f"Two clones differ on the text of {kept.id}.", kept, copy)

    def _is_agents_change(self, side: _Side, id: str) -> bool:
        """Whether, counts apart, only agents changed it there, and with nobody's approval."""
        span = (f"{self._base}..{side.tip}", "--full-history", "--", side.after[id].path)
        actors = [
            is_person(commit.actor) or "Proposal" in commit.message.trailers
            for commit in history.commits(self._store.git, *span)
            for before, after in record_changes(self._store, commit)
            if before is None or content_changes(before, after)
        ]
        return bool(actors) and not any(actors)

    def _uphold(self, old: Record, merged: Record) -> Record | None:
        """Where a person protected it meanwhile, an agent's change gives way."""
        id = old.id
        for side, other in ((self._other, self._mine), (self._mine, self._other)):
            protected, changed = side.after[id].record, other.after[id].record
            if not undercuts(old, changed, protected, merged):
                continue
            if self._is_agents_change(other, id):
                kept = upheld(protected, merged)
                self._upheld.append((kept, other))
                if changed.text not in (old.text, kept.text):
                    self._keep_rival_text(kept, changed)
                elif changed.status != "superseded":
                    fields = ", ".join(sorted(content_changes(old, changed)))
                    did = f"changed its {fields}"
                    if changed.status != old.status:
                        did = f"made it {changed.status}"
                    self._open_friction(f"A person protected {id} while an agent {did}.", kept)
                return kept
            if protected.status in STANDING and merged.status not in STANDING:
                self.result.clashes.append(
                    f"One person protected {id} while another made it {merged.status}, "
                    f"so it is not served; see `gitmem why {id}`."
                )
        return None

    def _unlink_successors(self, kept: Record, side: _Side) -> None:
        """The link alone would keep the memory from being served."""
        for version in side.after.values():
            if kept.id in version.record.supersedes:
                data = self.result.files.get(version.path) or version.data
                newer = self._store.parse(data, side.tip, version.path)
                newer = replace(
                    newer, supersedes=tuple(i for i in newer.supersedes if i != kept.id)
                )
                self._rewrite(side, version.path, data, newer)
                summary = f"A person protected {kept.id} while an agent superseded it."
                self._open_friction(summary, kept, newer)

    def _settled(self, old: Record | None, mine: Record, other: Record) -> Record:
        if old is None and mine.about and other.about:  # two clones found one conflict
            mine = replace(other, status=mine.status)
        merged = merge_records(old, mine, other)
        record, id = merged.record, mine.id
        if old and (kept := self._uphold(old, record)):
            return kept
        if record.tier == "constitutional" and record.expires:
            self.result.clashes.append(
                f"The memory {id} became constitutional; its expiry on {record.expires} gave way."
            )
            record = replace(record, expires=None)
        for name, value in merged.overruled.items():
            if name == "text":
                record, rival = with_text_of(other, record), with_text_of(mine, record)
                self._keep_rival_text(record, rival)
            else:
                self.result.clashes.append(
                    f"Both set {name} of {id}; {one_line(str(value))} gave way."
                )
        return record

    def _memory(self, mine: _Version, other: _Version) -> None:
        old = self._mine.before.get(mine.record.id)
        record = self._settled(old.record if old else None, mine.record, other.record)
        self.result.files[mine.path] = None
        self._rewrite(self._other, other.path, other.data, record)

    def _file(self, path: str, mine: bytes | None, other: bytes | None) -> None:
        """Both sides changed it. A change outlasts a deletion, and a memory a broken file."""
        if path == layout.POLICY_PATH and mine and other:
            old = self._store.read(self._base, path) if self._base else None
            self.result.files[path], lost = merge_policies(old or b"", mine, other)
            self.result.clashes += [_lost_setting(key, mine) for key in lost]
        elif other is not None and not any(v.path == path for v in self._mine.after.values()):
            self.result.files[path] = other
        elif other is not None and any(v.path == path for v in self._other.after.values()):
            # Two memories by one name. Ours moves aside, and keeps its id.
            self.result.files[path] = other
            self._add(next(v.record for v in self._mine.after.values() if v.path == path))

    def _reopen_opposites(self) -> None:
        """Where each clone kept another side of one conflict, neither would be served."""
        mine, other = self._mine, self._other
        theirs = {(target, successor.id) for target, successor in other.new_links()}
        for target, successor in mine.new_links():
            pair = (successor.id, target)
            if (
                pair not in theirs
                or not set(pair) <= mine.before.keys() & other.after.keys() & mine.after.keys()
            ):
                continue
            restored = []
            for id in sorted(pair, key=lambda id: (mine.before[id].record.created, id)):
                old, path = mine.before[id].record, other.after[id].path
                data = self.result.files[path] or b""
                verdict = ("status", "supersedes", "pinned", "tier", "refresh")
                merged = self._store.parse(data, other.tip, path)
                restored.append(replace(merged, **{name: getattr(old, name) for name in verdict}))
                self._rewrite(other, path, data, restored[-1])
            self._open_friction("Two clones each kept another side of this conflict.", *restored)

    def run(self) -> Merge:
        mine, other = self._mine, self._other
        both = sorted(mine.after.keys() & other.after.keys())
        handled = {side.after[id].path for id in both for side in (mine, other)}
        for path, data in other.files.items():
            if path not in handled and path not in mine.files:
                self.result.files[path] = data
            elif path not in handled and mine.files[path] != data:
                self._file(path, mine.files[path], data)
        for id in both:
            self._memory(mine.after[id], other.after[id])
        for kept, side in self._upheld:
            self._unlink_successors(kept, side)
        self._reopen_opposites()
        theirs = dict(other.new_links())
        for target, successor in mine.new_links():
            rival = theirs.get(target)
            if rival and rival.id != successor.id and rival.text != successor.text:
                self._open_friction(f"Two clones each superseded {target}.", rival, successor)
        self.result.clashes = list(dict.fromkeys(self.result.clashes))
        return self.result


def combine(store: Store, base: str | None, ours: str, theirs: str) -> Merge:
    return _Merger(store, base, ours, theirs).run()


_NOBODY = ("gitmem", "gitmem@gitmem.invalid")


def _write_base(store: Store, parents: Sequence[str], files: Mapping[str, bytes | None]) -> str:
    nobody = Signature(_NOBODY, _NOBODY, datetime(2000, 1, 1, tzinfo=UTC))
    return store.write_commit(parents, files, nobody, "A common base\n")


def _undos(store: Store, span: str) -> dict[str, Commit]:
    """The undos that are in force, by the commit that each takes back."""
    undos: dict[str, Commit] = {}
    for commit in reversed(list(history.commits(store.git, "--grep=^Gitmem-Undoes: ", span))):
        if commit.oid not in undos and (undone := commit.message.trailers.get("Undoes")):
            undos[undone] = commit
    return undos


def _with_shared_undos(store: Store, base: str, ours: str, theirs: str) -> str:
    """Where both sides took back one commit, its counts come off once."""
    mine = _undos(store, f"{base}..{ours}")
    shared = mine.keys() & _undos(store, f"{base}..{theirs}").keys() if mine else set()
    if not (shared := shared and shared - _undos(store, base).keys()):
        return base
    growth = GrowthSums()
    for undone in sorted(shared):
        growth.add(record_changes(store, mine[undone]))
    return _write_base(store, [base], grown_files(store, base, growth.sums))


def three_way(store: Store, base: str | None, ours: str, theirs: str) -> Merge:
    return combine(store, base and _with_shared_undos(store, base, ours, theirs), ours, theirs)


def _bases(store: Store, ours: str, theirs: str) -> set[str]:
    """A commit of ours that theirs carried counts as its ancestor."""
    found = store.git.maybe("merge-base", "--all", ours, theirs, *carried(store, theirs))
    return set((found or "").split())


def contains(store: Store, tip: str, commit: str) -> bool:
    """Whether a tip has the commit, as it is or as a copy."""
    return any(history.is_ancestor(store.git, commit, oid) for oid in (tip, *carried(store, tip)))


def merged_base(store: Store, bases: set[str]) -> str | None:
    """A commit, on no branch, that contains all of these."""

    def combined(one: str, other: str) -> str:
        # Either of them may be the one that carries commits of the other.
        base = merged_base(store, _bases(store, one, other) | _bases(store, other, one))
        return _write_base(store, [one, other], three_way(store, base, one, other).files)

    needed = sorted(bases)
    for base in sorted(bases):
        if any(other != base and contains(store, other, base) for other in needed):
            needed.remove(base)
    return functools.reduce(combined, needed) if needed else None


def merge(store: Store, ours: str, theirs: str) -> Merge:
    return three_way(store, merged_base(store, _bases(store, ours, theirs)), ours, theirs)


def as_plan(merged: Merge, title: str) -> Plan:
    return Plan("sync", reason="\n".join(merged.clashes), title=title, files=merged.files)
