"""One settings file of an agent, as text that can be edited and as data."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gitmem.errors import InvalidInput
from gitmem.hosts.edits import read_file
from gitmem.hosts.json_text import JsonText
from gitmem.hosts.profiles import Profile
from gitmem.hosts.toml_text import TomlText

Document = JsonText | TomlText


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{path} cannot be used: {error}; mend it, then try again") from None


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


def byte_order_fault(path: Path, agent: Profile) -> str | None:
    """The mark is kept like the rest of the file, so the user has to hear of it."""
    if agent.allows_byte_order_mark or not (read_file(path) or b"").startswith(codecs.BOM_UTF8):
        return None
    return f"{agent.title} cannot read {path}, which starts with a BOM; save it without one"


def load(path: Path, agent: Profile) -> Document:
    return parse(path, read_file(path), agent)


def peek(path: Path, agent: Profile, *address: str) -> Any:
    """None also where the file cannot be read."""
    with suppress(InvalidInput):
        return load(path, agent).get(address)
    return None
