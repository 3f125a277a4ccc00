"""The keys that the policy's `people.signers` may list."""

import base64
import re
from contextlib import suppress

from gitmem.errors import InvalidInput
from gitmem.model.fields import parse_globs
from gitmem.model.text import one_line


def ssh_key(signer: str) -> str | None:
    """The key's type and data, without its comment."""
    kind, data, *_ = [*signer.split(), "", ""]
    with suppress(ValueError):
        rest, parts = base64.b64decode(data, validate=True), []
        # The data is a row of strings, each led by its length. The first repeats the type.
        while len(rest) >= (end := 4 + int.from_bytes(rest[:4])):
            parts.append(rest[4:end])
            rest = rest[end:]
        if not rest and len(parts) > 1 and parts[0] == kind.encode():
            return f"{kind} {data}"
    return None


def gpg_fingerprint(signer: str) -> str | None:
    digits = signer.replace(" ", "").upper()
    return digits if re.fullmatch(r"[0-9A-F]{40}|[0-9A-F]{64}", digits) else None


def parse_signers(value: object) -> tuple[str, ...]:
    signers = parse_globs(value)
    for signer in signers:
        if not (ssh_key(signer) or gpg_fingerprint(signer)):
            raise InvalidInput(
                f"{one_line(signer, 40)!r} is not a key; give the whole line of an SSH .pub file, "
                "or a GPG key's full fingerprint"
            )
    return signers
