"""Memories, questions and prompts of an invented project. No two texts are the same.

A smaller store is the start of a larger one. Words are drawn with a long tail, as real ones are.
"""

import functools
import random
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate, count, islice

_WORDS = {
    "area": """billing search login checkout email report export upload invoice profile admin audit
    payment order shipping catalog inventory pricing refund tax coupon cart review chat video image
    audio map calendar booking ticket support survey analytics metrics alert backup archive import
    sync mobile desktop partner vendor payroll hiring contract license trial referral loyalty fraud
    risk ledger wallet transfer forecast weather routing fleet warehouse label scanner printer kiosk
    sensor firmware playlist podcast comment feed friend badge quiz lesson grade clinic patient
    pharmacy recipe menu delivery parking rental insurance claim loan mortgage""",
    "part": """service worker API page job queue cache table client form test script module gateway
    index schema dashboard pipeline handler parser proxy bucket cluster widget plugin library daemon
    router scheduler template endpoint migration stream bot driver adapter""",
    "tool": """Postgres Redis Docker React Python Kafka Node Java Go Rust Azure Linux Chrome Safari
    Swift Ruby Spark Oracle Mongo Lambda Helm Vault Stripe Slack Jenkins Angular Flask Rails Spring
    Android Windows Apache Elastic Sentry Terraform""",
    "thing": """tokens logs sessions passwords dates files requests errors users keys records events
    headers cookies images prices totals addresses permissions secrets certificates locks threads
    connections messages receipts drafts settings flags links fonts colors translations snapshots
    timestamps currencies attachments signatures quotas roles tags filters columns batches accounts
    devices regions versions packages notifications""",
    "verb": """validate encrypt delete cache compress sort retry log sign merge rotate escape batch
    archive mask refresh check copy rename freeze parse trim count review restore publish lock split
    convert upload""",
    "fault": """crashes hangs fails stalls restarts leaks freezes slows breaks loops overflows""",
    "moment": """deploy release backup restart upgrade migration rollback merge build login audit
    outage demo import cleanup""",
    "quality": """empty stale large missing duplicate expired invalid old private unsigned nested
    foreign hidden temporary shared corrupt""",
    "goal": """speed cost safety privacy support simplicity compliance latency memory stability""",
    "person": """Alice Bob Carol David Emma Frank Grace Henry Irene Jack Karen Leo Maria Nina Omar
    Paul Rosa Sam Tina Victor""",
    "day": """Monday Tuesday Wednesday Thursday Friday Saturday Sunday""",
    "unit": """seconds minutes hours days""",
}
_SHAPES = {
    "fact": (
        "The {area} {part} keeps {quality} {thing} in {tool}.",
        "The {area} {part} drops {thing} after {number} {unit}.",
        "{person} owns the {area} {part} and its {thing}.",
        "The {area} {part} reads {thing} from the {area} {part}.",
        "Each {moment} sends {number} {thing} to the {area} {part}.",
        "Our {area} {part} needs {tool} {number} to {verb} {thing}.",
    ),
    "lesson": (
        "The {area} {part} {fault} on {quality} {thing}, so {verb} them first.",
        "Always {verb} {area} {thing} before a {tool} {moment}.",
        "Never {verb} {quality} {thing} in the {area} {part}.",
        "If {tool} {fault} during a {moment}, {verb} the {area} {thing}.",
    ),
    "decision": (
        "Use {tool} for the {area} {part}, not {tool}, for {goal}.",
        "We {verb} {area} {thing} every {day} to improve {goal}.",
    ),
    "note": (
        "{person}: can you {verb} the {quality} {area} {thing}?",
        "{person}: the {area} {part} {fault} since the {day} {moment}",
        "{person}: I moved {number} {area} {thing} to {tool}",
        "{person}: {quality} {thing} again in the {area} {part}",
    ),
}
_SHARES = {"fact": 38, "lesson": 27, "decision": 5, "note": 30}
_QUESTIONS = (
    "Where does the {area} {part} keep its {thing}?",
    "Why do we use {tool} for {area}?",
    "What should I do about {quality} {thing} in the {area} {part}?",
    "Who is responsible for the {area} {part}?",
    "How do we {verb} {area} {thing} before a {moment}?",
    "What happened to the {area} {part} after the last {moment}?",
)
_REQUESTS = (
    "I am working on the {area} {part}, and it {fault} whenever it meets {quality} {thing}.",
    "Please {verb} the {thing} before they reach {tool}, and keep the {area} {part} as it is.",
    "{person} thinks that the {day} {moment} caused this, but I have not checked.",
    "We care most about {goal} here, so add a test with {number} {quality} {thing}.",
)
_SENTENCES_IN_A_PROMPT = 8
_TURNS_IN_A_THREAD = 20
_START = datetime(2025, 1, 1, tzinfo=UTC)


@functools.cache
def _choices(slot: str) -> tuple[list[str], list[float]]:
    words = _WORDS[slot].split() if slot in _WORDS else [*map(str, range(2, 200))]
    return words, list(accumulate(1 / (rank + 8) for rank in range(len(words))))


def _filled(shape: str, chance: random.Random) -> str:
    def word(slot: re.Match[str]) -> str:
        words, weights = _choices(slot[1])
        return chance.choices(words, cum_weights=weights)[0]

    return re.sub(r"\{(\w+)\}", word, shape)


def _endless(seed: str) -> Iterator[dict[str, str]]:
    chance, seen, turns = random.Random(seed), set(), count()
    while True:
        kind = chance.choices(list(_SHARES), list(_SHARES.values()))[0]
        if (text := _filled(chance.choice(_SHAPES[kind]), chance)) in seen:
            continue
        seen.add(text)
        created = (_START + timedelta(minutes=5 * len(seen))).isoformat()
        record = {"ref": f"{seed}-{len(seen)}", "text": text, "kind": kind, "created": created}
        if kind == "note":
            record["thread"] = f"chat-{next(turns) // _TURNS_IN_A_THREAD}"
        yield record


def records(size: int) -> list[dict[str, str]]:
    return list(islice(_endless("memory"), size))


def new_statements(seed: str) -> Iterator[str]:
    """Like what is stored, so that each has near neighbours to be compared with."""
    statements = (record["text"] for record in _endless(seed) if record["kind"] != "note")
    return (f"{text[:-1]} in staging." for text in statements)


def questions(seed: str) -> Iterator[str]:
    chance = random.Random(seed)
    return (_filled(chance.choice(_QUESTIONS), chance) for _ in count())


def long_prompts(seed: str) -> Iterator[str]:
    chance = random.Random(seed)
    for _ in count():
        shapes = chance.choices(_REQUESTS, k=_SENTENCES_IN_A_PROMPT)
        yield " ".join(_filled(shape, chance) for shape in shapes)


_FAR_APART = """Otters sleep holding paws. Saffron comes from crocus flowers. Jupiter has a red
spot. Violins have four strings. Glaciers carve deep valleys. Chess began in India. Honey never
spoils. Penguins cannot fly. Marble is a soft stone. Tides follow the moon. Bamboo grows a metre a
day. Camels keep fat in their humps. Oslo lies on a fjord. Sonnets have fourteen lines. Copper turns
green outdoors. Owls hunt at dusk. Marathons honour a Greek runner. Tulips were once dearer than
houses. Volcanoes make fertile soil. Silk is spun by caterpillars. Thunder follows lightning. Judo
means the gentle way. Maples give sweet sap. Pharaohs were buried with gold. Octopuses have three
hearts. Espresso needs finely ground beans. Wool stays warm when wet. Rembrandt painted himself
often. Salmon swim upstream to spawn. Bicycles need oiled chains. Tango comes from Argentina.
Mushrooms like damp cellars. Knights wore heavy armour. Diamonds scratch glass."""


def lone_statements() -> Iterator[str]:
    """Each is on a subject of its own, so nothing is close to it."""
    return iter(re.findall(r"\w[^.]+\.", " ".join(_FAR_APART.split())))
