"""Check a range of commits against the policy.

A violation stays open until a later commit repairs it. Until then, each change of that memory is
compared with its last valid state. So a violation cannot hide behind a second commit, and does not
stand in the way of its own repair.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from gitmem.records import codec, rights
from gitmem.records.errors import InvalidInput, StoreError
from gitmem.records.layout import POLICY_PATH, is_memory_path
from gitmem.records.policy import Policy
from gitmem.records.rights import Growth, content_changes
from gitmem.records.text import one_line
from gitmem.records.violations import Author, Fault
from gitmem.store import carried, history, merge
from gitmem.store.history import Commit
from gitmem.store.signing import CannotVerify
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.team import check_rules
from gitmem.team.check_rules import (
    Version,
    Violation,
    judge_counts,
    judge_file,
    judge_memory,
    secret_in,
    violation,
)

MOST_FILE_BYTES = 32_000_000
MOST_COMMIT_BYTES = 500_000_000


def _too_large(commit: str, cause: object) -> InvalidInput:
    return InvalidInput(
        f"commit {commit[:10]} is too large to be read: {cause}",
        "whoever made it must drop it from the branch with git",
    )


def _written(store: Store, commit: str, parent: str | None) -> list[tuple[str, str]]:
    try:
        changes = list(history.changed_files(store.objects, parent, commit))
    except history.TreeTooLarge as error:
        raise _too_large(commit, error) from None
    files = [(path, new.oid) for path, _, new in changes if new and new.is_file]
    return [("its message", commit), *files]


def refuse_oversized(store: Store, tip: str, known: Sequence[str]) -> None:
    """Raises for the first commit of `tip`, of those that `known` lack, that passes a limit."""
    listed = store.git.text("rev-list", "--parents", "--reverse", tip, *(f"^{k}" for k in known))
    written = {
        commit: _written(store, commit, next(iter(parents), None))
        for commit, *parents in map(str.split, listed.splitlines())
    }
    sizes = store.objects.sizes([oid for files in written.values() for _, oid in files])
    for commit, files in written.items():
        name, largest = max(files, key=lambda file: sizes[file[1]])
        if sizes[largest] > MOST_FILE_BYTES:
            raise _too_large(commit, f"{one_line(name)} is over {MOST_FILE_BYTES // 10**6} MB")
        if sum(sizes[oid] for _, oid in files) > MOST_COMMIT_BYTES:
            raise _too_large(commit, f"it writes over {MOST_COMMIT_BYTES // 10**6} MB")


# What a change is about: ("memory", id) or ("file", path).
Subject = tuple[str, str]


class HistoryCutOff(StoreError):
    """A shallow clone's oldest commit seems to write everything, so it cannot be judged."""

    def __init__(self) -> None:
        super().__init__(
            "the memory's history is cut off in this shallow clone, so it cannot be checked; "
            "run `gitmem sync` with a remote that has all of it"
        )


@dataclass(frozen=True)
class OpenViolation:
    """`last_valid` is the subject before the first fault, or None if it was not there.
    With `doubt`, a signature that this machine cannot verify might make it valid."""

    origin: str
    last_valid: Version | None
    found: tuple[tuple[Version, Fault], ...]
    unearned: Growth = field(default_factory=dict)
    doubt: CannotVerify | None = None

    def violations(self) -> list[Violation]:
        return [violation(self.origin, version, fault) for version, fault in self.found]


@dataclass(frozen=True)
class _State:
    open: dict[Subject, OpenViolation] = field(default_factory=dict)
    repaired: frozenset[tuple[Subject, str]] = frozenset()


@dataclass(frozen=True)
class Findings:
    """`leaks` are secrets anywhere in the range: a later commit leaves them in history."""

    open: dict[Subject, OpenViolation]
    leaks: list[Violation]

    def violations(self) -> list[Violation]:
        found = [v for violated in self.open.values() for v in violated.violations()]
        return list(dict.fromkeys([*found, *self.leaks]))


class Checker:
    """With `by_agent`, an agent is pushing or asking, and commits that name nobody are its own.
    With `as_proposal`, a person's approval is taken as given."""

    def __init__(self, store: Store, *, by_agent: bool = False, as_proposal: bool = False) -> None:
        self._store, self._by_agent, self._as_proposal = store, by_agent, as_proposal
        self._snapshot = Snapshot(store)
        self._leaks: list[Violation] = []
        self._target: str | None = None
        self._new: set[str] = set()
        self._proposals: set[str] = set()

    def _policy_before(self, commit: Commit, state: _State) -> Policy:
        violated = state.open.get(("file", POLICY_PATH))
        valid_commit = next(iter(commit.parents), None)
        if violated:
            valid_commit = violated.last_valid.commit if violated.last_valid else None
        policy = check_rules.policy_at(self._store, valid_commit)
        if self._target is None:
            return policy
        return check_rules.with_current_signers(self._store, policy, commit.oid, self._target)

    def _approved_by(self, commit: Commit, state: _State) -> dict[Subject, Version | None]:
        """What proposals left open, where this merge brings them in. Its author answers for it."""
        waiting = {s: u for s, u in state.open.items() if u.origin in self._proposals}
        if not waiting or not check_rules.may_approve(commit):
            return {}
        brought = self._store.git.text("rev-list", "{}..{}".format(*commit.parents)).split()
        return {subject: u.last_valid for subject, u in waiting.items() if u.origin in brought}

    def _changes(self, commit: Commit) -> Iterator[tuple[str, Version | None, bytes | None]]:
        """Each path, what should have been there, and what is. A merge answers only for what it
        did beyond merging."""
        store, first = self._store, next(iter(commit.parents), None)
        expected: dict[str, bytes | None] = {}
        changes = commit.changes
        if len(commit.parents) > 1:
            expected = merge.merge(store, *commit.parents[:2]).files
            changes = tuple(history.changed_files(store.objects, first, commit.oid))
        actual = history.contents(store.objects, changes)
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

    def _changes_only_counts(self, id: str, before: Version | None) -> bool:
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

    def _unearned(
        self,
        id: str,
        before: Version | None,
        earlier: OpenViolation | None,
        commit: Commit,
        author: Author,
    ) -> Growth:
        owed = earlier.unearned if earlier else {}
        # A rule folds many uses into one commit, and so does the squash of a rolling pull request.
        is_trusted = (
            author.is_person
            or author.claims_person
            or "Rule" in commit.message.trailers
            or carried.is_copy(commit)
        )
        if (is_trusted and not owed) or (after := self._snapshot.get(id)) is None:
            return owed
        versions = filter(None, (before, earlier.last_valid if earlier else None))
        old = next(filter(None, (version.record(self._store) for version in versions)), None)
        return rights.unearned(owed, rights.growth(old, after), author.op, is_trusted=is_trusted)

    def _verdict(
        self,
        subject: Subject,
        before: Version | None,
        earlier: OpenViolation | None,
        commit: Commit,
        author: Author,
        policy: Policy,
    ) -> OpenViolation | None:
        last_valid = earlier.last_valid if earlier else before
        found = self._judge(subject, last_valid, commit.oid, author, policy)
        unearned: Growth = {}
        if subject[0] == "memory" and not author.is_person:
            unearned = self._unearned(subject[1], before, earlier, commit, author)
            found += tuple(judge_counts(subject[1], unearned, self._snapshot, commit.oid))
        if not found:
            return None
        first = earlier or OpenViolation(commit.oid, last_valid, found)
        return replace(first, found=found, unearned=unearned)

    def _is_a_persons_purge(self, commit: Commit) -> bool:
        """A rewrite loses every signature, so whoever purges answers for all that came before."""
        policy = check_rules.policy_at(self._store, self._target or commit.oid)
        vouched = check_rules.authorship_of(self._store, commit, policy, by_agent=True)
        if vouched.doubt:
            raise vouched.doubt
        return vouched.author.is_person

    def _step(self, commit: Commit, state: _State) -> _State:
        self._snapshot.step_to(commit)
        policy = self._policy_before(commit, state)
        by_agent = self._by_agent and commit.oid in self._new
        if check_rules.is_purge(commit) and self._is_a_persons_purge(commit):
            self._leaks = [
                leak
                for leak in self._leaks
                if not history.is_ancestor(self._store.git, leak.commit or "", commit.oid)
            ]
            return _State()
        vouched = check_rules.authorship_of(self._store, commit, policy, by_agent=by_agent)
        author = replace(vouched.author, is_person=vouched.author.is_person or self._as_proposal)
        said = Version(
            commit.oid,
            "(commit message)",
            f"{commit.message.subject}\n\n{commit.message.reason}".encode(),
        )
        self._leaks += [violation(commit.oid, said, fault) for fault in secret_in(said.data)]
        still_open, repaired = dict(state.open), state.repaired
        may_approve = policy.people_signers and (author.is_person or vouched.doubt)
        approved = self._approved_by(commit, state) if may_approve else {}
        for subject, before in (self._subjects(commit) | approved).items():
            earlier = still_open.pop(subject, None)
            # A person who only reports an outcome has not agreed to what came before.
            agrees = subject in approved or not (
                earlier
                and subject[0] == "memory"
                and any(fault.needs_person for _, fault in earlier.found)
                and self._changes_only_counts(subject[1], before)
            )
            judged_as = author if agrees else replace(author, is_person=False)
            verdict = self._verdict(subject, before, earlier, commit, judged_as, policy)
            if verdict and vouched.doubt and agrees:
                proven = replace(author, is_person=True)
                if not self._verdict(subject, before, earlier, commit, proven, policy):
                    verdict = replace(verdict, doubt=vouched.doubt)
            if verdict:
                still_open[subject] = verdict
            elif earlier:
                repaired |= {(subject, earlier.origin)}
            if verdict and not (earlier and any(fault.is_secret for _, fault in earlier.found)):
                self._leaks += [
                    violation(commit.oid, v, fault) for v, fault in verdict.found if fault.is_secret
                ]
        return _State(still_open, repaired)

    def _range(self, tip: str, known: Sequence[str]) -> list[Commit]:
        """A refusal is only valid beside what it refuses, so it takes the range back that far."""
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
        """Judge the commits of `tip` that none of `known` has. The first of those is the target.

        Raises `HistoryCutOff` or `CannotVerify` where this clone cannot tell.
        """
        refuse_oversized(self._store, tip, known)
        self._target = next(iter(known), None)
        self._new = set(self._store.git.text("rev-list", tip, *(f"^{k}" for k in known)).split())
        commits = self._range(tip, known)
        if any(history.is_cut_off(self._store.git, commit) for commit in commits):
            raise HistoryCutOff
        self._proposals = {commit.oid for commit in commits if check_rules.is_proposal(commit)}
        states: dict[str, _State] = {}
        for commit in commits:
            inherited = [states[parent] for parent in commit.parents if parent in states]
            repaired = frozenset(item for state in inherited for item in state.repaired)
            still_open = {
                subject: violated
                for state in inherited
                for subject, violated in state.open.items()
                if (subject, violated.origin) not in repaired
            }
            states[commit.oid] = self._step(commit, _State(still_open, repaired))
        at_tip = states[tip].open if tip in states else {}
        still_open = {subject: u for subject, u in at_tip.items() if u.origin in self._new}
        if doubt := next((u.doubt for u in still_open.values() if u.doubt), None):
            raise doubt
        return Findings(still_open, [leak for leak in self._leaks if leak.commit in self._new])
