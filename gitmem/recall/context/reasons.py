"""Why one memory loads for a query, or does not, in words."""

from gitmem.index.ledger.conversations import Load
from gitmem.recall.context import core
from gitmem.recall.context.builder import ContextBuilder, ContextQuery
from gitmem.recall.gate import group_of
from gitmem.recall.prompts import intent
from gitmem.records.record import Entry, Record

_IN_THE_CORE = "it is in the core, so the agent has it from the start"


def _called_by(load: Load, entry: Entry) -> str:
    section = core.section_of(entry)
    return {
        "core": f"core: {section.title.partition(':')[0].lower()}" if section else "core",
        "overdue": "it is overdue",
        "path": f"its paths cover {load.detail}",
        "mode": f"it belongs to {load.detail} mode",
        "moment": f"it is for {load.detail}",
        "prompt": f"it bears on the prompt ({load.detail})",
    }.get(load.via, load.detail)


def of_load(built: ContextBuilder, load: Load, entry: Entry) -> str:
    """For a memory that the query called for."""
    earlier = built.in_context.get(entry.id)
    is_in_the_core = earlier is not None and earlier.via == "core"
    return {
        "shown": _called_by(load, entry),
        "already shown": _IN_THE_CORE if is_in_the_core else "it is in the context already",
        "host": f"the agent loads it by itself, from {load.detail}",
        "cut": "cut for the budget",
    }.get(load.verdict, f"withheld: {load.detail}")


def _does_not_fit(record: Record, query: ContextQuery) -> list[str]:
    """One reason for each part of the query."""
    paths, when = ", ".join(record.paths), ", ".join(record.when)
    found = []
    if query.paths:
        found.append(f"it is for {paths}" if paths else "it has no paths")
    if query.when:
        found.append(f"it is for {when}" if when else "it has no moment")
    if query.prompt is not None:
        if intent.is_small_talk(query.prompt):
            found.append("the prompt is small talk, which loads nothing")
        elif record.kind in ("note", "friction"):
            found.append(f"a prompt never loads a {record.kind}")
        else:
            found.append("it is not among the best matches")
    scope = ", ".join(filter(None, [paths, when]))
    return found or [f"it is for {scope}" if scope else "it loads only when a prompt bears on it"]


def of_no_load(built: ContextBuilder, entry: Entry, query: ContextQuery) -> str:
    """For a memory that the query did not call for."""
    if withheld := built.gate.why_withheld(entry):
        return f"withheld: {withheld}"
    earlier = built.in_context.get(entry.id)
    if earlier and earlier.via == "core" and earlier.verdict == "shown":
        return _IN_THE_CORE
    called = {load.id for load in built.loads}
    if wordings := [one.id for one in group_of(built.gate.catalog, entry) if one.id in called]:
        return f"its rewording {wordings[0]} stands in for it"
    if mode := entry.record.mode_name:
        return f"it belongs to {mode} mode"
    found = _does_not_fit(entry.record, query)
    if earlier and earlier.via == "core":
        found.append(f"as for the core, {_core_clause(earlier)}")
    return "; ".join(found)


def _core_clause(load: Load) -> str:
    return {
        "cut": "it was cut for the budget",
        "host": f"the agent loads it by itself, from {load.detail}",
    }.get(load.verdict, load.detail)
