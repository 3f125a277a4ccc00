"""Verify each item that the reader found in some prompts, and act on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gitmem.capture.answer import is_true_in, text_in, texts_in
from gitmem.index.ledger.capture import UnreadPrompt
from gitmem.index.request import Request
from gitmem.learning import breaches, outcome
from gitmem.records.dates import parse_time
from gitmem.records.errors import InvalidInput, NotFound, Refused
from gitmem.records.guard import GUARD_FIELDS
from gitmem.records.record import STANDING, Entry
from gitmem.records.secrets.scan import without_secrets
from gitmem.records.text import one_line, printable
from gitmem.remember import own_rules, quotes, soft_guards
from gitmem.remember.own_rules import Instruction
from gitmem.remember.quotes import Said
from gitmem.upkeep.report import JobStep

_KINDS = ("rule", "decision", "fact", "hold")
_LONGEST_TEXT = 600
# That the user wants something else does not make the team's rule untrue.
_MATTERS_OF_CHOICE = ("rule", "decision", "hold", "regression")
# A shared commit must not contain the user's words.
_WHY_WRONG = "A user corrected an agent that had relied on it."
_WHY_BROKEN = "The user had to say it again."


@dataclass(frozen=True)
class _Finding:
    item: dict[str, Any]
    prompt: UnreadPrompt

    @property
    def quote(self) -> str:
        return text_in(self.item, "quote")

    @property
    def said(self) -> Said:
        return Said(self.prompt.session, self.prompt.agent, self.prompt.time, self.prompt.text)


class Findings:
    """The answer to one request. `memories` are those that the reader was shown, and the only ones
    that it can name."""

    def __init__(
        self,
        request: Request,
        prompts: Sequence[UnreadPrompt],
        memories: Sequence[Entry],
        items: Sequence[dict[str, Any]],
    ) -> None:
        self._request, self._listed = request, [entry.id for entry in memories]
        self.notices: list[str] = []
        self._found: list[_Finding] = []
        for item in items:
            sources = [p for p in prompts if quotes.is_typed_in(p.text, text_in(item, "quote"))]
            self._found += [_Finding(item, prompt) for prompt in sources]
            if not sources:
                self._set_aside(item, "the user did not type its quote")
        # In the order of speaking, so that a change of mind comes last.
        self._found.sort(key=lambda finding: prompts.index(finding.prompt))

    def _set_aside(self, item: dict[str, Any], cause: str) -> None:
        text = one_line(without_secrets(text_in(item, "text") or text_in(item, "quote")))
        self.notices.append(f"set aside {text!r}: {cause}")

    def _named(self, finding: _Finding, name: str) -> list[Entry]:
        ids = (id for id in texts_in(finding.item, name) if id in self._listed)
        entries = filter(None, map(self._request.catalog.get, ids))
        return [entry for entry in entries if entry.record.status in STANDING]

    def _as_agent(self, finding: _Finding) -> Request:
        prompt = finding.prompt
        return replace(self._request, actor=f"agent:{prompt.agent}", session=prompt.session)

    def _recorded(self, finding: _Finding) -> list[str]:
        """The rules that the agent itself recorded for these words."""
        heard = self._request.ledger.heard.in_prompt(finding.prompt.session, finding.prompt.text)
        return [h.id for h in heard if not h.by_reader and quotes.overlap(h.quote, finding.quote)]

    def _instruction(self, finding: _Finding, against: Sequence[Entry]) -> Instruction:
        item, text = finding.item, " ".join(text_in(finding.item, "text").split())
        if len(text) > _LONGEST_TEXT or printable(text) != text:
            raise InvalidInput("it is not one plain sentence")
        kind = text_in(item, "kind").lower()
        fields = {name: item.get(name) for name in (*GUARD_FIELDS, *soft_guards.EXAMPLES)}
        fields |= {
            "kind": kind if kind in _KINDS else None,
            "paths": texts_in(item, "paths"),
            "expires": text_in(item, "expires") or text_in(item, "until"),
        }
        return Instruction(
            text,
            finding.quote,
            finding.said,
            fields,
            is_personal=is_true_in(item, "personal"),
            same_as=next((entry.id for entry in self._named(finding, "same_as")), None),
            against=[entry.id for entry in against] if against or "against" in item else None,
            compared=self._listed,
            by_reader=True,
        )

    def _report(self, finding: _Finding, entry: Entry) -> JobStep:
        if entry.id not in finding.prompt.shown:
            raise Refused(f"the agent had not been given {entry.id}")
        if cause := quotes.doubt("", finding.quote, finding.prompt.text):
            raise Refused(cause)
        done = outcome.report(self._as_agent(finding), "bad", [entry.id], why=_WHY_WRONG)
        line = (
            f"gitmem took your correction to mean that {own_rules.in_news(entry.record)} is wrong. "
            f"If it is right: gitmem revalidate {entry.id} --why REASON"
        )
        self._request.ledger.news.add(line, self._request.now)
        return JobStep("wrong", entry.text, (entry.id,), done.commit)

    def _count_breach(self, finding: _Finding, entry: Entry) -> Iterator[JobStep]:
        """The user said it again, either as a complaint or after its guard was overridden."""
        tally = self._request.ledger.blocks.tallies().get(entry.id)
        was_broken = is_true_in(finding.item, "broken") or bool(tally and tally.overridden)
        heard = self._request.ledger.heard.in_prompt(finding.prompt.session, finding.prompt.text)
        came_first = entry.record.created <= parse_time(finding.prompt.time) and not any(
            one.id == entry.id and one.is_new for one in heard
        )
        if was_broken and came_first:
            commit, proposal = breaches.count(self._as_agent(finding), entry, _WHY_BROKEN)
            if commit:
                yield JobStep("breach", entry.text, (entry.id,), commit, proposal)
            if proposal:
                line = (
                    f"{own_rules.in_news(entry.record)} was broken again. To block that for good: "
                    f"gitmem review approve {proposal}"
                )
                self._request.ledger.news.add(line, self._request.now)

    def _act_on(self, finding: _Finding) -> Iterator[JobStep]:
        request, against = self._request, self._named(finding, "against")
        for entry in self._named(finding, "wrong"):
            if entry.is_own_rule or entry.record.kind in _MATTERS_OF_CHOICE:
                against.append(entry)
            else:
                yield self._report(finding, entry)
        if not text_in(finding.item, "text"):
            for entry in sorted(against, key=lambda entry: not own_rules.is_theirs(entry)):
                written = own_rules.withdraw(request, entry, finding.said, finding.quote)
                yield JobStep("withdrawn", entry.text, (entry.id,), written.commit)
            return
        told = self._instruction(finding, against)
        kept = own_rules.keep(request, told, self._recorded(finding))
        self.notices += [f"{kept.id}: {warning}" for warning in kept.warnings]
        request.workspace.catch_up()
        if kept.commit or kept.proposal:
            step = {"created": "kept", "reinforced": "said-again"}.get(kept.action, "asked")
            yield JobStep(step, told.text, (kept.id,), kept.commit, kept.proposal)
        if kept.action == "reinforced":
            yield from self._count_breach(finding, request.catalog.find(kept.id))

    def act(self) -> Iterator[JobStep]:
        """One bad item does not stop the others."""
        for finding in self._found:
            try:
                yield from self._act_on(finding)
            except (InvalidInput, NotFound, Refused) as error:
                self._set_aside(finding.item, error.cause)
            self._request.workspace.catch_up()
