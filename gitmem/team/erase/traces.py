"""Find a memory's text in files and commit messages, and take it out."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import PurePosixPath

from gitmem.records import codec, eval_case, proposal_file
from gitmem.records.actor import GITMEM
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import build_record
from gitmem.records.layout import PURGES, is_memory_path, kind_of_path, slug
from gitmem.records.plan import parse_message
from gitmem.records.record import COUNTS, Record
from gitmem.records.secrets.scan import find_secret
from gitmem.records.sharing import WORDS
from gitmem.records.text import decode, folded

GONE = "(purged)"

# Quotations of a memory are cut short, but never to fewer characters than this.
_PREFIX_LENGTH = 40
_SHORTEST = 8
_IDENTIFIER = re.compile(r"[\w.+-]+@[\w-]+\.[\w.-]*\w|\+?\d[\d ()-]{6,}\d|[\w+/=-]{16,}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_STRUCTURAL = (
    "status",
    "kind",
    "tier",
    "source",
    "author",
    "trust",
    "created",
    "supersedes",
    *COUNTS,
)
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


def _record(data: bytes, path: str) -> Record | None:
    with suppress(InvalidInput):
        return codec.parse(data, path, lambda: (GITMEM, _LONG_AGO))
    return None


def _text(data: bytes) -> str:
    with suppress(InvalidInput):
        return decode(data)
    return data.decode(errors="replace")


def _is_identifying(word: str) -> bool:
    """Whether it is an email address, a long number or a key. These may be quoted on their own."""
    return (
        "@" in word
        or bool(find_secret(word))
        or (len(re.findall(r"\d", word)) > 2 and not _DATE.search(word))
    )


class Traces:
    """Recognises one memory's text, and removes it.

    `versions` are the path and content of each version of its file. With none, only its id is
    recognised.
    """

    def __init__(self, id: str, versions: Iterable[tuple[str, bytes]]) -> None:
        self.id = id
        self._fragments: set[str] = set()
        self._slugs: set[str] = set()
        for path, data in versions:
            record = _record(data, path)
            text = record.text if record else _text(data)
            if text == GONE:
                continue
            details = [str(value) for value in record.details.values()] if record else []
            openings = (
                folded(part).strip()[:_PREFIX_LENGTH]
                for part in (text, *text.split("\n"), *details)
            )
            self._fragments |= {
                opening for opening in openings if len(opening) >= _PREFIX_LENGTH // 2
            }
            if _SHORTEST <= len(folded(text)) < _PREFIX_LENGTH:
                self._fragments.add(folded(text))
            self._fragments |= {
                folded(w)
                for w in _IDENTIFIER.findall("\n".join([text, *details]))
                if _is_identifying(w)
            }
            self._slugs |= {
                name for length in (32, 48) if len(name := slug(text, length)) >= _SHORTEST
            }

    def is_in(self, text: str) -> bool:
        words = folded(text.replace("\\n", " "))
        return any(fragment in words for fragment in self._fragments) or any(
            name in text for name in self._slugs
        )

    def without(self, text: str, *, or_id: bool = False) -> str:
        """Replace each line that quotes the memory. The rest of such a line is about it too."""
        lines = []
        for line in text.split("\n"):
            if self.is_in(line) or (or_id and self.id in line):
                lines.append(f"- {GONE}" if line.startswith("- ") else GONE)
            else:
                lines.append(line)
        return "\n".join(lines)

    def is_own(self, path: str, data: bytes) -> bool:
        return is_memory_path(path) and codec.id_in(data, path) == self.id

    def _stub(self, path: str, data: bytes) -> tuple[str, bytes]:
        """An empty memory that keeps the links and counts. It gets a new file name, because the old
        name was made from the text."""
        record = _record(data, path)
        fields = {n: v for n, v in record.fields().items() if n in _STRUCTURAL} if record else {}
        fields = {"kind": kind_of_path(path), "status": "retired", **fields}
        stub = build_record(GONE, fields, id=self.id, author=GITMEM, created=_LONG_AGO)
        return str(PurePosixPath(path).with_name(f"purged-{self.id}.md")), codec.render(stub)

    def _other_memory(self, path: str, data: bytes) -> bytes:
        """Remove only what gitmem quoted in another memory. That memory's own text stays."""
        record = _record(data, path) if self.id.encode() in data else None
        if record and self.id in record.about:
            header, mark, body = _text(data).partition("\n---\n")
            first, _, rest = self.without(body, or_id=True).partition("\n")
            return f"{header}{mark}{GONE if first else ''}\n{rest}".encode()
        for name in sorted(self._slugs, key=len, reverse=True):
            data = re.sub(rb"(?m)^(reviewed: [a-z]+-)%s" % name.encode(), rb"\1purged", data)
        return data

    def file(self, path: str, data: bytes) -> tuple[str, bytes] | None:
        """The cleaned file's path and content, or None if the whole file is removed."""
        if self.is_own(path, data):
            return self._stub(path, data)
        if is_memory_path(path):
            record = _record(data, path) if self.id.encode() in data else None
            if record and self.id in record.about:  # its name may quote the dispute
                path = str(PurePosixPath(path).with_name(f"purged-{record.id}.md"))
            return path, self._other_memory(path, data)
        if path.startswith(f"{WORDS}/{self.id}/"):
            return None
        text = _text(data)
        if proposal_file.is_proposal_path(path) or eval_case.is_case_path(path):
            return None if self.is_in(f"{path}\n{text}") or self.id in text else (path, data)
        if "/" not in path or path.startswith(PURGES):
            return path, data
        cleaned = self.without(text, or_id=path.startswith("journal/"))
        cleaned = _with_header_of(text, cleaned) if path.startswith("journal/") else cleaned
        return path, data if cleaned == text else cleaned.encode()

    def message(self, raw: str, touched: set[str]) -> str:
        """The cleaned commit message. `touched` has the ids of the memories that the commit
        changed."""
        message = parse_message(raw)
        named = {message.trailers.get("Id"), *message.trailers.get("About", "").split()}
        is_about_it = touched == {self.id} or (
            self.id in named and message.trailers.get("Op") not in ("import", "fold", "purge")
        )
        if not (is_about_it or self.is_in(raw)):
            return raw
        trailers = [
            line
            for line in raw.rstrip("\n").rpartition("\n\n")[2].split("\n")
            if line.startswith("Gitmem-")
        ]
        trailers = [line for line in trailers if not self.is_in(line)] if message.trailers else []
        subject = (
            message.subject
            if not (is_about_it or self.is_in(message.subject))
            else f"{message.trailers.get('Op', 'edit')}: {GONE}"
        )
        reason = "" if is_about_it else self.without(message.reason)
        return "\n\n".join(filter(None, [subject, reason, "\n".join(trailers)])) + "\n"


def _with_header_of(original: str, cleaned: str) -> str:
    """Restore a journal's header. It has only ids, and must still parse."""
    lines, kept = cleaned.split("\n"), original.partition("\n---\n")[0].split("\n")
    return "\n".join([*kept, *lines[len(kept) :]]) if original.startswith("---\n") else cleaned
