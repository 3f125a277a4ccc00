"""gitmem takes up the multilingual model by itself, and English projects do not pay for it."""

import functools
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

import gitmem
from gitmem.index import backlog
from gitmem.index.models.download import Published
from gitmem.index.models.embedder import MODEL, MULTILINGUAL_MODEL
from gitmem.recall import languages, search
from gitmem.records.actor import GITMEM
from gitmem.records.policy import DEFAULT_MODEL
from gitmem.store.folders import hub_cache, model_folder
from tests.repos import AGENT
from tests.talks import Talk, told
from tests.test_doors import daemon as daemon
from tests.test_doors import eventually

ENGLISH = [
    "Back up the database every night.",
    "Buttons use the brand's dark green.",
    "Run the linter before you commit.",
]
CHINESE = ["密码绝对不能写入日志。", "周五下午不要发布新版本。", "所有金额都用整数的分来保存。"]
GERMAN = [
    "Die Passwörter dürfen niemals in das Protokoll geschrieben werden.",
    "Am Freitag wird keine neue Version veröffentlicht.",
    "Alle Beträge werden als ganze Zahlen gespeichert.",
]
PROMPTS = ["请帮我修改登录页面", "为什么这个测试失败了？", "数据库多久备份一次？"]


@pytest.fixture
def starts(repo, tmp_path, monkeypatch):
    """A machine with only the English model. The list has an item for each background start."""
    (models := tmp_path / "models").mkdir()
    hub_cache(models, MODEL.name).symlink_to(hub_cache(model_folder(), MODEL.name))
    monkeypatch.setenv("GITMEM_MODEL_DIR", str(models))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setattr(backlog, "start", (started := []).append)
    return started


def store(repo, *texts):
    for text in texts:
        repo.remember(text, GITMEM_MODEL="none", GITMEM_NO_DAEMON=1)


def found(repo, query, **env):
    return [match["text"] for match in repo.json("recall", query, **env)["results"]]


def models_used(repo):
    with closing(sqlite3.connect(Path(repo.path, ".git/gitmem/vectors-1.sqlite"))) as db:
        return {model for (model,) in db.execute("SELECT DISTINCT model FROM vectors")}


def test_english_finds_chinese_rules_and_keeps_its_own_scores(repo, multilingual):
    def meaning(**env):
        asked = ("recall", "how often do we save a copy of the data?", "--explain")
        best = repo.json(*asked, **env)["results"][0]
        return best["text"], best["explain"]["meaning"]

    store(repo, *ENGLISH, *CHINESE)
    assert found(repo, "Can I write the user's password to the log?")[0] == CHINESE[0]
    assert meaning() == meaning(GITMEM_MODEL=DEFAULT_MODEL)
    assert repo.json("status")["multilingual"]["state"] == "ready"
    assert "since some memories are not in English" in repo.run("status")
    assert MULTILINGUAL_MODEL in repo.attempt("doctor").out


def test_chinese_prompts_find_english_rules_and_the_choice_stays(repo, multilingual):
    store(repo, *ENGLISH)
    assert [found(repo, prompt)[:1] for prompt in PROMPTS] == [[], [], ENGLISH[:1]]
    for number in range(10):
        found(repo, f"what is the colour of button {number}?")
    assert found(repo, "按钮是什么颜色的？")[0] == ENGLISH[1]


def test_a_write_has_its_neighbours_in_any_language_and_english_is_still_judged(repo, multilingual):
    store(repo, *CHINESE, "The API listens on port 8080.")
    near = repo.json("known", "Am Freitagnachmittag wird keine neue Version veröffentlicht.")
    assert near["neighbours"][0]["text"] == CHINESE[1]
    near = repo.json("known", "The API listens on port 9090.")
    assert near["neighbours"][0]["relation"] == "conflict"


def test_a_quotation_or_a_pasted_log_changes_nothing(repo, multilingual):
    store(repo, *ENGLISH, CHINESE[0])
    for line in GERMAN:
        Talk(repo).prompt(f"Why does it fail?\n```\n{line}\n```")
    for _ in range(3):
        found(repo, PROMPTS[0])
    assert found(repo, "when are backups made?") == ENGLISH[:1]
    assert (repo.json("status")["multilingual"], models_used(repo)) == (None, {DEFAULT_MODEL})


@pytest.mark.parametrize("by", ["variable", "policy"])
def test_it_can_be_refused_and_the_english_model_then_leaves_german_alone(repo, starts, by):
    store(repo, *GERMAN)
    env = {"GITMEM_MODEL": DEFAULT_MODEL} if by == "variable" else {}
    if by == "policy":
        repo.run("policy", "recall.multilingual", "false")
    answer = repo.json("recall", "Wie wird das Wetter morgen in der Stadt?", **env)
    assert (answer["results"], answer["notices"], starts) == ([], [], [])
    assert found(repo, "Freitag", **env) == [GERMAN[1]]
    assert repo.json("status", **env)["multilingual"] is None


def test_the_terminal_says_it_once_and_offline_keywords_go_on(repo, starts):
    store(repo, *GERMAN)
    first = repo.attempt("recall", "Was gilt für die Passwörter?")
    assert GERMAN[0] in first.out and f"{MULTILINGUAL_MODEL} (480 MB)" in first.err and starts
    job = repo.start("run", "embed", actor=GITMEM)
    assert "HF_HUB_OFFLINE" in job.communicate()[1]
    starts.clear()
    again = repo.attempt("recall", "Was gilt für die Passwörter?")
    assert GERMAN[0] in again.out and "note:" not in again.err and not starts
    assert "HF_HUB_OFFLINE" in repo.json("status")["multilingual"]["problem"]


def test_nothing_is_downloaded_before_a_hook_has_told_the_person(repo, starts):
    talk = Talk(repo)
    talk.start()
    store(repo, *CHINESE)
    assert repo.json("recall", "日志", actor=AGENT)["notices"] == []
    assert MULTILINGUAL_MODEL not in repo.run("run", "embed", actor=GITMEM) and not starts
    assert "(480 MB)" in talk.send(5)["systemMessage"] and starts
    assert "systemMessage" not in talk.send(5)


def test_an_agent_whose_hooks_show_nothing_is_asked_to_pass_it_on(repo, starts):
    talk = Talk(repo, agent="cursor")
    for prompt in PROMPTS:
        talk.prompt(prompt)
    assert not starts
    assert "Tell the user this: Some prompts" in talk.start("resume") and starts


def test_ci_downloads_nothing(repo, starts):
    store(repo, *CHINESE)
    assert (repo.json("recall", "日志", CI="true")["notices"], starts) == ([], [])


def test_the_daemon_loads_it_for_hooks(repo, multilingual, daemon):
    store(repo, ENGLISH[0])
    for prompt in PROMPTS:
        repo.run("recall", prompt, GITMEM_NO_DAEMON=1)
    repo.run("daemon", "start")
    sessions = map(str, range(1000))
    assert eventually(
        lambda: ENGLISH[0] in told(Talk(repo, next(sessions)).send(1, prompt=PROMPTS[2]))
    )


def test_no_opinion_is_read_from_the_multilingual_models_vectors(repo, multilingual, monkeypatch):
    store(repo, *ENGLISH, *CHINESE)
    monkeypatch.setattr(search, "read_leanings", lambda _, model: models.append(model))
    models = []
    for query in (PROMPTS[2], "How often is the database backed up?"):
        found(repo, query)
    assert models == [MULTILINGUAL_MODEL, DEFAULT_MODEL]


def test_english_around_a_pasted_message_changes_nothing(repo, starts):
    store(repo, *ENGLISH)
    for _ in range(2):
        for prompt in (
            "user reports: Не удалось подключиться к серверу, попробуйте позже",
            "what does 数据库连接失败 mean",
            "why do we get Verbindung zum Server fehlgeschlagen here",
            "customer says: Die Rechnung wurde nicht gesendet",
        ):
            found(repo, prompt)
    assert repo.json("status")["multilingual"] is None and not starts


def test_a_refusal_just_after_the_announcement_stops_the_download(repo, starts, monkeypatch):
    store(repo, *GERMAN)
    assert "in a minute" in repo.attempt("recall", "Was gilt für die Passwörter?").err
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setattr(Published, "_download", lambda *_, **__: pytest.fail("it was refused"))
    refuse = functools.partial(
        repo.start, "policy", "recall.multilingual", "false", actor="human:alice"
    )
    waiting = SimpleNamespace(time=time.time, sleep=lambda _: refuse().communicate())
    monkeypatch.setattr(languages, "time", waiting)
    assert MULTILINGUAL_MODEL not in repo.run("run", "embed", actor=GITMEM)
    assert repo.json("status")["multilingual"] is None


def test_an_instruction_file_in_another_language_gives_rules(repo):
    lines = ["Niemals Secrets ausgeben.", "Node darf nie im Dockerfile landen."]
    english = "The server is written in Python."
    repo.write("CLAUDE.md", "# Hinweise zum Projekt\n\n" + "".join(f"- {x}\n" for x in lines))
    repo.write("AGENTS.md", f"{english}\n")
    repo.run("import", "CLAUDE.md", "AGENTS.md")
    with gitmem.Memory(repo.path) as memory:
        kinds = {entry.text.rpartition(": ")[2]: entry.record.kind for entry in memory.list()}
    assert kinds == dict.fromkeys(lines, "rule") | {english: "fact"}
