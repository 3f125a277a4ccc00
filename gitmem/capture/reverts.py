"""`gitmem import --history`: a revert that gives a lasting reason becomes a lesson."""

import glob
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from gitmem.capture import requests
from gitmem.capture.answer import UselessAnswer, text_in
from gitmem.capture.reader import ReaderFailed, Readers
from gitmem.diff import tried
from gitmem.importing.reverts import History, Revert
from gitmem.importing.write import Imported
from gitmem.index.ledger import activity
from gitmem.index.request import Request
from gitmem.recall.branches import Branches
from gitmem.records import lifecycle
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.fields import build_record
from gitmem.records.layout import derived_id
from gitmem.records.plan import Plan
from gitmem.records.record import Record, StoreName
from gitmem.records.rights import is_protected
from gitmem.records.secrets.scan import possible_secret
from gitmem.records.sentences import split_sentences
from gitmem.records.text import count, one_line
from gitmem.remember import compare
from gitmem.remember.commit import commit_plan
from gitmem.store import history

_MARK = "history read up to"
_LAPSED = "no-longer-reverted"
_REASON_LENGTH = 500
_MOST_PATHS = 20
_BATCH = 40
# Only where there is no reader to judge.
_SOUNDS_PASSING = re.compile(
    r"(?i)\b(?:(?:more|further) work|for now|temporar|accident|mistake|premature|not ready"
    r"|no longer|not (?:\w+ )?(?:needed|necessary)|(?:after|before) the (?:\w+ )?release)"
)


def _shortened(reason: str) -> str:
    """Whole sentences, since half of one may say something else."""
    kept = ""
    for sentence in split_sentences(reason):
        if kept and len(kept) + len(sentence) > _REASON_LENGTH:
            return f"{kept} (The commit says more.)"
        kept = f"{kept} {sentence}".strip()
    return one_line(kept, 2 * _REASON_LENGTH)


def _id_of(revert: Revert) -> str:
    """The same in every clone."""
    return derived_id("revert", revert.commit)


def _lesson(request: Request, revert: Revert) -> Record:
    what = f'"{one_line(revert.what, 200)}" ({revert.original[:10]})'
    text = f"{what} was tried, and reverted in {revert.commit[:10]}: "
    fields = {
        "kind": "lesson",
        "tier": "strategic",
        "source": "observed",
        "topic": "reverts",
        "paths": [glob.escape(p if "/" in p else f"/{p}") for p in revert.paths[:_MOST_PATHS]],
        "tried": " ".join(revert.marks),
    }
    text, created = text + _shortened(revert.reason), min(revert.time, request.now)
    return build_record(text, fields, id=_id_of(revert), author=request.actor, created=created)


def _lasting(request: Request, reverts: Sequence[Revert], notices: list[str]) -> Iterator[Revert]:
    readers = Readers()
    agent = None if activity.is_paused(request.folder) else readers.for_the_project
    for start in range(0, len(reverts), _BATCH):
        batch = {one.commit[:10]: one for one in reverts[start : start + _BATCH]}
        kept = {id for id, r in batch.items() if not _SOUNDS_PASSING.search(f"{r.what} {r.reason}")}
        listed = [
            {"id": id, "tried": r.what, "message": _shortened(r.reason)} for id, r in batch.items()
        ]
        try:
            if agent:
                text = requests.request_for(("reverts",), {"reverts": listed})
                kept = {text_in(item, "id") for item in readers.ask(request, agent, "", text)}
        except (ReaderFailed, UselessAnswer) as error:
            notices.append(f"the reverts were judged without the reader: {error}")
            agent = None
        request.workspace.progress("Judging reverts", start + len(batch), len(reverts))
        yield from (revert for id, revert in batch.items() if id in kept)


def _lessons(request: Request, reverts: Sequence[Revert]) -> Iterator[Record]:
    for revert in reverts:
        with suppress(InvalidInput, Refused):  # such as a file's name that can be no glob
            yield _lesson(request, revert)


def _updated(request: Request, code: History, store: StoreName) -> Iterator[Record]:
    """A lesson ends when its patch comes back, and returns when that is taken out again."""
    retired = request.catalog.entries(kind="lesson", status="retired")
    lapsed = [entry for entry in retired if entry.record.lapsed == _LAPSED]
    for entry in (*request.catalog.linking_to("", "tried"), *lapsed):
        paths = [re.sub(r"\[(.)\]", r"\1", path).removeprefix("/") for path in entry.record.paths]
        # With scopes that somebody has changed or that were cut short, the files are not known.
        is_known = 0 < len(paths) < _MOST_PATHS and not any("*" in path for path in paths)
        is_ours = entry.store == store and is_known and not is_protected(entry.record)
        stands = is_ours and code.still_stands(paths, tried.marks_in(entry.record))
        if stands and entry.record.lapsed:
            yield lifecycle.reinstate(entry.record)
        elif is_ours and not (stands or entry.record.lapsed):
            yield replace(lifecycle.retire(entry.record), lapsed=_LAPSED)


def learn(request: Request, store: StoreName | None, *, dry_run: bool) -> Imported:
    """Only the default branch is read, and once the memory is shared only what was pushed."""
    workspace, store = request.workspace, store or "project"
    project, tips = request.stores["project"], Branches(request.checkout).default_refs()
    if not (tip := next(iter(tips.values()), None)):
        return Imported(notices=("there is no default branch whose history could be read",))
    if request.checkout.git.text("rev-parse", "--is-shallow-repository") == "true":
        fix = "run `git fetch --unshallow` first"
        return Imported(notices=(f"this clone is shallow, so its history was not read; {fix}",))
    code, after = History(project, tip), request.ledger.marks.get(f"{_MARK} {store}")
    after = after if after and history.is_ancestor(project.git, after, tip) else None
    found = list(code.reverts(after, workspace.progress))
    new = [r for r in found if not request.catalog.get(_id_of(r))]
    notices: list[str] = []
    readable = [r for r in new if not possible_secret(f"{r.what}\n{r.reason}")]
    lessons = list(_lessons(request, list(_lasting(request, readable, notices))))
    updated = list(_updated(request, code, store))
    for record in updated:
        gone = "is retired, since its patch is back or its files are gone"
        back = "applies again, since its patch has been taken out once more"
        notices.append(f"the lesson {record.id} {gone if record.lapsed else back}")
    done = Imported(tuple(lessons), len(found) - len(new), notices=tuple(notices))
    if dry_run:
        return done
    if lessons or updated:
        title = f"{count(len(lessons), 'lesson')} from the history"
        plan = Plan(
            "import", (*lessons, *updated), f"Learnt from the reverts up to {tip[:10]}.", title
        )
        written = commit_plan(request, store, plan)
        # Two reverts of one thing are two events, and no conflict.
        compare.note_compared(workspace, lessons)
        done = replace(done, commit=written.commit, proposals=(*filter(None, [written.proposal]),))
    request.ledger.marks.set(f"{_MARK} {store}", tip)
    return done
