"""A guard is three fields of a memory. It runs no code."""

from gitmem.model.record import Record

FIELDS = ("guard_paths", "guard_command", "guard_lines")


def has_guard(record: Record) -> bool:
    return bool(record.guard_paths or record.guard_command or record.guard_lines)


def describe(record: Record) -> str:
    """What it blocks."""
    files = ", ".join(record.guard_paths) or "any one file"
    size = (
        f"a change of more than {record.guard_lines:,} lines"
        if record.guard_lines
        else "any change"
    )
    parts = [
        f"{size} to {files}" * bool(record.guard_paths or record.guard_lines),
        f"the command `{record.guard_command}`" * bool(record.guard_command),
    ]
    return ", and ".join(filter(None, parts))
