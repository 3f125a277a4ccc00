"""Notice prompts in other languages, and say what will be downloaded for them before it is."""

import time
from collections.abc import Callable, Sequence

from gitmem.index import backlog, multilingual
from gitmem.index.language import is_foreign
from gitmem.index.models.download import failed_just_now
from gitmem.index.models.embedder import MULTILINGUAL_MODEL
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.prompts import pasted
from gitmem.recall.receipts import conversation_of
from gitmem.records.policy import DEFAULT_MODEL
from gitmem.store.folders import model_folder

SECONDS_TO_REFUSE = 60
_TOLD = "told of the multilingual model"
_ANNOUNCEMENT = (
    "Some {cause} here are not in English, so in a minute gitmem will try to download the model "
    f"{MULTILINGUAL_MODEL} (480 MB) in the background. Until then, it finds such text by keywords. "
    "To stop that, run `gitmem policy recall.multilingual false`, which is for the whole team. "
    f"With GITMEM_MODEL={DEFAULT_MODEL}, you alone do not use the model."
)


def note_prompt(workspace: Workspace, text: str, earlier: Callable[[int], Sequence[str]]) -> None:
    """`earlier` gives that many of the latest prompts. It is called only after a foreign one."""
    if workspace.may_be_multilingual and is_foreign(pasted.surely_typed(text)):
        latest = [pasted.as_kept(text), *earlier(multilingual.LATEST_PROMPTS - 1)]
        if multilingual.prompts_call_for_it(map(pasted.surely_typed, latest)):
            multilingual.switch_on(workspace.ledger.marks, "prompts")


def was_announced(workspace: Workspace) -> bool:
    return workspace.ledger.marks.get(_TOLD) is not None


def wait_for_a_refusal(workspace: Workspace) -> None:
    """Give the person the minute that the announcement promises."""
    told = float(workspace.ledger.marks.get(_TOLD) or 0)
    while workspace.wants_multilingual and 0 <= time.time() - told < SECONDS_TO_REFUSE:
        time.sleep(1)
        workspace.catch_up()


def announce(workspace: Workspace, say: Callable[[str], bool]) -> None:
    """Have the model downloaded, if it is wanted and missing. The first time, `say` must tell the
    person, and return whether it could."""
    if not workspace.wants_multilingual or backlog.is_downloaded(MULTILINGUAL_MODEL):
        return
    if not (backlog.may_start(workspace) and workspace.ledger.is_saved):
        return
    marks = workspace.ledger.marks
    if not was_announced(workspace):
        if not say(_ANNOUNCEMENT.format(cause=multilingual.cause(marks))):
            return
        marks.set(_TOLD, str(time.time()))
    if not failed_just_now(model_folder(), MULTILINGUAL_MODEL):
        backlog.start(workspace)


def for_an_agent(announcement: str) -> str:
    return f"Tell the user this: {announcement}"


def announcement(request: Request) -> tuple[str, ...]:
    """Announce in the answer to a call. An agent is asked to pass it on only if no hook can."""
    said: list[str] = []

    def say(text: str) -> bool:
        if request.is_person:
            said.append(text)
        elif not ((talk := conversation_of(request)) and talk.can_show_the_user):
            said.append(for_an_agent(text))
        return bool(said)

    announce(request.workspace, say)
    return tuple(said)
