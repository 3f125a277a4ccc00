"""Check what was fetched. Changes that break the policy are taken back before the merge, and what
was purged does not come back."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from gitmem.index.workspace import Workspace
from gitmem.records import codec, rights
from gitmem.records.actor import AGENT_EMAIL, GITMEM, actor_name
from gitmem.records.errors import Refused
from gitmem.records.fields import build_record
from gitmem.records.plan import Plan, format_message
from gitmem.records.record import COUNTS, Record
from gitmem.store import history
from gitmem.store.objects import Signature
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store
from gitmem.team import check_rules
from gitmem.team.check_commits import Checker, Subject, Unlawful
from gitmem.team.check_rules import Version, Violation
from gitmem.team.erase import rewrite
from gitmem.team.erase.cleanup import cleanse
from gitmem.team.erase.rewrite import Past, rewritten
from gitmem.team.erase.traces import Traces


def follow(workspace: Workspace, store: Store, theirs: str) -> list[str]:
    """Apply the remote's purges to this clone, keeping its own unshared commits. Returns their
    ids."""
    followed = []
    for id, replaced in rewrite.at(store, theirs).items():
        ours = store.tip()
        if ours and rewrite.holds_old(
            store, ours, None if id not in rewrite.at(store, ours) else theirs, replaced
        ):
            if not check_rules.is_purged_by_a_person(store, theirs, id, ours):
                raise Refused(
                    f"the remote claims a purge of {id} that no person made, so nothing was merged",
                    "ask your team",
                )
            cleanse(workspace, store, id, rewrite.usable(store, replaced))
            workspace.catch_up()
            followed.append(id)
    return followed


def cleaned(store: Store, theirs: str) -> tuple[str, list[str]]:
    """The remote's tip as it would be with our purges, and the ids of those that it lacks."""
    ours, lacking = store.tip(), []
    for id, replaced in rewrite.at(store, ours).items():
        if rewrite.holds_old(store, theirs, ours, replaced):
            past = Past(store, [theirs])
            theirs = rewritten(
                past, Traces(id, past.versions_of(id)), rewrite.usable(store, replaced)
            ).get(theirs, theirs)
            lacking.append(id)
    return theirs, lacking


_RULE = "unlawful-change"
_LISTED = 50


@dataclass(frozen=True)
class Vetted:
    """`commit` is the fetched tip, or a commit on top of it that takes back what is `refused`.
    `leaks` are secrets, which stay in history whatever is taken back."""

    commit: str
    refused: tuple[Violation, ...] = ()
    leaks: tuple[Violation, ...] = ()


def _emptied(record: Record) -> bytes:
    """A retired memory is still listed, so one with a secret keeps nothing but its identity."""
    text, fields = (
        "(Taken back, since it held a secret.)",
        {"status": "retired", "kind": record.kind},
    )
    return codec.render(
        build_record(text, fields, id=record.id, author=record.author, created=record.created)
    )


def _repair_memory(
    store: Store, snapshot: Snapshot, tip: str, id: str, unlawful: Unlawful
) -> Iterator[tuple[str, bytes | None]]:
    lawful = unlawful.lawful
    old = lawful.record(store) if lawful else None
    paths = sorted(snapshot.paths_of(id), key=lambda path: not lawful or path != lawful.path)
    yield from ((copy, None) for copy in paths[1:])
    current = Version(tip, paths[0], snapshot.file(paths[0]) or b"") if paths else None
    record = current.record(store) if current else None
    if record:
        record = rights.grown(record, {name: -n for name, n in unlawful.unearned.items()})
    if lawful and old and current and record:
        # What was counted since stays counted.
        counts = {name: getattr(record, name) for name in (*COUNTS, "used") if name != "bad"}
        yield (
            current.path,
            codec.rewrite(
                lawful.data, lawful.path, replace(old, **counts), lambda: (old.author, old.created)
            ),
        )
    elif current and record and any(fault.is_secret for _, fault in unlawful.found):
        yield current.path, _emptied(record)
    elif current and record:
        inert = replace(record, status="retired", supersedes=(), failure=None)
        yield (
            current.path,
            codec.rewrite(
                current.data, current.path, inert, lambda: (record.author, record.created)
            ),
        )
    elif lawful and old and (not current or any(fault.needs_person for _, fault in unlawful.found)):
        # Any other file that does not parse is not served, and is left for its author to mend.
        yield current.path if current else lawful.path, lawful.data


def _repairs(store: Store, tip: str, found: dict[Subject, Unlawful]) -> dict[str, bytes | None]:
    snapshot = Snapshot(store)
    snapshot.move_to(tip)
    files: dict[str, bytes | None] = {}
    for (kind, name), unlawful in found.items():
        if kind == "memory":
            files |= _repair_memory(store, snapshot, tip, name, unlawful)
        else:
            files[name] = unlawful.lawful.data if unlawful.lawful else None
    return {path: data for path, data in files.items() if data != store.read(tip, path)}


def _last_clean(store: Store) -> str | None:
    with suppress(OSError):
        oid = (store.git_dir / "gitmem" / "vetted").read_text(encoding="ascii", errors="replace")
        return oid if oid.isalnum() and store.objects.has_commit(oid) else None
    return None


def note_clean(store: Store, commit: str) -> None:
    with suppress(OSError):
        (store.git_dir / "gitmem").mkdir(exist_ok=True)
        (store.git_dir / "gitmem" / "vetted").write_text(commit, encoding="ascii")


def vet(store: Store, tip: str) -> Vetted:
    """The refusal depends on the tip alone, so clones that meet the same fault agree."""
    clean = _last_clean(store)
    findings = Checker(store).check(tip, [clean] if clean else [])
    found, leaks = findings.open, tuple(findings.leaks)
    files = _repairs(store, tip, found) if found else {}
    if not files:
        note_clean(store, tip)
        return Vetted(tip, leaks=leaks)
    refused = tuple(v for unlawful in found.values() for v in unlawful.violations())
    lines = [f"- {v.path}: {v.problem} (commit {(v.commit or '')[:10]})" for v in refused[:_LISTED]]
    first = store.git.maybe(
        "merge-base", "--octopus", tip, *sorted({u.origin for u in found.values()})
    )
    since = first and store.git.maybe("rev-parse", "--verify", "--quiet", f"{first}^")
    plan = Plan(
        "refuse",
        reason="\n".join(lines),
        title="Take back unlawful changes",
        rule=_RULE,
        trailers={"Since": since or "start"},
    )
    gitmem = (actor_name(GITMEM), AGENT_EMAIL)
    by = Signature(gitmem, gitmem, next(history.commits(store.git, "--no-walk", tip)).time)
    message = format_message(plan, actor=GITMEM, code=None)
    return Vetted(store.write_commit([tip], files, by, message), refused, leaks)
