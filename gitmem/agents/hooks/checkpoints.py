"""What a conversation was doing, kept in the private store across a compaction."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gitmem.importing import transcripts
from gitmem.index.ledger import activity
from gitmem.index.ledger.conversations import Conversation
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.context import frame
from gitmem.recall.prompts import intent
from gitmem.records.dates import format_time
from gitmem.records.plan import Plan
from gitmem.records.secrets.scan import without_secrets
from gitmem.records.text import one_line, printable
from gitmem.remember.commit import commit_plan
from gitmem.store import copies, folders
from gitmem.store.store import Store

_FOLDER = ".gitmem/checkpoints"
_KEPT = 10
_TAIL_BYTES = 4_000_000
# A restored checkpoint must fit into the same answer as the core.
_RESTORED_BYTES = 1_500
_HEADER = re.compile(r"Saved (\S+)")


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _folder(workspace: Workspace) -> str:
    """Named for git's own folder for the worktree, which stays when the worktree is moved."""
    checkout = workspace.checkout
    linked = checkout.git_dir != checkout.common_dir
    clone = copies.lines_of(folders.clone_name_file(workspace.folder))
    return f"{_FOLDER}/" + "-".join([_hashed(checkout.git_dir.name) if linked else "main", *clone])


def _saved(workspace: Workspace, store: Store) -> dict[str, str]:
    """This worktree's checkpoints by path, oldest first."""
    if not (tip := store.tip()):
        return {}
    paths = [f"{_folder(workspace)}/{name}" for name in store.names_in(tip, _folder(workspace))]
    texts = {path: (store.read(tip, path) or b"").decode(errors="replace") for path in paths}
    return dict(sorted(texts.items(), key=lambda pair: pair[1]))


def _lines(label: str, texts: Sequence[str], most: int, length: int) -> Iterator[str]:
    for text in list(dict.fromkeys(texts))[-most:]:
        yield f"{label}: {one_line(without_secrets(text), length)}"


def _content(workspace: Workspace, conversation: Conversation) -> str:
    """The most needed lines first, since a restore may have no room for the last."""
    transcript = Path(conversation.transcript or "")
    has_transcript = bool(conversation.transcript) and transcript.is_file()
    turns = transcripts.read_turns(transcript, tail_bytes=_TAIL_BYTES) if has_transcript else []
    said = [prompt.text for prompt in workspace.ledger.conversations.prompts(conversation.session)]
    said = said or [turn.text for turn in turns if turn.role == "user"]
    asked = [text for text in said if not intent.is_small_talk(text)]
    if not asked:
        return ""
    tasks = transcripts.open_tasks(transcript) if has_transcript else []
    edited = [", ".join(conversation.files)] if conversation.files else []
    lines = [
        *_lines("Task", asked[:1], 1, 300),
        *_lines("Latest request", asked[1:], 1, 300),
        *_lines("Earlier request", asked[1:-1], 4, 160),
        *_lines("Open", tasks[:6], 6, 120),
        *_lines("Still failing", list(conversation.failing.values()), 3, 120),
        *_lines("Edited", edited, 1, 300),
        *_lines("Last said", [turn.text for turn in turns if turn.role == "agent"], 1, 400),
    ]
    return "\n".join(lines) + "\n"


def save(request: Request, conversation: Conversation, *, is_routine: bool) -> None:
    """`is_routine` is for an agent that sends this event even when it does not compact. Then
    nothing is saved or logged unless there is something new."""
    is_paused = activity.is_paused(request.folder)
    content = "" if is_paused else _content(request.workspace, conversation)
    saved = _saved(request.workspace, request.stores["private"])
    path = f"{_folder(request.workspace)}/{_hashed(conversation.session)}.md"
    old = saved.pop(path, "").partition("\n")[2]
    if is_routine and (
        not content or old.split("Last said: ")[0] == content.split("Last said: ")[0]
    ):
        return
    if content:
        text = f"Saved {format_time(request.now)} by {conversation.agent}\n{content}"
        files = {path: printable(text).encode(), **dict.fromkeys(list(saved)[: 1 - _KEPT])}
        plan = Plan(
            "checkpoint", title=content.partition("\n")[0].removeprefix("Task: "), files=files
        )
        commit_plan(request, "private", plan)
    cause = "capture is paused" if is_paused else "no request of the user's was seen"
    detail = f"saved as {path}" if content else f"skipped: {cause}"
    activity.note(
        request.folder, request.now, "checkpoint", detail, ok=bool(content), session=request.session
    )


def restorable(workspace: Workspace, session: str) -> list[str]:
    """The conversation's own checkpoint, or else the worktree's newest, as lines for a frame."""
    saved = _saved(workspace, workspace.stores["private"])
    own = saved.get(f"{_folder(workspace)}/{_hashed(session)}.md")
    header, *rest = (own or next(reversed(saved.values()), "")).splitlines() or [""]
    if not (when := _HEADER.match(header)):
        return []
    whose = "this conversation" if own else "another conversation in this worktree"
    lines = [f"## Checkpoint of {whose}, from {when[1]}"]
    for line in (f"- {frame.inert(line)}" for line in rest):
        if frame.size("\n".join([*lines, line])) <= _RESTORED_BYTES:
            lines.append(line)
    return lines
