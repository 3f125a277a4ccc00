"""The small helpers that several packages share."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime

import pytest

from gitmem.index.terms import overlap, share_in, stem, term_set
from gitmem.records import measurements
from gitmem.records.dates import MONTH_NAME, month_number
from gitmem.records.fields import build_record
from gitmem.records.negation import HEDGE, NEGATION, PROHIBITION
from gitmem.records.result import JsonResult
from gitmem.records.sentences import split_sentences
from gitmem.records.units import UNITS

NOW = datetime(2026, 3, 3, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Use uv.", "is it slow?!", "No"],
        ["Edit app.py on v1.2.", "Then push."],
        ["Use a linter, e.g. Ruff.", "Run `git add . && make` first."],
        ['He said "stop."', "We did."],
        ["Do not (ever!) deploy on Friday."],
        ["One; two\nthree."],
        ["不要部署。", "用 uv。"],
        [],
    ],
)
def test_sentences_are_split_at_their_ends(sentences):
    assert split_sentences(f" {' '.join(sentences)} \n") == sentences


def test_a_line_or_a_semicolon_ends_a_sentence_on_request():
    text = "One; `a; b`\n\ntwo"
    assert split_sentences(text, also_at="\n") == ["One; `a; b`", "two"]
    assert split_sentences(text, also_at=";\n") == ["One;", "`a; b`", "two"]


def test_a_cautious_split_needs_a_word_before_and_a_capital_after():
    sentences = ["Step 1. Lint, test etc. and push.", "`make` does both."]
    assert split_sentences(" ".join(sentences), cautious=True) == sentences


@pytest.mark.parametrize(
    ("group", "found", "missed"),
    [
        (NEGATION, ["it isn't", "don’t", "we cannot", "no way"], ["note", "nothing", "knot"]),
        (PROHIBITION, ["don’t push", "must not", "avoid it"], ["it is not", "it doesn't"]),
        (HEDGE, ["maybe uv", "i was wondering", "not sure"], ["wonderful", "be sure"]),
    ],
)
def test_words_that_deny_forbid_or_hedge(group, found, missed):
    assert [text for text in found + missed if re.search(rf"\b{group}\b", text)] == found


def test_a_kilobyte_is_1000_bytes_and_a_kibibyte_1024():
    assert [UNITS[name].factor for name in ("kb", "kilobytes", "kib")] == [1000, 1000, 1024]


@pytest.mark.parametrize(
    ("one", "other", "relation"),
    [
        ("1 kB", "1000 B", "same"),
        ("1 KiB", "1024 bytes", "same"),
        ("1 kB", "1 KiB", "conflict"),
        ("2 days", "48 h", "same"),
        ("1 ms", "1000 µs", "same"),
        ("5 %", "0.05", "same"),
        ("5 %", "5", "conflict"),
        ("3 rows", "3 row", "same"),
    ],
)
def test_measurements_are_compared_in_one_unit(one, other, relation):
    def measured(figure):
        value, _, unit = figure.partition(" ")
        fields = {"kind": "measurement", "subject": "it", "value": value, "unit": unit or None}
        return build_record(figure, fields, id="", author="ann", created=NOW)

    assert measurements.relation(measured(one), measured(other))[0] == relation


def test_month_names_in_full_or_cut_short():
    words = ["jan", "january", "sept", "may", "marketing", "ju"]
    assert [month_number(word) for word in words if re.fullmatch(MONTH_NAME, word)] == [1, 1, 9, 5]


def test_shared_words_are_counted_by_stem():
    assert stem("deploying") == stem("deploys")
    short, long = term_set("Deploying the apps"), term_set("We deploy an app from main on Fridays")
    assert (share_in(short, long), share_in(long, short)) == (1, 0.5)
    assert overlap(short, long) == overlap(long, short) == pytest.approx(2 / 3)
    assert overlap(set(), set()) == share_in(set(), long) == 0


def test_a_result_gives_its_fields_as_json():
    @dataclass(frozen=True)
    class Step:
        day: date

    class Custom:
        def to_json(self):
            return "its own"

    @dataclass(frozen=True)
    class Done(JsonResult):
        time: datetime
        steps: dict
        custom: Custom
        commit: None = None

    assert Done(NOW, {"a": (Step(NOW.date()),)}, Custom()).to_json() == {
        "time": "2026-03-03T09:30:00Z",
        "steps": {"a": [{"day": "2026-03-03"}]},
        "custom": "its own",
        "commit": None,
    }
