"""Run a memory's check. Anyone who can push can write one, so a person here must approve it."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gitmem import processes
from gitmem.model.text import count, one_line

_OUTPUT_TAIL = 200_000


@dataclass(frozen=True)
class CheckResult:
    """`summary` goes in the audit log. `output` may hold anything, so it stays on this machine."""

    passed: bool
    summary: str
    output: str
    whole_output: str


def _approval(folder: Path, command: str) -> Path:
    return folder / "approved-checks" / hashlib.sha256(command.encode()).hexdigest()


def is_approved(folder: Path, command: str) -> bool:
    return _approval(folder, command).is_file()


def approve(folder: Path, command: str) -> None:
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
    with tempfile.TemporaryFile() as output:
        try:
            status = processes.run(
                command,
                timeout=timeout,
                folder=folder,
                output=output,
                stdin=stdin.encode(),
                env=env,
            ).returncode
            summary = f"the check exited with {status}" if status else "the check passed"
        except subprocess.TimeoutExpired:
            status, summary = 1, f"the check timed out after {count(timeout, 'second')}"
        output.seek(max(output.seek(0, os.SEEK_END) - _OUTPUT_TAIL, 0))
        lines = output.read().decode(errors="replace").strip().splitlines()
    return CheckResult(
        status == 0, summary, one_line(lines[-1], 200) if lines else "", "\n".join(lines)
    )
