"""A person who answers some of the suggestions. They check the facts in those, and no others."""

import random
import re
from collections import Counter

import gitmem
from tests.benchmarks.year.script import Subject

_ANSWERS = 0.6
_REMOVES = re.compile("Take out of the core|Retire")


def _is_stale(text: str, truth: dict[Subject, str]) -> bool:
    return any(subject.value_in(text) not in (None, value) for subject, value in truth.items())


def _answer(memory: gitmem.Memory, proposal: gitmem.Proposal, truth: dict[Subject, str]) -> str:
    """They agree to whatever does not uphold a stale fact."""
    if _REMOVES.search(proposal.summary) or not _is_stale(proposal.summary, truth):
        memory.approve(proposal.name)
        return "approved"
    memory.decline(proposal.name, why="That is out of date.")
    entries = {entry.id: entry for entry in memory.list()}
    for friction in (entries[id].record for id in proposal.ids if id in entries):
        sound = [id for id in friction.about if not _is_stale(entries[id].text, truth)]
        if sound and friction.status == "open":
            memory.resolve(friction.id, "kept", keep=sound[0], why="I checked.")
    return "declined"


def review(memory: gitmem.Memory, truth: dict[Subject, str], draw: random.Random) -> Counter[str]:
    answers: Counter[str] = Counter()
    for proposal in memory.proposals():
        if draw.random() < _ANSWERS:
            try:
                answers[_answer(memory, proposal, truth)] += 1
            except gitmem.NotFound:  # an earlier answer settled this one too
                answers["overtaken"] += 1
            except gitmem.Refused:
                memory.decline(proposal.name, why="Things have moved on since.")
                answers["overtaken"] += 1
    return answers
