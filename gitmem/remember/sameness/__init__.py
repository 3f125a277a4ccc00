"""Judges whether two texts say the same thing, contradict each other, or neither."""

from gitmem.remember.sameness.judge import Relation, Verdict, compare

__all__ = ["Relation", "Verdict", "compare"]
