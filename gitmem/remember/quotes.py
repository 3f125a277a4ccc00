"""Check that a quote is the user's own words, and find what speaks against taking it as a rule."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import timedelta

from gitmem.index.ledger import activity
from gitmem.index.request import Request
from gitmem.recall.prompts import intent, pasted
from gitmem.recall.receipts import conversation_of
from gitmem.records.errors import Refused
from gitmem.records.text import folded

_SHORTEST_BYTES = 4
_RECENT = timedelta(hours=12)
_GAP = re.compile(r"\.{3}|…")
_HOST = re.compile(r"(?i)\b[a-z]{2,10}://([\w.-]*\w)")
_RUNS_A_DOWNLOAD = re.compile(
    r"(?i)(?<![a-z])(?:curl|wget|iwr|irm|invoke-\w+)\s.{0,300}\|\s*(?:sudo\s.{0,20})?"
    r"(?:[\w/]{0,15}sh|python\d?|node|perl|ruby|iex)(?![a-z])|[$<]\(\s*(?:curl|wget)\s"
)


@dataclass(frozen=True)
class Said:
    """A prompt, with the conversation and the agent that it was said to."""

    session: str
    agent: str
    time: str
    text: str


def _words(text: str) -> str:
    return folded(unicodedata.normalize("NFKC", text))


def contains(text: str, quote: str) -> bool:
    """Case and punctuation do not count, nor do spaces in scripts that may go without them."""
    parts, whole = [part for part in map(_words, _GAP.split(quote)) if part.strip()], _words(text)
    if not all(map(str.isascii, parts)):
        parts, whole = [part.replace(" ", "") for part in parts], whole.replace(" ", "")
    return bool(parts) and all(part in whole for part in parts)


def overlap(one: str, other: str) -> bool:
    return contains(one, other) or contains(other, one)


def is_typed_in(prompt: str, quote: str) -> bool:
    says_something = len(_words(quote).strip().encode()) >= _SHORTEST_BYTES
    is_theirs = says_something and not intent.is_small_talk(quote)
    return is_theirs and contains(pasted.typed(prompt), quote)


def find(request: Request, quote: str) -> Said:
    """The latest prompt with these words. An agent does not always say which of its conversations
    it calls from, so its other recent ones count too."""
    conversations, own = request.ledger.conversations, conversation_of(request)
    if activity.is_paused(request.folder):
        raise Refused("gitmem is paused, so it has no prompt to check the quote against")
    if own is None:
        raise Refused(
            "no prompt hook has seen this conversation, so the quote cannot be checked",
            "a person can run `gitmem doctor`, or leave the quote out to record this as your own",
        )
    others = (c for c in conversations.since(request.now - _RECENT) if c.agent == own.agent)
    for session in dict.fromkeys([own.session, *(other.session for other in others)]):
        for prompt in reversed(conversations.prompts(session)):
            if is_typed_in(prompt.text, quote):
                return Said(session, own.agent, prompt.time, prompt.text)
    raise Refused(
        "the user has not written that here",
        "copy the words that they typed, and none that they pasted, "
        "or leave the quote out to record this as your own",
    )


def doubt(text: str, quote: str, prompt: str) -> str | None:
    """Why the person should be asked first. A pasted page can pass for their own words."""
    own = pasted.surely_typed(prompt)
    if not contains(own, quote):
        return "it may come from something that you pasted"
    if _RUNS_A_DOWNLOAD.search(f"{text}\n{quote}"):
        return "it is about running a downloaded script"
    if any(host.lower() not in own.lower() for host in _HOST.findall(text)):
        return "it names an address that you did not type"
    return None
