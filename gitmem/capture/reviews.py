"""`gitmem import --reviews`: advice that maintainers keep giving in reviews becomes a proposal."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import islice, takewhile

from gitmem.capture import review_advice
from gitmem.capture.answer import UselessAnswer
from gitmem.capture.forge_api import ForgeApi, RateLimited
from gitmem.capture.reader import ReaderFailed, Readers
from gitmem.capture.review_advice import Advice
from gitmem.capture.review_comments import Comment, GitHub, GitLab
from gitmem.importing.candidates import without_known
from gitmem.importing.draft import Draft, digest
from gitmem.importing.write import Imported
from gitmem.index.ledger import activity
from gitmem.index.request import Request
from gitmem.records.errors import InvalidInput, NotFound, Refused
from gitmem.records.fields import build_record
from gitmem.records.layout import derived_id
from gitmem.records.plan import Plan
from gitmem.records.record import StoreName
from gitmem.records.text import count, folded
from gitmem.remember.commit import commit_plan
from gitmem.remember.proposals import proposal_files
from gitmem.team.forge import Forge, forge_of
from gitmem.team.sync.run import remote_of

_MOST_PULL_REQUESTS = 300
_MOST_PROPOSALS = 10
_BATCH = 60


@dataclass
class Progress:
    """How far this clone has come. Every pull request that was last updated before `up_to` has
    been dealt with, and so have those in `fetched`."""

    url: str
    up_to: str = ""
    fetched: list[int] = field(default_factory=list)
    unread: list[Comment] = field(default_factory=list)
    advice: list[Advice] = field(default_factory=list)

    @classmethod
    def load(cls, request: Request, url: str) -> "Progress":
        if not (text := request.ledger.marks.get(f"reviews of {url}")):
            return cls(url)
        saved = json.loads(text)
        advice = [
            Advice(one["text"], [Comment(**source) for source in one["sources"]], one["is_settled"])
            for one in saved["advice"]
        ]
        unread = [Comment(**one) for one in saved["unread"]]
        return cls(url, saved["up_to"], saved["fetched"], unread, advice)

    def save(self, request: Request) -> None:
        request.ledger.marks.set(f"reviews of {self.url}", json.dumps(asdict(self)))


@dataclass(frozen=True)
class Fetched:
    """`agent` is the one whose model reads the comments."""

    progress: Progress
    agent: str
    notices: tuple[str, ...]


def _reading_agent(request: Request) -> str:
    readers, cause = Readers(), "no model can read the reviews"
    if activity.is_paused(request.folder):
        raise InvalidInput(f"{cause}, since capture is paused", "run `gitmem resume`")
    if readers.why_off:
        raise InvalidInput(f"{cause}: {readers.why_off}")
    if not (agent := readers.for_the_project):
        fix = (
            "run `gitmem connect` for an agent, or set [model] with allow_private in your settings"
        )
        raise InvalidInput(cause, fix)
    return agent


def _forge(request: Request) -> Forge:
    """A fork has no reviews of its own, so `upstream` comes first, as it does for `gh`."""
    name = "upstream" if request.checkout.git.maybe("config", "remote.upstream.url") else None
    remote = remote_of(request.workspace, request.stores["project"], name)
    if not (forge := remote and forge_of(remote)):
        raise InvalidInput("this repository has no remote on GitHub or GitLab to read reviews from")
    return forge


def _fetch(request: Request, api: ForgeApi, progress: Progress, *, dry_run: bool) -> None:
    source = GitHub(api) if api.forge.kind == "github" else GitLab(api)
    updated = takewhile(lambda pull: pull.updated >= progress.up_to, source.closed())
    merged = list(islice((pull for pull in updated if pull.is_merged), _MOST_PULL_REQUESTS))
    # A pull request that is updated meanwhile is listed on two pages.
    new = {pull.number: pull for pull in merged if pull.number not in progress.fetched}
    for done, pull in enumerate(new.values(), 1):
        with suppress(NotFound):
            progress.unread += list(source.comments(pull))
        progress.fetched.append(pull.number)
        if not dry_run:
            progress.save(request)
        request.workspace.progress("Fetching reviews", done, len(new))
    progress.up_to = max([progress.up_to, *(pull.updated for pull in merged)])


def fetch_reviews(request: Request, *, dry_run: bool) -> Fetched:
    """Fetch the comments that are new. What came before an error is kept for the next run."""
    api, agent = ForgeApi(_forge(request)), _reading_agent(request)
    progress, notices = Progress.load(request, api.forge.url), []
    try:
        _fetch(request, api, progress, dry_run=dry_run)
    except RateLimited as when:
        cause = f"the rate limit of {api.forge.host} was reached"
        notices.append(f"{cause}; run this again {when} for the rest of the reviews")
    if not dry_run:
        progress.save(request)
    return Fetched(progress, agent, tuple(notices))


def _read(request: Request, progress: Progress, agent: str) -> Iterator[str]:
    """Yields notices. Comments that the reader fails on wait for the next run."""
    readers, comments, cause = Readers(), list(progress.unread), ""
    for start in range(0, len(comments), _BATCH):
        batch = comments[start : start + _BATCH]
        try:
            text = review_advice.request_for(progress.advice, batch)
            items = readers.ask(request, agent, "", text)
        except (ReaderFailed, UselessAnswer) as error:
            cause = str(error)
            if isinstance(error, ReaderFailed):
                break
        else:
            progress.advice = review_advice.with_answer(progress.advice, batch, items)
            progress.unread = [comment for comment in progress.unread if comment not in batch]
            progress.save(request)
        request.workspace.progress("Reading reviews", start + len(batch), len(comments))
    if cause:
        left = count(len(progress.unread), "review comment")
        yield f"the reader has yet to read {left}, so run this again later: {cause}"


def _plan(request: Request, advice: Advice) -> Plan:
    fields = {"kind": "rule", "tier": "strategic", "source": "external", "topic": "reviews"}
    links = {"paths": advice.paths, "reviews": [source.link for source in advice.sources]}
    id = derived_id("review", folded(advice.text))
    record = build_record(
        advice.text, fields | links, id=id, author=request.actor, created=request.now
    )
    # In a code span, a comment cannot mention, link or format anything on the forge.
    quotes = (f"- {one.link} `{one.text.replace('`', '')}`" for one in advice.sources)
    opening = (
        f"Maintainers gave this advice in {len(advice.sources)} pull requests. "
        "A model worded it, so compare it with what they wrote:"
    )
    return Plan("import", (record,), "\n".join([opening, *quotes]), suggests=digest(id))


def _is_known(request: Request, advice: Advice, earlier_reasons: list[str]) -> bool:
    """A teammate's reader words the same advice in another way, but cites the same comments."""
    links = [f"{source.link} " for source in advice.sources]
    shared = (sum(link in reason for link in links) for reason in earlier_reasons)
    if max(shared, default=0) * 2 > len(links):
        return True
    fields = {"kind": "rule", "paths": advice.paths, "ref": digest(advice.text)}
    draft = Draft(text=advice.text, fields=fields, path="", form="statement")
    return not without_known(request, [draft])


def _propose(request: Request, progress: Progress, name: StoreName) -> Imported:
    due = sorted((one for one in progress.advice if one.is_due), key=lambda one: -len(one.sources))
    store = request.stores[name]
    tip = store.tip()
    reasons = [one.reason for one, _ in proposal_files(store, tip)] if due and tip else []
    proposals: list[str] = []
    notices, known = [], 0
    for advice in due:
        if len(proposals) >= _MOST_PROPOSALS:
            notices.append("the reviews have more advice; run this again to have it proposed")
            break
        try:
            if _is_known(request, advice, reasons):
                known += 1
            else:
                own = request.as_gitmem()
                proposals += filter(None, [commit_plan(own, name, _plan(own, advice)).proposal])
        except (InvalidInput, Refused) as error:
            notices.append(f"the advice in {advice.sources[0].link} was not proposed: {error}")
        advice.is_settled = True
        progress.save(request)
    return Imported(skipped=known, proposals=tuple(proposals), notices=tuple(notices))


def _summary(comments: list[Comment]) -> str:
    pulls = count(len({comment.pull for comment in comments}), "merged pull request")
    return f"{count(len(comments), 'comment')} by maintainers on {pulls}"


def learn_from_reviews(
    request: Request, fetched: Fetched, store: StoreName | None, *, dry_run: bool
) -> Imported:
    """A dry run counts the comments, and calls no model."""
    progress, notices = fetched.progress, list(fetched.notices)
    new = list(progress.unread)
    if not (new or notices):
        notices.append("maintainers have no new comments on merged pull requests")
    if dry_run:
        return Imported(notices=(*notices, *[f"a model would read {_summary(new)}"] * bool(new)))
    notices += _read(request, progress, fetched.agent)
    done = _propose(request, progress, store or "project")
    if new and not (progress.unread or done.proposals):
        least = review_advice.LEAST_PULL_REQUESTS
        notices.append(f"{_summary(new)} had no new advice that was given in {least} or more")
    return Imported(
        skipped=done.skipped, proposals=done.proposals, notices=(*notices, *done.notices)
    )
