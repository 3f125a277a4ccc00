"""The fields of a guard, and what they say in words."""

import functools
from dataclasses import replace
from typing import Any

from gitmem.records.errors import InvalidInput
from gitmem.records.record import Record
from gitmem.records.text import one_line

_NO_GUARD: dict[str, Any] = {
    "guard_paths": (),
    "guard_command": None,
    "guard_lines": 0,
    "guard_added": None,
    "guard_run": None,
    "guard_before": None,
    "guard_soft": False,
}
GUARD_FIELDS = tuple(_NO_GUARD)


def guards_changes(record: Record) -> bool:
    return bool(record.guard_paths or record.guard_lines or record.guard_added)


def has_guard(record: Record) -> bool:
    return guards_changes(record) or bool(record.guard_command or record.guard_run)


def without_guard(record: Record) -> Record:
    return replace(record, **_NO_GUARD)


def guard_of(record: Record) -> dict[str, Any]:
    """The guard's fields that are set."""
    return {name: value for name in GUARD_FIELDS if (value := getattr(record, name))}


def guarded_paths(record: Record) -> tuple[str, ...]:
    """Empty means every file. Added text is looked for where the memory itself applies."""
    return record.guard_paths or (record.paths if record.guard_added else ())


@functools.lru_cache(maxsize=1024)
def compiled(pattern: str) -> Any:
    """RE2 takes time in step with the text, so no pattern can stall a hook."""
    import re2  # few memories have a pattern

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(f"(?m){pattern}", options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace").replace("(?m)", "")
        raise InvalidInput(
            f"{one_line(pattern)!r} is not a pattern ({one_line(cause)})",
            "write a regular expression with no look-around or back-reference",
        ) from None


def describe_commands(lines: str) -> str:
    def listed(commands: list[str]) -> str:
        return " or ".join(f"`{command}`" for command in commands)

    commands = lines.splitlines()
    exceptions = [line[1:] for line in commands if line.startswith("!")]
    named = listed([line for line in commands if not line.startswith("!")])
    return f"{named} (except {listed(exceptions)})" if exceptions else named


def describe_guard(record: Record) -> str:
    """Say in words what the record's guard blocks."""
    files, parts = ", ".join(guarded_paths(record)), []
    if record.guard_added:
        parts.append(f"adding text that matches `{record.guard_added}` to {files or 'any file'}")
    if record.guard_lines:
        size = f"more than {record.guard_lines:,} lines"
        parts.append(f"a change of {size} to {files or 'any one file'}")
    if record.guard_paths and not parts:
        parts.append(f"any change to {files}")
    if record.guard_command:
        parts.append(f"the command {describe_commands(record.guard_command)}")
    if record.guard_run:
        moment = record.guard_before or "commit"
        act = "finishing" if moment == "finish" else f"a {moment}"
        wanted = describe_commands(record.guard_run).replace("`test`", "a test run")
        parts.append(f"{act} until {wanted} has succeeded")
    return ", and ".join(parts)
