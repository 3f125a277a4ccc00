"""Before a commit that can be pushed, remove the user's prompts and the output of commands.

Nobody chose to share those, and they can contain anything: an address, a customer's data or a
remark about a colleague.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gitmem.index.ledger.conversations import Conversation
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.private_words import Words
from gitmem.recall.receipts import conversation_of
from gitmem.records.actor import GITMEM
from gitmem.records.errors import Refused, StoreError
from gitmem.records.layout import new_id
from gitmem.records.plan import Plan
from gitmem.records.record import Record, StoreName
from gitmem.records.secrets.scan import field_lines
from gitmem.records.sharing import (
    WORDS,
    possible_secret_in,
    quotations_in,
    shared_reason,
    shared_record,
)
from gitmem.records.text import folded

# A shorter match may be chance, or the agent's own words.
_SHORTEST_MATCH = 24
_OUTPUT, _PROMPT = "(a command's output)", "(the user's words)"
_MOST_PROMPTS = 20
# An email address or a long number is enough to identify somebody.
_PERSONAL = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+\.[\w.-]*\w(?![\w:])"
    r"|(?<![\w.:/-])\d(?: ?\d){8,18}(?![\w.:/-]\w)"
)

# These operations add only text that a person has read, or that was on the branch before.
_EXEMPT_OPS = ("publish", "approve", "undo")
_MOST_NAMED = 20


def personal_details(text: str) -> list[str]:
    return _PERSONAL.findall(text)


def _collapse_spaces(text: str) -> str:
    return " ".join(text.split())


def _is_typed_by_person(request: Request) -> bool:
    return request.is_person and request.via in (None, GITMEM)


def _conversation(request: Request) -> Conversation | None:
    """Return the agent's conversation. What a person types is their choice, and is not filtered."""
    if _is_typed_by_person(request):
        return None
    return conversation_of(replace(request, actor=request.via or request.actor))


def _command_output(request: Request) -> str:
    if _is_typed_by_person(request):
        return ""
    conversation = _conversation(request)
    evidence = (one.evidence for one in request.ledger.suspicions.all())
    return _collapse_spaces("\n".join([*evidence, *(conversation.outputs if conversation else ())]))


def _without_stretches(text: str, output: str, own: str) -> str:
    """Replace each run of `text` that also occurs in `output`, unless it occurs in `own`."""
    pieces = {output[at : at + _SHORTEST_MATCH] for at in range(len(output) - _SHORTEST_MATCH + 1)}
    spans: list[list[int]] = []
    for at in range(len(text) - _SHORTEST_MATCH + 1):
        if (piece := text[at : at + _SHORTEST_MATCH]) in pieces and piece not in own:
            if spans and at <= spans[-1][1]:
                spans[-1][1] = at + _SHORTEST_MATCH
            else:
                spans.append([at, at + _SHORTEST_MATCH])
    for start, end in reversed(spans):
        text = f"{text[:start]} {_OUTPUT} {text[end:]}"
    return text


def without_output(request: Request, text: str, own: str = "") -> str:
    """Remove commands' output from the text.

    `own` is the memory's text. Whatever it contains is shared anyway, and so stays.
    """
    if not (text and (output := _command_output(request))):
        return text
    cleaned = _without_stretches(_collapse_spaces(text), output, own)
    for detail in personal_details(cleaned):
        if detail in output and detail not in own:
            cleaned = cleaned.replace(detail, _OUTPUT)
    return text if cleaned == _collapse_spaces(text) else _collapse_spaces(cleaned)


def without_prompts(request: Request, text: str, own: str, quotes: Iterable[str] = ()) -> str:
    """Remove whole prompts and quotes. A part that the agent chose as its reason stays."""
    if not (text and (conversation := _conversation(request))):
        return text
    prompts = request.ledger.conversations.prompts(conversation.session)[-_MOST_PROMPTS:]
    for said in sorted({*quotes, *(prompt.text for prompt in prompts)}, key=len, reverse=True):
        words = re.findall(r"\w+", said)
        if (
            _SHORTEST_MATCH <= len(said) <= len(text) + _SHORTEST_MATCH
            and words
            and folded(said) not in folded(own)
        ):
            text = re.sub(r"\W+".join(map(re.escape, words)), _PROMPT, text, flags=re.IGNORECASE)
    return text


def has_personal_output(request: Request, texts: Sequence[str]) -> bool:
    details = personal_details(_collapse_spaces("\n".join(texts)))
    return bool(details) and any(map(_command_output(request).__contains__, details))


def refuse_private_text(workspace: Workspace, plan: Plan) -> None:
    """Refuse to put a possible secret, or new text while the policy has a typo, in the project
    store.

    A new memory with a possible secret goes to the private store, so this mostly stops edits.
    """
    if plan.op in _EXEMPT_OPS:
        return
    for record in plan.records:
        old = workspace.catalog.in_store("project", record.id)
        # Such a friction only quotes what is already shared.
        if record.kind == "friction" and record.about:
            continue
        if workspace.policy_typo and (old is None or old.text != record.text):
            raise StoreError(workspace.policy_typo)
        if plan.op != "import" and (
            kind := possible_secret_in(record, old.record if old else None)
        ):
            raise Refused(
                f"this may contain {kind}, and {record.id} is shared",
                "use a placeholder such as <secret>, "
                "or remember it on its own, which keeps it private",
            )


def sensitive_content(request: Request, record: Record) -> str | None:
    """Name what a new memory may contain that should keep it in the private store."""
    if has_personal_output(request, [record.text, *field_lines(record.details)]):
        return "personal details from a command's output"
    return possible_secret_in(record)


def shareable_reason(request: Request, reason: str, own: str) -> str:
    """Return the reason as it may be shared. `own` is the text of the memories concerned."""
    quotes = [line.partition(': "')[2] for line in quotations_in(reason)]
    reason = without_prompts(request, shared_reason(reason), own, quotes)
    return without_output(request, reason, own)


def split(request: Request, store: StoreName, plan: Plan) -> tuple[Plan, dict[str, bytes]]:
    """Return the plan as it may be shared, and the files that keep the rest in the private
    store."""
    if store == "private":
        return replace(plan, reason=plan.private_reason or plan.reason), {}
    # Only new records are cleaned. Imported and already stored ones stay as they are.
    is_new = {r.id: not request.catalog.in_store(store, r.id) for r in plan.records}
    new = [r for r in plan.records if is_new[r.id] and plan.op not in ("import", "undo")]
    quote = next((str(r.quote) for r in new if r.quote), None)
    words = Words(plan.private_reason or plan.reason, quote)
    own = " ".join(record.text for record in plan.records[:_MOST_NAMED])
    # A reason that a rule wrote contains nothing from a conversation.
    reason = (
        shared_reason(plan.reason) if plan.rule else shareable_reason(request, plan.reason, own)
    )
    plan = replace(plan.including(*map(shared_record, new)), reason=reason)
    if words == Words(plan.reason):
        return plan, {}
    about = plan.records[0].id if plan.records else "none"
    name = f"{about}/{new_id()}"
    plan = replace(plan, trailers={**plan.trailers, "Words": name})
    return plan, {f"{WORDS}/{name}": words.render()}
