"""Keep a person from listing signers in a way that locks the policy against them."""

from contextlib import suppress

from gitmem.errors import InvalidInput, Refused
from gitmem.model.audit import Act
from gitmem.model.layout import POLICY_PATH
from gitmem.model.policy import Policy, parse_policy
from gitmem.store import signing
from gitmem.store.store import Store


def lockout_warnings(store: Store, before: Policy, act: Act, commit: str) -> tuple[str, ...]:
    """The first list must hold its author's key. A later one need not, since keys are replaced."""
    signers: tuple[str, ...] = ()
    with suppress(InvalidInput):
        signers = parse_policy(act.files.get(POLICY_PATH) or b"").people_signers
    if signers in ((), before.people_signers) or signing.is_signed_by(store.git, commit, signers):
        return ()
    if not before.people_signers:
        raise Refused(
            "git does not sign your commits with any of these keys, so you could never change "
            "the policy again; set commit.gpgsign and user.signingkey, and list that key too"
        )
    return (
        "the key that you sign with is no longer listed, so you cannot change the policy or "
        "undo this until git signs with one that is",
    )
