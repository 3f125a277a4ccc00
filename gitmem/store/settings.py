"""The user's own settings. They are in a file of this machine, and never on the branch."""

import tomllib
from dataclasses import fields
from typing import Any, TypeVar

from gitmem.records.errors import InvalidInput
from gitmem.records.text import decode
from gitmem.store.folders import settings_file

_Table = TypeVar("_Table")


def _checked(table: str, values: dict[str, Any], types: dict[str, Any]) -> dict[str, Any]:
    for name, value in values.items():
        if name not in types:
            raise InvalidInput(f"{table}.{name} is not a setting", f"use {', '.join(types)}")
        if not isinstance(value, types[name]):
            raise InvalidInput(f"{table}.{name} cannot be {value!r}")
    return values


def read_table(table: str, into: type[_Table]) -> _Table:
    """`into` is a dataclass, whose fields have the table's names, types and defaults."""
    path, types = settings_file(), {one.name: one.type for one in fields(into)}  # type: ignore[arg-type]
    try:
        values = tomllib.loads(decode(path.read_bytes())).get(table, {}) if path.exists() else {}
        return into(**_checked(table, dict(values), types))
    except InvalidInput as error:
        raise error.within(f"{path} cannot be read: ") from None
    except (OSError, ValueError, TypeError) as error:
        raise InvalidInput(f"{path} cannot be read: {error}") from None
