"""The one place where bytes become text, and where text is made safe to show."""

import codecs
import json
import re
import unicodedata

from gitmem.records.errors import InvalidInput

# UTF-32 first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NEWLINE = re.compile(r"\r{0,4}\n|\r")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Control characters and bidirectional overrides can rewrite what a terminal shows.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LEFT_BY_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_LINES_OF_AN_ABRIDGEMENT = 10


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if 0 not in (head := data[:4096]):
        return "utf-8"
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if abs(odd - even) > len(head) / 8:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


def decode(data: bytes) -> str:
    """Read a file however an editor saved it. Line ends become `\\n`.

    Detection libraries guess, and so misread files that stores contain: chardet takes UTF-8 with
    a few escape codes for binary, and charset-normalizer garbles short Windows-1252 text.
    """
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        # What an old Windows editor saves has lone high bytes. Runs of them, or valid UTF-8
        # beside them, mean some other encoding, and a guess would garble the text.
        western = data.decode("utf-8", "ignore").isascii() and not re.search(
            rb"[\x80-\xff]{4}", data
        )
        if encoding != "utf-8" or not western:
            raise InvalidInput(
                f"byte {error.start} is not valid {encoding.upper()}", "save the file as UTF-8"
            ) from None
        text = data.decode("cp1252", "replace")
    text = text.rstrip("\x00\x1a")
    if "\x00" in text:
        raise InvalidInput("this is a binary file, not text")
    text = text.lstrip("\ufeff")
    return _NEWLINE.sub("\n", text) if "\r" in text else text


def tidy(text: str) -> str:
    """Text as it is stored: composed Unicode, `\\n` line ends, no blank space around it."""
    if text.isascii() and text.isprintable():
        return text.strip()
    if "\x00" in text or _SURROGATE.search(text):
        raise InvalidInput("the text contains bytes that are not text (a NUL, or invalid UTF-8)")
    lines = _NEWLINE.sub("\n", text).replace("\ufeff", "")
    return unicodedata.normalize("NFC", lines).strip()


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def printable_json(value: object, indent: int | None = None) -> str:
    """JSON that no terminal obeys, and that no reader splits at a line end of Unicode's."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return _LEFT_BY_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def one_line(text: str, limit: int = 72) -> str:
    """Fold text to a single printable line, cut at a word if it is longer than `limit`."""
    line = printable(" ".join(text[: limit * 20].split()))
    if len(line) <= limit:
        return line
    cut = line[: limit - 1]
    words = cut.rpartition(" ")[0]
    return (words if len(words) > limit / 2 else cut).rstrip(" ,;:") + "…"


def excerpt(text: str, limit: int) -> str:
    """The start of a text, with its spaces and line breaks, and at most `limit` long."""
    return text if len(text) <= limit else f"{text[: limit - 1].rstrip()}…"


def caseless(text: str) -> str:
    """For comparing without regard to case, in any script. The four Turkish i's become one."""
    lower = unicodedata.normalize("NFC", text.casefold())
    return lower.replace("i\u0307", "i").replace("\u0131", "i")


def count(number: float, one: str, many: str | None = None) -> str:
    return f"{number:,.10g} {one if number == 1 else many or one + 's'}"


def fenced(text: str) -> str:
    """Markdown in which a forge shows text as text: no mention, link or image takes effect."""
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}text\n{printable(text)}\n{fence}"


def folded(text: str) -> str:
    """Its words alone, a space around each, for finding one text in another however it is set."""
    return " ".join(["", *re.findall(r"[^\W_]+", text.casefold()), ""])


def abridged(text: str, way_to_the_rest: str) -> str:
    """One long skill must not bury the other answers."""
    lines = text.splitlines()
    if len(lines) <= 2 * _LINES_OF_AN_ABRIDGEMENT:
        return text
    opening = "\n".join(lines[:_LINES_OF_AN_ABRIDGEMENT]).rstrip()
    return f"{opening}\n({len(lines) - _LINES_OF_AN_ABRIDGEMENT} more lines: {way_to_the_rest})"
