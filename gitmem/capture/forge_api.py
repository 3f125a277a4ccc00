"""Read a forge's REST API through `gh` or `glab`, which have the user's sign-in."""

import itertools
import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gitmem.records.errors import InvalidInput, NotFound, StoreError
from gitmem.records.secrets.scan import without_secrets
from gitmem.records.text import count, one_line
from gitmem.store import timeouts
from gitmem.team.forge import Forge, forge_environment, host_in

_PROGRAMS = {"github": ("gh", "GH_HOST"), "gitlab": ("glab", "GITLAB_HOST")}
_PAGE = 100
_SECONDS = 120
# The user's other programs share the limit, so this many calls are left to them.
_SPARE_CALLS = 10
# With no token, neither program makes a call.
_SIGNED_OUT = re.compile(r"auth login|Unauthenticated")
# The status, the headers and the body. glab may print a warning above them.
_ANSWER = re.compile(r"(?ms)^HTTP/\S+ (\d{3})[^\n]*\n(.*?)^\r?\n(.*)")


class RateLimited(Exception):
    """The forge takes no more calls for now."""


def _until(headers: dict[str, str]) -> str:
    wait, reset = headers.get("retry-after", ""), headers.get("ratelimit-reset", "")
    if re.fullmatch(r"[0-9]{1,6}", wait):
        return f"in {count(int(wait), 'second')}"
    if re.fullmatch(r"[0-9]{10}", reset):
        return f"after {datetime.fromtimestamp(int(reset), UTC).astimezone():%H:%M}"
    return "later"


class ForgeApi:
    """Calls are made one at a time, as both forges ask."""

    def __init__(self, forge: Forge) -> None:
        # A guess could send the token for one forge to the host of another.
        if forge.kind not in _PROGRAMS:
            fix = f"if it is one of them, set GH_HOST or GITLAB_HOST to {forge.host}"
            raise InvalidInput(f"{forge.host} is not known to be GitHub or GitLab", fix)
        self.forge, (self._name, variable) = forge, _PROGRAMS[forge.kind]
        if not (program := shutil.which(self._name)):
            cause = f"the reviews are fetched with `{self._name}`, which is not installed"
            raise InvalidInput(cause, f"install it, and run `{self._name} auth login`")
        self._program, self._env = program, forge_environment()
        # `--hostname` takes no port.
        if host_in(variable) != forge.host:
            self._env[variable] = forge.host
        self._env |= {"NO_COLOR": "1", "CLICOLOR_FORCE": "0", "GH_FORCE_TTY": ""}
        self._waits_until: str | None = None

    def _run(self, path: str) -> "subprocess.CompletedProcess[bytes]":
        try:
            # In a repository, glab would take the host from a remote.
            with tempfile.TemporaryDirectory() as folder:
                command = [self._program, "api", "--include", path]
                return timeouts.run(command, timeout=_SECONDS, env=self._env, folder=Path(folder))
        except subprocess.TimeoutExpired:
            raise self._failure(f"it gave no answer in {_SECONDS} seconds") from None
        except OSError as error:
            raise self._failure(error.strerror or str(error)) from None

    def _failure(self, said: str) -> StoreError:
        said = one_line(without_secrets(said), 300)
        cause = f"`{self._name}` could not read {self.forge.url}: {said}"
        return StoreError(cause, "run this again to go on from there")

    def get(self, path: str) -> tuple[Any, dict[str, str]]:
        """The JSON and the headers. Raises `RateLimited`, and `NotFound` for a 404."""
        if self._waits_until:
            raise RateLimited(self._waits_until)
        done = self._run(path)
        said = done.stderr.decode(errors="replace").strip()
        answer = _ANSWER.search(done.stdout.decode(errors="replace"))
        status, head, body = answer.groups() if answer else ("", "", "")
        pairs = (line.lower().partition(":") for line in head.splitlines())
        headers = {name.removeprefix("x-"): value.strip() for name, _, value in pairs}
        sign_in = f"run `{self._name} auth login --hostname {self.forge.host}`"
        left = headers.get("ratelimit-remaining", "")
        if status == "401" or (not answer and _SIGNED_OUT.search(said)):
            raise InvalidInput(f"`{self._name}` is not signed in to {self.forge.host}", sign_in)
        is_told_to_wait = left == "0" or "retry-after" in headers or "rate limit" in body.lower()
        if status == "429" or (status == "403" and is_told_to_wait):
            raise RateLimited(_until(headers))
        if status == "404":
            cause = f"`{self._name}` does not find {self.forge.url}"
            raise NotFound(cause, f"check the remote's address, or {sign_in}")
        if done.returncode:
            raise self._failure(said or f"it ended with status {done.returncode}")
        if left.isdecimal() and int(left) <= _SPARE_CALLS:
            self._waits_until = _until(headers)
        try:
            return json.loads(body), headers
        except (ValueError, RecursionError):
            raise self._failure("the answer is not JSON") from None

    def listed(self, path: str) -> Iterator[dict[str, Any]]:
        """The items of every page. A page is fetched only when it is reached."""
        joint = "&" if "?" in path else "?"
        for page in itertools.count(1):
            items, headers = self.get(f"{path}{joint}per_page={_PAGE}&page={page}")
            if not isinstance(items, list):
                raise self._failure("the answer is not a list")
            yield from (item for item in items if isinstance(item, dict))
            has_more = 'rel="next"' in headers.get("link", "") or headers.get("next-page")
            if not (items and has_more):
                return
