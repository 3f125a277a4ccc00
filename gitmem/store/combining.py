"""Combine what two sides did since their base, memory by memory and file by file."""

import functools
import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from gitmem.errors import InvalidInput
from gitmem.model import codec, layout
from gitmem.model.actor import GITMEM, is_person
from gitmem.model.fields import with_fields
from gitmem.model.friction import CHOOSE, friction
from gitmem.model.merge import merge_records, undercuts, upheld, with_text_of
from gitmem.model.policy import merge_policies, parse_policy, settings
from gitmem.model.record import COUNTS, STANDING, Record
from gitmem.model.rights import content_changes
from gitmem.model.text import one_line
from gitmem.store import history, trees
from gitmem.store.counting import record_changes
from gitmem.store.store import Store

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
    changes = list(trees.changed_files(store.objects, base, tip))
    oids = [e.oid for change in changes for e in (change.old, change.new) if e and e.is_file]
    blobs = dict(zip(oids, store.objects.read_blobs(oids), strict=True))
    side = _Side(tip)
    for path, old, new in changes:
        side.files[path] = blobs.get(new.oid) if new else None
        for entry, commit, versions in ((old, base, side.before), (new, tip, side.after)):
            if entry and commit and entry.is_file and layout.is_memory_path(path):
                with suppress(InvalidInput):
                    record = store.parse(blobs[entry.oid], commit, path)
                    versions[record.id] = _Version(path, blobs[entry.oid], record)
    return side


def _derived_id(*parts: str) -> str:
    """Every clone that meets the same clash writes the same file."""
    return "c" + hashlib.sha256("\0".join(parts).encode()).hexdigest()[:9]


def _lost_setting(key: str, ours: bytes) -> str:
    with suppress(InvalidInput, KeyError):
        lost = json.dumps(settings(parse_policy(ours))[key], ensure_ascii=False)
        return f"Both set {key} in the policy; {one_line(lost, 200)} gave way."
    return "Both changed the policy, and one file cannot be read; ours gave way."


class _Combining:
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
        advice, kept = (CHOOSE, "Both are kept") if len(sides) > 1 else (_REVIEW, "It stands")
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
        theirs = dict(other.new_links())
        for target, successor in mine.new_links():
            rival = theirs.get(target)
            if rival and rival.id != successor.id and rival.text != successor.text:
                self._open_friction(f"Two clones each superseded {target}.", rival, successor)
        self.result.clashes = list(dict.fromkeys(self.result.clashes))
        return self.result


def combine(store: Store, base: str | None, ours: str, theirs: str) -> Merge:
    return _Combining(store, base, ours, theirs).run()
