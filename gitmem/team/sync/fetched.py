"""Make fetched commits safe to merge.

Purges are applied in both directions, so that a purged memory does not come back. Changes that
break the policy are reverted by a commit on top of the fetched tip.
"""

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
from gitmem.team.check_commits import Checker, OpenViolation, Subject
from gitmem.team.check_rules import Version, Violation
from gitmem.team.erase import rewrite
from gitmem.team.erase.cleanup import erase_locally
from gitmem.team.erase.rewrite import FullHistory, rewritten
from gitmem.team.erase.traces import Traces

_RULE = "unlawful-change"
_LISTED = 50


def apply_their_purges(workspace: Workspace, store: Store, theirs: str) -> list[str]:
    """Apply the remote's purges to this clone, keeping unpushed commits. Returns the purged ids."""
    followed = []
    for id, replaced in rewrite.markers_at(store, theirs).items():
        ours = store.tip()
        if not ours:
            continue
        beyond = theirs if id in rewrite.markers_at(store, ours) else None
        if rewrite.has_old_commits(store, ours, beyond, replaced):
            if not check_rules.is_purged_by_a_person(store, theirs, id, ours):
                raise Refused(
                    f"the remote claims a purge of {id} that no person made, so nothing was merged",
                    "ask your team who rewrote the branch",
                )
            erase_locally(workspace, store, id, rewrite.present_here(store, replaced))
            workspace.catch_up()
            followed.append(id)
    return followed


def with_our_purges(store: Store, theirs: str) -> tuple[str, list[str]]:
    """The remote's tip with our purges applied, and the ids that the remote has not purged yet."""
    ours, missing = store.tip(), []
    for id, replaced in rewrite.markers_at(store, ours).items():
        if rewrite.has_old_commits(store, theirs, ours, replaced):
            past = FullHistory(store, [theirs])
            theirs = rewritten(
                past, Traces(id, past.versions_of(id)), rewrite.present_here(store, replaced)
            ).get(theirs, theirs)
            missing.append(id)
    return theirs, missing


@dataclass(frozen=True)
class CheckedTip:
    """The result of checking a fetched tip.

    `commit` is that tip, or a commit on top of it that reverts what is `refused`. `leaks` are
    secrets, which stay in history even after a revert.
    """

    commit: str
    refused: tuple[Violation, ...] = ()
    leaks: tuple[Violation, ...] = ()


def _without_text(record: Record) -> bytes:
    """A retired memory is still listed, so one with a secret keeps only its id, kind and origin."""
    text = "(Taken back, since it held a secret.)"
    fields = {"status": "retired", "kind": record.kind}
    return codec.render(
        build_record(text, fields, id=record.id, author=record.author, created=record.created)
    )


def _repair_memory(
    store: Store, snapshot: Snapshot, tip: str, id: str, violated: OpenViolation
) -> Iterator[tuple[str, bytes | None]]:
    last_valid = violated.last_valid
    old = last_valid.record(store) if last_valid else None
    paths = sorted(
        snapshot.paths_of(id), key=lambda path: not last_valid or path != last_valid.path
    )
    yield from ((copy, None) for copy in paths[1:])
    current = Version(tip, paths[0], snapshot.file(paths[0]) or b"") if paths else None
    record = current.record(store) if current else None
    if record:
        record = rights.grown(record, {name: -n for name, n in violated.unearned.items()})
    if last_valid and old and current and record:
        # Keep the counts that were added since the last valid version.
        counts = {name: getattr(record, name) for name in (*COUNTS, "used") if name != "bad"}
        yield (
            current.path,
            codec.rewrite(
                last_valid.data,
                last_valid.path,
                replace(old, **counts),
                lambda: (old.author, old.created),
            ),
        )
    elif current and record and any(fault.is_secret for _, fault in violated.found):
        yield current.path, _without_text(record)
    elif current and record:
        retired = replace(record, status="retired", supersedes=(), failure=None)
        yield (
            current.path,
            codec.rewrite(
                current.data, current.path, retired, lambda: (record.author, record.created)
            ),
        )
    elif (
        last_valid
        and old
        and (not current or any(fault.needs_person for _, fault in violated.found))
    ):
        # Any other file that does not parse is never served, so it is left for its author to fix.
        yield current.path if current else last_valid.path, last_valid.data


def _repairs(
    store: Store, tip: str, found: dict[Subject, OpenViolation]
) -> dict[str, bytes | None]:
    snapshot = Snapshot(store)
    snapshot.move_to(tip)
    files: dict[str, bytes | None] = {}
    for (kind, name), violated in found.items():
        if kind == "memory":
            files |= _repair_memory(store, snapshot, tip, name, violated)
        else:
            files[name] = violated.last_valid.data if violated.last_valid else None
    return {path: data for path, data in files.items() if data != store.read(tip, path)}


def _last_clean(store: Store) -> str | None:
    with suppress(OSError):
        oid = (store.git_dir / "gitmem" / "vetted").read_text(encoding="ascii", errors="replace")
        return oid if oid.isalnum() and store.objects.has_commit(oid) else None
    return None


def note_clean(store: Store, commit: str) -> None:
    """Remember that history up to this commit passed the check, so that it is not checked again."""
    with suppress(OSError):
        (store.git_dir / "gitmem").mkdir(exist_ok=True)
        (store.git_dir / "gitmem" / "vetted").write_text(commit, encoding="ascii")


def check_tip(store: Store, tip: str) -> CheckedTip:
    """Check a fetched tip. The revert depends only on the tip, so every clone makes the same
    one."""
    clean = _last_clean(store)
    findings = Checker(store).check(tip, [clean] if clean else [])
    found, leaks = findings.open, tuple(findings.leaks)
    files = _repairs(store, tip, found) if found else {}
    if not files:
        note_clean(store, tip)
        return CheckedTip(tip, leaks=leaks)
    refused = tuple(v for violated in found.values() for v in violated.violations())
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
    return CheckedTip(store.write_commit([tip], files, by, message), refused, leaks)
