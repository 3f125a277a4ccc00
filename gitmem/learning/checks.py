"""Run a check or another stored command, and record which ones are approved on this machine."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gitmem.records.text import count, one_line
from gitmem.store import timeouts

_OUTPUT_TAIL = 200_000


@dataclass(frozen=True)
class CheckResult:
    """`exit_status` is None if the command timed out, and `output` is its last line.

    `summary` is committed. The output may contain anything, so it stays on this machine.
    """

    exit_status: int | None
    summary: str
    output: str
    whole_output: str

    @property
    def passed(self) -> bool:
        return self.exit_status == 0


def _approval(folder: Path, command: str) -> Path:
    return folder / "approved-checks" / hashlib.sha256(command.encode()).hexdigest()


def is_approved(folder: Path, command: str) -> bool:
    return _approval(folder, command).is_file()


def approve_check(folder: Path, command: str) -> None:
    _approval(folder, command).parent.mkdir(parents=True, exist_ok=True)
    _approval(folder, command).write_text(command, encoding="utf-8")


def run(
    command: str,
    folder: Path,
    timeout: int,
    *,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
) -> CheckResult:
    status: int | None
    with tempfile.TemporaryFile() as output:
        try:
            status = timeouts.run(
                command,
                timeout=timeout,
                folder=folder,
                output=output,
                stdin=stdin.encode(),
                env=env,
            ).returncode
            summary = f"the check exited with {status}" if status else "the check passed"
        except subprocess.TimeoutExpired:
            status, summary = None, f"the check timed out after {count(timeout, 'second')}"
        output.seek(max(output.seek(0, os.SEEK_END) - _OUTPUT_TAIL, 0))
        lines = output.read().decode(errors="replace").strip().splitlines()
    return CheckResult(status, summary, one_line(lines[-1], 200) if lines else "", "\n".join(lines))
