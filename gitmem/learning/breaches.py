"""Count the times that a known rule is broken, and propose a guard to enforce it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.learning import similar_advice
from gitmem.recall import search
from gitmem.recall.context import guards
from gitmem.recall.gate import Gate
from gitmem.records.guard import describe_guard, has_guard
from gitmem.records.negation import PROHIBITION
from gitmem.records.plan import Plan
from gitmem.records.record import Entry, Record
from gitmem.records.sentences import split_sentences
from gitmem.records.text import one_line
from gitmem.remember.commit import commit_plan, store_of
from gitmem.remember.suggestions import Suggestion, suggest

BREAKABLE = ("rule", "skill", "regression")
_CANDIDATES = 3
_SMALL_CHANGE = 20
_ABOUT_SIZE = re.compile(
    r"re-?format|formatt|re-?writ|re-?indent|whole file|entire file|minimal|surgical|one[- ]line"
    r"|single[- ]line|only the lines?|(small|large|huge|noisy|big) diffs?",
    re.IGNORECASE,
)
_NEVER = rf"(?:{PROHIBITION}|stop)"
_ABOUT_TOUCHING = re.compile(
    rf"\b{_NEVER}\b[^.;]*\b(?:edit|touch|chang|modif|commit|delet|overwrit)", re.IGNORECASE
)
# A rule with one of these words allows some uses, and a guard would block those too.
_CONDITIONAL = re.compile(
    r"\b(by hand|manually|directly|without|unless|until|except|before|first)\b", re.IGNORECASE
)
_TOOLS = "git|npm|pip|yarn|docker|kubectl|terraform|rm|make"
_FORBIDDEN = re.compile(
    rf"(?:\b{_NEVER}\b(?: (?:ever|run|running|use|using|call|calling))*|instead of|rather than)"
    rf" (?:`([^`\n]{{2,80}})`|((?:{_TOOLS}) [\w-]+(?: --?[\w-]+)*))",
    re.IGNORECASE,
)


def _origins(workspace: Workspace, record: Record) -> list[Record]:
    """The record and the lessons that it was made from."""
    lessons = filter(None, map(workspace.catalog.get, record.supersedes))
    return [record, *(entry.record for entry in lessons if entry.record.kind == "lesson")]


def _candidates(request: Request, text: str) -> Iterator[Entry]:
    gate = Gate.of(request)
    for kind in BREAKABLE:
        if request.catalog.has_kind(kind):
            yield from search.recall(
                request.workspace,
                request.workspace.corpus,
                text,
                k=_CANDIDATES,
                kind=kind,
                gate=gate,
                waits=True,
            ).results


def broken(request: Request, text: str, trouble: str = "") -> Entry | None:
    """The rule, skill or regression that says what this advice says."""
    best: tuple[float, Entry | None] = (0, None)
    for entry in (entry for entry in _candidates(request, text) if entry.store != "followed"):
        origins = _origins(request.workspace, entry.record)
        cosines = similar_advice.likeness(
            request.workspace, [text], [record.text for record in origins]
        )[0]
        for origin, cosine in zip(origins, map(float, cosines), strict=True):
            theirs = (origin.text, similar_advice.trouble_of(origin))
            fits = similar_advice.is_same(request.workspace, (text, trouble), theirs, cosine)
            if fits and cosine > best[0]:
                best = cosine, entry
    return best[1]


def _files_named(workspace: Workspace, text: str) -> list[str]:
    files = workspace.checkout.files()
    names = {name for file in files for name in (file, PurePosixPath(file).name)}
    names |= {f"{folder}/" for file in files for folder in PurePosixPath(file).parents}
    words = (word.strip("`'\"()[],;:!?").rstrip(".") for word in text.split())
    return list(dict.fromkeys(w for w in words if re.search(r"[./]", w) and w in names))


def with_guard(workspace: Workspace, record: Record) -> Record:
    """Add the guard that the record's words imply. There is none if it names no file or command."""
    text = "\n".join(
        f"{r.text}\n{similar_advice.trouble_of(r)}" for r in _origins(workspace, record)
    )
    paths = tuple(_files_named(workspace, text)) or record.paths
    if paths and _ABOUT_SIZE.search(text):
        return replace(record, guard_paths=paths, guard_lines=_SMALL_CHANGE)
    if _CONDITIONAL.search(text):
        return record
    commands = (match[1] or match[2] for match in _FORBIDDEN.finditer(text))
    if command := next((found for found in commands if found not in paths), None):
        return replace(record, guard_command=command)
    if forbids := _ABOUT_TOUCHING.search(record.text):
        sentence = split_sentences(record.text[forbids.start() :], also_at=";\n")[0]
        return replace(record, guard_paths=tuple(_files_named(workspace, sentence)) or record.paths)
    return record


def guards_called_for(request: Request, entries: Sequence[Entry]) -> Iterator[Suggestion]:
    gate = Gate.of(request)
    drafted = {entry.id: entry.record for entry in guards.drafted(request.workspace)}
    for entry in entries:
        record = drafted.get(entry.id, entry.record)
        is_enforced = has_guard(record) and not record.guard_soft
        if not record.breaches or is_enforced or gate.why_withheld(entry):
            continue
        guarded = record if has_guard(record) else with_guard(request.workspace, record)
        if has_guard(guarded := replace(guarded, guard_soft=False)):
            times = "once" if record.breaches == 1 else f"{record.breaches} times"
            reason = (
                f"This {record.kind} has been broken {times} since it was written: "
                f"{one_line(record.text, 200)}\n\n"
                f"The guard would block {describe_guard(guarded)}, also when it is tried again."
            )
            plan = Plan("guard", (guarded,), reason)
            summary = f"Block {describe_guard(guarded)}"
            yield Suggestion(
                "breach",
                record.id,
                store_of(entry),
                (record.id,),
                100,
                summary,
                plan,
            )


def count(request: Request, entry: Entry, reason: str) -> tuple[str | None, str | None]:
    """Count a breach, once per conversation. Return the commit and any proposal for a guard."""
    if request.session and not request.ledger.marks.claim(f"breach {entry.id} {request.session}"):
        return None, None

    def make_plan() -> Plan:
        record = request.catalog.find(entry.id).record
        return Plan("breach", (replace(record, breaches=record.breaches + 1),), reason)

    commit = commit_plan(request, store_of(entry), make_plan).commit
    request.workspace.catch_up()
    suggestions = guards_called_for(request, [request.catalog.find(entry.id)])
    return commit, next((suggest(request, one) for one in suggestions), None)
