"""Find the hosts, ports and URLs in the words of a command or a memory."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")

_ADDRESS = re.compile(
    r"(?P<scheme>[a-z][a-z\d+:]{1,20}://)?(?P<user>[^\s/@]{1,100}@)?"
    r"(?P<host>[A-Za-z\d][\w.-]{0,200}+)(?::(?P<port>\d{2,5})(?![\w.-]))?(?P<rest>[/:?#]\S*)?"
)
_DOMAIN = re.compile(
    r"\d{1,3}(?:\.\d{1,3}){3}|localhost|.+\.(?:com|org|net|io|dev|app|co|ai|cloud|edu|gov|eu|de|uk"
    r"|us|fr|internal|intra|local|lan|corp|home|test|example|invalid|svc|consul|private|prod)"
)
_HOST_OPTION = re.compile(r"-h|--host(?:name)?|--server|\w*HOST|host")
_PORT_OPTION = re.compile(r"-[pP]|--port|\w*PORT|[Pp]ort")
_TAKES_A_HOST = frozenset({"ssh", "sftp", "nc", "telnet", "ping", "mosh"})


@dataclass(frozen=True)
class Address:
    """`url` is set when a path follows the host."""

    host: str
    port: str = ""
    url: str = ""

    @property
    def is_loopback(self) -> bool:
        return self.host in LOOPBACK

    def same_host(self, other: "Address") -> bool:
        return self.host == other.host or (self.is_loopback and other.is_loopback)


def _address(word: str, before: str) -> Address | None:
    found = _ADDRESS.fullmatch(word[:500])
    if not found:
        return None
    host, rest = found["host"].lower(), found["rest"] or ""
    remote = found["user"] and (rest[:1] == ":" or before in _TAKES_A_HOST)
    named = found["scheme"] or remote or before in _TAKES_A_HOST or _HOST_OPTION.fullmatch(before)
    if host.isdigit() or not (named or found["port"] or _DOMAIN.fullmatch(host)):
        return None
    path = rest.partition("?")[0].rstrip("/")
    url = word.partition("?")[0].rstrip("/") if len(path) > 1 else ""
    return Address(host, found["port"] or "", url)


def addresses_in(words: Sequence[str]) -> list[Address]:
    """A separately given port belongs to the only host, or to this machine if there is no host."""
    parts = [part for word in words for part in re.split(r"(?<![?&])=", word, maxsplit=1)]
    pairs = list(zip(["", *parts], parts, strict=False))
    found = list(dict.fromkeys(filter(None, (_address(word, before) for before, word in pairs))))
    ports = [
        w for before, w in pairs if w.isdigit() and len(w) > 1 and _PORT_OPTION.fullmatch(before)
    ]
    if parts[:1] in (["nc"], ["telnet"]) and parts[-1].isdigit():
        ports = parts[-1:]
    if len(found) == 1 and len(ports) == 1 and not found[0].port:
        return [replace(found[0], port=ports[0])]
    return found or [Address("", port) for port in ports]
