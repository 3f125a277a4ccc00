"""Give an agent the findings on a change that it looks at, commits or puts up for review."""

from contextlib import suppress

from gitmem.agents.protocol import HookEvent
from gitmem.diff import findings, sources
from gitmem.diff.sources import CodeChange
from gitmem.index.ledger.conversations import Conversation
from gitmem.recall.context import frame, scopes
from gitmem.recall.context.builder import ContextBuilder
from gitmem.recall.shell import moments
from gitmem.records.errors import InvalidInput
from gitmem.store import patch
from gitmem.store.checkout import Checkout

_SHOWS_A_DIFF = "git diff\ngit show\ngit log -p\ngh pr diff\nglab mr diff"
_MOST_KEPT = 500


def _about_to_go(checkout: Checkout, command: str) -> CodeChange | None:
    with suppress(InvalidInput):  # such as a shallow clone, which is no reason to stop the agent
        if moments.matches("\n".join(moments.OPENING_A_PULL_REQUEST), command):
            return sources.of_git(checkout)
        if "commit" in moments.moments_of(command):
            return sources.of_commit(checkout, scopes.is_committed_by(checkout, command))
    return None


def _looked_at(checkout: Checkout, event: HookEvent) -> CodeChange | None:
    if not moments.matches(_SHOWS_A_DIFF, event.command):
        return None
    # Gemini puts a label in front of the output.
    return sources.from_the_top(checkout, patch.parse(event.output.removeprefix("Output: ")))


def add_findings(builder: ContextBuilder, conversation: Conversation, event: HookEvent) -> None:
    """A memory that only applies is added if the agent lacks it, and any other finding once in a
    conversation."""
    request, is_before = builder.request, event.step == "before"
    if (checkout := request.checkout).is_plain:
        return
    change = _about_to_go(checkout, event.command) if is_before else _looked_at(checkout, event)
    if not (change and change.files):
        return
    for finding in findings.review(request, change).results:
        entry, key = (
            request.catalog.find(finding.id),
            f"{event.subagent} {finding.id} {finding.reason}",
        )
        place = f"{finding.path}:{finding.line}"
        if finding.reason == "applies":
            builder.add_memory(entry, "diff", place)
        # Before a commit, the guards have their own say.
        elif key not in conversation.findings and not (is_before and finding.reason == "broken"):
            notice = frame.notice(f"At {place}, {finding.detail}:")
            if builder.add_lines([notice, frame.item(entry.record)]):
                builder.record(entry.id, "shown", "diff", place)
                conversation.findings = [*conversation.findings, key][-_MOST_KEPT:]
