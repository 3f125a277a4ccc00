"""Judges whether two texts say the same thing, contradict each other, or neither."""

from gitmem.sameness.evidence import Embed
from gitmem.sameness.judge import Relation, Verdict, compare

__all__ = ["Embed", "Relation", "Verdict", "compare"]
