"""Find secrets by their own shape: vendors' tokens, private keys, and long random strings."""

import binascii
import re
from collections.abc import Iterator

from gitmem.records.secrets.names import identifies, introduces_id
from gitmem.records.secrets.values import (
    FUNCTION_WORDS,
    HEX,
    KEY,
    PASSWORD,
    Finding,
    after,
    before,
    is_default,
    is_placeholder,
    is_plainly_random,
    is_random,
    look_of,
    mentions,
    roughness,
)

PRIVATE_KEY = "a private key"

_EDGE = r"(?<![A-Za-z0-9_-])"
_TOKENS = {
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
# These prefixes are short enough to begin a name, so what follows must be random as well.
_PREFIXED = (
    r"(?:gsk_|xai-|pplx-|r8_|shp(?:at|ss|ca|pa)_|lin_api_|sbp_|glsa_|sntry[su]_|xkeysib-|ntn_"
    r"|dp\.(?:st|pt)\.|ATATT3|PMAK-|NRAK-|sq0(?:atp|csp)-|tskey-[a-z]+-)(?P<body>[\w.=-]{26,})"
)
# No token is shorter than this, and none contains a blank.
SHORTEST_TOKEN = 15
_ANY_TOKEN = f"{_EDGE}(?:{'|'.join(_TOKENS.values())}|{_PREFIXED})"
# The header alone is how people describe a key; key material or an end line makes it one.
_PEM = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:\s|\\n)+[A-Za-z0-9+/=]{12,}|[\s\S]{0,200}?[A-Za-z0-9+/]{40}|[^.]{4,400}?-----END)"
)
_AUTHORIZATION = r"\b(?:Bearer|Basic|Authorization: *[Tt]oken) +(?P<value>[\w.~+/-]{20,}=*)"
# As in htpasswd and shadow. A weak password can be worked out from its hash.
_PASSWORD_HASH = r"\$(?:apr1|2[abxy]|[156y]|argon2\w{1,2})\$[\w./$=,+]{20,}|\{S?SHA\}[\w+/]{24,}"
_CERTIFICATE = r"-----BEGIN [A-Z0-9 ]{3,30}-----[^-]*"
_SHOWY = (
    r"(?<![^\s\"'`:=,(])(?:[A-Z][A-Za-z]{3,24}(?:\d{2,6}[!@#$%&*]{1,3}|[!@#$%&*]\d{1,6}!?)"
    r"|(?=\S{7})[A-Z][a-z0-9]{0,9}[@$][a-z@$]{0,9}\d[a-z0-9@$]{0,9}!?)(?![^\s\"'`,;).]|\.\w)"
)
_NUMBERED = r"(?i)(?:issue|bug|ticket|item|step|rule|case|task|part|\w*request)s?#|.*@\d\d?$"
_SEED_WORDS = "seed|mnemonic|recovery|wallet|phrase"
_SEED_LINE = r"(?m)^[a-z]{3,8}(?: [a-z]{3,8}){11,23}$"
_RUN = r"[A-Za-z0-9_+/~-]{12,}={0,2}"
# What leads up to a random string that anyone may know.
_PUBLIC = (
    r"(?i)(?:\b(?:ssh|ecdsa|sk)-[\w@.-]+ |\b(?:sha\d*|md5|h1|blake\w*)[:=]|;base64,"
    r"|\b(?:public|pub|host|site|publishable)[ _-]?key\b.{0,30}|[\\@#])$"
)
# Alphabets, checksums, public keys, and the ids that services give out.
_PUBLIC_START = (
    r".*(?:stuvwxyz|STUVWXYZ)|sha\d+-|AAAA[BCE]|age1|Qm\w{44}$|baf[ky]|0x|pk[_-]|[0-7][0-9A-HJKMNP-TV-Z]{25}$"
    r"|c[a-z0-9]{24}$"
    r"|(?:ses|msg|req|toolu|call|chatcmpl|resp|run|asst|thread|file|org|cus|price|prod|sub|pi|ch|evt"
    r"|acct|user|prj|team|dpl|tmp|sha\w*|md5|commit|build|rev|git|cache|id|vol|ami|subnet|i|g)[_-]"
)


def has_token_shape(text: str) -> bool:
    long_words = " ".join([word for word in text.split() if len(word) >= SHORTEST_TOKEN])
    return bool(long_words and re.search(_ANY_TOKEN, long_words))


def known_shapes(text: str) -> Iterator[Finding]:
    if "PRIVATE KEY" in text and re.search(_PEM, text):
        # It goes on for lines that look like nothing by themselves.
        yield Finding(PRIVATE_KEY, 0, len(text), is_sure=True)
    if has_token_shape(text):
        for kind, shape in _TOKENS.items():
            for match in re.finditer(f"{_EDGE}(?:{shape})", text):
                if not is_placeholder(match[0]):
                    yield Finding(kind, *match.span(), is_sure=True)
        for match in re.finditer(_EDGE + _PREFIXED, text):
            if is_plainly_random(match["body"][:100], shortest=26):
                yield Finding(KEY, *match.span(), is_sure=True)
    if "Bearer" in text or "Basic" in text or "Authorization" in text:
        for match in re.finditer(_AUTHORIZATION, text):
            if is_plainly_random(match["value"][:100].rstrip("."), shortest=20):
                yield Finding("an authorization token", *match.span(), is_sure=True)


def _is_encoded_login(run: str) -> bool:
    """Whether this is "user:password" in base64, as in a Basic header or Docker's config."""
    try:
        plain = binascii.a2b_base64(run[:200].rstrip("=") + "==").decode("ascii")
    except ValueError:
        return False
    login = re.fullmatch(r"[\w.@-]{3,}:([!-~]{4,})\n?", plain)
    return bool(login and not is_placeholder(login[1]) and not is_default(login[1]))


def _is_generated(run: str, lead: str) -> bool:
    """Hexadecimal is how checksums are written, so it needs a vendor's prefix or a variable."""
    if re.fullmatch(HEX, run):
        return len(run) == 32 and bool(re.search(r"(?:\b[A-Z][A-Z_]{2,}: |\w{3}=)\W?$", lead))
    if re.fullmatch(r"[A-Za-z][\w-]{1,15}?(?<![0-9a-f]{3})[0-9a-f]{32,}|[0-9a-f]{32}-\w{3,5}", run):
        return True
    if "/" in run:  # base64, and not a path
        return len(run) >= 24 and roughness(run) >= 0.58 and _has_both_cases(run)
    body = max(re.split(r"[_-]", run), key=len)
    if re.fullmatch(r"(?i:[0-9a-f_-]+)", run) or re.fullmatch(HEX, body):
        return False
    if len(run) >= 24 and _has_both_cases(run) and roughness(run) >= 0.55:
        return True
    if len(body) >= 20:
        return roughness(body) >= 0.55 and len(set(body)) >= 12
    is_typical = _has_both_cases(body) and roughness(body) >= (0.7 if body.isalpha() else 0.6)
    return len(body) >= 12 and is_typical


def _has_both_cases(run: str) -> bool:
    return len(run) / 8 <= min(sum(map(str.islower, run)), sum(map(str.isupper, run)))


def _is_public(run: str, lead: str, rest: str) -> bool:
    """Whether it is part of an address or a file name, or is called an id, checksum or public
    key."""
    joined = lead.rpartition(" ")[2]
    if parameter := re.search(r"[?&]([\w-]+)=$", joined):
        return identifies(parameter[1]) or len(run) < 24
    if "/" in joined or (run.startswith("/") and joined[-1:] in (":", ".")):
        return True
    name = lead.rstrip(" =:\"'`(*").removesuffix(" is").rpartition(" ")[2]
    is_file = re.match(r"\.[a-z]{1,4}\b(?!\.)", rest)
    return bool(is_file or introduces_id(name) or re.search(_PUBLIC, lead))


def random_strings(text: str) -> Iterator[Finding]:
    """Find random strings, except those that are labelled as an id or a checksum."""
    text = re.sub(_CERTIFICATE, lambda match: " " * len(match[0]), text)
    for match in re.finditer(_RUN, text):
        run = match[0][:200]
        if re.fullmatch(r"[A-Z]?[a-z_/-]{12,19}", run):
            continue
        if _is_encoded_login(run):
            yield Finding(PASSWORD, *match.span())
            continue
        lead = before(text, match.start(), 120)
        if not _is_generated(run, lead) or is_placeholder(run) or re.match(_PUBLIC_START, run):
            continue
        if not _is_public(run, lead, after(text, match.end(), 8)):
            yield Finding("a random-looking string", *match.span())


def showy_passwords(text: str) -> Iterator[Finding]:
    """Find passwords written to satisfy a rule such as "a capital, a digit and a symbol"."""
    if not mentions(text, "!|@|#|$|%|&|*"):
        return
    for match in re.finditer(_SHOWY, text):
        word = match[0].rstrip("!")
        if look_of(word) and not re.match(_NUMBERED, word) and not is_default(word):
            yield Finding(PASSWORD, *match.span())


def password_hashes(text: str) -> Iterator[Finding]:
    if not ("$" in text or "SHA}" in text):
        return
    for match in re.finditer(_PASSWORD_HASH, text):
        if is_random(match[0][-20:]):
            yield Finding("a password hash", *match.span())


def seed_phrases(text: str) -> Iterator[Finding]:
    """Find wallet seed phrases: twelve or more short words with no grammar between them."""
    is_named = mentions(text.lower(), _SEED_WORDS)
    row = (
        r"\b[a-z]{3,8}(?:[,\s]{1,3}(?:\d{1,2}[.)] )?[a-z]{3,8}\b){11,}" if is_named else _SEED_LINE
    )
    for match in re.finditer(row, text):
        found = re.findall(r"[a-z]+", match[0])
        grammar = sum(word in FUNCTION_WORDS for word in found)
        lead = text[max(0, match.start() - 60) : match.start() + 20].lower()
        is_introduced = mentions(lead, _SEED_WORDS) and grammar <= len(found) // 8
        is_bare = len(found) in (12, 24) and not grammar and re.fullmatch(_SEED_LINE, match[0])
        if is_introduced or is_bare:
            yield Finding("a seed phrase", *match.span())
