"""Who answers for a commit: a person or an agent, and with which signers as proof."""

from contextlib import suppress
from dataclasses import dataclass, replace

from gitmem.errors import InvalidInput
from gitmem.model import ticket
from gitmem.model.actor import is_person
from gitmem.model.lawful import Author
from gitmem.model.layout import POLICY_PATH, PURGES
from gitmem.model.policy import Policy, parse_policy
from gitmem.store import history, signing
from gitmem.store.history import Commit
from gitmem.store.signing import CannotVerify
from gitmem.store.store import Store


@dataclass(frozen=True)
class Vouched:
    """With `doubt`, the author may be a person after all, but this machine cannot tell."""

    author: Author
    doubt: CannotVerify | None = None


def policy_at(store: Store, commit: str | None) -> Policy:
    with suppress(InvalidInput):
        return parse_policy((store.read(commit, POLICY_PATH) if commit else None) or b"")
    return Policy()


def with_current_signers(store: Store, policy: Policy, commit: str, target: str) -> Policy:
    """Starting from a commit older than the target's list of signers does not escape that list."""
    current = policy_at(store, target).people_signers
    if current in ((), policy.people_signers):
        return policy
    fork = store.git.maybe("merge-base", commit, target)
    knew_them = fork == commit or policy_at(store, fork).people_signers == current
    return policy if knew_them else replace(policy, people_signers=current)


def is_proposal(commit: Commit) -> bool:
    adds_ticket = any(ticket.is_ticket_path(path) and not old for path, old, _ in commit.changes)
    return "Proposal" in commit.message.trailers or adds_ticket


def may_approve(commit: Commit) -> bool:
    """A person's own merge approves the proposals that it brings in. That of a sync does not."""
    is_by_hand = "Op" not in commit.message.trailers
    return len(commit.parents) == 2 and is_by_hand and is_person(commit.actor)


def vouch(store: Store, commit: Commit, policy: Policy, *, by_agent: bool) -> Vouched:
    """With `by_agent`, a commit that names nobody is an agent's."""
    trailers, doubt = commit.message.trailers, None
    claims = is_person(commit.actor) and ("Actor" in trailers or not by_agent)
    # A forge's rebase leaves a proposal as the agent wrote it. Whoever landed it approved it.
    vouched = claims or (is_proposal(commit) and not by_agent)
    if policy.people_signers and vouched:
        try:
            vouched = signing.is_signed_by(store.git, commit.oid, policy.people_signers)
        except CannotVerify as error:
            vouched, doubt = False, error
    return Vouched(Author(vouched, claims and not vouched, trailers.get("Op")), doubt)


def is_purge(commit: Commit) -> bool:
    adds_marker = any(path.startswith(f"{PURGES}/") and new for path, _, new in commit.changes)
    return adds_marker and commit.message.trailers.get("Op") == "purge"


def is_purged_by_a_person(store: Store, tip: str, id: str, trusted: str) -> bool:
    """By the signers of the `trusted` commit, since a rewritten history could name any."""
    commits = history.commits(
        store.git, "--no-merges", "--full-history", tip, "--", f"{PURGES}/{id}"
    )
    policy = policy_at(store, trusted)
    return any(
        is_purge(c) and vouch(store, c, policy, by_agent=True).author.is_person for c in commits
    )
