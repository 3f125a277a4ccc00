"""Classify a value by its look alone: a placeholder, a word, an invented password or random.

The value's place in the text decides which of these looks count as a secret.
"""

import functools
import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import pairwise, takewhile
from typing import NamedTuple

PASSWORD = "a password"
KEY = "a secret key or token"

# Nothing looks further than this from where it starts, which keeps the time linear.
REACH = 200
# A value is either in quotes or runs up to the next blank.
VALUE = (
    r"""(?:[bruf@N]?(?P<quote>["'`])(?P<quoted>(?!\s)(?:(?!(?P=quote)).){1,200})(?P=quote)"""
    r"""|["'`]?(?P<bare>[^\s"'`;,|\\]{1,200}))"""
)


class Finding(NamedTuple):
    kind: str
    start: int
    end: int
    is_sure: bool = False


class Look(IntEnum):
    NOTHING = 0  # <secret>, $TOKEN, a path, a call, "required"
    WORD = 1  # swordfish, correct-horse-battery, 4821
    MIXED = 2  # db2, eu-west-1
    INVENTED = 3  # hunter2, Summer_2026, P@ssw0rd
    RANDOM = 4


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FUNCTION_WORDS = words("""a an the and or but not no nor of to in on at by for from with as is are
    was were be been it its this that these those if when then than so we you they he she i my our
    your their has have had do does did can may must should will would shall which who what where
    via per into see use uses only never always same each every any all there here how""")
# Words that describe a password or stand in for one.
_DESCRIBING = FUNCTION_WORDS | words("""true false yes none null nil undefined empty blank unset set
    off ok okay n/a na tbd todo unknown str string text bytes int integer number bool boolean char
    varchar object array list dict map type value field input option argument parameter param flag
    variable var env environment file path name wrong right correct incorrect valid invalid weak
    strong long short good bad fine safe unsafe secure insecure plain plaintext clear cleartext
    hidden given known sent kept shown read write written taken chosen forgotten lost gone stale old
    new random unique public private sensitive insensitive mandatory necessary present absent ready
    default different identical equal elsewhere below above inside outside again too also now later
    first last next ask prompt reset change manager policy hash bcrypt scrypt argon vault keychain
    keyring bitwarden lastpass keepass doppler sops minimum maximum min max length characters chars
    digits letters case auto manual temporary permanent local remote global static dynamic common
    simple complex easy hard enough out over up down back done broken stolen inherit include omit
    basic bearer digest oauth email login user username auth authentication protection rotation
    expiry storage strength validation recovery support check error failure mismatch form page
    requires takes sets expects accepts needs means slow fast cheap costly stdin something anything
    nothing whatever foo bar baz example sample dummy fake mock""")
_DESCRIBING_ENDING = r"[a-z]{2,}(?:ed|ing|ly|able|ible|ional|tion|less|ive|ous)"
# A value made only of these words is the name of a secret, such as db_password or my-api-key.
_NAMING = (
    r"(?i)(?:[\W_]|my|the|some|new|old|db|user|api|access|auth|client|app|admin|root|test|dev|real"
    r"|actual|refresh|private|id|hashed|plain|raw|current|value|string|str)*"
    r"(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|credentials?)(?:[\W_]|key|value|str)*"
)
_PLACEHOLDER = (
    r"^(?:<|\{|\^.*\$$|%[(s{]|\$[{(]|#\{|![A-Z][a-z]+$|!(?:vault|secret|env)|[&*][a-z_-]+$)"
    r"|^(?:\[.*\]|\(.*\)|%\w+%|@\w+@|__\w+__|[:@]?[A-Z]+(?:_[A-Z]+)+|[:@][a-z_]+)$"
    r"|^\$(?:[A-Z0-9_]+|[a-z_0-9]+|[A-Za-z_:.]+)$|^(.)\1*$|\.\.\.|…|\*{3}|•{3}"
    r"|(?i:xxxxx|(?<![a-z0-9])xxx|your|change[_-]?(?:me|this)|replace[_-]?(?:me|this|with)"
    r"|placeholder|redacted|[_-]here$|^(?:example|dummy|fake|mock|sample|insert)(?:[_-]|$))"
)
# A path, an address, a call, a dotted name, a date, a version or an amount.
_ORDINARY = (
    r"(?:~|\.{0,2}|\$\w+)(?:/[\w.*@-]{1,32})+/?|[\w.-]{1,32}(?:/[a-z0-9_.*-]+)+/?|[A-Za-z]:"
    r"|[\w+]+://\S*|(?:arn|vault|env|file|ssm|secret|sm|keyring):\S*|[A-Za-z_$][\w.:>-]*[(\[{<].*"
    r"|[\w.+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}|--?[a-z][a-z-]*|-[A-Z]"
    r"|@[a-z][a-z-]{3,}\d*"
    r"|[A-Za-z_$][\w-]{0,30}(?:(?:\??\.|::|->)[A-Za-z_][A-Za-z_-]{0,40}\d{0,3})+(?::[\d-]+)?!?"
    r"|[v^~<>=]{0,2}\d+(?:[.:/-]\d+)+(?:[a-zTZ+-][\w+:.-]{0,8})?|\d+(?:[a-z]{1,2}|-[a-z]+|%|\+)|0x[\da-fA-F]{40}"
    r"|\S*#[+-]?[\da-f]{8,}|\S*@(?:[\da-f]{14}-|v?\d+\.)\S*|\S*\.(?:[a-z]{1,4}|[a-z]+#\S*)"
)
# Names that are spelt like a weak password.
_TECHNICAL = (
    r"(?i)(?:[a-z]+[_-])?(?:argon|pbkdf|sha|sha-|md|base|aes|aes-|hmac|utf|utf-|oauth|auth|rfc|iso"
    r"|python|py|node|java|php|http|tls|tlsv|ssl|ipv|win|windows|ubuntu|x|ed|rsa|rsa-|pkcs#?|int"
    r"|uint|float|sqlite|log|fido|wpa|socks|krb|blake|chacha|curve|secp|ec|route|\w*ntlmv|saml|urllib"
    r"|psycopg|boto|jinja|crc|arm|amd|web|office|snmpv|gpt-?|es|cp|latin|cve-|pep|fail)\d+[a-z]{0,4}"
    r"\d?(?:[_-][\w-]+)?|1password\w*|[a-z]\d{1,2}[a-z]|(?-i:[A-Z]+-\d+)"
    r"|(?-i:[a-z_-]*[vV]\d{1,2})"
)
_INVENTED = (
    # Not repo#12, Class#method or user@host.
    r"(?![a-z/-]+#\d+$|[A-Za-z]+#[a-z_]{3,}\d?$|[a-z]{3,}@[a-z-]{3,}\d*$)(?:"
    r"[^\W\d_]{4,}\d+[!@#$%^&*?]*|[A-Z][^\W\d_]+(?:[_.-][^\W\d_]+)*[_.-]\d{2,}|\d{2,}[^\W\d_]{4,}"
    r"|(?=.*[^\W\d_])(?=.*\d).*[!@#$%^&*].*|.*[^\W\d_][@$!#][^\W\d_].*"
    r"|(?=.{7})[^\W\d_]+(?:[013457]+[a-z]+)+[^\W_]*|(?:[a-z]{1,3}\d{1,3}){3,}[a-z]*"
    r"|[A-Za-z]{2,3}\d{3,}|[^\W\d_]{3,}\d{2,}[^\W\d_]{3,}\d*|[A-Z][a-z]+\d[a-z]+\d+)"
)
_DEFAULTS = words("""postgres postgresql mysql mariadb mongo mongodb redis rabbitmq guest root admin
    administrator test testing dev develop development local demo user secret password pass passwd
    minio minioadmin minio123 neo4j elastic sa oracle tiger docker vagrant default changeit app
    mysecretpassword my-secret-pw 1234 12345 123456 password123 admin123 test123 secret123""")
_LOOPBACK = r"(?i)localhost|\b127\.0\.0\.1|\b0\.0\.0\.0|\[::1\]|host\.docker\.internal"
# The letters that follow each letter in 95% of the pairs in the words of Python's own library.
_FOLLOWERS = """abcdgiklmnprstuvwxy baeijlorsuy cacehiklmorstu dadeilorstu eabcdefgiklmnopqrstvwxy
    faefilorstu gaehilnorsu haeiot iabcdefglmnoprstvxz keis lacdeilopstuy mabdeimopsu
    nacdefgiklnopstuv oabcdfgiklmnoprstuvw paeiloprstuy qu racdefgiklmnoprstuy sacehiklopstuy
    tacdefhilmnoprstuy uabcefilmnprst vaei waehinors xceipt ynpst ze"""
_USUAL_PAIRS = frozenset(row[0] + next for row in _FOLLOWERS.split() for next in row[1:])

PASSPHRASE = r"[A-Za-z]{3,}(?:-[A-Za-z]{3,}){3,}"
HEX = r"[0-9a-f]+|[0-9A-F]+"
UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def _rough_pairs(value: str) -> Iterator[bool]:
    for first, second in pairwise(value):
        if not (first + second).isalnum():
            continue
        if first.isdigit() or second.isdigit():
            yield first.isdigit() != second.isdigit()
        else:
            is_hump = first.islower() and second.isupper()
            yield is_hump or (first + second).lower() not in _USUAL_PAIRS


def roughness(value: str) -> float:
    """The share of neighbouring characters that words and numbers would not have.

    Random letters and digits have about 0.75, and names in code rarely pass 0.35.
    """
    pairs = list(_rough_pairs(value[:REACH])) if value.isascii() else []
    return sum(pairs) / len(pairs) if len(pairs) >= max(6, len(value[:REACH]) * 0.6) else 0.0


def is_random(value: str) -> bool:
    if len(value) < 8 or len(set(value)) < 6:
        return False
    if re.fullmatch(HEX, value) or re.fullmatch(UUID, value):
        return not (value.isdigit() or value.isalpha())
    if re.search(r"(?i)(?<![0-9a-f])(?=[0-9a-f]{0,23}[a-f])[0-9a-f]{24}", value):
        return True
    return roughness(value) >= (0.5 if len(value) < 20 else 0.42)


def is_plainly_random(value: str, *, shortest: int) -> bool:
    """Whether the value is so random that nobody would type it as a name or an example."""
    is_counted = re.search(r"(?i)12345|abcde|abc123|a1b2c3|qwert", value)
    is_mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    is_name = re.fullmatch(r"[a-z]{2,}(?:[_.-][a-z0-9]{1,11})+", value)  # db-creds-7f3k2j9x
    is_whole = len(value) >= shortest and " " not in value and not is_name
    return bool(is_whole and is_mixed and not is_counted) and look_of(value) is Look.RANDOM


def is_placeholder(value: str) -> bool:
    return bool(re.search(_PLACEHOLDER, value[:REACH]) or re.fullmatch(_NAMING, value[:60]))


def _is_description(value: str) -> bool:
    parts = re.split(r"[ _/-]+", value.lower().rstrip("!?"))
    # A passphrase may well contain a word such as "correct".
    if len(parts) > 2 and " " not in value:
        return sum(part in _DESCRIBING for part in parts) * 2 >= len(parts)
    telling = [part in _DESCRIBING or re.fullmatch(_DESCRIBING_ENDING, part) for part in parts]
    if len(parts) > 2:
        return sum(map(bool, telling)) > 1 or not FUNCTION_WORDS.isdisjoint(parts)
    return any(telling)


def is_jumble(value: str) -> bool:
    """Whether it looks generated by a password manager. Such symbols can resemble code."""
    symbols = set(re.findall(r"[^\w\s]", value))
    if (
        not symbols
        or len(value) < 10
        or re.search(r"\s|[a-z]{5}|[A-Z_]{6}|\.\.\.|\d[.:-]\d", value)
    ):
        return False
    kinds = re.sub("[a-z]", "a", re.sub("[A-Z]", "A", re.sub(r"\d", "0", value)))
    changes = sum(first != second for first, second in pairwise(kinds))
    return set("aA") <= set(kinds) and bool(symbols - set("/.-:")) and changes >= len(value) * 0.55


def look_of(value: str) -> Look:
    look = _look_by_shape(value)
    return Look.INVENTED if look < Look.INVENTED and is_jumble(value[:64]) else look


def _look_by_shape(value: str) -> Look:
    if not 3 <= len(value) <= 2 * REACH or is_placeholder(value):
        return Look.NOTHING
    # Base64 may have the slashes of a path, and a token the dots of a name.
    if len(value) >= 20 and re.fullmatch(r"[\w+/=.~-]+", value) and roughness(value) >= 0.58:
        return Look.RANDOM
    if re.fullmatch(_ORDINARY, value):
        return Look.NOTHING
    if len(value) < 24 and re.fullmatch(_TECHNICAL, value):
        return Look.NOTHING
    if " " not in value and is_random(value):
        return Look.RANDOM
    if value.isdigit():
        return Look.WORD if len(value) >= 4 else Look.NOTHING
    if not re.search(r"[A-Za-z]|[^\W\d]\d", value):
        return Look.NOTHING
    if " " in value or not re.search(r"[\d@#$%^&*+]|[!?].", value):
        return Look.NOTHING if _is_description(value) else Look.WORD
    return Look.INVENTED if len(value) >= 6 and re.fullmatch(_INVENTED, value) else Look.MIXED


def trimmed(value: str) -> str:
    """Strip the punctuation and markup of the surrounding sentence."""
    value = re.split(r"</|/>|\]\]>|\]\(|&(?=[A-Za-z_-]{1,30}=)", value, maxsplit=1)[0]
    if not value.isascii():  # Chinese and Japanese put no blank after a value
        value = "".join(takewhile(lambda character: character < "\u3000", value))
    value = value.rstrip(".:").removeprefix("**").removesuffix("**")
    for opening, closing in ("()", "{}", "[]", "<>"):
        if opening not in value:
            value = value.rstrip(closing + ".")
    return value


def value_of(match: re.Match[str]) -> str:
    """Return the value from a match of a pattern that contains `VALUE`."""
    return match["quoted"] or trimmed(match["bare"])


def is_default(value: str, user: str = "") -> bool:
    return value.lower() in _DEFAULTS or value == user


def is_id(value: str) -> bool:
    """Whether the value looks like the id of a memory or a commit."""
    return bool(re.fullmatch(r"[0-9a-f]{7,12}|[0-9a-f]{40}", value))


def is_local(text: str) -> bool:
    return bool(re.search(_LOOPBACK, text))


@functools.cache
def _each(cues: str) -> list[str]:
    return cues.split("|")


def mentions(lower: str, cues: str) -> bool:
    """Test for any of the cues. This is far quicker than compiling and running a pattern."""
    return any(map(lower.__contains__, _each(cues)))


def before(text: str, at: int, reach: int = REACH) -> str:
    """The line up to `at`."""
    return text[max(0, at - reach) : at].rpartition("\n")[2]


def after(text: str, at: int, reach: int = REACH) -> str:
    """The line from `at` on."""
    return text[at : at + reach].partition("\n")[0]
