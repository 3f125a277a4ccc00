"""Find what an agent has pasted from a command's output or from the user's prompt.

Either can hold anything: an address, a customer's data, a remark about a colleague.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gitmem.caller import Caller
from gitmem.ledger.conversations import Conversation
from gitmem.model.actor import GITMEM
from gitmem.model.text import folded
from gitmem.recall.receipts import conversation_of
from gitmem.workspace import Workspace

# A shorter match may be chance, or the agent's own words.
_SHORTEST = 24
_OUTPUT, _PROMPT = "(a command's output)", "(the user's words)"
_MOST_PROMPTS = 20
# An email address or a long number tells of somebody by itself.
_PERSONAL = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+\.[\w.-]*\w(?![\w:])"
    r"|(?<![\w.:/-])\d(?: ?\d){8,18}(?![\w.:/-]\w)"
)


def personal_details(text: str) -> list[str]:
    return _PERSONAL.findall(text)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _conversation(workspace: Workspace, caller: Caller) -> Conversation | None:
    """What a person types is their own choice, so only an agent's words are looked at."""
    if caller.is_person and caller.via in (None, GITMEM):
        return None
    return conversation_of(workspace, replace(caller, actor=caller.via or caller.actor))


def _output(workspace: Workspace, caller: Caller) -> str:
    if caller.is_person and caller.via in (None, GITMEM):
        return ""
    conversation = _conversation(workspace, caller)
    evidence = (one.evidence for one in workspace.ledger.suspicions.all())
    return _one_line("\n".join([*evidence, *(conversation.outputs if conversation else ())]))


def _without_stretches(text: str, output: str, own: str) -> str:
    pieces = {output[at : at + _SHORTEST] for at in range(len(output) - _SHORTEST + 1)}
    spans: list[list[int]] = []
    for at in range(len(text) - _SHORTEST + 1):
        if (piece := text[at : at + _SHORTEST]) in pieces and piece not in own:
            if spans and at <= spans[-1][1]:
                spans[-1][1] = at + _SHORTEST
            else:
                spans.append([at, at + _SHORTEST])
    for start, end in reversed(spans):
        text = f"{text[:start]} {_OUTPUT} {text[end:]}"
    return text


def without_output(workspace: Workspace, caller: Caller, text: str, own: str = "") -> str:
    """What `own`, the memory's text, says too is shared already, and stays."""
    if not (text and (output := _output(workspace, caller))):
        return text
    cleaned = _without_stretches(_one_line(text), output, own)
    for detail in personal_details(cleaned):
        if detail in output and detail not in own:
            cleaned = cleaned.replace(detail, _OUTPUT)
    return text if cleaned == _one_line(text) else _one_line(cleaned)


def without_prompts(
    workspace: Workspace, caller: Caller, text: str, own: str, quotes: Iterable[str] = ()
) -> str:
    """Whole prompts and quotes go. A reason that the agent took from one is its own choice."""
    if not (text and (conversation := _conversation(workspace, caller))):
        return text
    prompts = workspace.ledger.conversations.prompts(conversation.session)[-_MOST_PROMPTS:]
    for said in sorted({*quotes, *(prompt.text for prompt in prompts)}, key=len, reverse=True):
        words = re.findall(r"\w+", said)
        if (
            _SHORTEST <= len(said) <= len(text) + _SHORTEST
            and words
            and folded(said) not in folded(own)
        ):
            text = re.sub(r"\W+".join(map(re.escape, words)), _PROMPT, text, flags=re.IGNORECASE)
    return text


def has_personal_output(workspace: Workspace, caller: Caller, texts: Sequence[str]) -> bool:
    details = personal_details(_one_line("\n".join(texts)))
    return bool(details) and any(map(_output(workspace, caller).__contains__, details))
