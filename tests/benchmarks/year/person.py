"""A person who answers some of the suggestions. They check the facts in those, and no others."""

import random
from collections import Counter

import gitmem
from tests.benchmarks.year.script import Subject

_ANSWERS = 0.6


def _is_stale(text: str, truth: dict[Subject, str]) -> bool:
    return any(subject.value_in(text) not in (None, value) for subject, value in truth.items())


def _answer(memory: gitmem.Memory, proposal: gitmem.Proposal, truth: dict[Subject, str]) -> str:
    entries = {entry.id: entry for entry in memory.list()}
    named = [entries[id] for id in proposal.ids if id in entries]
    friction = next((entry for entry in named if entry.record.kind == "friction"), None)
    kept = proposal.summary.partition(": ")[2]
    if "Take out of the core" in proposal.summary or not _is_stale(kept, truth):
        memory.approve(proposal.name)
        return "approved"
    memory.decline(proposal.name, why="That is out of date.")
    if friction and friction.record.status == "open":
        for id in friction.record.about:
            if not _is_stale(entries[id].text, truth):
                memory.resolve(friction.id, "kept", keep=id, why="I checked.")
                break
    return "declined"


def review(memory: gitmem.Memory, truth: dict[Subject, str], draw: random.Random) -> Counter[str]:
    answers: Counter[str] = Counter()
    for proposal in memory.proposals():
        if draw.random() < _ANSWERS:
            try:
                answers[_answer(memory, proposal, truth)] += 1
            except gitmem.Refused:
                memory.decline(proposal.name, why="Things have moved on since.")
                answers["overtaken"] += 1
    return answers
