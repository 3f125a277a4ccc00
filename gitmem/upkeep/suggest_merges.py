"""Suggest one memory for a group of rewordings, with no detail lost."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from gitmem.index.terms import term_set
from gitmem.learning import similar_advice
from gitmem.recall.gate import Gate, group_of
from gitmem.recall.rank import precedence
from gitmem.records import lifecycle
from gitmem.records.actor import is_person
from gitmem.records.plan import Plan
from gitmem.records.record import Entry
from gitmem.records.rights import is_pinned_or_constitutional, is_protected
from gitmem.records.sentences import split_sentences
from gitmem.remember.commit import store_of
from gitmem.remember.suggestions import Suggestion, listed
from gitmem.upkeep.report import Run

_MANY_NEW_WORDS = 4
_MERGE = (
    "These notes say the same thing. Write one short note that keeps every distinct detail, "
    "number and name in them, and adds nothing. Answer with that note alone."
)


def with_every_detail(texts: Sequence[str]) -> str:
    """The first text, and each sentence of the others that adds to it. One that only swaps a few
    words for others is a rewording."""
    kept = [texts[0]]
    first = term_set(texts[0])
    for text in texts[1:]:
        sentences = [text] if "\n" in text else split_sentences(text)
        lacks = len(first - term_set(text))
        for sentence in sentences:
            so_far = "\n".join(kept)
            new = term_set(sentence) - term_set(so_far)
            names = similar_advice.specifics(sentence) | {
                word for word in sentence.split()[1:] if word[:1].isupper() and word != "I"
            }
            has_new_name = any(name.strip(".,;:").lower() not in so_far.lower() for name in names)
            if has_new_name or len(new) > min(lacks, _MANY_NEW_WORDS - 1):
                kept.append(sentence)
    return "\n".join([kept[0], *(f"- Also: {detail}" for detail in kept[1:])])


def drafted(run: Run, task: str, entries: Sequence[Entry], longest: int) -> str | None:
    """A model's wording, if it lost no name or number and made none up."""
    texts = [entry.text for entry in entries]
    answer = run.drafter.ask(task, texts, private=entries[0].store != "project")
    # The texts went to it as JSON strings, and a small model may answer with one too.
    answer = answer and re.sub(r'(?s)\A"([^"]*)"\Z', r"\1", answer)
    if not answer or answer == texts[0]:
        return None
    source = " ".join(texts)
    is_faithful = all(name in answer.lower() for name in similar_advice.specifics(source)) and all(
        name in source.lower() or name.isdigit()
        for name in similar_advice.specifics(answer)
        if len(name) > 1 or not name.isdigit()
    )
    if (
        len(answer) > longest
        or not is_faithful
        or similar_advice.likeness(run.request.workspace, [answer], texts).max() < 0.6
    ):
        run.drafter.reject("it was too long, strayed, or lost or made up a name or a number")
        return None
    return answer


def _merging(run: Run, group: Sequence[Entry]) -> Plan:
    leader, *others = (entry.record for entry in group)
    texts = [entry.text for entry in group]
    by_model = None if is_protected(leader) else drafted(run, _MERGE, group, sum(map(len, texts)))

    def joined(name: str) -> tuple[str, ...]:
        """If one wording applies everywhere, so does the merged one."""
        values = [getattr(entry.record, name) for entry in group]
        return tuple(dict.fromkeys(chain(*values))) if all(values) or name == "cites" else ()

    merged = replace(
        leader,
        text=by_model or with_every_detail(texts),
        paths=joined("paths"),
        when=joined("when"),
        cites=joined("cites"),
        similar=(),
        supersedes=(*leader.supersedes, *(other.id for other in others)),
    )
    merged = lifecycle.with_source(merged, "inferred") if by_model else merged
    drafting = ", and a model drafted the wording" if by_model else ""
    reason = f"These say the same{drafting}:\n{listed([leader, *others])}"
    return Plan("merge", (merged, *map(lifecycle.supersede, others)), reason)


def _may_join(leader: Entry, member: Entry) -> bool:
    """A remark that was taken for a rewording must not become part of what a person decided."""
    if is_pinned_or_constitutional(member.record):
        return False
    if not is_protected(leader.record) or is_person(member.record.author):
        return True
    return with_every_detail([leader.text, member.text]) == leader.text


def merges(run: Run) -> Iterator[Suggestion]:
    catalog = run.request.catalog
    gate = Gate.of(run.request)
    seen: set[str] = set()
    for entry in filter(None, map(catalog.get, catalog.targets("similar"))):
        if entry.id in seen or entry.store == "followed":
            continue
        group = group_of(catalog, entry)
        seen.update(member.id for member in group)
        served = [m for m in group if m.store == entry.store and not gate.why_withheld(m)]
        served.sort(key=lambda member: (precedence(member.record), member.id), reverse=True)
        served = served[:1] + [member for member in served[1:] if _may_join(served[0], member)]
        # Figures differ in their fields, and wrap-ups are kept apart until they make a skill.
        if len(served) > 1 and not any(
            m.record.kind == "measurement" or m.record.wrap_up for m in served
        ):
            ids = tuple(member.id for member in served)
            summary = f"Merge {len(ids)} wordings of: {served[0].text}"
            plan = functools.partial(_merging, run, served)
            yield Suggestion(
                "rewordings",
                " ".join(sorted(ids)),
                store_of(entry),
                ids,
                10 + min(len(ids), 20),
                summary,
                plan,
            )
