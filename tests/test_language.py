"""Telling a text's language."""

import subprocess
import sys

import pytest

from gitmem.index.language import is_foreign, language_of


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Mach bitte weiter", "de"),
        ("Vor jedem Commit `npm run lint` ausführen", "de"),
        ("резервная копия", "ru"),
        ("Перед deploy запускай smoke tests", "ru"),
        ("Nunca subas las credenciales al repositorio", "es"),
        ("não precisa enviar, só resolva o problema", "pt"),
        ("Les migrations ne sont jamais modifiées", "fr"),
        ("clickOutside 需要使用 testhook 的", "zh"),
        ("```\n" + "the error was in the file\n" * 200 + "```\n这是为什么", "zh"),
        ("コミットの前に lint を実行する", "ja"),
        ("커밋 전에 테스트를 실행하세요", "ko"),
    ],
)
def test_another_language_is_told_among_english_terms(text, language):
    assert (language_of(text), is_foreign(text)) == (language, True)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "🎉 !!!",
        "no sudo",
        "lead-ins above",
        "rm bin dir",
        "del os env var",
        "Use pnpm, not npm",
        "Run migrations en masse",
        "Ask José Müller about café menus",
        "latency under 50 μs, λ = 0.3",
        'Label the button "Speichern und weiter"',
        "The greeting on that page is 你好",
        "a\x00b \ud800",
    ],
)
def test_english_is_never_taken_for_another_language(text):
    assert not is_foreign(text)


def test_plain_english_loads_no_model_and_no_list():
    code = (
        "import sys; from gitmem.index.language import language_of;"
        "print(language_of('Run the tests before a commit'),"
        " {'fasttext', 'stopwordsiso'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "en set()"
