"""The Review page: the inbox as a list, with one item open."""

from collections.abc import Mapping

from gitmem.web.api import PageMemory

_MOST_ROWS = 100


def view(memory: PageMemory, asked: Mapping[str, str]) -> dict[str, object]:
    """Only the open item is planned, so a verdict takes as long however many wait."""
    if not (items := memory.inbox()):
        return {"items": (), "more": 0}
    wanted = asked.get("item")
    # An item may stand for the friction or the memory that a link names.
    places = [n for n, item in enumerate(items) if item.id == wanted]
    places += [n for n, item in enumerate(items) if wanted in (*item.ids, *item.proposals)]
    place = next(iter(places), 0)
    start = max(0, place + 2 - _MOST_ROWS)
    matter, shown = memory.matter(items[place].id), items[start : start + _MOST_ROWS]
    at_once = {choice.verdict for choice in matter.choices if not choice.needs}
    planned = at_once | ({"approve"} if matter.proposal else set())
    return {
        "items": shown,
        "more": len(items) - len(shown),
        "matter": matter,
        "about": [memory.shown_memory(entry.id) for entry in matter.about[:2]],
        "plans": {verdict: memory.plan_verdict(matter.id, verdict) for verdict in planned},
        "suggested": [memory.proposals(name)[0] for name in items[place].proposals],
    }
