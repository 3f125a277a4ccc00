"""Whether a prompt has a subject, and what a quote says to end or keep. Mostly English.

These only narrow a search or refuse a quote. What a prompt means is for the agent to say.
"""

import re
from collections.abc import Iterator

from gitmem.index.terms import term_set, terms
from gitmem.recall.prompts.patterns import word_set
from gitmem.recall.prompts.prose import own_words
from gitmem.records.negation import HEDGE, NEGATION

_SMALL_WORDS = word_set(
    """
    a absolutely again agree agreed ah ahead all alright amazing and approve approved awesome
    brilliant bye can carry cheers continue cool correct course do done exactly excellent fine for
    go going good got great haha hello hey hi hm hmm i indeed is it its job just k keep kk lets lgtm
    lol looks lot love makes me morning much n nah next nice no nope now np of oh ok okay on one
    perfect please pls plz problem proceed resume retry right sense sgtm so sounds step sure sweet
    thank thanks that thats the then this thx to try ty understood very well with wonderful work
    works worries wow y ya yea yeah yep yes you yup danke gracias merci obrigado oui si sí ja weiter
    vale да спасибо 好 好的 继续 谢谢 はい 続けて 네
    """
)
_WORD = re.compile(r"[^\W_]+")
_SLASH_COMMAND = re.compile(r"/[\w:-]+")


def is_small_talk(prompt: str) -> bool:
    """Whether a prompt has no subject of its own, so that nothing can be relevant to it."""
    text = own_words(prompt)
    if len(text) > 100:
        return False
    words = _WORD.findall(text.lower().replace("'", "").replace("’", ""))
    return bool(_SLASH_COMMAND.fullmatch(text)) or all(
        word in _SMALL_WORDS or (word.isdigit() and len(word) == 1) for word in words
    )


# Matched as written and not by stem, since "looks" is chat where "lookup" is a subject.
_EVERYDAY = word_set(
    """
    actually ago ahead almost already alright also anything anyway ask asked away back bad basically
    better bit bother bothers came come continue cool done earlier easy else enough even ever
    everything everywhere explain far feel find fine finished forget forgot found gave get gets
    getting give go goes going gone good got great guess happen happened happy hello help hey hi hm
    hmm idea instead just keep kind kindly know later left let lets like little long look looked
    looking looks lot made make makes making maybe mean means meant mind minute moment morning need
    needs never next nice nothing now oh ok okay one ones perhaps please pls point pretty probably
    put quick quickly quite rather ready really right rush said say see seem seems show simple
    simply something somehow soon sorry start started still stop stuff summarise summarize sure take
    takes taking talk tell thank thanks thing things think thinking though thought thoughts told
    tomorrow took tried try trying understand wait want wanted wants way well went whatever whole
    wonder wondering words work worked works wrong yeah yes yet
    """
)
# Code, and a name within a sentence such as Go, are passed over. So is a part of a path or option.
_SUBJECT_WORD = re.compile(
    r"`[^`\n]{1,200}`|(?<=[a-z] )[A-Z]\w+|(?<![\w./-])(?P<word>[A-Za-z]+)(?:['’]s)?(?![\w/(-]|\.\w)"
)


def _kept(match: re.Match[str]) -> str:
    return "" if (match["word"] or "").lower() in _EVERYDAY else match[0]


def subject_of(prompt: str) -> str:
    """The prompt less its everyday words, which match memories by chance and dilute the rest."""
    return " ".join(_SUBJECT_WORD.sub(_kept, prompt).split())


_CLAUSE = re.compile(r"[,;:.!](?:\s+|$)| (?:but|and|so|because) ", re.IGNORECASE)
_PREPOSITION = re.compile(r" (?:in|from|on|at|of|under|inside) ", re.IGNORECASE)
_LEAD = (
    r"(?:(?:ok|okay|yes|please|now|just|let's|(?:we|you) (?:can|may|should)|i want to"
    r"|go ahead and) )*"
)
_ENDS = (
    "re-?open|retire|revisit|reconsider|reverse|revoke|withdraw|drop|scrap|ditch|forget|cancel"
    "|undo|remove|abandon|release|lift|end"
)
_IS_OVER = (
    "(?:is|are|was) (?:obsolete|outdated|off|over|done|finished|wrong|cancelled|lifted)"
    "|no longer (?:holds|applies|stands)|has ended"
)
_NEGATED = re.compile(rf"\b(?:{NEGATION}|forget|drop|instead of|rather than)\b.*", re.IGNORECASE)
_UNSURE = re.compile(
    rf"\b({HEDGE}|might|what if|could (we|use)|we could|disagree"
    r"|thinking (of|about)|(wrote|said|says|suggest(s|ed)|proposed)(?<!i said)|according to)\b",
    re.IGNORECASE,
)


def _clauses(text: str) -> list[str]:
    return [clause.strip() for clause in _CLAUSE.split(text.replace("’", "'")) if clause.strip()]


def is_unsettled(text: str) -> bool:
    """A question, a musing, or somebody else's opinion."""
    return text.rstrip().endswith(("?", "？")) or bool(_UNSURE.search(text))


def _objects(text: str, verbs: str) -> Iterator[str]:
    for clause in _clauses(text):
        if match := re.fullmatch(rf"{_LEAD}(?:{verbs}) (.+)", clause, re.IGNORECASE):
            yield match[1]


def ended(text: str) -> list[str]:
    """What it says to end, or calls over. A verb after "don't" opens no clause, so it is not
    found."""
    over = (
        re.fullmatch(rf"(.+) (?:{_IS_OVER})(?: now)?", clause, re.IGNORECASE)
        for clause in _clauses(text)
    )
    return [*_objects(text, _ENDS), *(match[1] for match in over if match)]


def prolonged(text: str) -> list[str]:
    found = _objects(text, "extend|renew|prolong|keep")
    return [re.split(r" (?:until|till|to|through|for|by) ", thing)[0] for thing in found]


def affirmed(text: str) -> str:
    """Its words without those that it turns down."""
    return " ".join(_NEGATED.sub("", clause) for clause in _clauses(text))


def ends_another_thing(text: str, statement: str) -> bool:
    """To remove an import in the sessions module only sounds opposed to keeping sessions."""
    heads = [_PREPOSITION.split(thing)[0] for thing in ended(text)]
    return bool(heads) and not term_set(" ".join(heads)) & set(terms(statement))
