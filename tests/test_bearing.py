"""What the prompt hook serves in other languages, with the real multilingual model."""

import pytest

import gitmem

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
