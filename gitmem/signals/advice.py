"""What a memory tells its reader to use, apart from what it warns against or calls old."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from gitmem.signals.commands import parse
from gitmem.signals.patterns import word_set, wording

_MAX_TEXT = 6000
_MAX_SPANS = 100

# Code is swapped for one private character a span, so that its words are not read as English.
_FIRST_MARK = 0xE000
_MARK = re.compile("[\ue000-\ue0ff]")
_CODE = re.compile(r"```[^\n`]{0,20}\n((?:[^`]|`(?!``))*+)```|`([^`\n]{1,400}+)`")
_LEAD_IN = re.compile(r":\s*\n\s*(?=[\ue000-\ue0ff])|(?<=\S):?[ \t]*\n\s*[-*] (?=[\ue000-\ue0ff])")
_SENTENCE_END = re.compile(r"[.;!?](?:\s|$)|\n")
_CLAUSE_END = wording(
    r""",\s|:\s|\s[-–]\s|—|[()]|\s(?=(?:but|so|because|since|which|otherwise|unless|until)\s)
    |\s(?=and (?:now|use|run|then|not|never|the|it|is|was)\s)"""
)
# What follows one of these is not advice...
_AGAINST = wording(
    r"""(?<![\w./-])(?:not(?! forget| only)|never(?! forget)|no|nor|neither|cannot|(?:don|doesn
    |didn|can|won|shouldn|mustn|isn|aren)['’]?t(?! forget)|avoid\w*|instead of|rather than
    |unlike|stop(?:ped)? \w+ing|old|older|former|formerly|previous|previously|legacy|obsolete
    |deprecated|retired|used to(?= be| run| use| live)|was|were|had|tried|dropped|removed
    |deleted|decommissioned|ignore|skip|beware|wrong|mistake|banned|forbidden|replace[sd]?
    |supersede[sd]|(?:moved|migrated|switched|changed|renamed)(?:(?: \S+){0,3}? (?:from|off
    |away))?|in place of|over(?= [\ue000-\ue0ff])|for example|e\.g|such as|will be|planned
    |plan to|bad|failed)(?![\w/-]|\.\w)"""
)
# ...up to one of these.
_TURN = wording(r"(?<![\w./-])(?:now|instead(?! of)|in favou?r of|without)(?![\w./-])")
_CHANGE = wording(r"replace|supersede|moved|migrated|switched|changed|renamed")
_CHANGE_TURN = wording(r"\s(?:to|with|by)\s")
# What comes before one of these is not advice.
_VERDICT = wording(
    r"""(?<![\w./-])(?:(?:(?:is|are|was|were|been|got|being|be)(?: now| long| all| both)? |^\s*)
    (?:deprecated|obsolete|gone|dead|broken|down|old|the old|legacy|outdated|stale|removed
    |deleted|retired|decommissioned|dropped|shut down|switched off|turned off|disabled|banned
    |forbidden|wrong|unsupported|unreachable|unavailable|missing|flaky|dangerous|unsafe|a typo
    |a mistake|optional|planned)|no longer|(?:is|are|does|do|did|will|must|should|may|might|has
    |have)(?: not|n['’]t)(?: yet| be| been)? (?:work|exist|resolve|use|support|avail|install
    |reach|run|valid|there|merged)\w*|won['’]t work|never work\w*|(?:must|should) never|fail(?:s
    |ed)?|breaks|broke|hangs|crashe[sd]|errors out|times out|timed out|refuses|rejects
    |(?:returns|gives) (?:a )?404|used to(?= be| run| work| live)|went away|(?:replaced
    |superseded) (?:by|with)|(?:moved|renamed|changed) to|became)(?![\w/-]|\.\w)"""
)
_DENIED_VERB = wording(r"no longer|not|n['’]t|never|refuses|rejects|used to")
_REFERS_BACK = wording(r"\s*(?:(?:but|and|which|that|it|this|they|both|now|has|have|was)\b\s*)*$")
_FRESH_START = wording(
    r"\s*(?:but|so)\b|.*?(?<![\w./-])(?:use|run|prefer|call|try|pass|set|connect|is|are|it's)\s"
)
# Something else must be in place, so the thing's absence does not show the memory wrong.
_CONDITION = wording(
    r"""(?<![\w./-])(?:vpn|tunnel|bastion|port-forward\w*|tailscale|wireguard|activate\w*
    |virtualenv|venv|only (?:\w+ ){0,2}(?:from|on|in|inside|within|when|while|after|during|if
    |over|through)|inside (?:the|a)|(?:in|on) (?:ci|the (?:\w+ )?(?:container|server|vm|runner))
    |on (?:macos|windows)|if (?:it|there|present)|(?:generate|create|produce|write|emit|output)s
    |generated|created|written|produced|git-?ignored|create|copy|must be (?:running|up|started
    |installed)|(?:start|install|build)(?:ed)? (?:it|them)|when it is (?:up|running))(?![\w/-])"""
)
_SEQUENCE = wording(r"\b(?:first|then|before|after|once|needs?|requires?|starts?|brings? up)\b")
_FOLDER = wording(
    r"""\b(?:cd(?: into| to)?|in|from|inside|within
    |under) (?:the )?`?(?:([\w.-][\w./-]{0,80})/(?![\w.*])|([\w./-]{1,80}+)`? (?:folder
    |directory|dir|package|workspace|subfolder)\b|(?<=`)([\w/-]{1,80}+)`
    |([\w-]{1,40}+(?:/[\w-]{1,40}+)++)(?!\.\w))|\bcd `?([\w./-]{1,80})"""
)
_CUES = word_set("run runs running use uses using with via call try prefer execute invoke")
_STOPS = _CUES | word_set(
    """
    a after always an and are as at be before by can first for from if in instead into is it must
    needs of on only or our pass please requires should so takes that the then through to via we
    when while which you
    """
)
_TAKES_RUN = word_set(
    "npm pnpm yarn bun uv poetry pipenv pdm hatch go cargo docker compose dotnet pre-commit"
)


@dataclass(frozen=True)
class Phrase:
    """Words that may be a command. `marked`: they are code, or follow a word such as "run"."""

    words: tuple[str, ...]
    marked: bool
    is_code: bool = False


@dataclass(frozen=True)
class Advice:
    """`words` are all of it in order. `folders` are where it says to be."""

    phrases: tuple[Phrase, ...]
    words: tuple[str, ...]
    folders: frozenset[str]
    is_conditional: bool
    has_steps: bool


def _split_clause(clause: str, against: bool) -> tuple[str, bool]:
    """The part of a clause that advises, and whether the clause ends in a warning."""
    kept, at = [], 0
    changes = False
    while at < len(clause):
        if against:
            turn = (_CHANGE_TURN if changes else _TURN).search(clause, at)
            if not turn:
                break
            at, against = turn.end(), False
        elif cue := _AGAINST.search(clause, at):
            kept.append(clause[at : cue.start()])
            at, against, changes = cue.end(), True, bool(_CHANGE.match(cue[0]))
        else:
            kept.append(clause[at:])
            break
    return " and ".join(kept), against


def _advising(masked: str) -> list[str]:
    clauses: list[str] = []
    for sentence in _SENTENCE_END.split(masked):
        against, opening = False, len(clauses)
        for clause in filter(str.strip, _CLAUSE_END.split(sentence)):
            against = against and not _FRESH_START.match(clause)
            if verdict := _VERDICT.search(clause):
                subject, clause = clause[: verdict.start()], clause[verdict.end() :]
                if _REFERS_BACK.match(subject) and not (verdict[0].lower().startswith("do")):
                    del clauses[-1:]
                while len(clauses) > opening and len(clauses[-1].split()) == 1:
                    clauses.pop()
                against = not verdict[0].lower().endswith((" to", " by", " with", "became"))
                against = against or bool(_DENIED_VERB.search(verdict[0]))
            kept, against = _split_clause(clause, against)
            clauses.append(kept)
    return clauses


def _code_phrases(code: str) -> Iterator[Phrase]:
    lines = "\n".join(line.strip().removeprefix("$ ") for line in code.splitlines())
    # To a shell, a <placeholder> is two redirections.
    for command in parse(re.sub(r"<([\w-]{1,40})>", r"{\1}", lines)):
        for name, value in command.variables:
            yield Phrase((f"{name}={value}",), marked=False, is_code=True)
        if command.words:
            yield Phrase(command.words, marked=True, is_code=True)


def _phrases(clause: str, spans: list[str]) -> Iterator[Phrase]:
    words: list[str] = []
    marked = False
    for token in [*_MARK.sub(r" \g<0> ", clause).split(), "and"]:
        word = token.strip("\"'“”‘’*[]<>").rstrip(".,:")
        is_code = bool(_MARK.fullmatch(token))
        continues = word == "run" and bool(words) and words[-1] in _TAKES_RUN
        if word and not is_code and (continues or word.lower() not in _STOPS):
            words.append(word)
            continue
        if words:
            yield Phrase(tuple(words), marked)
        if is_code:
            yield from _code_phrases(spans[ord(token) - _FIRST_MARK])
        words, marked = [], word.lower() in _CUES or (marked and not word)


@lru_cache(maxsize=512)
def advice_of(text: str) -> Advice:
    text = _MARK.sub(" ", text[:_MAX_TEXT])
    spans: list[str] = []

    def mask(code: re.Match[str]) -> str:
        spans.append(code[1] or code[2] or "")
        return chr(_FIRST_MARK + len(spans) - 1) if len(spans) <= _MAX_SPANS else " "

    masked = _LEAD_IN.sub(", ", re.sub(r"\n\s+", "\n", _CODE.sub(mask, text)))
    phrases = tuple(p for clause in _advising(masked) for p in _phrases(clause, spans))
    folders = ("".join(groups).strip("/").removeprefix("./") for groups in _FOLDER.findall(text))
    return Advice(
        phrases,
        tuple(word for phrase in phrases for word in phrase.words),
        frozenset(folders) - {"root", "project", "repo", "repository", "top", "."},
        is_conditional=bool(_CONDITION.search(masked)),
        has_steps=bool(_SEQUENCE.search(masked)),
    )
