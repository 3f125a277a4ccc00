"""Find secrets by their place: in an address, a command line, a pair, a table or a file."""

import re
from collections.abc import Iterator

from gitmem.records.secrets.names import Role, role_of
from gitmem.records.secrets.values import (
    KEY,
    PASSWORD,
    REACH,
    VALUE,
    Finding,
    Look,
    after,
    before,
    is_default,
    is_id,
    is_local,
    is_placeholder,
    is_plainly_random,
    is_random,
    look_of,
    mentions,
    trimmed,
    value_of,
)

_URL_LOGIN = (
    r"://(?P<user>[^\s/:]{0,100}):(?!\d{1,5}[/?])"
    r"(?P<value>[^\s][^\s@]{0,199}(?:@[^\s@/]{0,40}(?=@)){0,3})"
    r"@(?P<host>\[::1\]|[\w\[$<{/][\w.-]{0,100})"
)
_URL_KEY = r"://(?:(?P<user>[\w-]{12,200}):?@|[\w.-]{0,40}:(?P<long>[\w.%+=-]{200}))"
_OPENS = (
    r"(?i)hook|trigger|/bot\d|\bping\b|/api/push|invite|reset|magic|/v[23]/[\w-]{32}$|[?&]code="
)
_USER_FLAG = r"(?:\s-[uUa]|--(?:proxy-)?user|--auth)[ =]{0,9}[\"']?(?P<user>[\w.@\\-]{1,80})[:%,]"

# Clients whose flag for a password is too short to say so. A blank after it means that the value
# is the next word; `mysql -p shop` asks for the password and opens the database `shop`.
_CLIENTS = {
    r"mysql\w*|mariadb[\w-]*|7za?|(?:un)?rar": r"-p",
    r"sshpass|mongo\w*|(?:docker|podman|helm|oc|az|cf|registry) login|cqlsh|cypher-shell": r"-p ?",
    r"sqlcmd|bcp|[io]sql|(?:un)?zip|ipmitool|mosquitto_\w+|ssh-keygen": r"-P ?",
    r"redis-\w+|valkey-cli": r"-a ",
    r"ldap\w+|security add-\S+": r"-w ?",
    r"snmp\w+": r"-[cAX] ?",
    r"ssh-keygen": r"-N ?",
    r"openssl": r"(?:-k |pass:)",
    r"secret (?:set|create|put)": r"(?:-b |--body[ =]|--value[ =])",
}
# Patterns for the text before a password that is given by position or through a pipe. Each key
# lists the cues that must be present for its pattern to match.
_POSITIONS = {
    "passwd|add_user|change_password|net user|wpa_": r"\b(?:htpasswd -\w{0,4}b\w{0,4} \S{1,80}"
    r"|mosquitto_passwd -b \S{1,80}|add_user|change_password|net user|wpa_passphrase) \S{1,80} ",
    "vault login|auth |securestring": r"(?:vault login|\bAUTH|-SecureString(?: -String)?) ",
    " /p": r" /p(?:ass)?:(?![\w.]{1,60}=)",
    "net use ": r"net use (?:\w: )?\\\\\S{1,100} (?:/u\S{1,80} )?",
    "send": r"""(?i:password)[^\n]{0,20}\s{1,20}(?:\w{1,20}\.)?send(?:line)?[ (](?=["'])""",
    "setuser": r"SETUSER [^\n>]{1,80}>",
    "--from-literal": r"--from-literal[ =][\w.-]{1,60}=(?=\S{0,60}\d)",
    "<<<": r"(?:sudo -S|chpasswd|-stdin|--with-token)\b[^\n<]{0,80}<<< ?",
    "echo |printf ": r"\b(?:echo|printf)(?: -n| '%s')? (?=[^\n|]{1,100}\|[^\n|]{0,100}"
    r"(?:sudo -\w?S|passwd|-stdin|--with-token|kinit|login|secret |passphrase))",
    "sqlplus|pdp |oracle:": r"(?:sqlplus|expdp|impdp|oracle:\w{1,9})[ :][^\n/]{1,40}/",
    # A line of .pgpass.
    ":5|:6|:*:": r"(?<![\w.*:-])[\w.*-]{1,100}:(?:\d{4,5}|\*):(?:[A-Za-z*][\w.@*-]{0,60}:){2}",
    # The last of two or three strings that are given to something that logs in.
    "\",|',": r"(?:[Aa]uth|[Ll]og[Ii]n|[Cc]red|[Ss]ign_?[Ii]n|[Cc]onnect|PDO)\w{0,12}\W{0,5}[(\[] ?"
    r"""(?:\w{1,30}, ?)?(?:["'][^"'\n]{1,100}["'], ?){1,2}(?=["'])""",
}
_LOGIN_WORDS = (
    r"(?i)\b(?:log(?:ged)?[ -]?(?:in|on)|sign[ -]?in|cred|account|auth|users?\b|pass|access|wi-?fi"
    r"|zugang|identifiant|логин|доступ)|账号|帳號"
)
_INTRODUCTION = r"(?i)(?:(?:log ?in|cred\w+)(?: \w+ \w+)?(?::| is| are| with| as)|account:?) \W?$"
_BOTH_NAMED = r"(?i)(?:(?:user|login)\w* ?[/:] ?p(?:ass|w)\w*\)?(?::| is) |(?:auth|cred\w+)=)\W?$"
_USUAL_USER = (
    r"(?i)admin\w*|\w+_user|root|sa|guest|postgres|deploy|test\w*|demo|ubuntu|pi|\S+@\S+\.\w+"
)
_PAIR = (
    r"(?<![\w.@+/:-])(?:[A-Z]{2,15}/)?(?P<user>[A-Za-z][\w.@+-]{0,60})[`\"'*]{0,2}"
    r"(?P<sign> / |[/:]| : | p: ?|, |(?<=\") (?=\"))"
)


def passwords_in_addresses(text: str) -> Iterator[Finding]:
    if "://" in text:
        for match in re.finditer(_URL_LOGIN, text):
            value, host = match["value"], match["host"]
            # A host with no dot is a service beside this one, as in a compose file.
            is_near = "." not in host.rstrip(".") or is_local(host)
            is_usual = is_default(value, match["user"]) or value == host
            if not is_placeholder(value) and not (is_usual and is_near):
                is_sure = is_plainly_random(value, shortest=10)
                yield Finding("a password in a URL", *match.span(), is_sure)
    if not mentions(text, "-u|-U|-a"):
        return
    for match in re.finditer(_USER_FLAG + VALUE, text):
        value = value_of(match)
        is_usual = is_default(value, match["user"]) and is_local(after(text, match.end()))
        # `docker run -u` takes a user and a group.
        is_group = match["user"].isdigit() or (value == match["user"] and "://" not in text)
        # After a comma, a word is the next of a list.
        least = Look.INVENTED if text[match.end("user")] == "," and "ftp" not in text else Look.WORD
        if look_of(value) >= least and not is_usual and not is_group:
            yield Finding(PASSWORD, *match.span(), is_plainly_random(value, shortest=10))


def keys_in_addresses(text: str) -> Iterator[Finding]:
    """Find a key that stands in place of the user, or the secret part of a webhook's address."""
    if "://" not in text:
        return
    for match in re.finditer(_URL_KEY, text):
        if is_random(match["user"] or match["long"]):
            yield Finding(KEY, *match.span())
    for match in re.finditer(r"https?://[^\s\"'<>)]+", text):
        if found := re.search(_OPENS, match[0]):
            parts = re.split(r"[/?&=:@#.]", match[0][found.start() :])
            if any(len(part) >= 16 and _is_opaque(part) for part in parts):
                yield Finding("a secret address", *match.span())


def _is_opaque(part: str) -> bool:
    return not is_id(part) and look_of(part[:200]) is Look.RANDOM


def _is_given(text: str, match: re.Match[str], least: Look = Look.WORD) -> bool:
    """Whether the value is a secret. A default is one only if it is for another machine."""
    value = value_of(match)
    if is_default(value):
        line = before(text, match.start()) + after(text, match.start())
        return not is_local(line) and bool(re.search(r"(?:-[hHS] ?|--host.|@)[\w-]+\.\w", line))
    return look_of(value) >= least


def _is_for_client(text: str, at: int, command: str) -> bool:
    """`sshpass ssh -p` gives a port, and not the password that `sshpass -p` does."""
    for client, flag in _CLIENTS.items():
        if re.search(rf"(?<![\w-])(?:{client}) (?!(?:.* )?(?:ssh|scp) )", command):
            match = re.compile(f"{flag}{VALUE}").match(text, at)
            if match and _is_given(text, match):
                return True
    return False


def _is_for_any_client(text: str, at: int, command: str) -> bool:
    """Whether the flag is next to a user's name, or its value can only be a password."""
    if not (match := re.compile(f"-(?:[pP] ?|[wak] ){VALUE}").match(text, at)):
        return False
    has_user = re.search(r" -[uUl] ?\w| --user|\blogin\b", command + after(text, at))
    is_marked = " " in match[0] and re.search(r"[A-Z!@#$%^&*]", value_of(match))
    return bool(has_user or is_marked) and _is_given(text, match, Look.INVENTED)


def command_lines(text: str) -> Iterator[Finding]:
    text = text.replace("\\\n", "  ")
    for flag in re.finditer(r" (?:-[pPawcAXNkb]|--body|--value|pass:)", text):
        at = flag.start() + 1
        command = re.split(r"[|;`]|&&", before(text, at))[-1]
        if _is_for_client(text, at, command) or _is_for_any_client(text, at, command):
            yield Finding(PASSWORD, *flag.span())


def positions(text: str) -> Iterator[Finding]:
    lower = text.lower()
    for cues, position in _POSITIONS.items():
        if not mentions(lower, cues):
            continue
        for match in re.finditer(position + VALUE, text):
            if _is_given(text, match):
                yield Finding(PASSWORD, *match.span())


def _is_login(text: str, match: re.Match[str]) -> bool:
    user, sign = match["user"], match["sign"]
    value, at_host, _ = re.split(r"(@tcp\(|@(?=[\w-]+[.:/]\w)|$)", value_of(match), maxsplit=1)
    lead = before(text, match.start(), 60)
    is_user = bool(re.fullmatch(_USUAL_USER, user))
    if sign in (", ", " "):
        return look_of(value) >= Look.INVENTED and not is_id(value)
    if "/" in value[:12] or is_id(value) or not (look := look_of(value)):
        return False
    is_told = bool(is_user and re.search(_INTRODUCTION, lead))
    if is_default(value, user):
        return is_told and not is_local(lead + after(text, match.end()))
    if is_told or at_host == "@tcp(" or re.search(_BOTH_NAMED, lead):
        return True
    if sign == ":" and "@" in user and "." in user:  # or a place to copy to
        return not (user.startswith("git@") or value.isdigit() or mentions(lead, "scp|rsync|ssh"))
    if sign == ":" and at_host:
        return look >= Look.INVENTED or bool(re.search(r"@[\d.]{7}", value_of(match)))
    return look >= Look.INVENTED and bool(is_user or "p" in sign or re.search(_LOGIN_WORDS, lead))


def pairs(text: str) -> Iterator[Finding]:
    """Find logins such as `admin / x`, `admin:x` and `admin:x@host`."""
    if not mentions(text, '/|:|,|" "'):
        return
    for match in re.finditer(f"{_PAIR}(?={VALUE})", text):
        is_list = match["sign"] in (", ", " ") and not re.fullmatch(_USUAL_USER, match["user"])
        if not is_list and _is_login(text, match):
            yield Finding(PASSWORD, *match.span())


def _cells(line: str) -> list[str]:
    mark = r"\|" if "|" in line else r"[,;\t]|  +"
    return [cell.strip(" *`\"'") for cell in re.split(mark, line.strip().strip("|"))]


def _role(cell: str) -> Role | None:
    found = role_of(cell) if re.fullmatch(r"[\w.-]{1,40}(?: [\w()]{1,15}){0,2}", cell) else None
    return found[0] if found else None


def _row_has_secret(roles: list[Role | None], cells: list[str], least: Look) -> bool:
    for role, cell in zip(roles, cells, strict=False):
        if role and " " not in cell and len(cell) <= REACH:
            look = look_of(trimmed(cell))
            if look >= least if role is Role.PASSWORD else look is Look.RANDOM and len(cell) >= 12:
                return True
    return False


def tables(text: str) -> Iterator[Finding]:
    """Find a cell under or beside a label, in Markdown, CSV or columns separated by blanks."""
    heads: list[Role | None] = []
    if not ("\n" in text or "|" in text) or not ("|" in text or mentions(text, ",|;|\t|  ")):
        return
    for line in re.finditer(r".+", text):
        if not line[0].strip(" |:+=-"):
            continue
        if len(cells := _cells(line[0])) == 1:
            heads = []
            continue
        roles = [_role(cell) if cells[-1] else None for cell in cells]
        is_row = len(cells) == len(heads)
        # A word beside a label is the next heading, or in a wide table a type.
        least = Look.WORD if is_row and len(cells) == 2 else Look.INVENTED
        is_beside = "|" in line[0] and _row_has_secret(roles, cells[1:], least)
        if is_beside or (is_row and _row_has_secret(heads, cells, Look.WORD)):
            yield Finding(PASSWORD, *line.span())
        heads = heads if is_row else roles


def kubernetes_secrets(text: str) -> Iterator[Finding]:
    """Find the values in a Kubernetes Secret's data, whatever their keys are called."""
    if "Secret" not in text or not re.search(r"kind\W{1,4}Secret\b", text):
        return
    for block in re.finditer(r"(?m)^( {0,12})(?:stringD|d)ata: *\n(?:\1 +\S.*(?:\n|$))+", text):
        for match in re.compile(": +" + VALUE).finditer(text, *block.span()):
            if look_of(value_of(match)):
                yield Finding(KEY, *match.span())
