"""What a prompt is about, once the words that any request may hold are set aside. English only."""

import re

from gitmem.signals.patterns import word_set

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
_WORD = re.compile(
    r"`[^`\n]{1,200}`|(?<=[a-z] )[A-Z]\w+|(?<![\w./-])(?P<word>[A-Za-z]+)(?:['’]s)?(?![\w/(-]|\.\w)"
)


def _kept(match: re.Match[str]) -> str:
    return "" if (match["word"] or "").lower() in _EVERYDAY else match[0]


def subject_of(prompt: str) -> str:
    """The prompt less its everyday words, which match memories by chance and dilute the rest."""
    return " ".join(_WORD.sub(_kept, prompt).split())
