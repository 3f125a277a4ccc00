"""Recognise names that label a credential, such as DB_PASSWORD, --api-key, apiKey or Passwort."""

import re
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from gitmem.records.secrets.values import before, words


class Role(Enum):
    PASSWORD = "may be anything, even a word"
    KEY = "is issued, so it is long"
    VAGUE = "is a secret only if it is long and random"
    LOGIN = "is a user with a password"


class Label(NamedTuple):
    """A name that labels a credential. `is_plain` is set if it cannot mean anything else."""

    role: Role
    is_plain: bool
    name: str
    start: int
    end: int


PLAIN_STEMS = "pass|pw|secret|token|key|bearer"
_STEMS = (
    "pass|pw|psw|secret|token|key|bearer|basic|cred|auth|pin|psk|sess|sid|cookie|sig|salt|pepper"
    "|seed|otp|pat|jwt|hmac|licen|code|identified|community|log in|login|logon|account|wifi"
    "|wi-fi|mdp|sign in|unlock|protected|crypt|username|answer"
)
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_ENDINGS = {
    Role.PASSWORD: r"[a-z]*(?:password|passwd|passphrase|passcode|pwd)|pass?wr?o?r?d|pswd?|pw|psk"
    r"|(?:db|pg|ssh|require|store|key|root|admin|user|smtp|mysql|ftp|sudo)(?:pass|pw)|bindpw"
    r"|masterauth|mdp|identified",
    Role.KEY: r"[a-z]*(?:secret|token)|(?:api|access|secret|auth|private)key|bearer",
    Role.VAGUE: r"keys?|auth|authorization|basic|session|[a-z]*sess(?:ion)?id|sid|cookies?|sig"
    r"|[a-z]{3,}key|signature|salt|pepper|seed|t?otp|pat|jwt|hmac|licen[cs]e|tokens|secrets",
    Role.LOGIN: r"log(?:in|on)s?|creds?|credentials?|account|wifi|passwords|signin|authenticate"
    r"|unlock\w*|protected|(?:en|de)crypt(?:ed)?|username",
}
# Before "key" or "code", these words make it a credential. "App" is not among the plain ones,
# because some services publish an app's key.
_PLAIN_KEYS = words("api access secret private auth account signing encryption master")
_SECRET_KEYS = _PLAIN_KEYS | words("""priv app application client license licence admin service
    subscription deploy consumer shared session write ingest integration routing server functions
    activation product sdk hmac jwt aes root""")
_SECRET_CODES = words("""access recovery backup pin unlock door security alarm gate safe mfa""")
# Before a name, these say that anyone may know its value.
_OPEN = words("""public pub publishable cache primary foreign sort partition idempotency gpg pgp
    recv host site object page next continuation pagination cursor sync max min design cancellation
    row dedup lookup unique index project issue translation random""")
# After a name, these leave its meaning as it is.
_VARIANTS = words("""prod production staging stage stg dev test qa live old new value base b data
    string hex plain primary secondary admin root default""")
# In a name, these say that its value identifies or describes something.
_IDENTIFYING = words("""id ids uuid guid name names file files path paths dir url uri hash hashes
    sha md checksum digest fingerprint thumbprint commit commits rev revision ref version etag type
    length count limit field header prefix arn integrity thread branch tag build nonce trace request
    cites work pub public publishable pubkey pk cid slug class price customer order boundary image
    container address blob sum py js ts go rs rb java json yaml yml txt pem""")

# Other languages. Each may be followed by a short ending.
_FOREIGN = {
    Role.PASSWORD: "passwort|kennwort|contraseña|contrasena|clave|senha|palavra-passe|mot de passe"
    "|wachtwoord|hasło|haslo|heslo|lösenord|salasana|adgangskode|passord|jelszó|şifre|sifre|parola"
    "|lozinka|kata sandi|mật khẩu|парол|κωδικός|סיסמה|كلمة المرور|كلمة السر|رمز عبور|पासवर्ड"
    "|รหัสผ่าน|密码|密碼|口令|パスワード|暗証番号|비밀번호|비번|암호",
    Role.KEY: "schlüssel|geheimnis|clé|jeton|chave|chiave|secreto|segredo|sleutel|klucz|ключ|токен"
    "|секрет|密钥|秘钥|金鑰|令牌|トークン|キー|토큰",
    Role.LOGIN: "zugang|identifiants|credenciales|credenciais|логин|доступ|账号|帳號",
}


def parts_of(name: str) -> list[str]:
    return [part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def identifies(name: str) -> bool:
    """Whether a random value under this name is an id or a checksum."""
    return any(part in _IDENTIFYING or part.endswith("sum") for part in parts_of(name))


def introduces_id(word: str) -> bool:
    """As `identifies`, for a word of prose, where "type" and "name" are more often verbs."""
    return identifies(word) and word not in ("type", "name", "request", "order", "go")


def _role_of_word(word: str, previous: str, name: str) -> tuple[Role, bool] | None:
    if previous in _OPEN or word.removesuffix("key") in _OPEN or word == "signingkey":
        return None
    if word == "key" and previous in _SECRET_KEYS:
        return Role.KEY, previous in _PLAIN_KEYS and "public" not in name.lower()
    if word == "pass":
        # DB_PASS and --pass are passwords, but not single-pass.
        return Role.PASSWORD, name.startswith("-") or not re.fullmatch(r"(?i:pass)|[a-z-]+", name)
    if (previous, word) == ("security", "answer"):
        return Role.PASSWORD, False
    if word == "pin" and not re.search(r"PIN|^[Pp]in$|_pin|Pin$", name):
        return None
    if word in ("pin", "community") or (word in ("code", "codes") and previous in _SECRET_CODES):
        return Role.PASSWORD, False
    if (previous, word) in (("log", "in"), ("sign", "in"), ("wi", "fi")):
        return Role.LOGIN, False
    for role, ending in _ENDINGS.items():
        if re.fullmatch(ending, word):
            return role, role in (Role.PASSWORD, Role.KEY)
    return None


@lru_cache(maxsize=4096)
def role_of(name: str, word_before: str = "") -> tuple[Role, bool] | None:
    """Classify a name by its last word that means a credential, unless later words overrule it."""
    parts = [word_before, *parts_of(name)]
    if parts[-2:] == ["session", "id"]:
        return Role.VAGUE, False
    is_last = True
    for at in range(len(parts) - 1, 0, -1):
        if found := _role_of_word(parts[at], parts[at - 1], name):
            return found if is_last else (Role.VAGUE, False)
        if parts[at] in _IDENTIFYING or parts[at - 1] in _OPEN:
            return None
        is_last = is_last and parts[at] in _VARIANTS
    return None


def _english(text: str, lower: str, stems: str) -> Iterator[Label]:
    end = 0
    for stem in re.finditer(stems, lower):
        if stem.start() < end:
            continue
        lead = before(text, stem.start(), 60)
        head = lead.rstrip(_NAME_CHARACTERS)
        tail = text[stem.end() : stem.end() + 60]
        start = stem.start() - len(lead) + len(head)
        end = stem.end() + len(tail) - len(tail.lstrip(_NAME_CHARACTERS))
        name = text[start:end].rstrip("._-")
        word_before = head[:-1].rpartition(" ")[2].strip("*`\"'(") if head.endswith(" ") else ""
        if found := role_of(name, word_before.lower()):
            yield Label(*found, name, start, start + len(name))


def _lowered(text: str) -> str:
    # İ is the only letter whose lower case would change the text's length.
    return text.replace("İ", "I").lower()


def plain_labels(text: str) -> Iterator[Label]:
    labels = _english(text, _lowered(text), PLAIN_STEMS)
    return (label for label in labels if label.is_plain)


def labels(text: str) -> Iterator[Label]:
    lower = _lowered(text)
    yield from _english(text, lower, _STEMS)
    for role, names in _FOREIGN.items():
        for match in re.finditer(rf"(?:{names})[a-zа-яı]{{0,5}}", lower):
            # German joins words, but "clave" must not match in "enclave".
            is_inside = re.fullmatch("[a-zа-я]{2}", before(lower, match.start(), 1) + match[0][0])
            if len(match[0]) > 7 or not is_inside:
                yield Label(role, False, match[0], *match.span())
