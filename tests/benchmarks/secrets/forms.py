"""Forms with values filled in at run time, so that no file holds what looks like a live key."""

import base64
import random
import re
import string
import uuid
from pathlib import Path

_ALPHANUMERIC = string.ascii_letters + string.digits
_NOUNS = """maple otter violin crater pepper lantern walrus meadow copper falcon tundra biscuit
harbor nectar pebble quartz saddle timber velvet willow anchor bamboo cactus dolphin"""
_WORDS = _NOUNS.split()


def _human(chance):
    word, other = chance.sample(_WORDS, 2)
    year = chance.randint(1990, 2030)
    return chance.choice(
        [
            f"{word}{chance.randint(1, 99)}",
            f"{word.title()}{year}!",
            f"{word.title()}_{year}",
            f"{word.title()}{other.title()}#{chance.randint(1, 9)}",
            word.title().replace("a", "@").replace("o", "0").replace("e", "3") + "7",
        ]
    )


def _value(name, chance):
    def drawn(alphabet, length):
        return "".join(chance.choices(alphabet, k=length))

    def encoded(text):
        return base64.b64encode(text.encode()).decode()

    if name == "PW":  # any kind of password
        name = chance.choice(["WORD", "HUMAN", "PHRASE", "WEAK"])
    if name.startswith("HEX"):
        return drawn("0123456789abcdef", int(name[3:] or 32))
    return {
        "WORD": lambda: drawn(_ALPHANUMERIC, 12),
        "SYMBOLS": lambda: drawn(_ALPHANUMERIC + "!#$%&()*+,-./:;<=>?@[]^_{}~", 20),
        "LONG": lambda: drawn(_ALPHANUMERIC, 36),
        "HUMAN": lambda: _human(chance),
        "PHRASE": lambda: "-".join(chance.sample(_WORDS, 4)),
        "WEAK": lambda: chance.choice(_WORDS),
        "SEED": lambda: " ".join(chance.sample(_WORDS, 12)),
        "COMMIT": lambda: drawn("0123456789abcdef", 40),
        "UUID": lambda: str(uuid.UUID(int=chance.getrandbits(128), version=4)),
        "BASE32": lambda: drawn(string.ascii_uppercase + "234567", 32),
        "BASE64": lambda: drawn(_ALPHANUMERIC + "+/", 43),
        "ENCODED": lambda: encoded(_human(chance)),
        "LOGIN": lambda: encoded(f"ops:{_human(chance)}"),
    }[name]()


def filled(form, seed=0):
    """The text, and the values in it."""
    chance, values = random.Random(f"{seed} {form}"), []

    def fill(match):
        values.append(_value(match[1], chance))
        return values[-1]

    return re.sub(r"\{([A-Z]+\d*)\}", fill, form).replace("⏎", "\n"), values


def read(name):
    lines = Path(__file__).with_name(f"{name}.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("# ")]
