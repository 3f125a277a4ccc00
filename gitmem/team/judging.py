"""Judge what one commit did to one memory or file."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from gitmem.errors import InvalidInput
from gitmem.model import case, lawful, ticket
from gitmem.model.lawful import Author, Fault
from gitmem.model.layout import IMPORTS, POLICY_PATH, README_PATH, id_of_path
from gitmem.model.policy import Policy, parse_policy
from gitmem.model.record import Record
from gitmem.model.rights import is_protected
from gitmem.model.secrets import SECRET_FIX, find_secret
from gitmem.model.tallies import Growth
from gitmem.model.text import decode, printable
from gitmem.store.carrying import CARRIED
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store

_OPEN_TO_AGENTS = ("journal/", f"{case.FOLDER}/", f"{CARRIED}/", f"{IMPORTS}/", README_PATH)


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
    """An unlawful change: where it is, what is wrong and how to mend it."""

    commit: str | None
    path: str
    line: int
    problem: str
    fix: str

    def __str__(self) -> str:
        where = f" (commit {self.commit[:10]})" if self.commit else ""
        return f"{self.path}:{self.line}: {self.problem}; {self.fix}{where}"


def _line_of(fault: Fault, data: bytes) -> int:
    if given := re.search(r"at line (\d+)", fault.problem):
        return int(given[1])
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
    # A complaint about a bad value quotes it, and the value may be the secret.
    problem = "this line is not valid" if find_secret(fault.problem) else fault.problem
    return Violation(
        commit, printable(version.path), _line_of(fault, version.data), problem, fault.fix
    )


def secret_in(data: bytes, before: bytes = b"") -> Iterator[Fault]:
    """For whatever is not read as a record: comments, broken files, commit messages."""
    with suppress(InvalidInput):
        if (kind := find_secret(decode(data))) and not find_secret(decode(before)):
            yield Fault("", f"it holds what looks like {kind}", SECRET_FIX, is_secret=True)


def _unreadable(data: bytes, field: str, problem: str) -> Fault:
    if conflict := re.search(rb"(?ms)^<{7}( |$).*^>{7}( |$)", data):
        line = data.count(b"\n", 0, conflict.start()) + 1
        problem = f"it holds merge conflict markers at line {line}"
        return Fault("", problem, "keep one side and remove them")
    return Fault(field, problem, "mend the file")


def judge_memory(
    store: Store,
    id: str,
    before: Version | None,
    snapshot: Snapshot,
    commit: str,
    author: Author,
    policy: Policy,
) -> Iterator[tuple[Version, Fault]]:
    old = before.record(store) if before else None
    paths = sorted(snapshot.paths_of(id), key=lambda path: not before or path != before.path)
    versions = [Version(commit, path, snapshot.file(path) or b"") for path in paths]
    if not versions:
        if before and old:
            fix = f"put the file back, and run `gitmem retire {id}`"
            if id == id_of_path(before.path):  # its path was all that named it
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
        problem = f"this is not a valid memory: {error}"
        yield after, _unreadable(after.data, str(error).partition(":")[0], problem)
        found = list(secret_in(after.data))
        if old and is_protected(old) and not author.is_person:
            found.append(lawful.needing_person("", f"take {id} out of service", author))
    else:
        found = list(lawful.faults(old, record, author, policy, snapshot))
        if not any(fault.is_secret for fault in found):
            found += secret_in(after.data, before.data if before else b"")
    yield from ((after, fault) for fault in found)


def judge_counts(
    id: str, unearned: Growth, snapshot: Snapshot, commit: str
) -> Iterator[tuple[Version, Fault]]:
    for path in snapshot.paths_of(id)[:1]:
        for name, amount in unearned.items():
            problem = f"an agent may not raise `{name}` by hand, and {amount:g} of it is unearned"
            fault = Fault(name, problem, "put it back, and use `gitmem outcome`", needs_person=True)
            yield Version(commit, path, snapshot.file(path) or b""), fault


def _policy_faults(before: bytes, after: bytes, author: Author) -> Iterator[Fault]:
    try:
        new = parse_policy(after)
    except InvalidInput as error:
        yield _unreadable(after, "", str(error))
        return
    # Starting a store brings the default policy, which anyone may do.
    if not author.is_person and after != before and (before or new != Policy()):
        yield lawful.needing_person("", "change the policy", author)


def _is_lapse(described: ticket.Ticket) -> bool:
    """A rule may take back its own unanswered suggestion."""
    return described.state == "lapsed" and bool(described.rule)


def judge_file(
    path: str, before: bytes | None, after: bytes | None, author: Author
) -> Iterator[Fault]:
    """Any file that is not a memory."""
    yield from secret_in(after or b"", before or b"")
    if path == POLICY_PATH:
        yield from _policy_faults(before or b"", after or b"", author)
    elif (
        ticket.is_ticket_path(path)
        and before is None
        and _is_lapse(ticket.parse(after or b"", path))
    ):
        return
    elif before != after and not author.is_person and not path.startswith(_OPEN_TO_AGENTS):
        what = (
            "settle a proposal"
            if ticket.is_ticket_path(path)
            else "change a file that is not a memory"
        )
        yield lawful.needing_person("", what, author)
