"""The rules of `gitmem check`: who made a commit, and whether they may make each change in it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from gitmem.records import eval_case, proposal_file, violations
from gitmem.records.actor import is_person
from gitmem.records.errors import InvalidInput
from gitmem.records.layout import IMPORTS, POLICY_PATH, PURGES, README_PATH, id_of_path
from gitmem.records.policy import Policy, parse_policy
from gitmem.records.record import Record
from gitmem.records.rights import Growth, is_protected
from gitmem.records.secrets.scan import SECRET_FIX, find_secret
from gitmem.records.text import decode, printable
from gitmem.records.violations import Author, Fault
from gitmem.store import history, signing
from gitmem.store.carried import CARRIED
from gitmem.store.history import Commit
from gitmem.store.signing import CannotVerify
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store

_OPEN_TO_AGENTS = ("journal/", f"{eval_case.FOLDER}/", f"{CARRIED}/", f"{IMPORTS}/", README_PATH)


@dataclass(frozen=True)
class Authorship:
    """Who made a commit. `doubt` is set if this machine cannot verify a person's signature."""

    author: Author
    doubt: CannotVerify | None = None


def policy_at(store: Store, commit: str | None) -> Policy:
    with suppress(InvalidInput):
        return parse_policy((store.read(commit, POLICY_PATH) if commit else None) or b"")
    return Policy()


def with_current_signers(store: Store, policy: Policy, commit: str, target: str) -> Policy:
    """Use the target's list of signers, so that branching from an older commit cannot avoid it."""
    current = policy_at(store, target).people_signers
    if current in ((), policy.people_signers):
        return policy
    fork = store.git.maybe("merge-base", commit, target)
    knew_them = fork == commit or policy_at(store, fork).people_signers == current
    return policy if knew_them else replace(policy, people_signers=current)


def is_proposal(commit: Commit) -> bool:
    adds_proposal_file = any(
        proposal_file.is_proposal_path(path) and not old for path, old, _ in commit.changes
    )
    return "Proposal" in commit.message.trailers or adds_proposal_file


def may_approve(commit: Commit) -> bool:
    """A merge that a person makes by hand approves the proposals in it. A sync's merge does not."""
    is_by_hand = "Op" not in commit.message.trailers
    return len(commit.parents) == 2 and is_by_hand and is_person(commit.actor)


def authorship_of(store: Store, commit: Commit, policy: Policy, *, by_agent: bool) -> Authorship:
    """Decide whether a person made the commit. With `by_agent`, one that names no actor is an
    agent's."""
    trailers, doubt = commit.message.trailers, None
    claims_person = is_person(commit.actor) and ("Actor" in trailers or not by_agent)
    # A rebase on the forge keeps the agent as a proposal's actor. Whoever merged it approved it.
    is_believed = claims_person or (is_proposal(commit) and not by_agent)
    if policy.people_signers and is_believed:
        try:
            is_believed = signing.is_signed_by(store.git, commit.oid, policy.people_signers)
        except CannotVerify as error:
            is_believed, doubt = False, error
    return Authorship(
        Author(is_believed, claims_person and not is_believed, trailers.get("Op")), doubt
    )


def is_purge(commit: Commit) -> bool:
    adds_marker = any(path.startswith(f"{PURGES}/") and new for path, _, new in commit.changes)
    return adds_marker and commit.message.trailers.get("Op") == "purge"


def is_purged_by_a_person(store: Store, tip: str, id: str, trusted: str) -> bool:
    """Signers are read from the `trusted` commit, since a rewritten history could list anyone."""
    commits = history.commits(
        store.git, "--no-merges", "--full-history", tip, "--", f"{PURGES}/{id}"
    )
    policy = policy_at(store, trusted)
    return any(
        is_purge(c) and authorship_of(store, c, policy, by_agent=True).author.is_person
        for c in commits
    )


@dataclass(frozen=True)
class Version:
    """A file as one commit has it."""

    commit: str
    path: str
    data: bytes

    def record(self, store: Store) -> Record | None:
        with suppress(InvalidInput):
            return store.parse(self.data, self.commit, self.path)
        return None


@dataclass(frozen=True)
class Violation:
    """A change that breaks the policy: where it is, what is wrong and how to fix it."""

    commit: str | None
    path: str
    line: int
    problem: str
    fix: str

    def __str__(self) -> str:
        where = f" (commit {self.commit[:10]})" if self.commit else ""
        return f"{self.path}:{self.line}: {self.problem}; {self.fix}{where}"


def _line_of(fault: Fault, data: bytes) -> int:
    if fault.line:
        return fault.line
    lines = data.decode(errors="replace").splitlines()
    fences = [n for n, line in enumerate(lines, 1) if line.strip() == "---"]
    if fault.is_secret:
        found = (n for n, line in enumerate(lines, 1) if find_secret(line) or "PRIVATE KEY" in line)
    elif fault.field == "text":
        return fences[1] + 1 if len(fences) > 1 else 1
    else:
        found = (n for n, line in enumerate(lines, 1) if line.startswith(f"{fault.field}:"))
    return next(found, 1)


def violation(commit: str, version: Version, fault: Fault) -> Violation:
    # The message about a bad value quotes that value, which may be a secret.
    problem = "this line is not valid" if find_secret(fault.problem) else fault.problem
    return Violation(
        commit, printable(version.path), _line_of(fault, version.data), problem, fault.fix
    )


def secret_in(data: bytes, before: bytes = b"") -> Iterator[Fault]:
    """Find a new secret in text that is not a record: comments, broken files, commit messages."""
    with suppress(InvalidInput):
        if (kind := find_secret(decode(data))) and not find_secret(decode(before)):
            yield Fault("", f"it contains what looks like {kind}", SECRET_FIX, is_secret=True)


def _unreadable(data: bytes, error: InvalidInput) -> Fault:
    if conflict := re.search(rb"(?ms)^<{7}( |$).*^>{7}( |$)", data):
        line = data.count(b"\n", 0, conflict.start()) + 1
        problem = f"it contains merge conflict markers at line {line}"
        return Fault("", problem, "keep one side and remove the markers", line=line)
    return Fault(error.field, str(error), "correct the file", line=error.line)


def judge_memory(
    store: Store,
    id: str,
    before: Version | None,
    snapshot: Snapshot,
    commit: str,
    author: Author,
    policy: Policy,
) -> Iterator[tuple[Version, Fault]]:
    """Find the faults in what a commit did to one memory."""
    old = before.record(store) if before else None
    paths = sorted(snapshot.paths_of(id), key=lambda path: not before or path != before.path)
    versions = [Version(commit, path, snapshot.file(path) or b"") for path in paths]
    if not versions:
        if before and old:
            fix = f"put the file back, and run `gitmem retire {id}`"
            if id == id_of_path(before.path):  # the id was only in the file's name
                fix = f"if it was renamed, put `id: {id}` in its front matter; if not, {fix}"
            yield before, Fault("id", f"the memory {id} was deleted", fix)
        return
    after, *copies = versions
    for copy in copies:
        yield (
            copy,
            Fault("id", f"the id {id} is a duplicate: {after.path} has it", "remove its id line"),
        )
    try:
        record = store.parse(after.data, commit, after.path)
    except InvalidInput as error:
        yield after, _unreadable(after.data, error.within("this is not a valid memory: "))
        found = list(secret_in(after.data))
        if old and is_protected(old) and not author.is_person:
            found.append(violations.person_only_fault("", f"take {id} out of service", author))
    else:
        found = list(violations.check_change(old, record, author, policy, snapshot))
        if not any(fault.is_secret for fault in found):
            found += secret_in(after.data, before.data if before else b"")
    yield from ((after, fault) for fault in found)


def judge_counts(
    id: str, unearned: Growth, snapshot: Snapshot, commit: str
) -> Iterator[tuple[Version, Fault]]:
    """Report counts that an agent raised by hand, without an outcome to account for them."""
    for path in snapshot.paths_of(id)[:1]:
        for name, amount in unearned.items():
            problem = f"an agent may not raise `{name}` by hand, and {amount:g} of it is unearned"
            fault = Fault(name, problem, "put it back, and use `gitmem outcome`", needs_person=True)
            yield Version(commit, path, snapshot.file(path) or b""), fault


def _policy_faults(before: bytes, after: bytes, author: Author) -> Iterator[Fault]:
    try:
        new = parse_policy(after)
    except InvalidInput as error:
        yield _unreadable(after, error)
        return
    # Anyone may start a store, and that commit adds the default policy.
    if not author.is_person and after != before and (before or new != Policy()):
        yield violations.person_only_fault("", "change the policy", author)


def _is_lapse(described: proposal_file.ProposalFile) -> bool:
    """One of gitmem's own rules may withdraw a proposal that it made and that nobody answered."""
    return described.state == "lapsed" and bool(described.rule)


def judge_file(
    path: str, before: bytes | None, after: bytes | None, author: Author
) -> Iterator[Fault]:
    """Find the faults in a change to a file that is not a memory."""
    yield from secret_in(after or b"", before or b"")
    if path == POLICY_PATH:
        yield from _policy_faults(before or b"", after or b"", author)
    elif (
        proposal_file.is_proposal_path(path)
        and before is None
        and _is_lapse(proposal_file.parse(after or b"", path))
    ):
        return
    elif before != after and not author.is_person and not path.startswith(_OPEN_TO_AGENTS):
        what = (
            "settle a proposal"
            if proposal_file.is_proposal_path(path)
            else "change a file that is not a memory"
        )
        yield violations.person_only_fault("", what, author)
