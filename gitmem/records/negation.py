"""The English words that deny, forbid or hedge.

Each constant is a group for a larger pattern, which may add the words that only its reader needs.
"""

NEGATION = r"(?:not|never|no|cannot|[a-z]{2,7}n['’]t)"
# These tell the reader what not to do, where "is not" only describes.
PROHIBITION = r"(?:never|do not|don['’]t|must not|avoid|no)"
# These mark a passing thought, which claims and decides nothing.
HEDGE = r"(?:maybe|perhaps|wonder(?:ing)?|undecided|unsure|tbd|not sure)"
