"""Choose the store for each statement of an import. What may be personal stays private."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from gitmem.importing.draft import Draft
from gitmem.index.request import Request, require_person
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import build_record
from gitmem.records.record import STANDING, Record, StoreName
from gitmem.records.secrets.scan import field_lines, possible_secret
from gitmem.records.text import tidy
from gitmem.store.checkout import Checkout

if TYPE_CHECKING:
    from gitmem.importing.sources import FilesRead

_SHARE = "`gitmem publish ID` shares one"


@dataclass
class StoreChoices:
    """The drafts and files for each store. `causes` maps a text to why it was made private."""

    drafts: dict[StoreName, list[Draft]] = field(default_factory=dict)
    files: dict[StoreName, list[str]] = field(default_factory=dict)
    causes: dict[str, str] = field(default_factory=dict)
    already_shared: list[str] = field(default_factory=list)

    def notices(self, store: StoreName, created: Sequence[Record]) -> list[str]:
        if store != "private":
            return []
        causes = Counter(self.causes.get(record.text) for record in created)
        return [
            *(cause.replace("{}", f"{number:,}", 1) for cause, number in causes.items() if cause),
            *(
                f"the shared branch has memories from {thread}, from an earlier import; "
                "`gitmem list` shows them, and `gitmem purge ID` removes one"
                for thread in self.already_shared
            ),
        ]


def _cause(request: Request, draft: Draft, file: str | None) -> str | None:
    """Why the draft must be private, with `{}` for a count. `file` is why its file is personal."""
    if file:
        return f"{{}} of these are in the private store, since {file}; use --share to share them"
    if draft.store in ("private", "user"):
        return "{} of these are in the private store, since they were exported from such a store"
    policy = request.policy
    if policy.has_private_settings:
        labels = {name: draft.fields.get(name) for name in ("kind", "topic", "source", "author")}
        with suppress(InvalidInput):  # `plan_import` reports it
            sketch = build_record("-", labels, id="", author=request.actor, created=request.now)
            if policy.keeps_private(sketch):
                return "the policy keeps {} of these in the private store"
    if kind := possible_secret("\n".join([draft.text, *field_lines(draft.fields)])):
        known = request.catalog.with_text(draft.text)
        if not any(entry.store == "project" for entry in known):  # a person may have published it
            return (
                f"{{}} of these are in the private store, since they may contain {kind}; {_SHARE}"
            )
    return None


def choose_stores(
    request: Request,
    drafts: Sequence[Draft],
    files_read: "FilesRead",
    asked: StoreName | None,
) -> StoreChoices:
    """Group the drafts by store. A person who asks for the project store shares personal files."""
    if asked == "project" and files_read.personal:
        require_person(request, "share a file that git ignores, or one from outside the project")
    personal = files_read.personal if asked is None else {}
    wanted: StoreName = asked or "project"
    found = StoreChoices({wanted: []})
    for draft in drafts:
        draft = replace(draft, store=None) if asked else draft
        cause = wanted == "project" and _cause(request, draft, personal.get(draft.path))
        found.drafts.setdefault("private" if cause else wanted, []).append(draft)
        if cause:
            found.causes[tidy(draft.text)] = cause
    # The name of a personal file must not appear in the shared commit either.
    own = {files_read.threads[path] for path in personal}
    found.files = {wanted: [name for name in files_read.files if name not in own]}
    found.files.setdefault("private", files_read.files)
    found.already_shared = [
        thread
        for thread in sorted(own)
        if any(
            entry.store == "project" and entry.record.status in STANDING
            for entry in request.catalog.in_thread(thread)
        )
    ]
    return found


def shareable_files(checkout: Checkout) -> set[str]:
    """The files that git tracks or would track.

    One like CLAUDE.local.md counts only if it is tracked.
    """
    names = set(checkout.files())
    if by_name := [name for name in names if name.lower().endswith((".local.md", ".override.md"))]:
        names -= set(by_name) - set(checkout.git.fields("ls-files", "-z", "--cached"))
    return names
