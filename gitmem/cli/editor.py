"""Let a person change a text in their own editor."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gitmem.errors import GitmemError, InvalidInput
from gitmem.model.text import decode


def _editor() -> str:
    """The one that git would open. With no terminal, only one that was named on purpose."""
    named = (os.environ.get(name) for name in ("GIT_EDITOR", "VISUAL", "EDITOR"))
    if sys.stdin.isatty():
        asked = subprocess.run(["git", "var", "GIT_EDITOR"], capture_output=True, text=True)
        if editor := asked.stdout.strip():
            return editor
    if editor := next(filter(None, named), ""):
        return editor
    raise InvalidInput("there is no editor to open; give the new text, or a field to change")


@contextmanager
def edited_text(text: str) -> Iterator[str]:
    """Yield the new text. If it is then refused, the draft is kept and the error names it."""
    editor = _editor()
    with tempfile.NamedTemporaryFile(prefix="gitmem-", suffix=".md", delete=False) as file:
        file.write(f"{text}\n".encode())
    draft = Path(file.name)
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    # As in git, the editor setting is a shell command.
    if subprocess.run(f"{editor} {quote([file.name])}", shell=True).returncode:
        draft.unlink()
        raise InvalidInput(f"the editor ({editor}) failed, so nothing was changed")
    try:
        yield decode(draft.read_bytes())
    except GitmemError as error:
        raise type(error)(f"{error}. Your text is in {draft}") from None
    draft.unlink()
