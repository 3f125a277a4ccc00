"""Learn from how a command ended: doubt the memory that it used, or count the one that helped.

A failure has many causes, such as a server that is down. So by itself it only adds a note.
"""

from dataclasses import replace
from itertools import product

from gitmem.context.loading import Loading
from gitmem.context.reader import Reader
from gitmem.conversation import mistakes
from gitmem.conversation.mistakes import Failure
from gitmem.grounding.branches import Branches
from gitmem.hosts.events import Happening
from gitmem.index import selections
from gitmem.learn import suspecting
from gitmem.ledger.conversations import Conversation
from gitmem.ledger.suspicions import Suspicion
from gitmem.model.dates import format_time
from gitmem.model.entry import Entry
from gitmem.model.record import STANDING
from gitmem.model.secrets import without_secrets
from gitmem.model.text import one_line
from gitmem.recall.groups import group_of
from gitmem.signals import blame, moments, retries, values
from gitmem.signals.addresses import addresses_in
from gitmem.signals.complaints import is_timeout, main_error, states_trouble
from gitmem.signals.retries import Retry

_ADVISES = ("rule", "decision", "fact", "measurement", "lesson", "regression", "skill")
_MOST_FAILING = 20
# Whether these exist depends on which commit is checked out.
_IN_THE_CHECKOUT = ("verb", "flag", "path")


def _advice(entries: list[Entry | None]) -> dict[str, Entry]:
    return {
        entry.id: entry
        for entry in entries
        if entry and entry.record.kind in _ADVISES and entry.record.status in STANDING
    }


def _told(reader: Reader) -> list[Entry | None]:
    shown = (id for id, load in reader.in_context().items() if load.verdict == "shown")
    return [*map(reader.workspace.catalog.get, shown)]


def _track_fixes(conversation: Conversation, happening: Happening) -> None:
    if not (purpose := moments.purpose(happening.command)):
        return
    if happening.failed and len(conversation.failing) < _MOST_FAILING:
        conversation.failing[purpose] = one_line(without_secrets(happening.command), 200)
    elif not happening.failed and purpose in conversation.failing:
        del conversation.failing[purpose]
        conversation.fixed = [*conversation.fixed[-_MOST_FAILING:], purpose]


def _doubt(
    reader: Reader, loading: Loading, conversation: Conversation, happening: Happening
) -> dict[str, str]:
    """Returns the memories whose value the error says is not there, each with its kind of value."""
    workspace, now = reader.workspace, format_time(reader.caller.now)
    earlier = {suspicion.id: suspicion for suspicion, _ in suspecting.open_suspicions(workspace)}
    # What the host loads from its own files misleads just as well.
    in_files = [e for name in reader.host.names for e in workspace.catalog.in_thread(name)]
    held = [entry for entry in in_files if reader.host.holding(entry.record)]
    advice = _advice([*_told(reader), *map(workspace.catalog.get, earlier), *held])
    texts = {id: entry.text for id, entry in advice.items()}
    root, cwd = str(workspace.checkout.work_tree or ""), str(workspace.checkout.start.resolve())
    blamed = blame.blame(texts, happening.command, happening.output, root=root, cwd=cwd)
    for id, used, line in ((found.id, found.used, found.evidence) for found in blamed):
        evidence = one_line(without_secrets(line), 200)
        replacement = earlier[id].replacement if id in earlier else None
        workspace.ledger.suspicions.add(Suspicion(id, texts[id], now, used, evidence, replacement))
        question = (
            f"This command used `{used}` from {id}, and failed: {evidence}. Is that "
            "memory wrong? If so, report outcome bad with the correction. If the cause lies "
            "elsewhere, such as a server that is not running, keep to the memory."
        )
        if id not in conversation.doubted and loading.say(question):
            conversation.doubted.append(id)
    suspecting.tell_the_gate(workspace)
    return {found.id: found.kind for found in blamed if found.kind}


def _credit(reader: Reader, loading: Loading, command: str) -> None:
    workspace = reader.workspace
    for suspicion, entry in list(suspecting.open_suspicions(workspace)):
        if suspicion.used in (*blame.used(entry.text, command), *values.values_in(command)):
            suspecting.clear(workspace, [entry])
            reader.count_hit(entry.id, "command")
            if loading.say(f"{entry.id} has worked now, so it is no longer in doubt."):
                loading.judge(entry.id, "shown", "command")
    for entry in _advice(_told(reader)).values():
        if blame.used(entry.text, command):
            reader.count_hit(entry.id, "command")


def _doubt_what_was_replaced(reader: Reader, failure: Failure, worked: str) -> None:
    """The error did not point at a memory, but the command worked without that memory's value."""
    workspace, now = reader.workspace, format_time(reader.caller.now)
    kept = values.values_in(worked)
    known = {suspicion.id for suspicion, _ in suspecting.open_suspicions(workspace)}
    for id, entry in _advice(_told(reader)).items():
        used = next((v for v in values.advised(entry.text, failure.command) if v not in kept), None)
        if used and id not in known:
            evidence = one_line(main_error(failure.output), 200)
            workspace.ledger.suspicions.add(Suspicion(id, entry.text, now, used, evidence))
    suspecting.tell_the_gate(workspace)


def _is_a_stand_in(reader: Reader, entry: Entry, failure: Failure, worked: str, value: str) -> bool:
    """Whether the command may have worked with another thing, and not with this one's new value."""
    kind = failure.blamed[entry.id]
    # A program, profile or context that this machine lacks says nothing about the project.
    if kind in ("program", "name") or retries.environments(failure.command) != retries.environments(
        worked
    ):
        return True
    if kind in _IN_THE_CHECKOUT and not Branches(reader.workspace.checkout).is_current():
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
    catalog = reader.workspace.catalog
    own = {member.id for member in group_of(catalog, entry)}
    others = _advice([e for e in selections.mentioning(catalog, value) if e.id not in own]).values()
    return any(blame.used(o.text, worked) - blame.used(o.text, failure.command) for o in others)


def _refute(reader: Reader, loading: Loading, failure: Failure, retry: Retry, worked: str) -> None:
    """Withhold a fact here if the same command worked with another value in its place."""
    workspace = reader.workspace
    for suspicion, entry in list(suspecting.open_suspicions(workspace)):
        if not (entry.id in failure.blamed and suspecting.can_be_refuted(entry.record)):
            continue
        value = retries.replaced_value(retry, suspicion.used)
        if (
            not value
            or value in entry.text
            or _is_a_stand_in(reader, entry, failure, worked, value)
        ):
            continue
        workspace.ledger.suspicions.add(replace(suspicion, replacement=value))
        suspecting.tell_the_gate(workspace)
        if loading.say(
            f"{entry.id} is now withheld on this machine, since the command worked with `{value}` "
            f"in the place of `{suspicion.used}`. If that is the correction, report outcome bad "
            "for it, with the corrected memory as `instead`. If the memory is right, report good."
        ):
            loading.judge(entry.id, "warned", "command", workspace.catalog.suspects[entry.id])


def _hides_a_failure(happening: Happening) -> bool:
    """In `make | tail` or `make || true` the exit status is not make's, so its output decides."""
    return not retries.shows_its_result(happening.command) and states_trouble(happening.output)


def learn_from(
    reader: Reader, loading: Loading, conversation: Conversation, happening: Happening
) -> None:
    if reader.is_capturing and happening.command and not happening.failed:
        mistakes.note_output(conversation, happening)
    if happening.failed is None or not reader.is_capturing:
        return
    if happening.failed:
        _track_fixes(conversation, happening)
        blamed = _doubt(reader, loading, conversation, happening)
        mistakes.note_failure(reader, conversation, happening, blamed)
    elif not _hides_a_failure(happening):
        _track_fixes(conversation, happening)
        _credit(reader, loading, happening.command)
        for failure, retry in mistakes.note_success(reader, conversation, happening):
            _doubt_what_was_replaced(reader, failure, happening.command)
            if failure.is_last:
                _refute(reader, loading, failure, retry, happening.command)
