"""Spot credentials before they reach a commit. A finding names the kind, never the value."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from gitmem.errors import Refused

SECRET_FIX = "say where the secret is kept, or put a placeholder such as <secret> in its place"

_EDGE = r"(?<![A-Za-z0-9_-])"
_SHAPES = {
    "an AWS access key": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}",
    "a GitLab token": r"gl(?:pat|dt|rt|ptt|cbt)-[\w-]{20,}",
    "a Slack token": r"x(?:ox[abeprs]|app)-\d[\w-]{9,}",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w+/B\w+/\w{16,}",
    "a Discord webhook": r"discord(?:app)?\.com/api/webhooks/\d+/[\w-]{40,}",
    "an Anthropic API key": r"sk-ant-[\w-]{20,}",
    "an OpenAI API key": r"sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|[A-Za-z0-9]{20,})",
    "a Stripe key": r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}",
    "a Google API key": r"AIza[\w-]{30,}",
    "a Google OAuth secret": r"GOCSPX-[\w-]{24,}|ya29\.[\w-]{30,}",
    "a Hugging Face token": r"hf_[A-Za-z0-9]{30,}",
    "an npm token": r"npm_[A-Za-z0-9]{30,}",
    "a PyPI token": r"pypi-AgE[\w-]{30,}",
    "a SendGrid key": r"SG\.[\w-]{20,}\.[\w-]{30,}",
    "a DigitalOcean token": r"do[opr]_v1_[a-f0-9]{64}",
    "a Vault token": r"hv[sbr]\.[\w-]{24,}",
    "a Docker token": r"dckr_pat_[\w-]{20,}",
    "a Telegram bot token": r"\d{8,10}:AA[\w-]{32,}",
    "an age private key": r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    "a JSON Web Token": r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}",
}
_KNOWN_SHAPES = {kind: re.compile(f"{_EDGE}(?P<value>{shape})") for kind, shape in _SHAPES.items()}
_ANY_SHAPE = re.compile(f"{_EDGE}(?:{'|'.join(_SHAPES.values())})")
# The header alone is how people describe a key; key material or an end line makes it one.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:\s|\\n)+[A-Za-z0-9+/=]{12,}|[\s\S]{0,200}?[A-Za-z0-9+/]{40}|[^.]{4,400}?-----END)"
)
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,200}:(?!\d{1,5}/)(?P<value>[^\s@]{1,200})@[\w\[$<{]")
_AUTH_HEADER = re.compile(
    r"\b(?:Bearer|Basic|Authorization: *[Tt]oken) +(?P<value>[\w.~+/-]{20,}=*)"
)
_COMMAND_PASSWORD = re.compile(
    r"(?:--password +|(?:\s-u|--user) +[\w.@-]{1,80}:)[\"']?(?P<value>[^\s\"']{8,})"
)
_ASSIGNMENT = re.compile(
    r"(?P<name>pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pwd)(?==)|token"
    r"|secret(?:[ _-]?(?:access[ _-]?)?key(?:[_-]base)?)?"
    r"|(?:api|access|account|private|auth|signing|encryption)[ _-]?key)"
    r"""[\\"'`*]{0,3}(?P<sign> {0,3}(?::=|=>|[:=])|(?: for [\w-]{1,30})? is(?: now)?:?)"""
    r"""[ *]{0,4}\\?["'`]?(?P<value>[^\s"'`,;\\]{8,})""",
    re.IGNORECASE,
)
# No pattern can match without one of its cues, and those are far quicker to look for.
_CUES = (
    (_PRIVATE_KEY, ("private key",)),
    (_URL_PASSWORD, ("://",)),
    (_AUTH_HEADER, ("bearer", "basic", "token")),
    (_COMMAND_PASSWORD, ("--password", "-u")),
    (_ASSIGNMENT, ("pass", "pwd", "token", "secret", "key")),
)
_PLACEHOLDER = re.compile(
    r"^[%<{\[(*]|^\$(?:[{(]|(?-i:[A-Z0-9_]+|[a-z_]+)$)|\.\.\.|…|x{5}|\*{3}|your|changeme|placeholder|redacted|^(?:my|db)?[_-]?"
    r"(?:pass(?:word|wd)?|pwd?|secret|token|key)$",
    re.IGNORECASE,
)
# A path, an address, a call, or a dotted or snake_case name.
_ORDINARY = re.compile(
    r"(?:~|\.{0,2})(?:/[\w.-]{1,24})+/?|[\w.-]+(?:/[a-z0-9_.-]+)+|\w+://\S*|arn:\S*|[\w.]+[(\[].*"
    r"|(?![A-Z][a-z]+[_.-]\d+$)[A-Za-z]+\d{0,4}[a-z]*(?:[_.:-]+(?:[A-Za-z]+\d{0,4}|\d{1,4}))+"
    r"|(?i:argon2|pbkdf2|sha|base|aes|hmac)\d*[a-z]{0,3}"
)
# These are secrets only where something plainly names them as one.
_UUID_OR_COMMIT = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[0-9a-f]{40}")


def _bits_per_character(value: str) -> float:
    shares = (count / len(value) for count in Counter(value).values())
    return -sum(share * math.log2(share) for share in shares)


def _looks_issued(value: str, *, shortest: int) -> bool:
    value = value.rstrip(".)")[:200]
    if len(value) < shortest or _PLACEHOLDER.search(value) or _ORDINARY.fullmatch(value):
        return False
    mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return bool(mixed) and _bits_per_character(value) >= 2.7


def _findings(text: str) -> Iterator[str]:
    if _PRIVATE_KEY.search(text):
        yield "a private key"
    for kind, shape in _KNOWN_SHAPES.items():
        if any(not _PLACEHOLDER.search(match["value"]) for match in shape.finditer(text)):
            yield kind
    if any(not _PLACEHOLDER.search(match["value"]) for match in _URL_PASSWORD.finditer(text)):
        yield "a password in a URL"
    if any(_looks_issued(match["value"], shortest=20) for match in _AUTH_HEADER.finditer(text)):
        yield "an authorization token"
    if any(_looks_issued(m["value"], shortest=8) for m in _COMMAND_PASSWORD.finditer(text)):
        yield "a password"
    for match in _ASSIGNMENT.finditer(text):
        is_password = match["name"].lower().startswith("p") and "key" not in match["name"].lower()
        is_vague = match["name"] in ("token", "Token") and "=" not in match["sign"]
        if is_vague and _UUID_OR_COMMIT.fullmatch(match["value"].rstrip(".)")):
            continue
        if _looks_issued(match["value"], shortest=8 if is_password else 16):
            yield "a password" if is_password else "a secret key or token"


def may_hold_secret(text: str) -> bool:
    """A quick look. False means that neither the text nor any run of its lines holds one."""
    lower = text.casefold()
    cued = (pattern for pattern, cues in _CUES for cue in cues if cue in lower)
    return any(pattern.search(text) for pattern in {_ANY_SHAPE, *cued})


def find_secret(text: str) -> str | None:
    """The kind of the first secret in `text`, such as "a GitHub token"."""
    return next(_findings(text), None) if may_hold_secret(text) else None


def field_lines(fields: Mapping[str, object]) -> Iterator[str]:
    """Every value as "key: value", since a key's name can be what marks a secret."""
    pending: list[tuple[object, object]] = list(fields.items())
    while pending:
        key, value = pending.pop()
        if isinstance(value, str | int | float):  # far quicker than the test for a mapping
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
        raise Refused(f"{where} holds what looks like {kind}; {SECRET_FIX}")


def without_secrets(text: str) -> str:
    """For text that is captured unasked, where a refusal would help nobody."""
    if not (kind := find_secret(text)):
        return text
    # A private key goes on for lines that look like nothing by themselves.
    lines = [] if "PRIVATE KEY" in text else text.split("\n")
    kept = "\n".join("(a line that held a secret)" if find_secret(line) else line for line in lines)
    return kept if kept and not find_secret(kept) else f"(text that held {kind})"


def safe_error(message: str) -> str:
    """An error may quote its input, and the input may be a pasted key."""
    if kind := find_secret(message):
        return f"the input was not accepted, and holds what looks like {kind}"
    return message
