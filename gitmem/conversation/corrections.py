"""Many mistakes exit 0. When the user corrects the agent, ask it which memory misled it."""

from gitmem.context import frame
from gitmem.context.loading import Loading
from gitmem.context.reader import Reader
from gitmem.index.terms import terms
from gitmem.learn import breaches
from gitmem.model.entry import Entry
from gitmem.recall import gate

_MOST = 8
_PROMPT_LENGTH = 1000
_ASK = (
    "The user seems to be correcting you. You were given the memories below. If one of them misled "
    "you, report outcome bad for its id, with the correction. If none did, leave them be."
)


def _suspects(reader: Reader, prompt: str) -> list[Entry]:
    """Those that share most words with the correction, and among equals the latest."""
    catalog, said = reader.workspace.catalog, set(terms(prompt, is_query=True))
    ranked = []
    for order, (id, load) in enumerate(reader.in_context().items()):
        entry = catalog.get(id) if load.verdict == "shown" else None
        if entry and entry.store != "reference" and entry.record.kind != "friction":
            shared = len(said.intersection(terms(entry.text)))
            ranked.append(((shared, load.via != "core", order), entry))
    entries = (entry for _, entry in sorted(ranked, key=lambda pair: pair[0], reverse=True))
    return [e for e in entries if not gate.verdict(catalog, e, reader.today)][:_MOST]


def ask_what_misled(reader: Reader, loading: Loading, prompt: str) -> None:
    if entries := _suspects(reader, prompt):
        items = [frame.reminder(entry.record) for entry in entries]
        loading.say_all([frame.notice(_ASK), *items])


def recall_the_rule(reader: Reader, loading: Loading, prompt: str) -> None:
    """Only the agent's wrap-up can say that it was broken, so nothing is counted here."""
    workspace, caller = reader.workspace, reader.caller
    if entry := breaches.broken(workspace, caller, prompt[:_PROMPT_LENGTH], is_correction=True):
        loading.offer(entry, "prompt", "the correction is about it")
