"""What a prompt does and what it is about. English only."""

import re
from collections.abc import Iterator

from gitmem.index.terms import term_set, terms
from gitmem.recall.prompts.patterns import word_set, wording
from gitmem.recall.prompts.prose import own_words, sentences
from gitmem.records.negation import HEDGE, NEGATION

__all__ = [
    "corrections",
    "instructions",
    "is_correction",
    "is_small_talk",
    "own_words",
    "sentences",
    "stated_decisions",
]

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
_CODE = re.compile(r"`[^`]{0,200}+`|\"[^\"]{0,200}+\"|“[^”]{0,200}+”")
_FILLER = wording(
    r"""(?:(?:ok(?:ay)?|so|and|but|also|then|now|well|yes|yeah|yep|sure|alright|great|good|fine
    |thanks|cool|hmm+|hey|oh|ugh|btw|fyi|actually|first|next|finally|note|important|please|pls|just
    |kindly)(?:[,:!]? | ?[-–—]+ ))*+"""
)
_VERBS = """add|adopt|allow|apply|ask|avoid|build|bump|call|change|check|clean|commit|configure
    |connect|convert|copy|create|delete|deploy|disable|document|downgrade|drop|edit|enable|ensure
    |explain|export|extract|fetch|find|fix|follow|format|generate|give|go with|go back|hard-?code
    |ignore|implement|import|include|insert|install|keep|leave|lint|load|log|look|make|mention|merge
    |migrate|mock|modify|move|name|open|pass|pin|point|prefer|prefix|print|publish|pull|push|put
    |raise|read|rebase|refactor|reformat|release|remove|rename|replace|restart|restore|return|reuse
    |revert|review|rewrite|run|save|send|set|ship|show|sign|skip|sort|split|squash|start|stick|stop
    |store|swap|switch|tag|target|tell|test|throw|touch|treat|try|turn|undo|update|upgrade|use
    |validate|verify|wait|wrap|write|force[ -]push|bypass|assume|rely|guess|amend|cache|catch"""

_NO = wording(
    r"""(?:no+|nope|nah)(?:[,!.:;]++| ?[-–—]++| no\b[,!.]?
    |(?= (?:not|don't|do not|use|that|it's|the|we|i|you)\b)) ?(?P<rest>.*)"""
)
_DECLINES = wording(
    r"thank|no need|nothing|all good|never ?mind|looks good|don't (?:worry|bother)",
    r"(?:that|it)'s (?:all|it|fine|ok|okay|good|great|enough|everything|perfect)\b",
    r"that (?:works|will do|should)|(?:i'm|we're) (?:good|fine|done)",
    r"not (?:yet|now|really|today|right now|for now|needed|that i)\b",
    r"(?:just )?(?:go ahead|go on|go with|continue|carry on|keep going|proceed|leave it|skip)\b",
    r"you(?:'re right| were right| can\b)|i'll|we'll",
    r"i (?:don't|do not) (?:think|know|mind|have)|i haven't|i think \S+ (?:fine|good)",
)
_REPROACH = wording(
    r"\bi(?:'ve| have)? (?:already |just |\w+ly )?(?:told you|asked you|asked for)\b",
    r"\bi (?:already |just |\w+ly )?said(?: to| not| no| don't| use|,|:)",
    r"\bi (?:didn't|did not|never) (?:ask|say|tell|want you)",
    r"\bnot what i (?:asked|meant|said|want|need|had in mind)",
    r"\b(?:didn't|haven't) (?:i|we) (?:say|tell|told|ask|agree)",
    r"\bhow many times (?:do|have|must) i\b|\bfor the (?:second|third|last|\w+th) time,",
    r"\bwho (?:told|asked) you",
    r"\bwhy (?:on earth |the \w+ )?(?:did|didn't|would|are|have|haven't|aren't|do) you"
    r"(?! (?:think|say|recommend|suggest|prefer|choose|chose|pick|decide)\b)",
    r"\byou(?:'ve| have)?(?: just| also| still| again| \w+ly)? (?:forgot|missed|broke"
    r"|ignored|misread|misunderstood|overwr[io]t|messed|screwed|skipped|assumed|invented"
    r"|hallucinated|clobbered|wiped|left out|mixed up|made (?:\w+ up|a mistake)|keep \w+ing"
    r"|got \w+ (?:wrong|backwards)"
    r"|(?:didn't|did not) (?!have|need|know)\w|never (?:\w+ed|ran|read|wrote)\b)",
    r"\byou (?:shouldn't|should not|should(?:'ve| have)|(?:were|are)(?:n't| not)? supposed)",
    r"\byou(?:'re| are| were) (?:wrong|mistaken|not listening|not supposed|still \w+ing)",
    r"\byou\b[^.?!]{0,40}\b(?:the wrong|instead of|without (?:asking|my|telling|running|checking))",
    r"\byour (?:\w+ )?(?:change|edit|fix|patch|commit|assumption|answer|refactor)s?"
    r" (?:broke|(?:is|was|are|were) (?:wrong|incorrect))",
)
# Here "you" is being asked for something, or is anyone at all.
_REQUEST = wording(
    r"\b(?:can|could|would|will|should|do|if|when|unless|case) you\b",
    r"\byou (?:can|could|may|to)\b",
)
_OBJECTION = wording(
    r"(?:wait|stop|hold on|hang on|whoa)[,!.] ?(?:no|that|why|don't|you|not|what are)\b",
    r"(?:wrong|incorrect)(?: \w+)?(?:[,.!:]|$| [-–—])",
    r"(?:that|this)(?:'s| is| was) (?:still |just |all |\w+ly )?(?:(?:the )?wrong|incorrect"
    r"|backwards|outdated|out of date|the old"
    r"|not (?:right|correct|true|it|how|where|what|the|our)\b)",
    r"(?:that|this) (?:isn't|wasn't) (?:right|correct|true|how|where|what|the|our)\b",
    r"(?:those|these) are (?:the wrong|not the|the old)|it's the wrong",
    r"(?:that|those) (?:\w+ ){0,2}(?:do(?:es)?(?:n't| not) exist|no longer"
    r"|(?:is|are) (?:gone|deprecated))",
    r"not (?:that|this|those|there|like that)\b|i meant\b",
    r"(?:undo|revert|roll back) (?:that|this|it|those|what you|your)\b(?! commit)|put \w+ back",
    r"stop (?!\w*thing)\w+ing\b",
    r"(?:don't|do not|never) (?:(?:ever )?do (?:that|this|it)|.{1,80} again)\b",
    r"we (?:don't|do not|no longer) use\b.{1,60}(?:here|any ?more|we use)",
    r"we use [^,]{1,40},? not\b|(?:it's|it is|it should be|use) [^,]{1,40}, not [^,]{1,40}$",
)
_SETS_RIGHT = wording(
    r"actually,? (?:it's|it is|we use|that's) (?!fine|ok|good|great|all|enough|working|perfect)"
)

_MUSING = wording(
    rf"""\b(?:{HEDGE}|might|probably|possibly|what if|i guess|thinking
    |consider(?:ing)?|leaning|suppose|haven't|not (?:yet )?decided|if we|whether
    |or not|(?:once|until|before|when|after|what|why|how|where|which) we(?:'ve
    | have)? (?:decided|agreed))\b"""
)
_ONE_OFF = wording(
    r"""\b(?:for now|this time|for the moment|just this once|today|tonight|temporarily|right now
    |(?:for|in) this (?:one|task|run|session|test|pr|commit|change|fix|case|chat
    |conversation))\b"""
)
_SETTLES = wording(
    r"\b(?:from now on|going forward|from here on|henceforth|as a rule,|in (?:the )?future,)",
    r"\b(?:we|i|the team)(?:'ve| have| has)?(?: all| finally| already)?"
    r" (?:decided|agreed(?! to the\b)|settled on|standardi[sz]ed on|chose|opted)",
    r"\bit(?:'s| is| was| has been) (?:decided|agreed)",
    r"\b(?:the|our|my|final) (?:decision|rule|convention|policy|standard)(?: here)?"
    r"(?: is to| is that|:)",
    r"^(?:decision|rule|convention|policy):|^remember(?: that|:|,)",
    r"^(?:let's|lets|we'll|we will|we're|we are|i'm|i'll) (?:just )?(?:go(?:ing)? with|adopt"
    r"|stick(?:ing)? (?:with|to)|(?:standardi[sz]|settl)(?:e|ing) on|stay(?:ing)? (?:with|on))",
    r"^(?:we'll|we will|we're going to|we are going to) (?:use|keep)\b",
)
_STANDING = wording(
    rf"""(?:(?:in|for|on|when|before|after)\b[^,]{{1,60}}, )?(?:please )?
    (?:(?:we|you)(?: should| must| will)? |make sure (?:to|you) |remember to )?
    (?:always|never(?: ever)?|(?:don't|do not) ever) (?:{_VERBS}|do)\b"""
)
_VAGUE = wording(
    r"""\b(?:with|to|on|use|keep|do) (?:it|that|this|those|them|yours?\b.{0,20}|(?:option|plan
    |approach|number) \w{1,3}|(?:the|that|this) (?:first|second|third|last|former|latter|other
    |same|plan|approach|one|idea)(?: \w+)?|\w)(?: then| again| please)?[.!]*$"""
)

_POLITE = wording(
    r"""(?:(?:can|could|would|will) (?:you|we)|let's|lets|let us|(?:i|we)(?:'d
    | would) like(?: you)? to|(?:i|we) (?:want|need)(?: you)? to|(?:you|we) (?:should|must
    |need to|have to)|go ahead and|(?:make|be) sure (?:to|you|that you)|(?:remember
    |don't forget) to|why (?:don't (?:you|we)|not)|(?:from now on|going forward|no),?|(?:we|i)
    (?:'ll| will)(?= use))\ """
)
_CONDITION = wording(r"(?:in|for|on|when|whenever|before|after|if|once)\b[^,]{1,80}, ")
_DIRECTIVE = wording(
    rf"""(?:(?:always|only|instead|never) )?(?:{_VERBS})
    (?= )(?! (?:is|are|was|were|has|fails|failed|of|doesn't|does|didn't|isn't|still|works|looks)\b)
    |(?:don't|do not) (?!know|worry|think|understand|see|have|care|mind)\w+ """
)
_COURTESY = wording(r"(?:,? (?:please|pls|thanks|thank you|for me))?[.!?]*$")


def _said(prompt: str) -> list[str]:
    return sentences(own_words(prompt).replace("’", "'"))


def _plain(sentence: str) -> str:
    """Without its opening fillers, and with quoted words masked, since they are not being said."""
    return _CODE.sub("`code`", _unfilled(sentence))


def _unfilled(sentence: str) -> str:
    filler = _FILLER.match(sentence)
    return sentence[filler.end() :] if filler else sentence


def is_small_talk(prompt: str) -> bool:
    """Whether a prompt has no subject of its own, so that nothing can be relevant to it."""
    text = own_words(prompt)
    if len(text) > 100:
        return False
    words = _WORD.findall(text.lower().replace("'", "").replace("’", ""))
    return bool(_SLASH_COMMAND.fullmatch(text)) or all(
        word in _SMALL_WORDS or (word.isdigit() and len(word) == 1) for word in words
    )


def _reproaches(sentence: str) -> bool:
    found = _REPROACH.search(sentence)
    return bool(found and not _REQUEST.search(sentence[: found.start() + 8]))


def corrections(prompt: str) -> list[str]:
    """The sentences which say that the agent did or assumed something wrong."""
    said, found = _said(prompt), []
    for at, sentence in enumerate(said):
        plain = _plain(sentence)
        refusal = _NO.match(plain) if at == 0 else None
        rest = refusal and (refusal["rest"] or " ".join(said[1:2]))
        refuses = rest and not _DECLINES.match(rest) and not is_small_talk(rest)
        # "That's wrong" further down is about something that the prompt itself brought up.
        sets_right = at == 0 and _SETS_RIGHT.match(sentence)
        if refuses or sets_right or _reproaches(plain) or (at < 2 and _OBJECTION.match(plain)):
            found.append(sentence)
    return found


def is_correction(prompt: str) -> bool:
    return bool(corrections(prompt))


def _decides(sentence: str) -> bool:
    plain = _plain(sentence)
    if refusal := _NO.match(plain):
        plain = refusal["rest"]
    if "?" in plain or plain.endswith(":") or _MUSING.search(plain) or _ONE_OFF.search(plain):
        return False
    return bool(_SETTLES.search(plain) or _STANDING.match(plain)) and not _VAGUE.search(plain)


def stated_decisions(prompt: str) -> list[str]:
    """The sentences that settle something beyond the task at hand, in the user's words."""
    return list(dict.fromkeys(filter(_decides, _said(prompt))))


def _directive(sentence: str) -> str | None:
    text = _unfilled(sentence)
    condition = _CONDITION.match(text)
    text, asked = _unfilled(text[condition.end() :]) if condition else text, False
    while polite := _POLITE.match(text):
        text, asked = _unfilled(text[polite.end() :]), True
    # After "please" or "let's", any word is a verb.
    is_request = (asked or sentence.lower().startswith("please ")) and len(text.split()) > 2
    if not (_DIRECTIVE.match(text) or is_request) or (text.endswith("?") and not asked):
        return None
    return (condition[0] if condition else "") + _COURTESY.sub("", text, count=1)


def instructions(prompt: str) -> list[str]:
    """What the prompt tells the agent to do or use, each as a bare directive."""
    return list(dict.fromkeys(filter(None, map(_directive, _said(prompt)))))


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
