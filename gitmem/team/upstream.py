"""Propose a rule, or a bad outcome, to a followed repository.

Its readers may not be this project's, so the commit is built from nothing: it has the memory's
words and scope, the reason that a person has just typed, and that person's name.
"""

import hashlib
from dataclasses import replace

from gitmem import __version__
from gitmem.index.followed import Copy
from gitmem.index.request import Request, require_person
from gitmem.index.workspace import Workspace
from gitmem.recall.gate import Gate
from gitmem.records import codec, layout, lifecycle, proposal_file
from gitmem.records.errors import InvalidInput, Refused, StoreError
from gitmem.records.fields import build_record
from gitmem.records.plan import Plan, format_message
from gitmem.records.proposal_file import ProposalFile
from gitmem.records.record import STANDING, Entry, Record
from gitmem.records.secrets.scan import possible_secret
from gitmem.records.sharing import possible_secret_in
from gitmem.records.text import fenced, one_line
from gitmem.remember import proposals
from gitmem.remember.build import signature
from gitmem.remember.commit import parse_reason
from gitmem.store.store import BRANCH
from gitmem.team import follow
from gitmem.team.check_commits import Checker
from gitmem.team.forge import PullRequest, open_pull_request

_KINDS = ("rule", "decision", "fact", "lesson", "regression", "skill")
_FIELDS_SENT = ("kind", "source", "paths", "when", "name", "description", "mode")
_NAME_LENGTH = 32

_Files = dict[str, bytes | None]


def _target(workspace: Workspace, entry: Entry, to: str | None) -> Copy:
    copies = list(workspace.copies.values())
    if to:
        url = follow.named(workspace, to)
        copies = [copy for copy in copies if copy.url == url]
    if entry.store == "followed":
        copies = [c for c in copies if c.store.tip() and c.catalog.get(entry.id)][:1]
    if not copies:
        raise Refused("no followed repository fits", "`gitmem follow` lists them")
    if copies[1:]:
        raise InvalidInput("this project follows several repositories", "name one with --to")
    return copies[0]


def _refuse_unfit(request: Request, entry: Entry) -> None:
    record = entry.record
    if entry.store == "followed":
        raise InvalidInput(
            f"{entry.id} already comes from {record.followed_from}",
            "to report that it went wrong, add --bad",
        )
    if entry.store != "project" or request.policy.keeps_private(record):
        raise Refused(
            f"{entry.id} is private, so it is not proposed to another repository",
            "only a memory that the team shares can be; see `gitmem publish`",
        )
    if record.kind not in _KINDS:
        raise Refused(f"a {record.kind} cannot be proposed", f"these can: {', '.join(_KINDS)}")
    if withheld := Gate.of(request).why_withheld(entry):
        raise Refused(f"{entry.id} is not served here: {withheld}")


def _as_new(request: Request, copy: Copy, tip: str, entry: Entry) -> tuple[Record, _Files]:
    """It gets an id of its own, or this project's memory would hide it here."""
    if same := [e for e in copy.catalog.with_text(entry.text) if e.record.status in STANDING]:
        raise Refused(f"{copy.origin} already says this, as {same[0].id}")
    fields = {
        name: value
        for name, value in entry.record.fields().items()
        if name in _FIELDS_SENT or name.startswith("guard_")
    }
    id = layout.derived_id("proposed", entry.id, entry.text)
    record = build_record(entry.text, fields, id=id, author=request.actor, created=request.now)
    if kind := possible_secret_in(record):
        raise Refused(f"{entry.id} may contain {kind}, so it is not proposed")
    path = layout.place(record, lambda folder: copy.store.names_in(tip, folder))
    return record, {path: codec.render(record)}


def _as_failed(
    request: Request, copy: Copy, tip: str, id: str, reason: str
) -> tuple[Record, _Files]:
    entry = copy.catalog.get(id)
    data = entry and copy.store.read(tip, entry.path)
    if not (entry and data) or entry.record.status not in STANDING:
        raise Refused(f"{copy.origin} no longer serves {id}")
    old = copy.store.parse(data, tip, entry.path)
    record = lifecycle.bad(old, reason, request.now)
    rewritten = codec.rewrite(data, entry.path, record, lambda: (old.author, old.created))
    return record, {entry.path: rewritten}


def _described(request: Request, copy: Copy, tip: str, plan: Plan) -> ProposalFile:
    """The same proposal always gets the same name, so it is neither sent nor declined twice."""
    record = plan.records[0]
    key = hashlib.sha256(f"{plan.op} {record.id} {record.bad}".encode()).hexdigest()[:12]
    name = "-".join(filter(None, [plan.op, layout.slug(record.text, _NAME_LENGTH), key[:4]]))
    if earlier := proposals.proposal_file_at(copy.store, tip, name):
        verdict = f": {one_line(earlier.verdict, 300)}" if earlier.verdict else ""
        raise Refused(f"{copy.origin} has already settled this as {earlier.state}{verdict}")
    needs = "take a change from a project that follows this one"
    return ProposalFile(
        name, op=plan.op, by=request.actor, needs=needs, key=key, reason=plan.reason
    )


def _send(request: Request, copy: Copy, tip: str, plan: Plan) -> PullRequest:
    store, remote = copy.store, follow.remote_of(request.workspace, copy)
    described = _described(request, copy, tip, plan)
    branch = proposals.PREFIX + described.name
    trailers = {**plan.trailers, "Proposal": described.name, "Version": __version__}
    message = format_message(replace(plan, trailers=trailers), actor=request.actor, code=None)
    if not (is_there := store.objects.tip(remote.tracking(branch))):
        files = {
            **plan.files,
            proposal_file.path_of(described.name): proposal_file.render(described),
        }
        with store.writing():
            commit = store.write_commit([tip], files, signature(request), message)
            if faults := Checker(store, as_proposal=True).check(commit, [tip]).violations():
                raise Refused(f"{copy.origin} would refuse this: {faults[0].problem}")
            if (pushed := remote.push(commit, branch)).result != "accepted":
                raise StoreError(
                    f"{copy.origin} refused {branch}: {pushed.said or 'it has other commits'}",
                    "ask its maintainers to let you push such branches",
                )
    said = f"{plan.records[0].text}\n\nProposed by {request.actor}.\n{plan.reason}"
    body = f"Merging this approves a change to the memory.\n\n{fenced(said)}"
    opened = open_pull_request(remote, branch, message.partition("\n")[0], body)
    return replace(opened, pushed=not is_there)


def propose(request: Request, id: str, why: str, *, to: str | None, bad: bool) -> PullRequest:
    require_person(request, "send something to another repository")
    reason, entry = parse_reason(why, required=True), request.catalog.find(id)
    if kind := possible_secret(reason):
        raise Refused(f"the reason may contain {kind}", "use a placeholder such as <secret>")
    if not bad:
        _refuse_unfit(request, entry)
    elif entry.store != "followed":
        raise InvalidInput(f"{entry.id} is not a followed memory", "use `gitmem outcome bad`")
    copy = _target(request.workspace, entry, to)
    follow.fetch(request.workspace, copy)
    request.workspace.catch_up()
    tracking = follow.remote_of(request.workspace, copy).tracking(BRANCH)
    tip = copy.store.objects.tip(tracking) or ""
    if bad:
        record, files = _as_failed(request, copy, tip, entry.id, reason)
        title, trailers = f"[bad] {record.text}", {"Outcome": "bad"}
        plan = Plan("outcome", (record,), reason, title, trailers=trailers, files=files)
    else:
        record, files = _as_new(request, copy, tip, entry)
        plan = Plan("remember", (record,), reason, files=files)
    return _send(request, copy, tip, plan)
