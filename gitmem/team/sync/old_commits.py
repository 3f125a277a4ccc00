"""Find and clean unpushed commits of gitmem 0.1, which put private text on the shared branch."""

import functools
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from gitmem import __version__
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.records import codec, proposal_file
from gitmem.records.errors import InvalidInput
from gitmem.records.eval_case import is_case_path
from gitmem.records.layout import is_memory_path
from gitmem.records.plan import Plan
from gitmem.records.record import Record
from gitmem.records.secrets.scan import possible_secret, without_secrets
from gitmem.records.sharing import (
    hashed,
    possible_secret_in,
    quotations_in,
    shared_reason,
    shared_record,
)
from gitmem.records.text import one_line
from gitmem.remember.commit import commit_plan
from gitmem.store import history
from gitmem.store.history import Commit
from gitmem.store.remote import Remote
from gitmem.store.revisions import revisions
from gitmem.store.store import Store
from gitmem.team.sync import unpushed
from gitmem.team.sync.unpushed import WithoutMemories

# These operations add no text. They only merge or revert what was already shared.
_HARMLESS_OPS = ("init", "sync", "refuse", "purge")
_FAILURE_RULE = "failed-on-two-days"
_FAILURE_TEXT = "A command that used it failed on two days."
_CODE_LINE = re.compile(r"- `([0-9a-f]{10})` .*")
_TWO_DAYS = re.compile(r"\(on \d{4}-\d\d-\d\d, and again on")


@dataclass
class Findings:
    """What the old commits would share.

    `lines` has a line for each commit, and `private` one for each piece of private text. Both are
    shown to a person. `ids` are the memories that should not be on the branch at all.
    """

    lines: list[str] = field(default_factory=list)
    private: list[str] = field(default_factory=list)
    ids: set[str] = field(default_factory=set)
    threads: set[str] = field(default_factory=set)
    failures: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    journal_lines: set[str] = field(default_factory=set)


def among(commits: Iterable[Commit]) -> list[Commit]:
    """The commits that gitmem 0.1 made. It wrote no version trailer."""
    return [
        commit
        for commit in commits
        if commit.message.trailers.get("Op") not in (None, *_HARMLESS_OPS)
        and "Version" not in commit.message.trailers
    ]


class _Scanner:
    def __init__(self, workspace: Workspace, store: Store, remote: Remote) -> None:
        self._workspace, self._store, self._remote = workspace, store, remote
        self._shareable = functools.cache(lambda: set(workspace.checkout.files()))
        self.found = Findings()

    def _why_private(self, record: Record, op: str) -> str | None:
        workspace, thread = self._workspace, record.thread or ""
        root, now = workspace.checkout.work_tree, workspace.catalog.in_store("project", record.id)
        if op == "publish":
            return "its publishing was undone" if now and now.record.undone else None
        if op == "import" and thread.startswith("external/"):
            return "it is from a file outside the project"
        is_file = op == "import" and root and os.path.isfile(root / thread)  # noqa: PTH113
        if is_file and thread not in self._shareable():
            return f"it is from {thread}, which git ignores"
        if workspace.policy.keeps_private(record):
            return "the policy keeps it private"
        return (kind := possible_secret_in(record)) and f"it may contain {kind}"

    def _memories(self, commit: Commit) -> Iterator[str]:
        op = commit.message.trailers["Op"]
        for revision in revisions(self._store, commit):
            if (record := revision.after) is None:
                continue
            is_new = revision.before is None and self._store.name == "project"
            if is_new and (why := self._why_private(record, op)):
                self.found.ids.add(record.id)
                self.found.threads.update([record.thread] if record.thread else [])
                yield f"a memory, though {why}: {one_line(record.text, 200)}"
            if record.branch and record.branch != hashed(record.branch):
                paths = dict.fromkeys(item.rpartition("#")[0] for item in record.work)
                yield f"the names of unmerged work: {', '.join([record.branch, *paths])}"
            if commit.message.trailers.get("Rule") == _FAILURE_RULE and record.failure:
                self.found.failures.add(record.failure)
                self.found.files |= {c.path for c in commit.changes if is_case_path(c.path)}
                yield f"a command's output: {commit.message.reason}"

    def _is_pushed(self, code: str) -> bool:
        listed = ("for-each-ref", "--count=1", "--contains", code, self._remote.tracking(""))
        return bool(self._store.git.maybe(*listed))

    def _journals(self, commit: Commit) -> Iterator[str]:
        for path in (c.path for c in commit.changes if c.path.startswith("journal/")):
            text = (self._store.read(commit.oid, path) or b"").decode(errors="replace")
            for line in text.split("\n"):
                code = _CODE_LINE.fullmatch(line)
                if code and not self._is_pushed(code[1]):
                    self.found.journal_lines.add(line)
                    yield f"a code commit that is not pushed: {line.removeprefix('- ')}"
                elif _TWO_DAYS.search(line):
                    self.found.journal_lines.add(line)

    def read(self, commit: Commit) -> None:
        reason = commit.message.reason
        said = [f"a quote: {quotation}" for quotation in quotations_in(reason)]
        if kind := possible_secret(reason):
            said.append(f"a reason that may contain {kind}")
        self.found.lines.append(f"{commit.oid[:10]} {one_line(commit.message.subject, 100)}")
        for line in (*said, *self._memories(commit), *self._journals(commit)):
            if (told := one_line(line, 400)) not in self.found.private:
                self.found.private.append(told)


def read(workspace: Workspace, store: Store, remote: Remote, commits: Iterable[Commit]) -> Findings:
    scanner = _Scanner(workspace, store, remote)
    for commit in commits:
        scanner.read(commit)
    return scanner.found


class _OldCommitCleaner:
    """Rewrites the commits to what this version of gitmem would have written."""

    def __init__(self, found: Findings, without: WithoutMemories) -> None:
        self._found, self._without = found, without

    def file(self, path: str, data: bytes) -> bytes | None:
        kept = None if path in self._found.files else self._without.file(path, data)
        if kept is None or "/" not in path:
            return kept
        if not is_memory_path(path):
            lines = kept.decode(errors="replace").split("\n")
            text = "\n".join(line for line in lines if line not in self._found.journal_lines)
            return (shared_reason(text) if proposal_file.is_proposal_path(path) else text).encode()
        with suppress(InvalidInput):
            record = shared_record(codec.parse(kept, path))
            if record.failure:
                is_output = record.failure in self._found.failures
                failure = _FAILURE_TEXT if is_output else without_secrets(record.failure)
                record = replace(record, failure=failure)
            return codec.rewrite(kept, path, record)
        return kept

    def message(self, commit: Commit, raw: str) -> str | None:
        if commit.message.trailers.get("Rule") == _FAILURE_RULE:
            raw = "\n\n".join([commit.message.subject, _FAILURE_TEXT, raw.rpartition("\n\n")[2]])
        if commit.message.trailers.get("Op") == "import":
            for thread in sorted(self._found.threads, key=len, reverse=True):
                raw = raw.replace(thread, "a file")
        if (kept := self._without.message(commit, raw)) is None:
            return None
        message = shared_reason(kept)
        return f"{message}Gitmem-Version: {__version__}\n" if among([commit]) else message


def clean(request: Request, store: Store, found: Findings) -> None:
    """Move the private text and memories from the unpushed commits to the private store."""
    reason = "Kept back from the shared branch."
    ids = [id for id in found.ids if not request.catalog.in_store("private", id)]
    unpushed.keep_privately(request, ids, reason)
    if found.private:
        told = without_secrets("\n".join(f"- {line}" for line in found.private))
        plan = Plan("keep", reason=told, title=reason)
        commit_plan(request, "private", plan)
    everything = history.commits(
        store.git, store.tip() or "", *(f"^{t}" for t in unpushed.pushed_tips(store))
    )
    without = WithoutMemories(unpushed.traces_of(store, found.ids, everything))
    unpushed.rewrite(request.workspace, store, _OldCommitCleaner(found, without))
