"""Let a person make a decision through an agent, which quotes them.

The quote is checked against the person's own prompt, as the prompt hook recorded it.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from gitmem.index import meaning
from gitmem.index.request import Request
from gitmem.index.terms import share_in, term_set, terms
from gitmem.index.workspace import Workspace
from gitmem.recall.prompts import intent, pasted
from gitmem.recall.receipts import conversation_of
from gitmem.records.actor import person
from gitmem.records.dates import format_time
from gitmem.records.errors import Refused
from gitmem.records.guard import has_guard
from gitmem.records.negation import PROHIBITION
from gitmem.records.record import Record
from gitmem.records.rights import is_pinned_or_constitutional, is_protected
from gitmem.records.sentences import split_sentences
from gitmem.records.sharing import quotation
from gitmem.records.text import folded, one_line, tidy
from gitmem.remember import sameness

_GENERIC = "decision rule hold freeze memory earlier old previous one said about"
_REFUSES = re.compile(rf"(?i)(?:please )?{PROHIBITION} (?:drop|retire|reopen|remove|change|forget)")
_LEAST_OVERLAP = 0.66
_LEAST_COSINE = 0.45
_LEAST_SHARED = 0.34
_QUOTE_LENGTH = 600
_OR_LEAVE_OUT = "or leave the quote out to record this as your own"


@dataclass(frozen=True)
class Dictated:
    """The request, made in the user's name if the quote allows it, and the reason with the
    quote."""

    request: Request
    why: str | None
    quote: str | None = None


@dataclass(frozen=True)
class QuoteCheck:
    """What a quote must say in order to count.

    `objection` says why a passage is not enough, or returns None. `about` is the memories
    concerned. Only prompts from the time `since` on count. `opener` is the instruction that raised
    the question, so only later prompts can answer it.
    """

    objection: Callable[[str], str | None]
    about: tuple[Record, ...]
    since: str = ""
    opener: str | None = None


def _whole_sentences(quote: str, prompt: str) -> str | None:
    """Widen a quote to its whole sentences, so that a "not" just outside it is not lost."""
    wanted = folded(quote) if quote.isascii() else folded(quote).strip()
    if not wanted.strip() or wanted not in folded(prompt):
        return None
    sentences = split_sentences(prompt, also_at="\n")
    end = next(
        (n for n in range(1, len(sentences) + 1) if wanted in folded(" ".join(sentences[:n]))), 0
    )
    for start in reversed(range(end)):
        if wanted in folded(passage := " ".join(sentences[start:end])):
            return passage
    return None


def _find_passage(request: Request, quote: str, check: QuoteCheck) -> str:
    """Return the sentences of the user's prompts that contain the quote, or raise."""
    conversation = conversation_of(request)
    said = request.ledger.conversations.prompts(conversation.session) if conversation else []
    if not said:
        raise Refused(
            "no prompt hook has seen this conversation, so the quote cannot be checked",
            f"a person can run `gitmem doctor`, {_OR_LEAVE_OUT}",
        )
    said = [prompt for prompt in said if prompt.time >= check.since]
    if check.opener:
        opener = folded(check.opener)
        said = said[next((n for n, p in enumerate(said, 1) if opener in folded(p.text)), 0) :]
    found = (_whole_sentences(quote, pasted.typed(prompt.text)) for prompt in reversed(said))
    if not (passage := next(filter(None, found), None)):
        raise Refused(
            "the user has not written that here", f"copy their words exactly, {_OR_LEAVE_OUT}"
        )
    return passage


def is_related(workspace: Workspace, passage: str, text: str) -> bool:
    said, stored = term_set(passage), term_set(text)
    if max(share_in(said, stored), share_in(stored, said)) >= _LEAST_SHARED:
        return True
    if not (cache := meaning.cache_for(workspace, passage, text)):
        return False
    return (
        float(cache.embedder.calibrated(cache.of([passage]) @ cache.of([text]).T)[0, 0])
        >= _LEAST_COSINE
    )


def _is_about(things: Iterable[str], record: Record) -> bool:
    """Whether one of these phrases names the memory, and little else."""
    own = set(terms(f"{record.text} {record.topic or ''} {record.release or ''}"))
    for thing in things:
        words = term_set(thing) - term_set(_GENERIC)
        if record.id in thing or share_in(words, own) >= _LEAST_OVERLAP:
            return True
    return False


def _relation(workspace: Workspace, passage: str, text: str) -> str:
    return sameness.compare(text, [passage], *workspace.judging_models(passage))[0].relation


def check_states(
    workspace: Workspace, record: Record, replaces: Sequence[Record] = ()
) -> QuoteCheck:
    """The quote must say what `record` says, and concern each protected memory it `replaces`."""

    def objection(passage: str) -> str | None:
        if record.id not in passage and not is_related(workspace, passage, record.text):
            return "are about something else"
        relation = _relation(workspace, passage, record.text)
        ends_it = relation != "same" and _is_about(intent.ended(passage), record)
        if relation == "conflict" or ends_it:
            return "say otherwise"
        for old in filter(is_protected, replaces):
            is_rival = old.kind != "hold" and is_related(workspace, record.text, old.text)
            if not (is_rival or _is_about(intent.ended(passage), old)):
                return f"do not bear on {old.id}, which this would replace"
        return None

    return QuoteCheck(objection, (record, *replaces))


def check_ends(workspace: Workspace, record: Record) -> QuoteCheck:
    """The quote must end the memory, or contradict it."""

    def objection(passage: str) -> str | None:
        relation = _relation(workspace, passage, record.text)
        # A hold is a ban, so even "don't lift it" and "it stays" can be judged as conflicts.
        contradicts = record.kind != "hold" and relation == "conflict"
        contradicts &= not (
            _REFUSES.match(passage) or intent.ends_another_thing(passage, record.text)
        )
        return None if contradicts or _is_about(intent.ended(passage), record) else "do not end it"

    return QuoteCheck(objection, (record,), format_time(record.created))


def check_renews(record: Record) -> QuoteCheck:
    """The quote must renew the hold."""

    def objection(passage: str) -> str | None:
        return None if _is_about(intent.prolonged(passage), record) else "do not renew it"

    return QuoteCheck(objection, (record,), format_time(record.created))


def check_chooses(friction: Record, winner: Record, loser: Record) -> QuoteCheck:
    """The quote must name something that only the winner says, and come after the friction."""
    won, lost = set(terms(winner.text)), set(terms(intent.affirmed(loser.text)))

    def objection(passage: str) -> str | None:
        said = set(terms(intent.affirmed(passage)))
        takes_its_side = winner.id in passage or (
            said & (set(terms(intent.affirmed(winner.text))) - lost) and not said & (lost - won)
        )
        return None if takes_its_side else f"do not choose {winner.id}"

    opener = winner.text if winner.candidate else None
    return QuoteCheck(objection, (friction, winner, loser), format_time(friction.created), opener)


def dictated(request: Request, quote: str | None, why: str | None, check: QuoteCheck) -> Dictated:
    """Check a quote, and turn the request into the user's own if the quote allows it.

    Only a decision, a hold or a friction can be dictated, and not one that is pinned, is
    constitutional or has a guard. For anything else the quote is only recorded as evidence.
    """
    if not (quote := tidy(quote or "")) or request.is_person:
        return Dictated(request, why)
    passage = _find_passage(request, quote, check)
    is_open = intent.is_small_talk(passage) or intent.is_unsettled(passage)
    if objection := "decide nothing" if is_open else check.objection(passage):
        raise Refused(
            f"the quoted words {objection}", f"quote those that say this, {_OR_LEAVE_OUT}"
        )
    # Store only the quote. The rest of its sentence was needed for the check, but may be private.
    quote = one_line(quote, _QUOTE_LENGTH)
    reason = f"{why or ''}\n\n{quotation(request.actor, quote)}".strip()
    first = check.about[0]
    is_decision = first.kind in ("decision", "friction", "hold") or first.status == "decided"
    if not is_decision or any(
        is_pinned_or_constitutional(record) or has_guard(record) for record in check.about
    ):
        return Dictated(request, reason, quote)
    user = person(request.checkout.user[0])
    return Dictated(replace(request, actor=user, via=request.actor), reason, quote)
