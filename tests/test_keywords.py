"""Stemming and stop words in other languages. The model is off, so that only words can match."""

import pytest

from gitmem.index import catalog
from gitmem.index.keywords import keywords, language_terms
from gitmem.index.terms import terms

MEMORIES = {
    "Резервную копию базы снимаем каждую ночь": ["резервная копия", "ночь"],
    "Перед deploy запускай smoke tests на всех серверах": ["сервер deployment", "test"],
    "Die Rechnungen werden nie nachträglich mit updateInvoice geändert": [
        "Rechnung ändern",
        "Wie ist das denn bei uns mit einer Rechnung?",
        "invoices",
    ],
    "Las contraseñas se guardan cifradas en la bóveda": ["cifrar contraseña", "boveda"],
    "Os pagamentos são validados antes de serem enviados": ["validar pagamento"],
    "日志必须包含请求编号": ["那么我们的日志是怎么样的呢"],
    "画像は必ず圧縮してからアップロードする": ["画像をどうやって圧縮すればいいですか", "圧縮"],
    "鍵はサーバーのビルドスクリプトに永続化しない": ["鍵はどこ？", "ビルドとサーバ"],
    "Tag each release by hand": ["tag", "tags"],
}


@pytest.fixture
def by_words(repo, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")
    repo.load({"text": text} for text in MEMORIES)
    return repo


def test_a_word_is_found_in_another_form(by_words):
    for text, queries in MEMORIES.items():
        for query in queries:
            found = by_words.json("recall", query)["results"]
            assert [match["text"] for match in found[:1]] == [text], query


def test_function_words_match_nothing(by_words):
    for query in [
        "Wie werden die Tomaten mit dem Messer geschnitten?",
        "¿Se venden las manzanas en la tienda?",
        "Перед обедом на всех хватит супа?",
        "ご飯は食べてからにする",
        "続けてください",
        "アップルパイとロードバイク",
    ]:
        assert by_words.json("recall", query)["results"] == [], query


def test_the_index_of_an_earlier_version_is_not_read(by_words):
    folder = by_words.path / ".git" / "gitmem"
    for file in folder.glob(f"{catalog.FILE_NAME}*"):
        file.rename(folder / file.name.replace(catalog.FILE_NAME, "index-3.sqlite"))
    assert len(by_words.recall("резервная копия")) == 1


def test_english_has_the_same_terms_beside_other_languages():
    text = "Tag the die casting war room with a total"
    assert language_terms(text) == []
    assert keywords(text, {"de", "es"}) == [(term,) for term in terms(text)]


def test_a_stop_word_counts_as_code():
    found = keywords("Wie lösche ich mit `git tag` einen alten Eintrag?", set())
    assert [forms[0] for forms in found] == ["losch", "git", "tag", "alten", "eintrag"]
