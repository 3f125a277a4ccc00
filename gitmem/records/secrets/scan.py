"""Spot credentials before they reach a commit. A finding names the kind, never the value.

The scanner is sure of a known token, a private key, and a clearly random value under an unambiguous
label. Such a write is refused and such a commit is taken back, so `find_secret` must almost never
be wrong. `possible_secret` also reports likely secrets, and decides what text stays on this
machine.

Every hook imports this, so patterns are kept as text and compiled when they are first needed.
"""

import functools
from collections.abc import Iterator, Mapping

from gitmem.records.errors import Refused
from gitmem.records.secrets import by_label, by_place, by_shape, names
from gitmem.records.secrets.values import Finding, mentions

SECRET_FIX = "say where the secret is kept, or put a placeholder such as <secret> in its place"

_SURE_CUES = f"{names.PLAIN_STEMS}|basic|://|-u|-a"
# What chat programs, word processors and other keyboards put in place of plain punctuation.
_PLAIN_PUNCTUATION = str.maketrans(
    "“”„«»‘’「」：＝\u00a0\u3000\r", '"""""\'\'"":=   ', "\u200b\ufeff"
)


def _normalised(text: str) -> str:
    """Normalise punctuation, and remove JSON and Markdown escapes. The lines stay the same."""
    if not text.isascii() or "\r" in text:
        text = text.translate(_PLAIN_PUNCTUATION)
    return text.replace('\\"', '"').replace("\\_", "_").replace("&quot;", '"')


def _sure(text: str) -> Iterator[Finding]:
    yield from by_shape.known_shapes(text)
    yield from by_place.passwords_in_addresses(text)
    yield from by_label.surely_labelled(text, names.plain_labels(text))


def _possible(text: str) -> Iterator[Finding]:
    yield from by_shape.known_shapes(text)
    yield from by_place.passwords_in_addresses(text)
    yield from by_shape.password_hashes(text)
    yield from by_shape.seed_phrases(text)
    yield from by_label.labelled(text, names.labels(text))
    yield from by_place.command_lines(text)
    yield from by_place.positions(text)
    yield from by_place.pairs(text)
    yield from by_place.tables(text)
    yield from by_place.kubernetes_secrets(text)
    yield from by_place.keys_in_addresses(text)
    yield from by_shape.showy_passwords(text)
    yield from by_shape.random_strings(text)


def may_hold_secret(text: str) -> bool:
    """A quick test. If it is False, `find_secret` finds nothing in the text or in its lines."""
    text = _normalised(text)
    return mentions(text.lower(), _SURE_CUES) or by_shape.has_token_shape(text)


def find_secret(text: str) -> str | None:
    """Return the kind of the first certain secret in `text`, such as "a GitHub token"."""
    if not may_hold_secret(text):
        return None
    return next((found.kind for found in _sure(_normalised(text)) if found.is_sure), None)


# A write asks twice: to choose its store, and again before the commit.
@functools.lru_cache(maxsize=1)
def possible_secret(text: str) -> str | None:
    """Return the kind of the first certain or likely secret in `text`, such as "a password"."""
    return next((found.kind for found in _possible(_normalised(text))), None)


def field_lines(fields: Mapping[str, object]) -> Iterator[str]:
    """Yield every value as "key: value", because the key may be what shows it to be a secret."""
    pending: list[tuple[object, object]] = list(fields.items())
    while pending:
        key, value = pending.pop()
        # This is far quicker than the test for a mapping.
        if isinstance(value, str | int | float):
            yield f"{key}: {value}"
        elif isinstance(value, Mapping):
            yield str(key)
            pending += value.items()
        elif isinstance(value, list | tuple):
            yield str(key)
            pending += [(key, item) for item in value]
        else:
            yield f"{key}: {value}"


def refuse_secret(text: str, where: str = "the text") -> None:
    if kind := find_secret(text):
        raise Refused(f"{where} contains what looks like {kind}", SECRET_FIX)


def without_secrets(text: str) -> str:
    """Redact the lines that contain secrets. This is for text that is captured automatically, where
    a refusal would help nobody."""
    plain = _normalised(text)
    if not (findings := list(_possible(plain))):
        return text
    is_secret = bytearray(len(plain) + 1)
    for start, end in {(found.start, found.end) for found in findings}:
        is_secret[start:end] = b"\1" * (end - start)
    lines, start = [], 0
    for line, plain_line in zip(text.split("\n"), plain.split("\n"), strict=True):
        end = start + len(plain_line)
        lines.append("(a line that contained a secret)" if 1 in is_secret[start:end] else line)
        start = end + 1
    kept, kind = "\n".join(lines), findings[0].kind
    is_clean = kind != by_shape.PRIVATE_KEY and not possible_secret(kept)
    return kept if is_clean else f"(text that contained {kind})"


def safe_error(message: str) -> str:
    """Hide an error message that quotes a secret, as it may if the input was a pasted key."""
    if kind := possible_secret(message):
        return f"the input was not accepted, and contains what looks like {kind}"
    return message
