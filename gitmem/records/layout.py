"""Where a memory's file goes on the branch, and what a path says about a file."""

import hashlib
import re
import secrets
import unicodedata
from collections.abc import Callable
from typing import get_args

from gitmem.records.record import Kind, Record

POLICY_PATH = "gitmem.toml"
README_PATH = "README.md"
IMPORTS = ".gitmem/imports"
PURGES = ".gitmem/purges"
# A commit rewrites every tree on its path, so a full folder makes each write slower.
FOLDER_LIMIT = 256

LOOKS_LIKE_AN_ID = re.compile(r"(?=.*\d)[0-9a-f]{4,40}|[0-9a-f]{8,40}")

_ID_LENGTH = 10
_ENDS_IN_AN_ID = re.compile(rf"[-/]([0-9a-f]{{{_ID_LENGTH}}})\.md$")
_SLUG_LENGTH = 48
_KIND_OF_FOLDER: dict[str, Kind] = {f"{kind}s": kind for kind in get_args(Kind)}


def derived_id(*parts: str) -> str:
    """Derive an id from `parts`, so that two clones that create the same memory agree on it."""
    return "d" + hashlib.sha256("\0".join(parts).encode()).hexdigest()[:9]


def new_id() -> str:
    """Return ten random hex digits that no YAML reader would take for a number."""
    while True:
        candidate = secrets.token_hex(_ID_LENGTH // 2)
        if re.search("[acdf]", candidate):
            return candidate


def id_of_path(path: str) -> str:
    """Return the id of a hand-written file that has no `id` field. It is the same in all clones."""
    return hashlib.sha256(path.encode(errors="replace")).hexdigest()[:_ID_LENGTH]


def id_in_name(path: str) -> str | None:
    """Return the id that ends a file's name, or None if the file was named by hand."""
    match = _ENDS_IN_AN_ID.search(path)
    return match[1] if match else None


def kind_of_path(path: str) -> Kind:
    return _KIND_OF_FOLDER.get(path.partition("/")[0], "fact")


def is_memory_path(path: str) -> bool:
    *folders, name = path.split("/")
    return (
        name.lower().endswith(".md")
        and name != README_PATH
        and folders[:1] != ["journal"]
        and not any(part.startswith(".") for part in (*folders, name))
    )


def slug(text: str, length: int = _SLUG_LENGTH) -> str:
    plain = unicodedata.normalize("NFKD", text[: length * 8]).encode("ascii", "ignore").decode()
    joined = "-".join(re.findall("[a-z0-9]+", plain.lower().replace("'", "")))
    return joined if len(joined) <= length else joined[: length + 1].rpartition("-")[0]


def place(record: Record, names_in: Callable[[str], set[str]]) -> str:
    """Choose an unused path for a new memory, and add its name to the set from `names_in`."""
    folder = f"{record.kind}s/{record.created.year:04}-{record.created.month:02}"
    prefix = re.sub("[^a-z0-9]", "", record.id.lower())
    while len(names_in(folder)) >= FOLDER_LIMIT and prefix:
        folder, prefix = f"{folder}/{prefix[:2]}", prefix[2:]
    stem = f"{slug(record.text) or record.kind}-{record.id}"
    while f"{stem}.md" in names_in(folder):
        stem = f"new-{stem}"
    names_in(folder).add(f"{stem}.md")
    return f"{folder}/{stem}.md"
