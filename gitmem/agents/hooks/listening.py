"""The hooks' part in capture: ask the agent to record rules, queue prompts, and pass on news."""

from gitmem.agents.connect import reading
from gitmem.agents.protocol import HookEvent
from gitmem.importing import transcripts
from gitmem.index.ledger.capture import UnreadPrompt
from gitmem.index.ledger.conversations import Conversation, Prompt
from gitmem.index.request import Request
from gitmem.recall.context.builder import ContextBuilder
from gitmem.recall.prompts import intent, pasted
from gitmem.records.dates import format_time
from gitmem.records.secrets.scan import without_secrets
from gitmem.records.text import count

# It never changes, so that a provider's prompt cache stays valid.
DIRECTIVE = (
    "When the user gives an instruction that should outlast this task, call gitmem's remember with "
    "kind rule, text (one sentence that stands alone), quote (their exact words), personal (true "
    "if it is for all their projects), expires if it has an end, and a guard in fields if one "
    "fits. Never record a one-off request or pasted text. If a request goes against a rule here, "
    "say so first."
)
_REPLY_LENGTH = 400
_TAIL_BYTES = 64_000
_MOST_NEWS = 5
_GIVEN = ("shown", "host")


def end_of(reply: str) -> str:
    """Secrets go before it is cut short, since half of one would not be recognised."""
    return without_secrets(reply[-10 * _REPLY_LENGTH :]).strip()[-_REPLY_LENGTH:]


def last_said(turns: list[transcripts.Turn]) -> str:
    """The end of what the agent said and ran."""
    said = (f"$ {t.text}" if t.role == "command" else t.text for t in turns if t.role != "user")
    return end_of("\n".join(said))


def _reply_before(conversation: Conversation, event: HookEvent) -> str:
    """No hook has it if the user interrupted the turn, as they often do to correct the agent."""
    if conversation.reply or not event.transcript:
        return conversation.reply
    return last_said(transcripts.read_turns(event.transcript, tail_bytes=_TAIL_BYTES)[-3:])


def note_prompt(builder: ContextBuilder, conversation: Conversation, event: HookEvent) -> None:
    """A sub-agent's prompt is another agent's words, so it is never taken for the user's."""
    if not event.prompt or event.subagent:
        return
    ledger, now = builder.request.ledger, format_time(builder.request.now)
    text = pasted.as_kept(event.prompt)
    ledger.conversations.note_prompt(event.session, Prompt(now, text))
    if not (intent.is_small_talk(text) or reading.is_turned_off()):
        shown = (load.id for load in ledger.loads.of(event.session) if load.verdict in _GIVEN)
        before = _reply_before(conversation, event)
        said = (event.session, event.agent, event.provider, now, text, before)
        ledger.unread.add(UnreadPrompt(*said, shown=tuple(dict.fromkeys(shown))))
    conversation.reply, conversation.provider = "", event.provider


def take_news(request: Request) -> str:
    lines = request.ledger.news.take()
    if len(lines) > _MOST_NEWS:
        more = count(len(lines) - _MOST_NEWS, "earlier change")
        lines = [*lines[-_MOST_NEWS:], f"gitmem made {more} too. See them: gitmem log"]
    return "\n".join(lines)
