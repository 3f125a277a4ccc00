"""Extract what a memory advises its reader to use, without what it warns against or calls old."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from gitmem.recall.prompts.patterns import whole_words, word_set, wording
from gitmem.recall.shell.commands import parse
from gitmem.records.negation import NEGATION
from gitmem.records.sentences import split_sentences

_MAX_TEXT = 6000
_MAX_SPANS = 100
_MAX_PHRASES = 300
_MAX_WORDS = 40

# Each span of code is replaced by one private-use character, so that it is not read as English.
_FIRST_MARK = 0xE000
_MARK = re.compile("[\ue000-\ue0ff]")
_CODE = re.compile(r"```[^\n`]{0,20}\n((?:[^`]|`(?!``))*+)```|`([^`\n]{1,400}+)`")
_LEAD_IN = re.compile(r":\s*\n\s*(?=[\ue000-\ue0ff])|(?<=\S):?[ \t]*\n\s*[-*] (?=[\ue000-\ue0ff])")
_CLAUSE_END = wording(
    r""",\s|:\s|\s[-–]\s|—|[()]|\s(?=(?:but|so|because|since|which|otherwise|unless|until)\s)
    |\s(?=and (?:now|use|run|then|not|never|the|it|is|was)\s)"""
)
# The words after one of these are not advice.
_AGAINST = whole_words(
    r"(?:not|never|don['’]?t)(?! forget| only)",
    r"no|nor|neither|cannot|nobody|none|\w{2,7}n['’]t(?! forget)",
    r"avoid\w*|ignore|skip|beware|forget about|stay away|steer clear|stop(?:ped)? \w+ing",
    r"banned|forbidden|wrong|mistake|bad|failed",
    r"instead of|rather than|in place of|unlike|over(?= [\ue000-\ue0ff])",
    r"old|older|former(?:ly)?|previous(?:ly)?|originally|legacy|obsolete|deprecated|retired",
    r"was|were|had|tried|used to(?= be| run| use| live)|(?<=we )used",
    r"dropped|removed|deleted|decommissioned|got rid of|replace[sd]?|supersede[sd]",
    r"(?:moved|migrated|switched|changed|renamed)(?:(?: \S+){0,3}? (?:from|off|away))?",
    r"for example|e\.g|such as|like",
    r"if|will|should add|planned|plan to|todo|propos\w+|could|might|maybe",
)
# One of these ends such a warning, and the advice resumes.
_TURN = whole_words(r"now|instead(?! of)|in favou?r of|without")
_CHANGE = wording(r"replace|supersede|moved|migrated|switched|changed|renamed")
_CHANGE_TURN = wording(r"\s(?:to|with|by)\s")
# What comes before one of these is not advice.
_VERDICT = whole_words(
    r"(?:(?:is|are|was|were|been|got|being|be)(?: now| long| all| both)? |^\s?|namely )"
    r"(?:deprecated|obsolete|gone|dead|broken|down|(?:the )?old|legacy|outdated|stale|removed"
    r"|deleted|retired|dropped|decommissioned|shut down|(?:switched|turned) off|disabled"
    r"|banned|forbidden|wrong|unsupported|unreachable|unavailable|missing|flaky|dangerous"
    r"|unsafe|a typo|a mistake|planned|optional)",
    r"(?:is|are|does|do|did|will|must|should|may|might|has|have)(?: not|n['’]t)(?: yet| be| been)?"
    r" (?:work|exist|resolve|use|support|avail|install|reach|run|valid|there|merged|implement)\w*",
    r"any ?more|no longer|won['’]t work|never work\w*",
    r"(?:must|should) never|stopped working|went away",
    r"fail(?:s|ed)?|breaks|broke|hangs|crashe[sd]|errors out|time[sd] out|refuses|rejects",
    r"(?:returns|gives) (?:a )?404|used to(?= be| run| work| live)|will (?:be|come|land)",
    r"(?:replaced|superseded) (?:by|with)|(?:moved|renamed|changed) to|became",
    r"is now(?= called| [\ue000-\ue0ff])",
)
_DENIED_VERB = wording(rf"\b{NEGATION}\b|refuses|rejects|used to")
_REFERS_BACK = wording(
    r"\s*(?:(?:namely|but|and|which|that|it|this|they|both|now|has|have|was)\b\s*)*$"
)
_FRESH_START = wording(
    r"\s*(?:but|so)\b|.*?(?<![\w./-])(?:use|run|prefer|call|try|pass|set|connect|is|are|it's)\s"
)
# No list of warnings is complete. So a memory is blamed only for a clause that has one of these
# words, which give an instruction or say where something is.
_PLAIN = whole_words(
    r"use|uses|using|run|running|call|prefer|pass|set|add|install|push|connect|with|via|through|by",
    r"deploy|query|fetch|pull|download|read|load|rebase|start|check|see|find|do|ssh|send|point|reach",
    r"namely|takes|accepts|comes? from",
    r"(?:is|are|lives?|listens?|runs|answers|go to|sits?)(?! \w+ed (?:into|away|out|off|over))",
    r"^\s*(?:(?:and|then|always|first) )?[\ue000-\ue0ff]\s*$",
)
# A clause such as "`x` is ..." criticises the command as often as it recommends it.
_DESCRIBED = wording(r"\s*[\ue000-\ue0ff] (?:is|are) (?!how|the (?:way|command)|used|required)")
_SUBJECT = wording(r"\s*([\ue000-\ue0ff]|\S*/\S+) (?!was|has|is\b)[a-z]+s\b")
# These state a precondition, so a missing thing does not prove that the memory is wrong.
_CONDITION = whole_words(
    r"vpn|tunnel|bastion|port-forward\w*|tailscale|wireguard|activate\w*|virtualenv|venv",
    r"only (?:\w+ ){0,2}(?:from|on|in|inside|within|when|while|after|during|if|over|through)",
    r"inside (?:the|a)|(?:in|on) (?:ci|the (?:\w+ )?(?:container|server|vm|runner|box|host))",
    r"on (?:macos|windows)|if (?:it|there|present|you have|installed|available)",
    r"(?:generate|create|produce|write|emit|output)s|generated|created|written|produced|appears?",
    r"git-?ignored|create|copy|put|go(?:es)? (?:in|into|to|under)",
    r"must be (?:running|up|started|installed)|(?:start|install|build)(?:ed)? (?:it|them)",
    r"(?:when|while|once) (?:\w+ ){1,3}(?:up|running|runs)",
)
_ELSEWHERE = wording(
    r"\b(?:in|from) the (?!same|this|whole|current)\S{1,60} (?:repo|repository|project|fork)\b",
    r"(?:^|[.,;] |only )on (?:the )?"
    r"(?:branch \S|(?!main|master|every|any|your|each|this|a )\S{1,60} branch\b)",
)
_SEQUENCE = wording(r"\b(?:first|then|before|after|once|needs?|requires?|starts?|brings? up)\b")
_FOLDER = wording(
    r"\b(?:cd into|cd to|in|from|inside|within|under) (?:the )?`?(?:"
    r"([\w.-][\w./-]{0,80})/(?![\w*]|\.\w)"
    r"|([\w./-]{1,80}+)`? (?:folder|directory|dir|package|workspace|subfolder)\b"
    r"|(?<=`)([\w/-]{1,80}+)`"
    r"|([\w-]{1,40}+(?:/[\w-]{1,40}+)++)(?!\.\w))",
    r"\b(?:the|our) ([\w./-]{1,40}+) (?:folder|directory|workspace|subproject|crate|module)\b",
    r"\b(?:go|change|switch|move) (?:in)?to (?:the )?([\w./-]{1,40}+)(?:,| and| then| first)",
    r"(?<![\w./-])([\w-]{1,40}+)/(?![\w*]|\.\w)",
    r"(?:^|\. )(?:in|inside|from|under|within) (?:the )?([\w./-]{1,40}+),",
    r"(?:\bcd|\s-C|\s--(?:prefix|cwd|dir|directory|filter|workspace))[ =]`?([\w./@-]{1,80})",
)
_CUES = word_set("run runs running use uses using with via call try prefer execute invoke namely")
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
    """Words that may be a command.

    They are `marked` if they are code or follow a word like "run".
    """

    words: tuple[str, ...]
    marked: bool
    is_code: bool = False


@dataclass(frozen=True, eq=False)
class Advice:
    """What a memory advises. `words` has all of it in order, and `folders` where to run it.

    `is_about_elsewhere` means that it is about another repository or branch, `is_conditional` that
    it has a precondition, and `has_steps` that it says in what order to do things.
    """

    phrases: tuple[Phrase, ...]
    words: tuple[str, ...]
    folders: frozenset[str]
    nouns: frozenset[str]
    is_about_elsewhere: bool
    is_conditional: bool
    has_steps: bool


def _split_clause(clause: str, against: bool) -> tuple[str, bool]:
    """The part of a clause that is advice, and whether the clause ends in a warning."""
    kept, at = [], 0
    changes = False
    while at < len(clause):
        if against:
            turn = (_CHANGE_TURN if changes else _TURN).search(clause, at)
            if not turn:
                break
            clause, against = f"namely {clause[turn.end() :]}", False
            at = 0
        elif cue := _AGAINST.search(clause, at):
            kept.append(clause[at : cue.start()])
            at, against, changes = cue.end(), True, bool(_CHANGE.match(cue[0]))
        else:
            kept.append(clause[at:])
            break
    return " and ".join(kept), against


def _advice_clauses(masked: str) -> list[str]:
    clauses: list[str] = []
    for sentence in split_sentences(masked, also_at=";\n"):
        against, opening = False, len(clauses)
        for clause in filter(str.strip, _CLAUSE_END.split(sentence.rstrip(".;!?"))):
            against = against and not _FRESH_START.match(clause)
            if verdict := _VERDICT.search(clause):
                subject, clause = clause[: verdict.start()], clause[verdict.end() :]
                if _REFERS_BACK.match(subject) and not (verdict[0].lower().startswith("do")):
                    del clauses[-1:]
                while len(clauses) > opening and len(clauses[-1].split()) == 1:
                    clauses.pop()
                against = not verdict[0].lower().endswith((" to", " by", " with", "became", " now"))
                against = against or bool(_DENIED_VERB.search(verdict[0]))
            kept, against = _split_clause(clause, against)
            clauses.append(kept)
    return clauses


def _plain_part(clause: str) -> str:
    """The part that is clearly advice. In "X leaves its output at Y", that is only X."""
    if _DESCRIBED.match(clause):
        return ""
    subject = _SUBJECT.match(clause)
    return clause if _PLAIN.search(clause) else subject[1] if subject else ""


def _code_phrases(code: str) -> Iterator[Phrase]:
    lines = "\n".join(line.strip().removeprefix("$ ") for line in code.splitlines())
    # Replace each <placeholder>, which a shell would read as two redirections.
    for command in parse(re.sub(r"<([\w-]{1,40})>", r"{\1}", lines)):
        for name, value in command.variables:
            yield Phrase((f"{name}={value}",), marked=False, is_code=True)
        if words := tuple(filter(None, command.words)):
            yield Phrase(words[:_MAX_WORDS], marked=True, is_code=True)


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
            yield Phrase(tuple(words[:_MAX_WORDS]), marked)
        if is_code:
            yield from _code_phrases(spans[ord(token) - _FIRST_MARK])
        words, marked = [], word.lower() in _CUES or (marked and not word)


@lru_cache(maxsize=512)
def advice_of(text: str, *, plain: bool = False) -> Advice:
    """Extract the advice. With `plain`, keep only what the text clearly says to use."""
    text = _MARK.sub(" ", text[:_MAX_TEXT])
    spans: list[str] = []

    def mask(code: re.Match[str]) -> str:
        spans.append(code[1] or code[2] or "")
        return chr(_FIRST_MARK + len(spans) - 1) if len(spans) <= _MAX_SPANS else " "

    masked = _LEAD_IN.sub(": ", re.sub(r"\n\s+", "\n", _CODE.sub(mask, text)))
    clauses = _advice_clauses(masked.replace(": ", ": namely "))
    clauses = list(map(_plain_part, clauses)) if plain else clauses
    found = (phrase for clause in clauses for phrase in _phrases(clause, spans))
    phrases = tuple(dict.fromkeys(found))[:_MAX_PHRASES]
    folders = ("".join(groups).strip("/").removeprefix("./") for groups in _FOLDER.findall(text))
    return Advice(
        phrases,
        tuple(word for phrase in phrases for word in phrase.words),
        frozenset(folders) - {"root", "project", "general", "repo", "repository", "top", "."},
        nouns=frozenset(word.removesuffix("s") for word in re.findall("[a-z]+", text.lower())),
        is_about_elsewhere=bool(_ELSEWHERE.search(masked)),
        is_conditional=bool(_CONDITION.search(masked)),
        has_steps=bool(_SEQUENCE.search(masked)),
    )
