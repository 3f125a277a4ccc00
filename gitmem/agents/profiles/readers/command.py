"""What the commands share: running one, and reading its settings and its output."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from gitmem.channel import READING
from gitmem.store import timeouts

SYSTEM_PROMPT = "Answer the request in text, in the form that it asks for. Use no tools."


@dataclass(frozen=True)
class Answer:
    text: str
    tokens: int | None


@dataclass(frozen=True)
class Output:
    name: str
    has_failed: bool
    text: str
    errors: str

    def failure(self, cause: object = None) -> OSError:
        said = str(cause)[:200] if cause else (self.errors or self.text)[-200:]
        return OSError(f"{self.name} failed: {said or 'it gave no cause'}")

    def as_plain_text(self) -> Answer:
        """A wrapper may print only the answer."""
        if self.has_failed:
            raise self.failure()
        return Answer(self.text, None)


@dataclass(frozen=True)
class Call:
    """`folder` is empty at first, and is removed afterwards."""

    provider: str
    request: str
    model: str | None
    timeout: float
    folder: Path

    def write(self, name: str, text: str) -> str:
        (file := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
        return str(file)

    def run(self, command: Sequence[str], stdin: str, environment: Mapping[str, str]) -> Output:
        name, *options = command
        if not (program := shutil.which(name)):
            raise OSError(f"{name} was not found on the PATH")
        ran = timeouts.run(
            [str(Path(program).absolute()), *options],
            timeout=self.timeout,
            stdin=stdin.encode(errors="replace"),
            env={**environment, READING: "1", "PWD": str(self.folder)},
            folder=self.folder,
        )
        text, errors = (said.decode(errors="replace").strip() for said in (ran.stdout, ran.stderr))
        return Output(name, ran.returncode != 0, text, errors)


def escape_at_signs(request: str) -> str:
    """Or Gemini CLI and its fork, Qwen Code, would attach the file that an @path names."""
    return re.sub(r"(?<!\\)@", r"\\@", request)


def unescape_at_signs(answer: str) -> str:
    """The model saw the backslash before each @, and copies it into quotes."""
    return re.sub(r"\\{1,2}@", "@", answer)


def text_of(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except (OSError, ValueError):
        return ""


def parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def table(value: object, *keys: str) -> dict[str, Any]:
    """The object under those keys. It is empty where a program wrote anything else."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def total(usage: Mapping[str, Any], *keys: str) -> int:
    return sum(usage[key] for key in keys if isinstance(usage.get(key), int))


def host(url: object) -> str:
    """Only the host, since the rest of an address may hold a key."""
    try:
        return (urlsplit(str(url)).hostname or "unreadable") if url else ""
    except ValueError:
        return "unreadable"


def user_home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or Path.home())


def place(environment: Mapping[str, str], urls: Sequence[str], others: Sequence[str]) -> list[str]:
    """The parts of a provider that those variables give."""
    values = {name: host(environment.get(name)) for name in urls}
    values |= {name: environment.get(name, "") for name in others}
    return [f"{name}={value}" for name, value in values.items() if value not in ("", "0", "false")]
