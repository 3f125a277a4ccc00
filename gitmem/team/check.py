"""Check a range of commits against the policy.

An unlawful change stays open until a later commit mends it. Until then each change of that memory
is judged against its last lawful state, so one fault can neither hide behind a second step nor
block its own repair.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from gitmem.errors import InvalidInput
from gitmem.model import codec, ticket
from gitmem.model.actor import is_person
from gitmem.model.lawful import Author, Fault
from gitmem.model.layout import POLICY_PATH, is_memory_path
from gitmem.model.policy import Policy, parse_policy
from gitmem.model.rights import content_changes
from gitmem.store import history, merging, signing, trees
from gitmem.store.history import Commit
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.team.judging import Version, Violation, judge_file, judge_memory, secret_in, violation

# What a change is about: ("memory", id) or ("file", path).
Subject = tuple[str, str]


@dataclass(frozen=True)
class Unlawful:
    """`lawful` is the subject before the first fault, or None if it was not there."""

    origin: str
    lawful: Version | None
    found: tuple[tuple[Version, Fault], ...]

    def violations(self) -> list[Violation]:
        return [violation(self.origin, version, fault) for version, fault in self.found]


@dataclass(frozen=True)
class _Standing:
    open: dict[Subject, Unlawful] = field(default_factory=dict)
    mended: frozenset[tuple[Subject, str]] = frozenset()


@dataclass(frozen=True)
class Findings:
    """`leaks` are secrets anywhere in the range: a later commit leaves them in history."""

    open: dict[Subject, Unlawful]
    leaks: list[Violation]

    def violations(self) -> list[Violation]:
        found = [v for unlawful in self.open.values() for v in unlawful.violations()]
        return list(dict.fromkeys([*found, *self.leaks]))


class Checker:
    """With `by_agent`, an agent is pushing or asking, and commits that name nobody are its own.
    With `as_proposal`, a person's approval is taken as given."""

    def __init__(self, store: Store, *, by_agent: bool = False, as_proposal: bool = False) -> None:
        self._store, self._by_agent, self._as_proposal = store, by_agent, as_proposal
        self._snapshot = Snapshot(store)
        self._leaks: list[Violation] = []
        self._approved: set[str] = set()
        self._known_signers: tuple[str, ...] = ()

    def _policy_at(self, commit: str | None) -> Policy:
        with suppress(InvalidInput):
            return parse_policy((self._store.read(commit, POLICY_PATH) if commit else None) or b"")
        return Policy()

    def _policy_before(self, commit: Commit, standing: _Standing) -> Policy:
        """Starting from an old commit does not escape the signers of today."""
        unlawful = standing.open.get(("file", POLICY_PATH))
        last_lawful = next(iter(commit.parents), None)
        if unlawful:
            last_lawful = unlawful.lawful.commit if unlawful.lawful else None
        policy = self._policy_at(last_lawful)
        return replace(policy, people_signers=self._known_signers or policy.people_signers)

    def _is_proposal(self, commit: Commit) -> bool:
        adds_ticket = any(
            ticket.is_ticket_path(path) and not old for path, old, _ in commit.changes
        )
        return "Proposal" in commit.message.trailers or adds_ticket

    def _author(self, commit: Commit, policy: Policy) -> Author:
        trailers, signers = commit.message.trailers, policy.people_signers
        claims = is_person(commit.actor) and ("Actor" in trailers or not self._by_agent)
        # A forge's rebase leaves a proposal as the agent wrote it. Whoever landed it approved it.
        vouched = claims or (self._is_proposal(commit) and not self._by_agent)
        if signers and vouched and commit.oid not in self._approved:
            vouched = signing.is_signed_by(self._store.git, commit.oid, signers)
        return Author(vouched or self._as_proposal, claims and not vouched, trailers.get("Op"))

    def _note_approvals(self, commits: Sequence[Commit]) -> None:
        """A signer's merge approves the proposal that it brings in."""
        proposals = {commit.oid for commit in commits if self._is_proposal(commit)}
        for merge in commits if proposals else ():
            if (
                len(merge.parents) == 2
                and "Op" not in merge.message.trailers
                and is_person(merge.actor)
            ):
                signers = self._known_signers or self._policy_at(merge.parents[0]).people_signers
                if signers and signing.is_signed_by(self._store.git, merge.oid, signers):
                    brought = self._store.git.text("rev-list", "{}..{}".format(*merge.parents))
                    self._approved |= proposals & set(brought.split())

    def _changes(self, commit: Commit) -> Iterator[tuple[str, Version | None, bytes | None]]:
        """Each path, what should have been there, and what is. A merge answers only for what it
        did beyond merging."""
        store, first = self._store, next(iter(commit.parents), None)
        expected: dict[str, bytes | None] = {}
        changes = commit.changes
        if len(commit.parents) > 1:
            expected = merging.merge(store, *commit.parents[:2]).files
            changes = tuple(trees.changed_files(store.objects, first, commit.oid))
        oids = [e.oid for change in changes for e in (change.old, change.new) if e and e.is_file]
        blobs = dict(zip(oids, store.objects.read_blobs(oids), strict=True))
        actual = {
            path: (blobs.get(old.oid) if old else None, blobs.get(new.oid) if new else None)
            for path, old, new in changes
        }
        for path in actual | expected:
            old, new = actual[path] if path in actual else [store.read(commit.oid, path)] * 2
            old = expected.get(path, old)
            if old != new:
                origin = commit.oid if path in expected else first or commit.oid
                yield path, None if old is None else Version(origin, path, old), new

    def _subjects(self, commit: Commit) -> dict[Subject, Version | None]:
        """What the commit touched, each as it was before."""
        subjects: dict[Subject, Version | None] = {}
        for path, before, after in self._changes(commit):
            if not is_memory_path(path):
                subjects["file", path] = before
                continue
            if before:
                subjects["memory", codec.id_in(before.data, path)] = before
            if after is not None:
                id = codec.id_in(after, path)
                elder = next((p for p in self._snapshot.paths_of(id) if p != path), None)
                original = elder and Version(commit.oid, elder, self._snapshot.file(elder) or b"")
                subjects.setdefault(("memory", id), original or None)
        return subjects

    def _is_mere_tally(self, id: str, before: Version | None) -> bool:
        old, new = before and before.record(self._store), self._snapshot.get(id)
        return bool(
            old
            and new
            and not content_changes(old, new) - {"status", "was", "quarantines", "trust"}
        )

    def _judge(
        self, subject: Subject, before: Version | None, commit: str, author: Author, policy: Policy
    ) -> tuple[tuple[Version, Fault], ...]:
        kind, name = subject
        if kind == "memory":
            return tuple(
                judge_memory(self._store, name, before, self._snapshot, commit, author, policy)
            )
        after = self._store.read(commit, name)
        faults = judge_file(name, before.data if before else None, after, author)
        return tuple((Version(commit, name, after or b""), fault) for fault in faults)

    def _step(self, commit: Commit, standing: _Standing) -> _Standing:
        self._snapshot.move_to(commit.oid)
        policy = self._policy_before(commit, standing)
        author = self._author(commit, policy)
        said = Version(
            commit.oid,
            "(commit message)",
            f"{commit.message.subject}\n\n{commit.message.reason}".encode(),
        )
        self._leaks += [violation(commit.oid, said, fault) for fault in secret_in(said.data)]
        still_open, mended = dict(standing.open), standing.mended
        for subject, before in self._subjects(commit).items():
            earlier = still_open.pop(subject, None)
            # A person who only reports an outcome has not agreed to what came before.
            if earlier and subject[0] == "memory" and self._is_mere_tally(subject[1], before):
                judged_as = (
                    replace(author, is_person=False)
                    if any(f.needs_person for _, f in earlier.found)
                    else author
                )
            else:
                judged_as = author
            lawful = earlier.lawful if earlier else before
            found = self._judge(subject, lawful, commit.oid, judged_as, policy)
            if found:
                still_open[subject] = Unlawful(
                    earlier.origin if earlier else commit.oid, lawful, found
                )
            elif earlier:
                mended |= {(subject, earlier.origin)}
            if not earlier or not any(fault.is_secret for _, fault in earlier.found):
                self._leaks += [
                    violation(commit.oid, v, fault) for v, fault in found if fault.is_secret
                ]
        return _Standing(still_open, mended)

    def _range(self, tip: str, known: Sequence[str]) -> list[Commit]:
        """A refusal is only lawful beside what it refuses, so it takes the range back that far."""
        commits = list(history.commits(self._store.git, tip, *(f"^{oid}" for oid in known)))
        since = [c.message.trailers["Since"] for c in commits if "Since" in c.message.trailers]
        if not since or not known:
            return commits
        older = [oid for oid in since if oid.isalnum() and self._store.objects.has_commit(oid)]
        base = (
            self._store.git.maybe("merge-base", "--octopus", *known, *older)
            if older == since
            else None
        )
        return list(history.commits(self._store.git, tip, *([f"^{base}"] if base else [])))

    def check(self, tip: str, known: Sequence[str]) -> Findings:
        """Judge the commits of `tip` that none of `known` has. The first of those is the target."""
        self._known_signers = self._policy_at(known[0]).people_signers if known else ()
        commits = self._range(tip, known)
        self._note_approvals(commits)
        states: dict[str, _Standing] = {}
        for commit in commits:
            inherited = [states[parent] for parent in commit.parents if parent in states]
            mended = frozenset(item for state in inherited for item in state.mended)
            still_open = {
                subject: unlawful
                for state in inherited
                for subject, unlawful in state.open.items()
                if (subject, unlawful.origin) not in mended
            }
            states[commit.oid] = self._step(commit, _Standing(still_open, mended))
        new = set(self._store.git.text("rev-list", tip, *(f"^{oid}" for oid in known)).split())
        still_open = states[tip].open if tip in states else {}
        return Findings(
            {
                subject: unlawful
                for subject, unlawful in still_open.items()
                if unlawful.origin in new
            },
            [leak for leak in self._leaks if leak.commit in new],
        )
