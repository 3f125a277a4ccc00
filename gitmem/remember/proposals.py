"""Proposals: a change that an agent may not make alone becomes a branch that waits for a person."""

import functools
import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.records import proposal_file
from gitmem.records.errors import Refused, StoreError
from gitmem.records.eval_case import is_case_path
from gitmem.records.layout import slug
from gitmem.records.plan import Plan
from gitmem.records.proposal_file import ProposalFile
from gitmem.records.record import COUNTS, UNVERIFIED_SOURCES, Record
from gitmem.records.rights import content_changes
from gitmem.records.text import one_line
from gitmem.remember import sameness
from gitmem.remember.build import build_commit
from gitmem.store import history
from gitmem.store.store import Store

PREFIX = "gitmem/review/"
# Branches with these two prefixes are not proposals. This one is a person's rolling pull request.
ROLLING = "from-"
# This one carries several proposals in one pull request.
TOGETHER = "together-"

# These fields differ each time that the same change is proposed, so the key ignores them.
_INCIDENTAL = frozenset(
    {
        "id",
        "text",
        "created",
        "author",
        "refresh",
        "branch",
        "work",
        "similar",
        "position",
        "reviewed",
        "failed",
        "case",
    }
)
# A proposal's name and its commit.
Named = tuple[str, str]
_NAME_LENGTH = 32
_WORDING_LENGTH = 2000


def branches(store: Store) -> dict[str, str]:
    """Map each proposal's name to its commit. A local branch wins over a fetched one."""
    if not store.tip():
        return {}
    refs = store.refs(f"refs/remotes/*/{PREFIX}**") | store.refs(f"refs/heads/{PREFIX}")
    named = {ref.partition(PREFIX)[2]: oid for ref, oid in refs.items()}
    return {
        name: oid for name, oid in sorted(named.items()) if not name.startswith((ROLLING, TOGETHER))
    }


def proposal_file_at(store: Store, commit: str, name: str) -> ProposalFile | None:
    data = store.read(commit, proposal_file.path_of(name))
    return None if data is None else proposal_file.parse(data, proposal_file.path_of(name))


def proposal_files(store: Store, tip: str) -> Iterator[tuple[ProposalFile, str | None]]:
    """Yield each proposal so far, with its commit if it is still waiting."""
    waiting = branches(store)
    names = {name.removesuffix(".md") for name in store.names_in(tip, proposal_file.FOLDER)}
    for name in sorted(names | waiting.keys()):
        settled = proposal_file_at(store, tip, name) if name in names else None
        if settled and settled.is_settled:
            yield settled, None
        elif name in waiting and (open_one := proposal_file_at(store, waiting[name], name)):
            yield open_one, waiting[name]


def is_waiting(store: Store, tip: str, name: str, commit: str) -> bool:
    settled = proposal_file_at(store, tip, name)
    return not settled.is_settled if settled else not history.is_ancestor(store.git, commit, tip)


# One verdict and the page after it ask this several times.
@functools.lru_cache(maxsize=8)
def _waiting_at(store: Store, tip: str, named: tuple[Named, ...]) -> tuple[Named, ...]:
    unmerged = store.git.text("rev-list", *(commit for _, commit in named), f"^{tip}").split()
    with_files = store.names_in(tip, proposal_file.FOLDER)

    def waits(name: str, commit: str) -> bool:
        settled = proposal_file_at(store, tip, name) if f"{name}.md" in with_files else None
        return not settled.is_settled if settled else commit in unmerged

    return tuple(one for one in named if waits(*one))


def waiting_in(store: Store) -> tuple[Named, ...]:
    """The proposals that have no verdict yet."""
    named = tuple(branches(store).items())
    return named and _waiting_at(store, store.tip() or "", named)


def waiting(workspace: Workspace) -> Iterator[tuple[Store, str, str]]:
    """Yield the store, name and commit of each proposal that has no verdict yet."""
    for store in workspace.stores.values():
        yield from ((store, *one) for one in waiting_in(store))


def _key_and_wording(workspace: Workspace, store: Store, plan: Plan) -> tuple[str, str]:
    """Return a hash of the plan's changes other than texts, and then those texts."""
    changes: list[object] = [plan.op]
    for path, data in plan.files.items():
        if not is_case_path(path):
            changes.append(hashlib.sha256(data or b"").hexdigest())
    texts = []
    for record in plan.records:
        old = workspace.catalog.in_store(store.name, record.id)
        if old or not record.about:
            names = content_changes(old.record, record) if old else record.to_json().keys()
            values = record.to_json()
            changes.append(
                [old and old.id, {name: values.get(name) for name in sorted(names - _INCIDENTAL)}]
            )
            if "text" in names:
                texts.append(record.text)
    wording = "\n".join(texts)
    if len(wording) > _WORDING_LENGTH:
        changes.append(wording)
    return hashlib.sha256(json.dumps(changes).encode()).hexdigest()[:12], wording[:_WORDING_LENGTH]


def _says_the_same(workspace: Workspace, wording: str, earlier: ProposalFile) -> bool:
    if wording == earlier.wording or not (wording and earlier.wording):
        return wording == earlier.wording
    [verdict] = sameness.compare(wording, [earlier.wording], *workspace.judging_models(wording))
    return verdict.relation == "same" or (
        verdict.relation == "similar" and earlier.state == "declined"
    )


def _as_proposed(workspace: Workspace, store: Store, record: Record, name: str) -> Record:
    """Leave the counts as they are stored, so that the proposal still merges after they change."""
    old = workspace.catalog.in_store(store.name, record.id)
    if old:
        record = replace(
            record,
            **{field: getattr(old.record, field) for field in (*COUNTS, "used", "last_shown")},
        )
    is_new_text = old is None or old.text != record.text
    return (
        replace(record, reviewed=name)
        if record.source in UNVERIFIED_SOURCES and is_new_text
        else record
    )


def create_branch(store: Store, name: str, commit: str) -> None:
    """Create the branch on which a proposal waits for a person."""
    if not store.objects.swap_if_at(f"refs/heads/{PREFIX}{name}", None, commit, "gitmem: propose"):
        raise StoreError(f"the branch {PREFIX}{name} could not be created", "try again")


def _name(plan: Plan, key: str, wording: str, earlier_count: int) -> str:
    """Every clone gives a suggestion the same name, so settling it in one settles it in all."""
    suffix = hashlib.sha256(f"{key} {wording} {earlier_count}".encode()).hexdigest()[:4]
    # A suggestion's title already says what it does.
    op = None if plan.suggests else plan.op
    title = slug(plan.title or plan.records[0].text, _NAME_LENGTH)
    return "-".join(filter(None, [op, title, suffix]))


def propose(
    request: Request, store: Store, tip: str, plan: Plan, needs: str
) -> tuple[str, str, bool]:
    """Propose a plan, unless the same change is already waiting or was declined.

    Return the proposal's name, its commit, and whether it is new.
    """
    key, wording = (
        (plan.suggests, "") if plan.suggests else _key_and_wording(request.workspace, store, plan)
    )
    earlier = list(proposal_files(store, tip))
    for other, commit in earlier:
        if (
            other.key == key
            and (commit or other.state == "declined")
            and _says_the_same(request.workspace, wording, other)
        ):
            if commit:
                return other.name, commit, False
            verdict = one_line(other.verdict, 300)
            raise Refused(f"a person declined this as the proposal {other.name}: {verdict}")
    name = _name(plan, key, wording, sum(other.key == key for other, _ in earlier))
    described = ProposalFile(
        name,
        op=plan.op,
        by=request.actor,
        needs=needs,
        key=key,
        wording=wording,
        reason=plan.reason,
    )
    if plan.suggests:
        described = replace(described, rule=plan.rule or "", on=request.today.isoformat())
    proposed = replace(
        plan,
        records=tuple(
            _as_proposed(request.workspace, store, record, name) for record in plan.records
        ),
        files={**plan.files, proposal_file.path_of(name): proposal_file.render(described)},
        trailers={**plan.trailers, "Proposal": name},
    )
    commit = build_commit(request, store, [tip], proposed)
    create_branch(store, name, commit)
    return name, commit, True
