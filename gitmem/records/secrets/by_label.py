"""Secrets that a name points to, in any syntax or in a sentence.

The closer the link between name and value, the less the value must look like a secret: after
`password =` a word will do, and elsewhere in the sentence only what no one would write otherwise.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto

from gitmem.records.secrets.names import Label, Role, introduces_id, parts_of, role_of
from gitmem.records.secrets.values import (
    HEX,
    KEY,
    PASSPHRASE,
    PASSWORD,
    UUID,
    VALUE,
    Finding,
    Look,
    after,
    before,
    is_default,
    is_id,
    is_jumble,
    is_local,
    is_plainly_random,
    look_of,
    trimmed,
    value_of,
)


class _Syntax(Enum):
    SET = auto()  # password = x, <password>x, name: password / value: x
    CALLED = auto()  # setPassword("x"), define("PASSWORD", "x")
    SPACED = auto()  # --password x, PASSWORD 'x'
    BELOW = auto()  # alone on the next line
    SAID = auto()  # the password for staging is x
    LOOSE = auto()  # the password was changed to x


_CLOSE = r"""["'`*\]]{0,4}"""
_BLANK = r"[ \t]{0,80}"
_WRAPPER = r"(?:String::from|new String|Secret\w{0,6}(?:::new)?|\[\]byte|Some)\((?=[\"'])"
_OPEN = rf"(?:\*\*|__)?{_BLANK}(?:(?:pass|base64|plain):(?=\S)|{_WRAPPER})?"
_SIGN = r"(?::=|=>|[?+]?={1,3}|:-(?=\S)|:(?!:)|%3[Dd])"
_TYPE = r"(?:: ?&?[A-Za-z][\w\[\]| ]{1,30}(?==)| string|\[\]| ?\([^()\n]{1,30}\)\*{0,2})?"
_GAP = r"(?:[^\s.;!?]|\.(?=\S)|[ ]){0,70}?"
_NOW = r"(?: (?:now|still|just|simply|always|currently|actually|literally|set to))?"
_IS = rf"(?:(?: is|'s){_NOW}:?|:| =| [–—]| lautet)"
_SYNTAXES = (
    (_Syntax.SET, rf"{_CLOSE}{_TYPE}{_BLANK}{_SIGN}{_OPEN}"),
    (_Syntax.SET, rf"""{_CLOSE}[\s,{{]{{1,40}}["']?(?i:value|default)["']?{_BLANK}[:=]{_BLANK}"""),
    (
        _Syntax.SET,
        r"""["']?(?: [\w:]{1,20}="[^"\n]{0,40}"){0,3}>\s{0,40}(?:<!\[CDATA\[)?(?=[^<]{1,200}</)""",
    ),
    (_Syntax.SET, r"</\w{1,20}>\s{0,40}<(?:string|value|td)>"),
    (_Syntax.SET, rf"{_CLOSE}(?i: (?:with \w{{1,30}} )?by(?: password)?) (?=['\"]|(?<=BY ))"),
    (
        _Syntax.CALLED,
        r"""(?:\(|\]?["']\)?(?:, ?| or | \|\| | \?\? |\)?\.\w{1,12}\())(?=[bru]?["'])""",
    ),
    (_Syntax.SPACED, rf"{_CLOSE}[ \t]{{1,80}}(?:\\\n{_BLANK})?(?:[07] )?"),
    (
        _Syntax.BELOW,
        rf"{_CLOSE}(?: is)?{_BLANK}[:=]\**{_BLANK}(?:[|>][+-]?|\\)?\s{{1,80}}"
        r"(?:(?:```|~~~)\w{0,12}\s{1,80}|[>-] )?(?=\S{1,200} {0,9}$)",
    ),
    (
        _Syntax.SAID,
        rf"{_CLOSE}(?: (?:for|of|on|to|in|at) {_GAP})?{_IS} {_OPEN}",
    ),
    (
        _Syntax.LOOSE,
        rf"{_GAP}(?: (?:is|was|are|to|as|be|ist|lautet|est|es|é|è|это|jest|je|är|er|-|–|—){_NOW} "
        rf"|[:=是为為は→]|->|[는은] ){_OPEN}",
    ),
)
_STATEMENT_END = r"""\**(?:[.!;)}]*\s*$|[.;,"'<]|&\w|\]\]| +(?:[#(—–-]|//|[\w.-]+=))"""
_USER = r"(?i)(?:\b(?:user(?:name)?|login|as|for|ssid|логин)|账号):? \S+(?: and| with| /)? \W?$"
_COMPLAINT = r"(?i)\b(?:wrong|invalid|incorrect|bad|missing|empty|weak|forgot|expired|no) $"
# Recovery codes and licence keys.
_GROUPS = r"(?=\S*\d)(?:[0-9a-z]{4,6}(?:-[0-9a-z]{4,6})+|[0-9A-Z]{4,6}(?:-[0-9A-Z]{4,6})+)"
_GPG_KEY = r"[0-9A-F]{16}|[0-9A-F]{40}"
_UNSPACED_SCRIPTS = r"[^\0-\u04ff]"
_TOKEN = r"[\w!#$%&*+./:?@^~-]{6,}"


def _is_ambiguous(label: Label) -> bool:
    """Whether the label is also an everyday word, as in "tests pass" or "pin the version"."""
    everyday = ("pass", "pin", "community", "identified", "account")
    is_pass = label.name.lower().endswith("-pass") and not label.is_plain
    return is_pass or label.name.lower() in everyday


def _is_reference(value: str, label: Label) -> bool:
    """Whether the value is a variable (`password=db_password`) or repeats the label
    (`POSTGRES_PASSWORD=postgres`)."""
    is_name = bool(re.fullmatch(r"[A-Za-z][a-z]*\d*(?:[_-][A-Za-z][a-z]+|[A-Z][a-z]+)+", value))
    is_name = is_name and not (label.name.isupper() and "-" in value and value.islower())
    named = role_of(value) if is_name else None
    return value.lower() in parts_of(label.name) or bool(named and named[1])


def _word_after_blank(label: Label, lead: str, rest: str, *, is_whole: bool) -> bool:
    """Whether a word is the value: after a flag, in a settings file, or after a user's name."""
    if label.name.startswith("-"):
        return is_whole or bool(re.search(r" --?\w|^\W*[a-z][\w-]+ $", lead))
    is_setting = len(parts_of(label.name)) > 1 or label.name.endswith(("pass", "pw", "auth"))
    is_line = not rest and lead.strip() in ("", "ENV", "set", "setx", "setenv")
    return (is_setting and is_line) or (is_whole and bool(re.search(_USER, lead)))


def _accepts_plain_word(text: str, label: Label, syntax: _Syntax, match: re.Match[str]) -> bool:
    """Whether the syntax leaves no doubt that a plain word is the value, and not more prose."""
    lead, value = before(text, label.start, 80), value_of(match)
    rest = after(text, match.end() - len(match["bare"] or value) + len(value))
    is_whole = bool(match["quote"] or re.match(_STATEMENT_END, rest))
    if _is_ambiguous(label) and not value.isdigit():
        has_user = re.search(r"(?i)user|login|snmp", text[max(0, label.start - 80) : label.start])
        return syntax is _Syntax.SET and is_whole and bool(has_user or not value[1:].islower())
    if value.isdigit() or match["quote"] in ("'", '"'):
        # Not the next of a list of names.
        is_listed = syntax is _Syntax.CALLED and not (label.name.isupper() or "(" in match[0][:12])
        return not is_listed and (syntax is not _Syntax.LOOSE or " " not in value)
    if re.fullmatch(PASSPHRASE, value):
        return True
    if syntax is _Syntax.SPACED:
        return _word_after_blank(label, lead, rest, is_whole=is_whole)
    if syntax is _Syntax.SET and match.start("bare") == label.end + 1:
        return not re.match(r"\)|,(?!\w)", rest)  # or it is an argument in code
    if syntax is _Syntax.LOOSE:
        is_changed = re.search(r"(?i)\b(?:(?:re)?set|changed) ", lead) and match[0][:4] == " to "
        return is_whole and bool(is_changed or match[0].lstrip().startswith(("->", "→")))
    if rest.startswith(")"):
        return syntax is _Syntax.SAID and match[0].startswith(" is ")
    return is_whole and not re.search(_COMPLAINT, lead)


def _is_passphrase(text: str, match: re.Match[str]) -> bool:
    """Whether the value is a passphrase of several words that ends its line."""
    rest = after(text, match.start("bare")).rstrip(". ") if match["bare"] else ""
    return bool(re.fullmatch(r"[a-z]{3,12}(?: [a-z]{3,12}){3,7}", rest) and look_of(rest))


def _look(text: str, syntax: _Syntax, match: re.Match[str]) -> Look:
    look = look_of(value_of(match))
    if syntax in (_Syntax.SET, _Syntax.SAID) and look < Look.INVENTED and match["bare"]:
        # A generated password may contain the characters that usually end a value.
        whole = after(text, match.start("bare"), 64).partition(" ")[0]
        return Look.INVENTED if is_jumble(whole) else look
    return look


def _is_password(text: str, label: Label, syntax: _Syntax, match: re.Match[str]) -> bool:
    value = value_of(match)
    look = _look(text, syntax, match)
    if syntax in (_Syntax.SET, _Syntax.SAID, _Syntax.BELOW) and re.fullmatch(_GROUPS, value):
        return not _is_ambiguous(label)
    if label.name == "PASS" and text.startswith(":", label.end):  # a test's result
        return look is Look.RANDOM
    if label.name == "PIN" and value.isdigit():
        return look is Look.WORD
    if label.name.lower() == "identified":
        return syntax is _Syntax.SET and bool(look) and " by" in match[0].lower()
    if _is_ambiguous(label) and (
        syntax not in (_Syntax.SET, _Syntax.SAID) or look is not Look.WORD
    ):
        least = Look.MIXED if syntax is _Syntax.SET and len(value) >= 8 else Look.INVENTED
        return syntax is not _Syntax.LOOSE and look >= least and not is_id(value)
    if syntax in (_Syntax.SET, _Syntax.SAID) and label.is_plain and _is_passphrase(text, match):
        return True
    if look is Look.WORD or (look is Look.MIXED and syntax in (_Syntax.SPACED, _Syntax.LOOSE)):
        return not _is_reference(value, label) and _accepts_plain_word(text, label, syntax, match)
    if syntax is _Syntax.LOOSE and is_id(value):
        return False
    return look >= Look.MIXED


def _is_random_key(label: Label, syntax: _Syntax, value: str, *, is_close: bool) -> bool:
    if label.role is Role.KEY:
        return is_close or not is_id(value) or (syntax is _Syntax.SPACED and len(value) == 40)
    if is_id(value) or re.fullmatch(UUID, value) or re.fullmatch(_GPG_KEY, value):
        is_named = is_close and (label.name.isupper() or len(parts_of(label.name)) > 1)
        return len(value) > 16 and (is_named or syntax is _Syntax.SAID) and not value.isupper()
    return len(value) >= 12


def _is_key(text: str, label: Label, syntax: _Syntax, match: re.Match[str]) -> bool:
    value = value_of(match)
    look = _look(text, syntax, match)
    is_close = syntax not in (_Syntax.SPACED, _Syntax.LOOSE) or label.name.startswith("-")
    if is_close and value.count("-") >= 3 and re.fullmatch(_GROUPS, value):
        return True
    if look is Look.RANDOM:
        return _is_random_key(label, syntax, value, is_close=is_close)
    if not look or not is_close or _is_reference(value, label):
        return False
    is_variable = syntax is _Syntax.SET and label.name.isupper()
    if look is Look.INVENTED:
        return label.role is Role.KEY or is_variable
    # People do think up the secret that signs their sessions.
    is_chosen = is_variable or ("secret" in label.name.lower() and bool(match["quote"]))
    is_long = (look is Look.MIXED or value.isdigit()) and len(value) >= 16
    return label.role is Role.KEY and len(value) >= 8 and (is_chosen or is_long)


def _is_sure(label: Label, syntax: _Syntax, match: re.Match[str]) -> bool:
    value = value_of(match)
    is_flag = syntax is _Syntax.SPACED and label.name.startswith("--")
    is_header = syntax is _Syntax.SPACED and label.name == "Bearer"
    is_said = syntax is _Syntax.SAID and re.match(rf"{_CLOSE}(?: for [\w-]+)? is\b", match[0])
    if not label.is_plain or not (syntax is _Syntax.SET or is_said or is_flag or is_header):
        return False
    # "Token" also means a ticket for a request or a lock.
    is_ticket = label.name in ("token", "Token") and "=" not in match[0]
    if is_ticket and (re.fullmatch(UUID, value) or is_id(value)):
        return False
    if "signing" in label.name.lower() and re.fullmatch(_GPG_KEY, value):
        return False
    return is_plainly_random(value, shortest=10 if label.role is Role.PASSWORD else 16)


def _values_after(
    text: str, label: Label, syntaxes: Iterable[tuple[_Syntax, str]]
) -> Iterator[Finding]:
    is_password = label.role is Role.PASSWORD
    for syntax, pattern in syntaxes:
        if not (match := re.compile(pattern + VALUE, re.MULTILINE).match(text, label.end)):
            continue
        if syntax in (_Syntax.SAID, _Syntax.LOOSE) and _is_identified(text, match):
            continue
        if (_is_password if is_password else _is_key)(text, label, syntax, match):
            line = before(text, label.start) + after(text, label.end)
            if not (is_default(value_of(match)) and is_local(line)):
                is_sure = _is_sure(label, syntax, match)
                yield Finding(PASSWORD if is_password else KEY, label.end, match.end(), is_sure)


def _is_identified(text: str, match: re.Match[str]) -> bool:
    """Whether the text calls the value an id, as in "the key's fingerprint is x"."""
    gap = text[match.start() : match.start("quote" if match["quote"] else "bare")]
    return any(introduces_id(word) for word in gap.split()[-2:] if "/" not in word)


def _nearby(text: str, label: Label) -> Iterator[Finding]:
    """Find values anywhere in the label's sentence, or alone on one of the next lines."""
    lead = re.split(r"[.;] |(?<=[a-z][!?]) ", before(text, label.start, 80))[-1]
    tail = re.match(
        r"(?m)(?:[^\n.]|\.(?=\S)){0,140}(?:\s{1,9}(?:- )?[^\s:]{3,200}$){0,3}",
        text[label.end : label.end + 400],
    )
    start = label.start - len(lead)
    window = text[start : label.end + (tail.end() if tail else 0)]
    if not window.isascii():
        window = re.sub(_UNSPACED_SCRIPTS, " ", window)
    for token in re.finditer(_TOKEN, window):
        value, at = trimmed(token[0]), start + token.start()
        is_cut = token.end() == len(window) and re.match(
            r"[A-Za-z\d]", after(text, start + token.end(), 1)
        )
        is_word = value.isalpha() and value[1:].islower()
        if is_word or is_cut or at <= label.start < at + len(value):
            continue
        previous = " ".join(before(text, at, 40).rstrip("\"'`").split()[-1:])
        if _stands_out(value, label, previous) and not introduces_id(previous):
            yield Finding(KEY if label.role is Role.KEY else PASSWORD, at, at + len(value))


def _stands_out(value: str, label: Label, previous: str) -> bool:
    look = look_of(value)
    if look is Look.WORD and label.role is Role.PASSWORD and previous.endswith("("):
        return bool(re.fullmatch(PASSPHRASE, value))
    if look < Look.INVENTED or is_id(value) or re.fullmatch(UUID, value) or is_default(value):
        return False
    if value.startswith("//"):
        return False
    if label.role is Role.KEY and look is Look.RANDOM and len(value) >= 16:
        return True
    if label.role is Role.KEY and label.name.lower() != "secret":
        return False
    if label.role is not Role.PASSWORD and re.fullmatch(r"[A-Za-z]+\d+", value):
        return previous in ("and", "with", "use", "0", "-", "")  # or it may be the user's name
    return not re.fullmatch(HEX, value)


def surely_labelled(text: str, labels: Iterable[Label]) -> Iterator[Finding]:
    syntaxes = [
        (syntax, pattern)
        for syntax, pattern in _SYNTAXES
        if syntax in (_Syntax.SET, _Syntax.SPACED, _Syntax.SAID)
    ]
    return (finding for label in labels for finding in _values_after(text, label, syntaxes))


def labelled(text: str, labels: Iterable[Label]) -> Iterator[Finding]:
    for label in labels:
        yield from _values_after(text, label, _SYNTAXES)
        is_noun = not _is_ambiguous(label) or before(text, label.start, 4) == " as "
        if label.role is not Role.VAGUE and is_noun:
            yield from _nearby(text, label)
