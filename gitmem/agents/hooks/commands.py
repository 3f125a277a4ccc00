"""Learn from how a command ended, and block one that is known to fail.

A failure has many causes, such as a server that is down. So a failure alone withholds
nothing: it only puts the memories that the command used in doubt.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path

from gitmem.agents.protocol import HookEvent
from gitmem.index import queries
from gitmem.index.ledger.conversations import Conversation
from gitmem.index.ledger.failures import Mistake, Suspicion
from gitmem.index.request import Request
from gitmem.learning.failures import blame, retries
from gitmem.learning.failures.addresses import addresses_in
from gitmem.learning.failures.errors import is_timeout, main_error, states_trouble
from gitmem.learning.failures.retries import Retry
from gitmem.recall import gate
from gitmem.recall.branches import Branches
from gitmem.recall.context import frame, scopes
from gitmem.recall.context.builder import ContextBuilder
from gitmem.recall.gate import group_of
from gitmem.recall.receipts import count_use
from gitmem.recall.shell import moments
from gitmem.records.dates import format_time
from gitmem.records.record import STANDING, Entry
from gitmem.records.secrets.scan import possible_secret, without_secrets
from gitmem.records.text import one_line
from gitmem.remember.privacy import personal_details

_MOST_FAILURES = 4
_LONGEST_COMMAND = 600
_OUTPUT_ENDS = 1_500
_MOST_SESSIONS = 20


@dataclass(frozen=True)
class Failure:
    """`edits` is how many edits the conversation had made by then. `is_last` is true until another
    command has run. `blamed` maps the id of each memory that the error points at to the kind of
    value, such as a host or a flag, that the command took from it."""

    command: str
    output: str
    folder: str
    edits: int
    blamed: dict[str, str]
    is_last: bool = True


def _folder(request: Request, event: HookEvent) -> str:
    checkout = request.checkout
    return scopes.relative(".", Path(event.folder or checkout.start), checkout.work_tree) or "."


def _retry(mistake: Mistake) -> Retry:
    return Retry(tuple(mistake.removed), tuple(mistake.added), mistake.is_named)


def _repeated_by(request: Request, event: HookEvent) -> list[Mistake]:
    line, folder = event.command, _folder(request, event)
    return [
        mistake
        for mistake in (request.ledger.mistakes.mentioning(line) if line else ())
        if mistake.folder == folder and retries.repeats(line, mistake.failed, _retry(mistake))
    ]


def note_output(conversation: Conversation, event: HookEvent) -> str:
    """Keep errors and personal details, to recognise them if the agent puts them in a memory."""
    output = event.output
    if len(output) > 2 * _OUTPUT_ENDS:
        output = f"{output[:_OUTPUT_ENDS]}\n{output[-_OUTPUT_ENDS:]}"
    if not (event.failed or states_trouble(output) or personal_details(output)):
        return ""
    output = without_secrets(output)
    conversation.outputs = [*conversation.outputs[1 - _MOST_FAILURES :], output]
    return output


def note_failure(
    request: Request, conversation: Conversation, event: HookEvent, blamed: dict[str, str]
) -> None:
    command, output = event.command, note_output(conversation, event)
    if len(command) <= _LONGEST_COMMAND and not possible_secret(command):
        failure = Failure(command, output, _folder(request, event), conversation.edits, blamed)
        conversation.failures = [*conversation.failures[1 - _MOST_FAILURES :], asdict(failure)]


def note_success(
    request: Request, conversation: Conversation, event: HookEvent
) -> list[tuple[Failure, Retry]]:
    """The failures that this command is a changed form of. Each is kept as a mistake."""
    ledger, command = request.ledger, event.command
    if not (words := retries.words_of(command)):
        return []
    for mistake in _repeated_by(request, event):
        ledger.mistakes.forget(mistake)
    fixed, unfixed = [], []
    for failure in (Failure(**saved) for saved in conversation.failures):
        if words == retries.words_of(failure.command):
            continue  # it works as it is, so the cause was temporary
        is_next = failure.is_last and failure.edits == conversation.edits
        retry = retries.retry_of(failure.command, failure.output, command, is_next=is_next)
        if retry is None or possible_secret(command):
            unfixed.append(asdict(replace(failure, is_last=False)))
            continue
        fixed.append((replace(failure, is_last=is_next), retry))
        ledger.mistakes.save(
            Mistake(
                failed=failure.command,
                folder=failure.folder,
                time=format_time(request.now),
                error=one_line(main_error(failure.output), 200),
                worked=command[:_LONGEST_COMMAND],
                sessions=[conversation.session],
                removed=list(retry.removed),
                added=list(retry.added),
                is_named=retry.is_named,
            )
        )
    conversation.failures = unfixed
    return fixed


def warn_of_known_mistake(builder: ContextBuilder, event: HookEvent) -> bool:
    """True if the command repeats a mistake that this conversation has not been told of."""
    for mistake in _repeated_by(builder.request, event):
        if event.session in mistake.sessions:
            continue
        lines = [
            f"On {mistake.time[:10]} this failed here: {mistake.failed}",
            f"The error was: {mistake.error or '(it printed none)'}",
            f"This worked instead: {mistake.worked}",
            "Use that only if it is a fix: not if it skips a check, or acts on something else.",
        ]
        if builder.add_lines([*map(frame.notice, lines)]):
            sessions = [*mistake.sessions[-_MOST_SESSIONS:], event.session]
            builder.request.ledger.mistakes.save(replace(mistake, sessions=sessions))
            return True
    return False


_ADVISES = ("rule", "decision", "fact", "measurement", "lesson", "regression", "skill")
_MOST_FAILING = 20
# Whether these exist depends on which commit is checked out.
_IN_THE_CHECKOUT = ("verb", "flag", "path")


def _advice_by_id(entries: Iterable[Entry | None]) -> dict[str, Entry]:
    return {
        entry.id: entry
        for entry in entries
        if entry and entry.record.kind in _ADVISES and entry.record.status in STANDING
    }


def _track_fixes(conversation: Conversation, event: HookEvent) -> None:
    if not (purpose := moments.purpose(event.command)):
        return
    if event.failed and len(conversation.failing) < _MOST_FAILING:
        conversation.failing[purpose] = one_line(without_secrets(event.command), 200)
    elif not event.failed and purpose in conversation.failing:
        del conversation.failing[purpose]
        conversation.fixed = [*conversation.fixed[-_MOST_FAILING:], purpose]


def _doubt_blamed_memories(
    builder: ContextBuilder, conversation: Conversation, event: HookEvent
) -> dict[str, str]:
    """Put in doubt the memories that the error points at. Returns `Failure.blamed`."""
    workspace, now = builder.request.workspace, format_time(builder.request.now)
    earlier = {suspicion.id: suspicion for suspicion, _ in gate.open_suspicions(workspace)}
    # A line in the agent's own instruction files can mislead it too.
    in_files = [e for name in builder.files.names for e in workspace.catalog.in_thread(name)]
    still_in_files = [entry for entry in in_files if builder.files.containing(entry.record)]
    advice = _advice_by_id(
        [*builder.shown_earlier(), *map(workspace.catalog.get, earlier), *still_in_files]
    )
    texts = {id: entry.text for id, entry in advice.items()}
    root, cwd = str(workspace.checkout.work_tree or ""), str(workspace.checkout.start.resolve())
    blamed = blame.blame(texts, event.command, event.output, root=root, cwd=cwd)
    for id, used, line in ((found.id, found.used, found.evidence) for found in blamed):
        evidence = one_line(without_secrets(line), 200)
        replacement = earlier[id].replacement if id in earlier else None
        workspace.ledger.suspicions.add(Suspicion(id, texts[id], now, used, evidence, replacement))
        question = (
            f"This command used `{used}` from {id}, and failed: {evidence}. Is that "
            "memory wrong? If so, report outcome bad with the correction. If the cause lies "
            "elsewhere, such as a server that is not running, keep to the memory."
        )
        if id not in conversation.doubted and builder.add_notice(question):
            conversation.doubted.append(id)
    builder.gate.reread_doubts()
    return {found.id: found.kind for found in blamed if found.kind}


def _credit_used_memories(builder: ContextBuilder, command: str) -> None:
    workspace = builder.request.workspace
    for suspicion, entry in list(gate.open_suspicions(workspace)):
        if suspicion.used in (*blame.used(entry.text, command), *blame.values_in(command)):
            gate.clear_doubts(workspace, [entry])
            builder.gate.reread_doubts()
            count_use(builder.request, entry.id, "command")
            if builder.add_notice(f"{entry.id} has worked now, so it is no longer in doubt."):
                builder.record(entry.id, "shown", "command")
    for entry in _advice_by_id(builder.shown_earlier()).values():
        if blame.used(entry.text, command):
            count_use(builder.request, entry.id, "command")


def _doubt_what_was_replaced(builder: ContextBuilder, failure: Failure, worked: str) -> None:
    """The error did not point at a memory, but the command worked without that memory's value."""
    workspace, now = builder.request.workspace, format_time(builder.request.now)
    kept = blame.values_in(worked)
    known = {suspicion.id for suspicion, _ in gate.open_suspicions(workspace)}
    for id, entry in _advice_by_id(builder.shown_earlier()).items():
        used = next((v for v in blame.advised(entry.text, failure.command) if v not in kept), None)
        if used and id not in known:
            evidence = one_line(main_error(failure.output), 200)
            workspace.ledger.suspicions.add(Suspicion(id, entry.text, now, used, evidence))
    builder.gate.reread_doubts()


def _may_be_a_workaround(
    request: Request, entry: Entry, failure: Failure, worked: str, value: str
) -> bool:
    """Whether `value` may name some other thing, and not be the correction of this memory."""
    kind = failure.blamed[entry.id]
    # A program, profile or context that this machine lacks says nothing about the project.
    if kind in ("program", "name") or retries.environments(failure.command) != retries.environments(
        worked
    ):
        return True
    if kind in _IN_THE_CHECKOUT and not Branches(request.checkout).is_current():
        return True
    before, after = (addresses_in(retries.words_of(line)) for line in (failure.command, worked))
    is_local = [all(one.is_loopback or not one.host for one in side) for side in (before, after)]
    if is_local[0] != is_local[1]:
        return True
    hosts = [{one.host.partition(".")[0] for one in side} for side in (before, after)]
    for old, new in product(hosts[0] - hosts[1], hosts[1] - hosts[0]):
        # `db-ro` stands in for `db`, and a mirror for a host that is only slow to answer.
        if old in new or is_timeout(failure.output):
            return True
    # Another memory may tell what that value is, such as the production database.
    catalog = request.catalog
    own = {member.id for member in group_of(catalog, entry)}
    others = _advice_by_id(
        [e for e in queries.mentioning(catalog, value) if e.id not in own]
    ).values()
    return any(blame.used(o.text, worked) - blame.used(o.text, failure.command) for o in others)


def _refute(builder: ContextBuilder, failure: Failure, retry: Retry, worked: str) -> None:
    """Withhold a fact here if the same command worked with another value in its place."""
    workspace = builder.request.workspace
    for suspicion, entry in list(gate.open_suspicions(workspace)):
        if not (entry.id in failure.blamed and gate.can_be_refuted(entry.record)):
            continue
        value = retries.replaced_value(retry, suspicion.used)
        if (
            not value
            or value in entry.text
            or _may_be_a_workaround(builder.request, entry, failure, worked, value)
        ):
            continue
        workspace.ledger.suspicions.add(replace(suspicion, replacement=value))
        builder.gate.reread_doubts()
        if builder.add_notice(
            f"{entry.id} is now withheld on this machine, since the command worked with `{value}` "
            f"in the place of `{suspicion.used}`. If that is the correction, report outcome bad "
            "for it, with the corrected memory as `instead`. If the memory is right, report good."
        ):
            builder.record(entry.id, "warned", "command", builder.gate.doubts[entry.id].note)


def _hides_a_failure(event: HookEvent) -> bool:
    """In `make | tail` or `make || true` the exit status is not make's, so its output decides."""
    return not retries.shows_its_result(event.command) and states_trouble(event.output)


def learn_from(builder: ContextBuilder, conversation: Conversation, event: HookEvent) -> None:
    if event.command and not event.failed:
        note_output(conversation, event)
    if event.failed is None:
        return
    if event.failed:
        _track_fixes(conversation, event)
        blamed = _doubt_blamed_memories(builder, conversation, event)
        note_failure(builder.request, conversation, event, blamed)
    elif not _hides_a_failure(event):
        _track_fixes(conversation, event)
        _credit_used_memories(builder, event.command)
        for failure, retry in note_success(builder.request, conversation, event):
            _doubt_what_was_replaced(builder, failure, event.command)
            if failure.is_last:
                _refute(builder, failure, retry, event.command)
