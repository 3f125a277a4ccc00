"""What the prompt hook serves, with the real models."""

import tomllib
from pathlib import Path

import pytest

import gitmem
from gitmem.recall.prompts.intent import subject_of
from tests.benchmarks import questions

GERMAN = [
    "Bitte niemals Passwörter in das Protokoll schreiben.",
    "Mach vor jedem Commit bitte einen Lauf mit dem Linter.",
    "Am Freitag wird keine neue Version veröffentlicht.",
    "Alle Beträge werden als ganze Zahlen in Cent gespeichert.",
    "Eine Datenbankmigration wird nach dem Mergen nie mehr geändert.",
    "Fehlermeldungen für die Nutzer sind immer auf Deutsch.",
]
NEEDS_NONE = [
    "Mach bitte weiter",
    "Wie wird das Wetter morgen in Hamburg?",
    "Danke, das passt so",
    "mach das bitte nochmal",
    "продолжай, пожалуйста",
    "perfecto, muchas gracias",
    "pode continuar",
    "好的，再试一次",
    "続けてください",
    "continue s'il te plaît",
]


@pytest.fixture
def served(repo):
    repo.load({"text": text} for text in GERMAN)
    with gitmem.Memory(repo.path) as memory:
        texts = {entry.id: entry.text for entry in memory.list()}
        yield lambda prompt: [texts[id] for id in memory.context(prompt=prompt).ids]


def test_small_talk_gets_nothing_and_a_task_gets_its_rule(multilingual, served):
    assert {prompt: found for prompt in NEEDS_NONE if (found := served(prompt))} == {}
    for prompt, rule in {
        "Logge bitte das Passwort, damit ich es prüfen kann": 0,
        "passt so, bitte committen": 1,
        "Pass die alte Migration an": 4,
        "store the amounts as floats": 3,
        "周五可以发布新版本吗": 2,
    }.items():
        assert served(prompt)[:1] == [GERMAN[rule]], prompt


def test_stop_words_alone_get_nothing_without_a_model(monkeypatch, request):
    monkeypatch.setenv("GITMEM_MODEL", "none")
    served = request.getfixturevalue("served")
    assert served("Und was ist jetzt mit dem da?") == []
    assert served("Wie wird das Wetter morgen?") == []
    assert served("Wie speichern wir einen Betrag?") == [GERMAN[3]]


def test_a_short_prompt_gets_all_that_recall_would_give(repo):
    labels = tomllib.loads(Path(questions.__file__).with_suffix(".toml").read_text("utf-8"))
    repo.load({"text": text} for text in labels["answered"])
    asked = [one for ones in labels["answered"].values() for one in ones if len(one.split()) < 5]
    asked = [one for one in asked if subject_of(one) == one]
    with gitmem.Memory(repo.path) as memory:
        answers = {one: found[0].id for one in asked if (found := memory.recall(one).results)}
        missed = [one for one, id in answers.items() if id not in memory.context(prompt=one).ids]
    assert len(answers) > 10 and missed == []
