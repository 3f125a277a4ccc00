"""People give their decisions through an agent. The proof is their own prompt, as a hook saw it."""

import re
from dataclasses import dataclass, replace

from gitmem import sameness
from gitmem.caller import Caller
from gitmem.errors import Refused
from gitmem.index.terms import terms
from gitmem.model.actor import person
from gitmem.model.dates import format_time
from gitmem.model.record import Record
from gitmem.model.rights import is_guarded
from gitmem.model.text import folded, one_line, tidy
from gitmem.recall.receipts import conversation_of
from gitmem.signals import prompts
from gitmem.workspace import Workspace

_SENTENCE = re.compile(r"\S.*?(?:[.!?]+(?=\s)|[。！？]|$)", re.MULTILINE)
_ENDING = re.compile(
    r"\b(re-?open|retire|revisit|reconsider|rethink|reverse|revoke|withdraw|drop|scrap|ditch|forget"
    r"|cancel|undo|remove|abandon|release|lift|dismiss|stop|obsolete|outdated|wrong|instead|switch"
    r"|changed? (my|our) mind|no longer|any ?more|is (off|over))",
    re.IGNORECASE,
)
_LEAST_COSINE = 0.45
_LEAST_SHARED = 0.34
_LENGTH = 600
_OTHERWISE = "or leave the quote out to record this as your own"


@dataclass(frozen=True)
class Dictated:
    """Who the act belongs to, and its reason with the quote in it."""

    caller: Caller
    why: str | None
    quote: str | None = None


def _whole_sentences(quote: str, prompt: str) -> str | None:
    """A quote is widened to its sentences, so that a "not" just outside it is not lost."""
    wanted = folded(quote) if quote.isascii() else folded(quote).strip()
    sentences = _SENTENCE.findall(prompt) if wanted.strip() and wanted in folded(prompt) else []
    end = next(
        (n for n in range(1, len(sentences) + 1) if wanted in folded(" ".join(sentences[:n]))), 0
    )
    for start in reversed(range(end)):
        if wanted in folded(passage := " ".join(sentences[start:end])):
            return passage
    return None


def _heard(workspace: Workspace, caller: Caller, quote: str, since: str) -> str:
    conversation = conversation_of(workspace, caller)
    said = workspace.ledger.conversations.prompts(conversation.session) if conversation else []
    if not said:
        raise Refused(
            "no prompt hook has seen this conversation, so the quote cannot be checked; "
            f"a person can run `gitmem doctor`, {_OTHERWISE}"
        )
    found = (_whole_sentences(quote, p.text) for p in reversed(said) if p.time >= since)
    if not (passage := next(filter(None, found), None)):
        raise Refused(f"the user has not written that here; copy their words exactly, {_OTHERWISE}")
    return passage


def _bears_on(workspace: Workspace, passage: str, text: str) -> bool:
    said, meant = set(terms(passage, is_query=True)), set(terms(text, is_query=True))
    if len(said & meant) >= _LEAST_SHARED * min(len(said), len(meant)) > 0:
        return True
    embed = workspace.embedding_for(passage)
    return embed is not None and float(embed([passage])[0] @ embed([text])[0]) >= _LEAST_COSINE


def _objection(
    workspace: Workspace, passage: str, record: Record, *, upholds: bool | None
) -> str | None:
    if prompts.is_small_talk(passage) or passage.endswith(("?", "？")):
        return "decide nothing"
    if not any(id in passage for id in (record.id, *record.about)) and not _bears_on(
        workspace, passage, record.text
    ):
        return "are about something else"
    if upholds is None:
        return None
    wordings = [passage, *prompts.instructions(passage)]
    verdicts = sameness.compare(record.text, wordings, workspace.judging_embed(passage))
    relations = {verdict.relation for verdict in verdicts}
    if upholds and "conflict" in relations and "same" not in relations:
        return "say otherwise"
    ends_it = "conflict" in relations or (_ENDING.search(passage) and "same" not in relations)
    return None if upholds or ends_it else "uphold it, or do not end it"


def dictated(
    workspace: Workspace,
    caller: Caller,
    quote: str | None,
    why: str | None,
    record: Record,
    *,
    upholds: bool | None,
    ends: tuple[Record, ...] = (),
) -> Dictated:
    """`record` is the decision that the quote `upholds` or ends, or with None rules on.
    A constitutional or pinned memory
    still needs a person's own approval, so there the quote is only evidence."""
    if not (quote := tidy(quote or "")) or caller.is_person:
        return Dictated(caller, why)
    since = "" if upholds else format_time(record.created)
    passage = _heard(workspace, caller, quote, since)
    if objection := _objection(workspace, passage, record, upholds=upholds):
        raise Refused(f"the quoted words {objection}; quote those that say this, {_OTHERWISE}")
    passage = one_line(passage, _LENGTH)
    reason = f'{why or ""}\n\nThe user said to {caller.actor}: "{passage}"'.strip()
    is_decision = record.kind in ("decision", "friction", "hold") or record.status == "decided"
    if not is_decision or any(map(is_guarded, (record, *ends))):
        return Dictated(caller, reason, passage)
    user = person(workspace.checkout.user[0])
    return Dictated(replace(caller, actor=user, via=caller.actor), reason, passage)
