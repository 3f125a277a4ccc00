"""The labelled prompts, and the files that they are about."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks import real_files
from tests.benchmarks.real_files import words

LANGUAGES = {
    "en": "English",
    "zh": "Chinese",
    "ja": "Japanese",
    "de": "German",
    "ru": "Russian",
    "es": "Spanish",
    "pt": "Portuguese",
}
SETS = ("tuning", "held-out")

_HERE = Path(__file__).parent
_SOURCES = tomllib.loads((_HERE / "sources.toml").read_text("utf-8"))
LANGUAGE_OF = dict.fromkeys(real_files.LABELS, "en") | {
    # real_files.toml has only questions about this one, which is in Chinese.
    "88lin-divinesense": "zh",
    **{repository: source["language"] for repository, source in _SOURCES.items()},
}


@dataclass(frozen=True)
class Prompt:
    """`rules` are key phrases, or FILE:LINE for a prompt that `is_from_real_files`."""

    text: str
    language: str
    repository: str
    set: str
    rules: Sequence[str]
    is_from_real_files: bool = False


def prompts() -> Iterator[Prompt]:
    for name, group in zip(SETS, ("prompts", "held-out-prompts"), strict=True):
        for repository, groups in real_files.LABELS.items():
            for text, lines in groups.get(group, {}).items():
                yield Prompt(text, "en", repository, name, lines, is_from_real_files=True)
        if (file := _HERE / f"{name}.toml").exists():
            for repository, tables in tomllib.loads(file.read_text("utf-8")).items():
                for language, labelled in tables.items():
                    for text, phrases in labelled.items():
                        yield Prompt(text, language, repository, name, phrases)


def holds(text: str, phrase: str) -> bool:
    """Markup, punctuation, line breaks and case do not count."""
    return words(phrase).casefold() in words(text).casefold()


def faults(prompt: Prompt, files: dict[str, str]) -> Iterator[str]:
    if prompt.language not in LANGUAGES:
        yield f"{prompt.language} is not one of {', '.join(LANGUAGES)}"
    for phrase in () if prompt.is_from_real_files else prompt.rules:
        if not words(phrase) or not any(holds(text, phrase) for text in files.values()):
            yield f"no file of {prompt.repository} says {phrase!r}"
