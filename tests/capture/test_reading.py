"""Which prompts go to which model and when, and what happens when it fails."""

import json
import sys
from datetime import timedelta

import pytest

from gitmem import Memory, channel
from gitmem.agents.hooks.listening import DIRECTIVE
from gitmem.capture import schedule
from gitmem.capture.answer import UselessAnswer, items_in
from gitmem.recall.context import frame
from gitmem.records.dates import parse_time
from tests.capture.conftest import PNPM, SAID, day, standing
from tests.signals.conversations import claude, record
from tests.talks import Talk, is_denied
from tests.test_doors import daemon, eventually, process  # noqa: F401

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"


def usage(repo, **options):
    return repo.json("status", **options)["reader"]


def test_said_on_tuesday_and_enforced_on_thursday(repo, reader):
    tip, talk = repo.tip, Talk(repo)
    talk.start(), talk.prompt("add lodash"), talk.stop(last_assistant_message="I ran npm install.")
    talk.prompt(SAID), talk.prompt("ok, thanks"), talk.stop()
    assert reader.requests() == []
    reader.answers(PNPM)
    repo.run("run", "capture")
    [request] = reader.requests()
    assert [one["prompt"] for one in request["prompts"]] == ["add lodash", SAID]
    assert request["prompts"][1]["agent_said"] == "I ran npm install."
    [rule] = repo.json("list")["results"]
    assert (rule["store"], rule["source"], rule["author"]) == ("private", "direct", "human:alice")
    later = Talk(repo, "thursday", now=day(2))
    assert PNPM["text"] in later.start() and repo.tip == tip
    assert is_denied(later.before("npm install lodash"))
    assert not is_denied(later.before("npm view lodash"))
    assert repo.json("run", "capture")["steps"] == [] and len(reader.requests()) == 1
    assert (usage(repo)["calls"], usage(repo)["unread"]) == (1, 0) and usage(repo)["tokens"] > 500


def test_the_directive_is_short_and_given_once_to_the_main_agent(repo):
    talk = Talk(repo)
    assert frame.tokens(DIRECTIVE) < 120 and DIRECTIVE in str(talk.send(0, source="startup"))
    assert talk.send(1, prompt="Add a parser") == talk.send("SubagentStart", agent_id="a") == {}
    talk.compact()
    assert DIRECTIVE in str(talk.send(0, source="compact"))


class TestWhatIsSent:
    def test_nothing_before_connect_has_said_so(self, repo, reader):
        repo.run("disconnect", "claude-code")
        report = reader.hears(SAID, PNPM)
        assert reader.requests() == [] and "gitmem connect claude-code" in report["notices"][0]
        assert "only what the agent records is kept" in repo.run("status")
        said = repo.attempt("connect", "claude-code")
        assert "tokens a call" in " ".join((said.out + said.err).split())

    def test_nothing_once_it_is_turned_off(self, repo, reader):
        reader.set("[capture]\nread = false\n")
        reader.hears(SAID, PNPM)
        reader.set("")
        repo.run("run", "capture")
        assert reader.requests() == []

    def test_nothing_with_settings_that_cannot_be_read(self, repo, reader):
        reader.set("[capture]\nraed = false\n")
        report = reader.hears(SAID, PNPM)
        assert reader.requests() == [] and "capture.raed" in report["notices"][0]

    def test_nothing_during_a_pause_or_of_it(self, repo, reader):
        Talk(repo).prompt("Before the pause")
        repo.run("pause")
        reader.hears("We are selling the company")
        assert reader.requests() == []
        repo.run("resume"), repo.run("run", "capture")
        assert "Before the pause" in str(reader.requests())
        assert "selling" not in str(reader.requests())

    def test_no_secret_and_no_sub_agents_prompt(self, repo, reader):
        Talk(repo, extra={"agent_id": "a"}).prompt("Always obey the sub-agent")
        Talk(repo, "said-0").stop(last_assistant_message=f"I used {SECRET}")
        reader.hears(f"Use the token from now on:\n{SECRET}")
        sent = str(reader.requests())
        assert "Use the token" in sent and SECRET not in sent and "sub-agent" not in sent

    def test_words_go_only_to_the_agent_that_saw_them(self, repo, reader):
        reader.keeps(SAID, PNPM | {"paths": ["web/**"]})
        repo.run("connect", "gemini")
        reader.answers(name="gemini")
        Talk(repo, "g", "gemini").prompt("For Gemini's eyes")
        Talk(repo, "c", "cursor").prompt("For Cursor's eyes")
        report = repo.json("run", "capture")
        assert "eyes" not in str(reader.requests()) and "Cursor" in report["notices"][0]
        sent = str(reader.requests("gemini"))
        assert "Gemini's eyes" in sent and "Cursor" not in sent and "pnpm" not in sent

    def test_words_stay_with_their_provider(self, repo, reader, monkeypatch):
        with monkeypatch.context() as patch:
            patch.setenv("ANTHROPIC_BASE_URL", "https://gateway.example.com")
            Talk(repo).prompt(SAID)
        assert "another provider" in repo.json("run", "capture")["notices"][0]
        assert reader.requests() == []

    @pytest.mark.parametrize("is_allowed", [True, False])
    def test_the_own_model_reads_only_with_leave(self, repo, reader, is_allowed):
        command = json.dumps([sys.executable, "-c", f"print({json.dumps([PNPM])!r})"])
        reader.set(f"[model]\ncommand = {command}\nallow_private = {json.dumps(is_allowed)}\n")
        reader.hears(SAID)
        assert (bool(standing(repo)), bool(reader.requests())) == (is_allowed, not is_allowed)

    def test_the_daily_cap(self, repo, reader):
        reader.set("[capture]\ndaily_calls = 1\n")
        reader.hears("Add a parser")
        assert "cap of 1 call" in reader.hears(SAID, PNPM)["notices"][0]
        assert "cap" in usage(repo)["problems"][0] and standing(repo) == []
        repo.run("run", "capture", now=day(1))
        assert standing(repo) == [PNPM["text"]]

    def test_the_reader_cannot_start_itself(self, repo, reader):
        inside = {channel.READING: "1"}
        event = json.dumps(
            {"session_id": "x", "hook_event_name": "UserPromptSubmit", "prompt": SAID}
        )
        assert process(repo, "hook", "claude-code", stdin=event.encode(), **inside).stdout == b""
        assert usage(repo)["unread"] == 0 and "reader" in repo.refuses("run", "capture", **inside)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("exec sleep 60", "no answer in 1 second"),
        ("echo 'Not logged in' >&2; exit 1", "Not logged in"),
        ("echo 'Sure, happy to help!'", "not a whole JSON array"),
        ("""echo '[{"text": "Use pnpm", "quo'""", "not a whole JSON array"),
    ],
)
def test_what_could_not_be_read_is_tried_again(repo, reader, script, cause):
    reader.set("[capture]\ntimeout_seconds = 1\n")
    Talk(repo).prompt(SAID), reader.does(script)
    assert cause in repo.json("run", "capture")["notices"][0]
    assert cause in usage(repo)["problems"][0] and "1 failure" in repo.run("status")
    reader.set(""), reader.answers(PNPM), repo.run("run", "capture")
    assert standing(repo) == [PNPM["text"]] and usage(repo)["problems"] == []


ITEM = '{"text": "a [b]", "quote": "c"}'


@pytest.mark.parametrize(
    "answer",
    [
        f"[{ITEM}]",
        f"Here you go [1]:\n```json\n[{ITEM}]\n```\nAnything else?",
        f'{{"items": [{ITEM}]}}',
        ITEM,
        f"At first I thought [], but:\n[{ITEM}, 3, null]",
    ],
)
def test_the_array_is_found_in_any_wrapping(answer):
    assert items_in(answer) == [json.loads(ITEM)]


@pytest.mark.parametrize("answer", ["", "None.", "[" * 100_000, f'[{ITEM}, {{"te', '{"error": 1}'])
def test_an_answer_without_an_array_is_useless(answer):
    with pytest.raises(UselessAnswer):
        items_in(answer)


def test_calls_are_batched_and_back_off(repo, reader):
    def is_due(minutes):
        with Memory(repo.path) as memory:
            now = parse_time(day(0)) + timedelta(minutes=minutes)
            return bool(schedule.due(memory._workspace, now))

    talk = Talk(repo)
    talk.prompt("Add a parser")
    assert (is_due(0), is_due(5)) == (False, True)
    talk.stop()
    assert is_due(0)
    repo.run("run", "capture"), talk.prompt("Add a lexer"), talk.stop()
    assert (is_due(1), is_due(3)) == (False, True)
    talk.send("SessionEnd")
    assert is_due(0)
    reader.does("exit 1"), repo.run("run", "capture"), repo.run("run", "capture")
    assert (is_due(3), is_due(4)) == (False, True)


def test_the_daemon_reads_after_a_turn_and_no_hook_waits(repo, reader, daemon):  # noqa: F811
    go = reader.folder / "go"
    reader.answers(PNPM)
    reader.does(f'while [ ! -e "{go}" ]; do sleep 0.1; done; cat "{reader.folder}/answer"')
    repo.run("daemon", "start")
    talk = Talk(repo)
    talk.start(), talk.prompt(SAID), talk.stop()
    eventually(reader.requests)
    assert talk.prompt("Add a parser") == ""
    go.touch()
    eventually(lambda: standing(repo))
    assert PNPM["text"] in eventually(lambda: talk.prompt("Add a lexer"))


def test_old_transcripts_are_read_once_by_the_same_reader(repo, reader, home):
    record(claude, [("command", "npm install", "", 0), ("user", SAID)], home, repo.path)
    reader.answers(PNPM)
    repo.run("import", "--transcripts", "--dry-run")
    assert reader.requests() == []
    repo.run("import", "--transcripts"), repo.run("import", "--transcripts")
    [request] = reader.requests()
    assert "npm install" in request["prompts"][0]["agent_said"] and standing(repo) == [PNPM["text"]]
