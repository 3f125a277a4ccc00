"""What a shared commit may contain. Quotes and the names of unpushed work stay on this machine."""

import hashlib
import re
from dataclasses import replace

from gitmem.records.record import Record
from gitmem.records.secrets.scan import field_lines, possible_secret, without_secrets

# The private store's folder for what shared commits leave out, with a subfolder for each memory.
WORDS = ".gitmem/words"
_HASHED = "sha256:"
_QUOTATION = re.compile(r'(The user said) (to agent:.*?): ".*"$', re.MULTILINE)


def quotation(agent: str, quote: str) -> str:
    """Return the line that quotes the user in a commit's reason."""
    return f'The user said to {agent}: "{quote}"'


def quotations_in(text: str) -> list[str]:
    return [match[0] for match in _QUOTATION.finditer(text)]


def without_quotations(text: str) -> str:
    return _QUOTATION.sub(r"\1 so \2.", text)


def shared_reason(reason: str) -> str:
    return without_secrets(without_quotations(reason))


def hashed(name: str) -> str:
    """Hash a branch's name or a path. The result has a colon, which no branch's name can have."""
    if name.startswith(_HASHED):
        return name
    return _HASHED + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]


def shared_record(record: Record) -> Record:
    """Return the record without its quote, and with the names of its unmerged work hashed."""
    work = (item.rpartition("#") for item in record.work)
    return replace(
        record,
        branch=record.branch and hashed(record.branch),
        work=tuple(f"{hashed(path)}#{line}" for path, _, line in work),
        quote=None,
    )


def possible_secret_in(record: Record, before: Record | None = None) -> str | None:
    """Return the kind of secret that the record may contain, ignoring lines that it had
    `before`."""

    def lines(one: Record) -> list[str]:
        return [*one.text.split("\n"), *field_lines(shared_record(one).fields())]

    known = set(lines(before)) if before else set()
    return possible_secret("\n".join(line for line in lines(record) if line not in known))
