"""What maintainers wrote in their reviews of merged pull requests, on GitHub and on GitLab."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any
from urllib.parse import quote

from gitmem.capture.forge_api import ForgeApi
from gitmem.records.errors import NotFound
from gitmem.records.hidden_text import without_hidden, without_struck
from gitmem.records.secrets.scan import without_secrets
from gitmem.records.text import one_line

_MOST_CLOSED = 2_000
_MOST_COMMENTS = 500
_COMMENT_LENGTH = 800
_SHORTEST_COMMENT = 8
_GITHUB_MAINTAINERS = ("OWNER", "MEMBER", "COLLABORATOR")
_GITLAB_MAINTAINER = 40
_GITLAB_BOT = re.compile(r"(?:project|group)_\d+_bot|service_account_")
_QUOTED_LINE = re.compile(r"(?m)^ {0,3}>.*")


@dataclass(frozen=True)
class Closed:
    """A closed pull request. `updated` is the forge's own time, which sorts as text."""

    number: int
    updated: str
    author: int
    is_merged: bool


@dataclass(frozen=True)
class Comment:
    """`link` is made by gitmem, and `file` is empty for a comment on the whole change."""

    pull: int
    link: str
    file: str
    text: str


def _at(value: Any, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _number(value: Any, *names: str) -> int:
    return found if isinstance(found := _at(value, *names), int) else 0


def _text(value: Any, *names: str) -> str:
    return found if isinstance(found := _at(value, *names), str) else ""


def _comment(pull: Closed, link: str, file: str, body: str) -> Iterator[Comment]:
    """What a maintainer quotes may be anybody's words, and what is hidden nobody has seen."""
    own = _QUOTED_LINE.sub("", without_struck(without_hidden(body)))
    if len(text := one_line(without_secrets(own), _COMMENT_LENGTH)) >= _SHORTEST_COMMENT:
        yield Comment(pull.number, link, file, text)


class GitHub:
    def __init__(self, api: ForgeApi) -> None:
        self._api, self._pulls = api, f"repos/{quote(api.forge.path)}/pulls"

    def closed(self) -> Iterator[Closed]:
        """The last to be updated comes first."""
        listed = self._api.listed(f"{self._pulls}?state=closed&sort=updated&direction=desc")
        for one in islice(listed, _MOST_CLOSED):
            number, author = _number(one, "number"), _number(one, "user", "id")
            yield Closed(number, _text(one, "updated_at"), author, bool(one.get("merged_at")))

    def comments(self, pull: Closed) -> Iterator[Comment]:
        page = f"{self._api.forge.url}/pull/{pull.number}"
        for part, anchor in (("comments", "discussion_r"), ("reviews", "pullrequestreview-")):
            listed = self._api.listed(f"{self._pulls}/{pull.number}/{part}")
            for one in islice(listed, _MOST_COMMENTS):
                if (
                    one.get("author_association") in _GITHUB_MAINTAINERS
                    and _text(one, "user", "type") != "Bot"
                    and _number(one, "user", "id") != pull.author
                    and one.get("state") != "PENDING"
                ):
                    link = f"{page}#{anchor}{_number(one, 'id')}"
                    yield from _comment(pull, link, _text(one, "path"), _text(one, "body"))


class GitLab:
    def __init__(self, api: ForgeApi) -> None:
        self._api, self._project = api, f"projects/{quote(api.forge.path, safe='')}"
        self._roles: dict[int, int] = {}

    def closed(self) -> Iterator[Closed]:
        """The last to be updated comes first."""
        path = f"{self._project}/merge_requests?state=merged&order_by=updated_at&sort=desc"
        for one in islice(self._api.listed(path), _MOST_CLOSED):
            number, author = _number(one, "iid"), _number(one, "author", "id")
            yield Closed(number, _text(one, "updated_at"), author, is_merged=True)

    def _is_maintainer(self, user: int) -> bool:
        if user not in self._roles:
            member = None
            with suppress(NotFound):
                member, _ = self._api.get(f"{self._project}/members/all/{user}")
            self._roles[user] = _number(member, "access_level")
        return self._roles[user] >= _GITLAB_MAINTAINER

    def comments(self, pull: Closed) -> Iterator[Comment]:
        page = f"{self._api.forge.url}/-/merge_requests/{pull.number}"
        listed = self._api.listed(f"{self._project}/merge_requests/{pull.number}/notes")
        for one in islice(listed, _MOST_COMMENTS):
            user = _number(one, "author", "id")
            # Whoever can read the memory may not be allowed to see an internal note.
            if (
                not any(map(one.get, ("system", "internal", "confidential")))
                and not _GITLAB_BOT.match(_text(one, "author", "username"))
                and user != pull.author
                and self._is_maintainer(user)
            ):
                link, file = f"{page}#note_{_number(one, 'id')}", _text(one, "position", "new_path")
                yield from _comment(pull, link, file, _text(one, "body"))
