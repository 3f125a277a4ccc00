"""An eval case: a situation, what must be served in it, and what must not."""

import hashlib
from dataclasses import dataclass
from typing import Any

from gitmem.records import frontmatter
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import parse_ids
from gitmem.records.layout import slug
from gitmem.records.text import decode, one_line, tidy

FOLDER = "evals"
RESULTS = f"{FOLDER}/results"

_SITUATION_LENGTH = 2000


@dataclass(frozen=True)
class Case:
    """One eval case.

    `expect` and `reject` are phrases to look for in the output of `command`. With no command, they
    are looked for in the text of the memories that must be served.
    """

    name: str
    situation: str
    serve: tuple[str, ...] = ()
    withhold: tuple[str, ...] = ()
    command: str | None = None
    expect: tuple[str, ...] = ()
    reject: tuple[str, ...] = ()

    @property
    def path(self) -> str:
        """Cases are spread over folders, because a commit rewrites every folder on its path."""
        return f"{FOLDER}/{self.name[-1]}/{self.name}.yaml"

    def fields(self) -> dict[str, Any]:
        values = {name: value for name, value in vars(self).items() if value and name != "name"}
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in values.items()
        }

    def render(self) -> bytes:
        return frontmatter.dump(self.fields()).encode()


def is_case_path(path: str) -> bool:
    return path.startswith(f"{FOLDER}/") and path.endswith((".yaml", ".yml"))


def _phrases(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else [value or ""]
    return tuple(filter(None, (tidy(str(item)) for item in items)))


def build(name: str | None, values: dict[str, Any]) -> Case:
    """Build a case. Its default name comes from its content, so all clones write the same file."""
    if not (situation := one_line(tidy(str(values.get("situation") or "")), _SITUATION_LENGTH)):
        raise InvalidInput("a case needs a situation", "give the question or task that it tests")
    serve, withhold = (parse_ids(values.get(key) or ()) for key in ("serve", "withhold"))
    command = tidy(str(values.get("command") or "")) or None
    if not (serve or withhold or command):
        raise InvalidInput("a case must name a memory to serve or to withhold, or a command")
    rest = (
        serve,
        withhold,
        command,
        _phrases(values.get("expect")),
        _phrases(values.get("reject")),
    )
    mark = hashlib.sha256(repr((situation, *rest)).encode()).hexdigest()[:6]
    return Case(name or f"{slug(situation, 32) or 'case'}-{mark}", situation, *rest)


def parse(data: bytes, path: str) -> Case:
    name = path.rpartition("/")[2].rpartition(".")[0]
    return build(name, frontmatter.load(decode(data), first_line=1))
