"""Find the reverts in the code's history that give a reason, and that still stand."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, takewhile

from gitmem.diff import tried
from gitmem.index.database import Progress
from gitmem.store import patch
from gitmem.store.patch import PLAIN_PATCH, FileDiff
from gitmem.store.store import Store

_NAMES_A_COMMIT = re.compile(
    r"(?i)\brevert(?:s|ed|ing)?\b:?\s+(?:(?:parts?|most|some)\s+of\s+|of\s+)?(?:commit\s+)?"
    r"(?:\S*/commit/)?([0-9a-f]{7,40})\b"
)
_IS_A_REVERT = re.compile(
    r"(?i)(?:[\w./()\[\]-]{1,40}:? )?(?:partial(?:ly)? )?revert\b|.*\(revert\)"
)
_QUOTES_A_SUBJECT = re.compile(r'(?im)^(?:\S+ )?revert:? "(.+)"(?: \(#\d+\))?$')
_APPLIES_AGAIN = re.compile(r'(?i)revert "revert|re-?(?:apply|land)\b')
# What git and a forge add to a message, and trailers. None of it is a reason.
_BOILERPLATE = re.compile(
    r"(?im)^\W*this reverts commit\s+[0-9a-f]+(?:,\s+reversing\s+changes made to [0-9a-f]+)?\.?"
    r'|^\W*revert:? ".*$|^\(cherry picked from.*$|^[A-Z][a-z]+(?:-\w+)+: .*$|^#+ .*$'
    r"|(?s:<!--.*?-->)"
    r"|^(?:[\w-]+:|closes|fixes|refs?|(?:this )?reverts?|follow-up to) +"
    r"(?:(?:[\w./-]*#\d+|https?://\S+|[0-9a-f]{7,40}|/)[ ,.]*)+$"
)
_REFERENCE = re.compile(r"https?://\S+|[\w./-]*#\d+|\b[0-9a-f]{7,40}\b")
_ANY_COMMIT = re.compile(r"\b[0-9a-f]{7,40}\b")
_PULL_REQUEST = re.compile(r'(?: \(#\d+\))+(?=$|")')
_GIVES_A_CAUSE = re.compile(r"(?i)\b(?:because|due to|since|as it)\b|\w[,;] \w")
_FEWEST_WORDS = 4
_MOST_FILES = 200
# The reverted commit may have done other things too, but most of the revert must undo it.
_LEAST_UNDONE = 0.2


@dataclass(frozen=True)
class Revert:
    """`original` is the commit that it takes back, and `what` is that one's subject.
    `paths` are the files that are still there, and `marks` the sample of its patch."""

    commit: str
    time: datetime
    original: str
    what: str
    reason: str
    paths: tuple[str, ...]
    marks: tuple[str, ...]


class History:
    """The code's default branch, up to `tip`."""

    def __init__(self, code: Store, tip: str) -> None:
        self._code, self._tip = code, tip
        self._at_tip = functools.cache(lambda path: self._hashes(tip, path))

    def _hashes(self, commit: str, path: str) -> frozenset[str] | None:
        data = self._code.read(commit, path)
        lines = (data or b"").decode(errors="replace").split("\n")
        return None if data is None else frozenset(map(tried.hash_of, lines))

    @functools.cached_property
    def _subjects(self) -> list[tuple[str, str]]:
        """Each commit and its subject, the latest first."""
        rows = self._code.git.fields("log", "-z", "--no-merges", "--format=%H %s", self._tip)
        return [
            (row[: row.find(" ")], _PULL_REQUEST.sub("", row.partition(" ")[2])) for row in rows
        ]

    def _original(self, text: str) -> str | None:
        # After a rebase the hash names nothing, and only the subject is left.
        quoted = _QUOTES_A_SUBJECT.search(text)
        what = quoted and _PULL_REQUEST.sub("", quoted[1])
        by_subject = (commit for commit, subject in self._subjects if subject == what)
        mentioned = _ANY_COMMIT.findall(text)[:3] if _IS_A_REVERT.match(text) else ()
        named = chain(_NAMES_A_COMMIT.findall(text)[:3], by_subject if what else (), mentioned)
        return next(filter(None, map(self._code.objects.tip, named)), None)

    def _has_come_back(self, revert: str, what: str) -> bool:
        """Whether a later commit has the same subject, or says that it applies it again. Its lines
        may have been rewritten since, so they would not show that."""
        what = _PULL_REQUEST.sub("", what)
        later = takewhile(lambda row: row[0] != revert, self._subjects)
        repeats = (subject for _, subject in later if what in subject)
        latest = next(
            (s for s in repeats if s == what or _IS_A_REVERT.match(s) or _APPLIES_AGAIN.match(s)),
            "",
        )
        return latest == what or bool(_APPLIES_AGAIN.match(latest))

    def _show(self, commit: str) -> tuple[str, list[FileDiff]]:
        options = ("--format=%s", "-m", "--first-parent", "--no-show-signature", *PLAIN_PATCH)
        output = self._code.git.raw("show", *options, commit).decode(errors="replace")
        subject, _, changes = output.partition("\n")
        return subject, patch.parse(changes)

    def still_stands(self, paths: Sequence[str], marks: Sequence[str]) -> bool:
        """False once its files are gone, or its patch has been applied again."""
        files = [lines for lines in map(self._at_tip, paths) if lines is not None]
        return bool(files) and not tried.is_in_place(marks, frozenset().union(*files))

    def _read(self, commit: str, time: datetime, subject: str, body: str) -> Revert | None:
        original = self._original(f"{subject}\n{body}")
        reason = _reason(subject, body)
        if not original or len(_REFERENCE.sub("", reason).split()) < _FEWEST_WORDS:
            return None
        files, (what, theirs) = self._show(commit)[1], self._show(original)
        changed = {tried.opposite(mark): places for mark, places in tried.marks_of(files).items()}
        undone = {mark: changed[mark] for mark in tried.marks_of(theirs) if mark in changed}
        if len(undone) < _LEAST_UNDONE * len(changed) and not _IS_A_REVERT.match(subject):
            return None
        paths = list(dict.fromkeys(place[0] for places in undone.values() for place in places))
        if not paths or len(files) > _MOST_FILES or _IS_A_REVERT.match(what):
            return None
        then = {path: self._hashes(commit, path) for path in paths}
        marks = tried.sample(undone, frozenset().union(*filter(None, then.values())))
        if not self.still_stands(paths, marks) or self._has_come_back(commit, what):
            return None
        present = tuple(path for path in paths if self._at_tip(path) is not None)
        return Revert(commit, time, original, what, reason, present, tuple(marks))

    def reverts(self, after: str | None, progress: Progress) -> Iterator[Revert]:
        """Those since the commit `after`, oldest first."""
        selection = ("--no-merges", "--reverse", "-i", "--grep=revert", self._tip)
        shape = ("-z", "--no-show-signature", "--format=%H%n%ct%n%s%n%b")
        rows = self._code.git.fields("log", *shape, *selection, *([f"^{after}"] if after else []))
        taken_back = tuple(named for row in rows for named in _NAMES_A_COMMIT.findall(row))
        for done, row in enumerate(filter(None, rows), 1):
            commit, stamp, subject, body = f"{row}\n".split("\n", 3)
            may_be_one = _IS_A_REVERT.match(subject) or _NAMES_A_COMMIT.search(f"{subject}\n{body}")
            if may_be_one and not (_APPLIES_AGAIN.match(subject) or commit.startswith(taken_back)):
                time = datetime.fromtimestamp(int(stamp), UTC)
                if revert := self._read(commit, time, subject, body):
                    yield revert
            progress("Reading reverts", done, len(rows))


def _reason(subject: str, body: str) -> str:
    """A subject that the person wrote may be the reason, or a part of it."""
    said = " ".join(_BOILERPLATE.sub("", body.replace("\r\n", "\n")).split())
    if _QUOTES_A_SUBJECT.match(subject) or not (said or _GIVES_A_CAUSE.search(subject)):
        return said
    return f"{_PULL_REQUEST.sub('', subject).rstrip('.')}. {said}".strip()
