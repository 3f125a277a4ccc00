"""A command that failed, and worked in a changed form, is stopped once in a later conversation."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from gitmem.context import frame, scopes
from gitmem.context.loading import Loading
from gitmem.context.reader import Reader
from gitmem.hosts.events import Happening
from gitmem.ledger.conversations import Conversation
from gitmem.ledger.mistakes import Mistake
from gitmem.model.dates import format_time
from gitmem.model.secrets import possible_secret, without_secrets
from gitmem.model.text import one_line
from gitmem.signals import retries
from gitmem.signals.complaints import main_error, states_trouble
from gitmem.signals.retries import Retry
from gitmem.write.pasted import personal_details

_MOST_FAILURES = 4
_LONGEST_COMMAND = 600
_OUTPUT_ENDS = 1_500
_MOST_SESSIONS = 20


@dataclass(frozen=True)
class Failure:
    """`edits` is the conversation's count at the time. `is_last` holds until another command has
    run. `blamed` has, for each memory that it points at, the kind of thing that it took from it."""

    command: str
    output: str
    folder: str
    edits: int
    blamed: dict[str, str]
    is_last: bool = True


def _folder(reader: Reader, happening: Happening) -> str:
    checkout = reader.workspace.checkout
    return scopes.relative(".", Path(happening.folder or checkout.start), checkout.work_tree) or "."


def _retry(mistake: Mistake) -> Retry:
    return Retry(tuple(mistake.removed), tuple(mistake.added), mistake.is_named)


def _repeated_by(reader: Reader, happening: Happening) -> list[Mistake]:
    line, folder = happening.command, _folder(reader, happening)
    return [
        mistake
        for mistake in (reader.workspace.ledger.mistakes.mentioning(line) if line else ())
        if mistake.folder == folder and retries.repeats(line, mistake.failed, _retry(mistake))
    ]


def note_output(conversation: Conversation, happening: Happening) -> str:
    """Keep an error, or output that tells of people, to know it again in what the agent writes."""
    output = happening.output
    if len(output) > 2 * _OUTPUT_ENDS:
        output = f"{output[:_OUTPUT_ENDS]}\n{output[-_OUTPUT_ENDS:]}"
    if not (happening.failed or states_trouble(output) or personal_details(output)):
        return ""
    output = without_secrets(output)
    conversation.outputs = [*conversation.outputs[1 - _MOST_FAILURES :], output]
    return output


def note_failure(
    reader: Reader, conversation: Conversation, happening: Happening, blamed: dict[str, str]
) -> None:
    command, output = happening.command, note_output(conversation, happening)
    if len(command) <= _LONGEST_COMMAND and not possible_secret(command):
        failure = Failure(command, output, _folder(reader, happening), conversation.edits, blamed)
        conversation.failures = [*conversation.failures[1 - _MOST_FAILURES :], asdict(failure)]


def note_success(
    reader: Reader, conversation: Conversation, happening: Happening
) -> list[tuple[Failure, Retry]]:
    """The failures that this command is a changed form of. Each is kept as a mistake."""
    ledger, command = reader.workspace.ledger, happening.command
    if not (words := retries.words_of(command)):
        return []
    for mistake in _repeated_by(reader, happening):
        ledger.mistakes.forget(mistake)
    fixed, unfixed = [], []
    for failure in (Failure(**saved) for saved in conversation.failures):
        if words == retries.words_of(failure.command):
            continue  # it works as it is, so the cause was passing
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
                time=format_time(reader.caller.now),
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


def remind(reader: Reader, loading: Loading, happening: Happening) -> bool:
    """True if the command repeats a mistake that this conversation has not been told of."""
    for mistake in _repeated_by(reader, happening):
        if happening.session in mistake.sessions:
            continue
        lines = [
            f"On {mistake.time[:10]} this failed here: {mistake.failed}",
            f"The error was: {mistake.error or '(it printed none)'}",
            f"This worked instead: {mistake.worked}",
            "Use that only if it is a fix: not if it skips a check, or acts on something else.",
        ]
        if loading.say_all([*map(frame.notice, lines)]):
            sessions = [*mistake.sessions[-_MOST_SESSIONS:], happening.session]
            reader.workspace.ledger.mistakes.save(replace(mistake, sessions=sessions))
            return True
    return False
