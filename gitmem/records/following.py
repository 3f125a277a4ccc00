"""Memories of another repository: its address, what of them counts here, and who wins a clash."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from gitmem.records.actor import is_person
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.record import Record
from gitmem.records.result import JsonResult
from gitmem.records.rights import is_protected, is_untrusted
from gitmem.records.text import one_line

_LONGEST_URL = 400
_LONGEST_ORIGIN = 60
# git hands any other scheme, and anything before `::`, to a program of that name. ssh would take a
# user or a host that starts with a hyphen for an option.
_HOST = r"(?:\w[\w.-]*|\[[0-9A-Fa-f:]+\])"
_USER = r"(?:\w[\w.+-]*@)?"
_URL = re.compile(
    rf"(?:(?:https?|git)://{_HOST}(?::\d+)?/|ssh://{_USER}{_HOST}(?::\d+)?/|file:///"
    rf"|{_USER}{_HOST}:(?!:|//|-)|/)(?P<path>.+)"
)
_HAS_CREDENTIALS = re.compile(r"https?://[^/]*@|\w+://[^/@]*:[^/@]*@")


@dataclass(frozen=True)
class Followed(JsonResult):
    """One followed repository. `origin` is the name on its memories, and `memories` counts those
    in force. It is `waiting` until a person here has agreed. `received` counts the commits that
    this call fetched."""

    url: str
    origin: str
    state: Literal["following", "waiting", "not fetched", "stopped"]
    memories: int = 0
    commit: str | None = None
    received: int = 0
    notices: tuple[str, ...] = ()


def parse_url(text: str) -> str:
    url = text.strip().rstrip("/")
    if _HAS_CREDENTIALS.match(url):
        raise InvalidInput(
            "the address has a user name or a password in it, and the whole team would read that",
            "leave it out, since git's credential helper supplies it",
        )
    if len(url) > _LONGEST_URL or not url.isprintable() or not _URL.fullmatch(url):
        raise InvalidInput(
            f"{one_line(text)!r} is not the address of a repository",
            "give an https, ssh or file URL, user@host:path, or a folder's full path",
        )
    return url


def origin_of(url: str) -> str:
    """A short name for labels, such as `acme/rules`."""
    path = match["path"] if (match := _URL.fullmatch(url)) else url
    parts = re.findall(r"[\w.~@+-]+", path.removesuffix(".git"))
    return "/".join(parts[-2:])[-_LONGEST_ORIGIN:] or "another repository"


def as_followed(record: Record) -> Record:
    """Without its command, which must never run here, and without what refers to the other
    repository's code or to one person's machine."""
    return replace(
        record, check=None, cites=(), branch=None, work=(), tried=None, told_to=None, suspends=()
    )


def prevails(own: Record, followed: Record) -> bool:
    """Whether a memory of this project wins over a followed one. As ever, an agent alone cannot
    silence a protected memory."""
    if own.candidate or is_untrusted(own):
        return False
    is_vouched = is_person(own.author) or is_person(own.decided_by or "") or own.reviewed
    return bool(is_vouched or own.pinned) or not is_protected(followed)


def read_only(record: Record) -> Refused:
    return Refused(
        f"{record.id} comes from {record.followed_from}, and is read-only here",
        "change it there, remember a rule of this project in its place, or see `gitmem propose`",
    )
