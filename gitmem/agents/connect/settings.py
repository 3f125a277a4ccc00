"""One settings file of an agent, as text that can be edited and as data."""

import codecs
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from gitmem.agents.connect.json_text import JsonText
from gitmem.agents.file_edits import newline_of, read_file
from gitmem.agents.profiles import Profile
from gitmem.records.errors import InvalidInput


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"it is not valid TOML ({error})") from None


def _without(data: dict[str, Any], address: tuple[str, ...]) -> dict[str, Any]:
    rest = {key: value for key, value in data.items() if key != address[0]}
    inner = _without(data.get(address[0], {}), address[1:]) if address[1:] else None
    return rest | {address[0]: inner} if inner else rest


class TomlText:
    """Whole tables are added and cut as lines, because tomlkit takes the comment above the next
    table for part of this one. tomlkit does the other shapes, such as inline tables."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.data = _parsed(text)
        self._newline = newline_of(text)

    def _take(self, text: str) -> None:
        self.data, self.text = _parsed(text), text

    def get(self, address: tuple[str, ...], kind: type = object) -> Any:
        value: Any = self.data
        for depth, key in enumerate(address, 1):
            if key not in value:
                return None
            value = value[key]
            if not isinstance(value, kind if depth == len(address) else dict):
                raise InvalidInput(f'"{".".join(address[:depth])}" must be a table')
        return value

    def _change(self, address: tuple[str, ...], value: object) -> None:
        try:
            document = tomlkit.parse(self.text)
            table: Any = document
            for key in address[:-1]:
                table = table[key]
            if value is None:
                del table[address[-1]]
            else:
                table[address[-1]] = value
        except (TOMLKitError, ValueError):
            raise InvalidInput(f'"{address[0]}" is not written as plain tables') from None
        self._take(document.as_string())

    def put(self, address: tuple[str, ...], value: object) -> None:
        if self.get(address) == value:
            return
        if isinstance(value, dict):
            gap = "\n" if self.text else ""
            table = f"{gap}[{'.'.join(address)}]\n{tomlkit.dumps(value)}"
            with suppress(InvalidInput):
                self._take(self.text + table.replace("\n", self._newline))
                return
            inline = tomlkit.inline_table()
            inline.update(value)
            value = inline
        self._change(address, value)

    def remove(self, address: tuple[str, ...]) -> None:
        name = re.escape(".".join(address))
        table = rf"(?m)(?:(?<=\n)\r?\n)?^\[{name}(?:\..+)?\].*\n?(?:[ \t]*[^\s\[#].*\n?|\].*\n?)*"
        cut = re.sub(table, "", self.text)
        with suppress(InvalidInput):
            left = TomlText(cut)
            is_gone = left.get(address) is None
            if is_gone and _without(left.data, address) == _without(self.data, address):
                self._take(cut)
                return
        self._change(address, None)

    @property
    def is_empty(self) -> bool:
        return not self.text.strip()


Document = JsonText | TomlText


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(
            f"{path} cannot be used: {error.cause}",
            error.fix or "fix it, then try again",
            line=error.line,
        ) from None


def parse(path: Path, content: bytes | None, agent: Profile) -> Document:
    with blaming(path):
        try:
            text = (content or b"").decode("utf-8-sig")
        except UnicodeDecodeError:
            text = "\0"
        if "\0" in text:
            raise InvalidInput("it is not saved as UTF-8")
        if path.suffix == ".toml":
            return TomlText(text)
        return JsonText(text, comments=agent.allows_comments)


def encode(document: Document, like: bytes | None) -> bytes:
    mark = codecs.BOM_UTF8 if (like or b"").startswith(codecs.BOM_UTF8) else b""
    return mark + document.text.encode()


def byte_order_fault(path: Path, agent: Profile) -> InvalidInput | None:
    """The mark is kept like the rest of the file, so the user has to hear of it."""
    if agent.allows_byte_order_mark or not (read_file(path) or b"").startswith(codecs.BOM_UTF8):
        return None
    return InvalidInput(
        f"{agent.title} cannot read {path}, which starts with a BOM", "save it without one"
    )


def load(path: Path, agent: Profile) -> Document:
    return parse(path, read_file(path), agent)


def peek(path: Path, agent: Profile, *address: str) -> Any:
    """None also where the file cannot be read."""
    with suppress(InvalidInput):
        return load(path, agent).get(address)
    return None
