"""What a shared commit may say. A person's own words and the names of unpushed work stay here."""

import hashlib
import re
from dataclasses import replace

from gitmem.records.record import Record
from gitmem.records.secrets.scan import field_lines, possible_secret, without_secrets

# Files of the private store, by the id of the memory that they concern.
WORDS = ".gitmem/words"
_HASHED = "sha256:"
_QUOTATION = re.compile(r'(The user said) (to agent:.*?): ".*"$', re.MULTILINE)


def quotation(agent: str, quote: str) -> str:
    """A line for a commit's reason."""
    return f'The user said to {agent}: "{quote}"'


def quotations_in(text: str) -> list[str]:
    return [match[0] for match in _QUOTATION.finditer(text)]


def without_quotations(text: str) -> str:
    return _QUOTATION.sub(r"\1 so \2.", text)


def shared_reason(reason: str) -> str:
    return without_secrets(without_quotations(reason))


def hashed(name: str) -> str:
    """For a branch or a path. No branch's name holds a colon, so a hash is never taken for one."""
    if name.startswith(_HASHED):
        return name
    return _HASHED + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]


def shared_record(record: Record) -> Record:
    """Without its quote, and with hashes for the names of its unmerged work."""
    work = (item.rpartition("#") for item in record.work)
    return replace(
        record,
        branch=record.branch and hashed(record.branch),
        work=tuple(f"{hashed(path)}#{line}" for path, _, line in work),
        extra={name: value for name, value in record.extra.items() if name != "quote"},
    )


def possible_secret_in(record: Record, before: Record | None = None) -> str | None:
    """The kind of secret that it may hold. Lines that it had `before` are known already."""

    def lines(one: Record) -> list[str]:
        return [*one.text.split("\n"), *field_lines(shared_record(one).fields())]

    known = set(lines(before)) if before else set()
    return possible_secret("\n".join(line for line in lines(record) if line not in known))
