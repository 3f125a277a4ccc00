"""Whether the work that a fact was learned on has reached the reader.

A squash keeps no commit, and the branch is then deleted, so commit ids cannot tell. A memory keeps
a sample of the work instead: `PATH#+HASH` for an added line, and `PATH#-HASH` for a removed one.
The branch may never be pushed, so its name and the paths are stored as hashes too.
"""

import functools
import hashlib
import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest
from typing import Any, TypeVar

from gitmem.records.record import Record
from gitmem.records.sharing import hashed
from gitmem.records.text import one_line
from gitmem.store import config, history, refs
from gitmem.store.checkout import Checkout
from gitmem.store.git import Git, GitFailed
from gitmem.store.store import BRANCH

_SAMPLE = 6
_FILES = 6
# Review changes some lines before a branch lands.
_SHARE_THAT_MUST_LAND = 0.6
_VERSIONS = 50
_RECENT_COMMITS = 1000
_USUAL_TRUNKS = ("main", "master", "trunk", "develop")
_MOST_ANSWERS = 4096

_R = TypeVar("_R")
_answers: dict[Hashable, Any] = {}


def _lines(data: bytes) -> dict[str, int]:
    """Each line's hash, and its length."""
    stripped = (line.strip() for line in data.splitlines())
    return {hashlib.sha256(line).hexdigest()[:8]: len(line) for line in stripped if line}


class Branches:
    """The code branches as one checkout has them now. Make a new one for each read or write."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._git: Git = checkout.git

    @functools.cached_property
    def _head(self) -> tuple[str | None, str | None]:
        return self._checkout.head()

    @functools.cached_property
    def _refs(self) -> dict[str, tuple[str, str]]:
        """Each branch's commit, and what it points to if it is symbolic."""
        return refs.listed(self._checkout.common_dir, "refs/heads", "refs/remotes")

    def _tips(self, branch: str) -> list[str]:
        names = (name for name in self._refs if name.startswith("refs/remotes/"))
        remote = [name for name in names if name.split("/", 3)[-1] == branch]
        found = (
            self._refs[name][0] for name in (f"refs/heads/{branch}", *remote) if name in self._refs
        )
        return list(dict.fromkeys(found))

    @functools.cached_property
    def _trunk(self) -> str | None:
        default = self._refs.get("refs/remotes/origin/HEAD", ("", ""))[1].split("/", 3)[-1]
        return next((name for name in (default, *_USUAL_TRUNKS) if name and self._tips(name)), None)

    def _copies_of(self, branch: str | None) -> dict[str, str]:
        """The branch's commit on origin and here."""
        names = (f"refs/remotes/origin/{branch}", f"refs/heads/{branch}")
        found = refs.named(self._checkout.common_dir, *names)
        return {name: found[name][0] for name in names if name in found}

    @functools.cached_property
    def _default(self) -> str | None:
        """The trunk, or the only branch that there is. Every call asks, so the usual names are
        tried before all branches are listed."""
        heads = refs.named(self._checkout.common_dir, "refs/remotes/origin/HEAD").values()
        usual = (*(target.split("/", 3)[-1] for _, target in heads), *_USUAL_TRUNKS)
        if found := next((name for name in usual if name and self._copies_of(name)), None):
            return found
        own = [ref for ref in self._refs if re.match("refs/heads/(?!gitmem/)", ref)]
        return own[0].removeprefix("refs/heads/") if len(own) == 1 else None

    @functools.cached_property
    def _default_refs(self) -> dict[str, str]:
        copies, common_dir = self._copies_of(self._default), self._checkout.common_dir
        if len(copies) < 2:
            return copies
        is_shared = refs.named(common_dir, f"refs/remotes/origin/{BRANCH}") or (
            config.of(common_dir).get("gitmem.remote")
        )
        return dict(list(copies.items())[:1]) if is_shared else copies

    def default_refs(self) -> dict[str, str]:
        """The default branch on origin and here. Once the memory is shared, only what was pushed
        counts: an unpushed commit may still be amended, and teammates must not see its text."""
        return self._default_refs

    def is_on_default(self) -> bool:
        commit, branch = self._head
        return not commit or (branch is not None and branch == self._default)

    def fork(self) -> str | None:
        """The newest commit of the default branch that the checkout has."""
        commit, tips = self._head[0], self.default_refs().values()
        if not (commit and tips) or commit in tips:
            return commit if tips else None
        return self._git.maybe("merge-base", commit, *tips)

    def _cached(self, work: Callable[..., _R], *arguments: Hashable) -> _R:
        """For work that depends only on commits. It can take dozens of runs of git, so the answer
        is kept until a branch of the code moves."""
        key = (work.__name__, self._state, *arguments)
        if key not in _answers:
            if len(_answers) >= _MOST_ANSWERS:
                _answers.clear()
            _answers[key] = work(*arguments)
        answer: _R = _answers[key]
        return answer

    @functools.cached_property
    def _state(self) -> bytes:
        code = [ref for ref in self._refs.items() if "/gitmem/" not in ref[0]]
        is_shallow = (self._checkout.common_dir / "shallow").exists()
        state = (self._checkout.common_dir, self._head, code, is_shallow)
        return hashlib.sha256(ascii(state).encode()).digest()

    def _lines_at(self, commit: str | None, path: str) -> dict[str, int]:
        """With no commit, the file in the work tree."""
        with suppress(GitFailed, OSError):
            if commit:
                return _lines(self._git.raw("cat-file", "blob", f"{commit}:{path}"))
            if self._checkout.work_tree:
                return _lines((self._checkout.work_tree / path).read_bytes())
        return {}

    def _sample(self, tip: str, *, uncommitted: bool = False) -> tuple[str, ...]:
        """The longest lines that the branch adds, spread over its files; else those it removes."""
        base = self._git.maybe("merge-base", tip, *self._tips(self._trunk or ""))
        if not base:
            return ()
        compared = ("diff-index", base) if uncommitted else ("diff-tree", "-r", base, tip)
        paths = self._git.fields(
            compared[0], "-z", "--name-only", "--no-renames", *compared[1:], "--"
        )
        added, removed = [], []
        for path in paths[:_FILES]:
            old, new = (
                self._lines_at(base, path),
                self._lines_at(None if uncommitted else tip, path),
            )
            added.append(
                [f"{path}#+{h}" for h in sorted(new, key=new.__getitem__)[::-1] if h not in old]
            )
            removed.append(
                [f"{path}#-{h}" for h in sorted(old, key=old.__getitem__)[::-1] if h not in new]
            )
        spread = chain.from_iterable(zip_longest(*(added if any(added) else removed)))
        return tuple(islice(filter(None, spread), _SAMPLE))

    def is_current(self) -> bool:
        """Whether the checkout is the default branch, and lacks none of what was fetched of it."""
        commit, branch = self._head
        if not commit or self._trunk not in (None, branch):
            return False
        return all(history.is_ancestor(self._git, tip, commit) for tip in self._tips(branch or ""))

    def is_unmerged(self, path: str) -> bool:
        """Whether neither the default branch nor a pushed copy of this one has the file."""
        names = (self._trunk or "", self._head[1] or "")
        tips = [
            oid
            for ref, (oid, _) in self._refs.items()
            if ref.startswith("refs/remotes/") and ref.split("/", 3)[-1] in names
        ]
        tips += self._tips(names[0])
        return all(self._git.maybe("cat-file", "-e", f"{tip}:{path}") is None for tip in tips)

    def work_in_hand(self) -> tuple[str | None, tuple[str, ...]]:
        """The branch that is checked out and a sample of its work; nothing on the trunk."""
        commit, branch = self._head
        if not (commit and branch and self._checkout.work_tree) or self._trunk in (None, branch):
            return None, ()
        committed = self._cached(self._sample, commit)
        return branch, committed or self._sample(commit, uncommitted=True)

    def _lines_in_history(self, targets: Sequence[str], path: str) -> set[str]:
        """Every line of the file's recent versions: landed work may have been changed again."""
        recent = history.commits(self._git, f"--max-count={_VERSIONS}", *targets, "--", path)
        blobs = [
            entry.oid
            for commit in recent
            for _, _, entry in commit.changes
            if entry and entry.is_file
        ]
        versions = self._git.raw("cat-file", "--batch", stdin="\n".join([*blobs, ""]).encode())
        return {*_lines(versions), *(h for target in targets for h in self._lines_at(target, path))}

    def _paths(self, *targets: str) -> dict[str, str]:
        """Each path by its hash: those that the commits have, and those that they had lately."""
        recent = ("log", "-z", "--name-only", "--format=", "--no-renames", f"-{_RECENT_COMMITS}")
        paths = self._git.fields(*recent, *targets, "--")
        for target in targets:
            paths += self._git.fields("ls-tree", "-r", "-z", "--name-only", "--full-tree", target)
        return {hashed(path): path for path in paths}

    def _branch_name(self, branch: str) -> str | None:
        """The branch's name, if this clone knows it. An earlier release stored the name itself."""
        if branch != hashed(branch):
            return branch
        names = (
            ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1] for ref in self._refs
        )
        return next((name for name in names if hashed(name) == branch), None)

    def _has_landed(self, sample: Sequence[str], targets: Sequence[str]) -> bool:
        lines_in = functools.cache(functools.partial(self._lines_in_history, targets))
        paths, found = self._cached(self._paths, *targets) if sample else {}, 0
        for stored, _, mark in (item.rpartition("#") for item in sample):
            if (path := paths.get(hashed(stored))) is None:
                found += mark.startswith("-")
                continue
            with suppress(GitFailed):  # a shallow clone may lack the file
                if mark.startswith("+"):
                    found += mark[1:] in lines_in(path)
                else:
                    found += any(mark[1:] not in self._lines_at(target, path) for target in targets)
        return found >= max(len(sample) * _SHARE_THAT_MUST_LAND, 1)

    def _is_unmerged_work(self, branch: str | None, sample: tuple[str, ...]) -> bool:
        commit, current = self._head
        if not commit or (branch and current == branch):
            return False
        targets = list(dict.fromkeys([commit, *self._tips(self._trunk or "")]))
        if self._has_landed(sample[:_SAMPLE], targets):
            return False
        # The sample may have been rewritten since. While the branch is there, ask it.
        tips = self._tips(branch) if branch else []
        ahead = [
            tip for tip in tips if not any(history.is_ancestor(self._git, tip, t) for t in targets)
        ]
        if ahead:
            return not self._has_landed(self._sample(ahead[0]), targets)
        return bool(sample)

    def warning(self, record: Record) -> str | None:
        if not record.branch:
            return None
        name = self._cached(self._branch_name, record.branch)
        if not self._cached(self._is_unmerged_work, name, record.work):
            return None
        where = f"the branch {one_line(name)}" if name else "another branch"
        return f"unmerged: learned on {where}, which has not landed"
