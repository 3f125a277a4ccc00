"""`gitmem hook AGENT`. Whatever goes wrong, it ends soon with status 0, and the agent goes on."""

import _thread
import os
import sys
import time

from gitmem import channel

_LARGEST = 16 * 1024 * 1024
_WAIT_SECONDS = 1.0
# Under the ten seconds after which a host gives up and shows an error.
_DEADLINE_SECONDS = 8.0
_PROJECT_VARIABLES = ("CURSOR_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR")


def _repository() -> str | None:
    """Cursor runs a user's hooks outside the project."""
    named = [os.environ[name] for name in _PROJECT_VARIABLES if os.environ.get(name)]
    starts = [*named, "."] if "CURSOR_PROJECT_DIR" in os.environ else [".", *named]
    return next(filter(None, map(channel.project_dir, starts)), None)


class _Call:
    def __init__(self, agent: str) -> None:
        self.agent, self.data = agent, b""
        self.repository: str | None = None
        self.is_over = _thread.allocate_lock()

    def answer(self) -> str:
        self.data = sys.stdin.buffer.read(_LARGEST)
        if os.environ.get(channel.READING):
            return ""
        project = _repository()
        self.repository = repository = channel.personal_dir_for(project) or project
        if repository and not os.path.isdir(os.path.join(repository, "gitmem")):
            # Only a start is worth looking for a fresh clone's memory.
            if b"essionStart" not in self.data:
                return ""
        elif repository and not channel.is_switched_off():
            reply = channel.ask(
                repository,
                "hook",
                self.agent,
                self.data,
                wait=_WAIT_SECONDS,
                timeout=None,
                start=True,
            )
            if isinstance(reply, str):
                return reply
        from gitmem.cli.hook import answer

        return answer(self.agent, self.data, repository)

    def note_failure(self, cause: str) -> None:
        try:
            from gitmem.cli.hook_errors import note_failure

            note_failure(self.repository, self.data, cause)
        except Exception:  # the install itself is broken
            pass

    def finish(self, reply: str) -> None:
        # Cursor takes anything but JSON from a permission hook for a refusal.
        is_cursor = self.agent == "cursor" or b'"cursor_version"' in self.data
        sys.stdout.write(reply or ("{}" if is_cursor else ""))
        sys.stdout.flush()

    def keep_the_deadline(self) -> None:
        time.sleep(_DEADLINE_SECONDS)
        if self.is_over.acquire(blocking=False):
            try:
                self.note_failure(f"it was stopped after {_DEADLINE_SECONDS:.0f} seconds")
                self.finish("")
            finally:
                os._exit(0)


def run_hook(arguments: list[str]) -> None:
    call, reply = _Call(next((word for word in arguments if word[:1] != "-"), "")), ""
    _thread.start_new_thread(call.keep_the_deadline, ())
    try:
        reply = call.answer()
    except (Exception, KeyboardInterrupt) as error:
        call.note_failure(f"unexpected {type(error).__name__}: {error}")
    call.is_over.acquire()
    try:
        call.finish(reply)
    except OSError:  # the host has stopped listening
        os._exit(0)
