import itertools
import json
import shutil

import pytest

from tests.repos import AGENT

SESSIONS = "Keep sessions in Postgres, not Redis: they must survive a failover."
OTHERS = [
    "Use pnpm to install JavaScript dependencies.",
    "Never deploy on Fridays.",
    "Money is held as integer cents.",
]


@pytest.fixture
def decision(repo):
    repo.load({"text": text} for text in OTHERS)
    return repo.remember(SESSIONS, "--kind", "decision")


@pytest.mark.parametrize("query", ["where do we store login state?", "failover", "why not redis"])
def test_a_memory_is_found_by_its_words_or_by_others(repo, decision, query):
    assert repo.recall(query)[0] == decision


@pytest.mark.parametrize(
    "query", ["what is the capital of Peru?", "ok, go on", "???", "今天天气怎么样"]
)
def test_a_query_that_nothing_answers_returns_nothing(repo, decision, query):
    assert repo.recall(query) == []


def test_a_long_skill_is_abridged_for_the_eye_and_whole_in_json(repo):
    steps = "Cut a release:\n" + "\n".join(f"{n}. Do step {n}." for n in range(1, 30))
    id = repo.remember(steps, "--kind", "skill")
    assert f"9. Do step 9.\n    (20 more lines: `gitmem show {id}`)" in repo.run(
        "recall", "release"
    )
    assert repo.json("recall", "release")["results"][0]["text"] == steps


def test_an_empty_store_says_so(repo):
    assert "Nothing in memory" in repo.attempt("recall", "anything").err


def test_the_parts_of_a_score_add_up(repo, decision):
    [match, *_] = repo.json("recall", "sessions in Postgres", "--explain")["results"]
    assert set(match["explain"]) == {"keywords", "meaning", "authority"}
    assert sum(match["explain"].values()) == pytest.approx(match["score"], abs=1e-3)
    assert "= keywords" in repo.run("recall", "sessions in Postgres", "--explain")


@pytest.mark.parametrize(("kind", "author"), [("note", "human:bob"), ("fact", AGENT)])
def test_a_decision_comes_before_500_newer_remarks_on_its_subject(repo, decision, kind, author):
    openings = ["hmm", "so", "quick one:", "thinking aloud,", "from standup:"]
    remarks = [
        "where do we store user sessions? maybe Redis",
        "where do we store user sessions these days, anyone know",
        "we could store user sessions in a cookie",
        "user sessions in Redis would be faster",
        "not sure that Postgres is right for sessions",
    ]
    chatter = itertools.product(range(20), openings, remarks)
    loaded = repo.load(
        ({"text": f"{a} {b} ({n})", "kind": kind, "author": author} for n, a, b in chatter),
        now="2026-04-01",
    )
    assert loaded["created"] == 500
    assert repo.recall("where do we store user sessions?", "-k", "1") == [decision]
    assert repo.recall("where do we store user sessions?", GITMEM_MODEL="none")[0] == decision


@pytest.mark.parametrize("kind", ["note", "fact"])
def test_chatter_that_echoes_a_question_does_not_hide_a_distantly_worded_decision(repo, kind):
    text = "We use pnpm as the package manager; npm and yarn are not allowed."
    id, question = repo.remember(text, "--kind", "decision"), "how do I install dependencies?"
    echoes = (f"{question} Bob asked, standup {n}" for n in range(500))
    repo.load({"text": echo, "kind": kind, "thread": "standups"} for echo in echoes)
    assert repo.recall(question)[0] == id


def test_a_decision_does_not_displace_the_fact_that_was_asked_for(repo, decision):
    fact = repo.remember("A session expires after 30 idle minutes.", actor=AGENT)
    assert repo.recall("after how many minutes does a session expire?")[0] == fact


def test_a_passing_thought_does_not_outrank_the_decision_on_its_subject(repo):
    decided = repo.remember("Builds are made with Bazel, for its cache.", "--kind", "decision")
    repo.remember("Another build tool might be simpler.", actor=AGENT)
    assert repo.recall("Which build tool should I use?")[0] == decided


@pytest.mark.parametrize(
    ("remark", "question", "gives_way"),
    [
        ("Spaces are a nicer way to indent code.", "What is the way to indent code?", True),
        ("Makefiles are indented by `fmt.sh`.", "What script indents the Makefiles?", False),
    ],
)
def test_an_opinion_gives_way_to_a_decision_and_a_detail_does_not(
    repo, remark, question, gives_way
):
    decided = repo.remember(
        "We indent with tabs, so that each picks a width.", "--kind", "decision"
    )
    said = repo.remember(remark, "--distinct", actor=AGENT)
    assert repo.recall(question)[0] == (decided if gives_way else said)


def test_recency_breaks_ties(repo):
    for day in ("2026-01-02", "2026-01-03", "2026-01-01"):
        repo.remember("the build is red", "--kind", "note", now=day)
    found = repo.json("recall", "is the build red")["results"]
    assert [match["created"][:10] for match in found] == ["2026-01-03", "2026-01-02", "2026-01-01"]


def test_a_reply_is_found_by_the_question_before_it(repo):
    turns = [
        "Bob: lunch?",
        "Ann: later",
        "Bob: which port does the metrics exporter use?",
        "Ann: 9102",
    ]
    repo.load({"text": text, "kind": "note", "thread": "chat"} for text in turns)
    found = repo.json("recall", "metrics exporter port", "-k", "2")["results"]
    assert {match["text"] for match in found} == set(turns[2:])


def test_a_date_in_the_question_prefers_that_time(repo):
    ids = {
        day: repo.remember("the deploy failed", "--kind", "note", now=day)
        for day in ("2026-01-10", "2026-02-10")
    }
    assert repo.recall("which deploy failed in January 2026?")[0] == ids["2026-01-10"]


def test_the_gate_says_what_it_withheld_and_why(repo):
    old = repo.remember("The cache runs on Memcached.")
    new = repo.remember("We moved to Valkey.", "--supersedes", old)
    retired = repo.remember("The Memcached cache has four nodes.")
    repo.run("retire", retired, "--why", "Gone.")
    expired = repo.remember("Do not restart the Memcached cache.", "--expires", "2026-03-10")
    assert expired in repo.recall("Memcached cache", now="2026-03-10T23:00:00Z")
    found = repo.json("recall", "Memcached cache", now="2026-03-11")
    assert [match["id"] for match in found["results"]] == [new]
    assert {held["id"]: held["reason"] for held in found["withheld"]} == {
        old: f"superseded by {new}",
        retired: "retired",
        expired: "expired after 2026-03-10",
    }


def test_as_of_answers_from_what_was_known_then(repo):
    old = repo.remember("The API listens on port 8080.", now="2026-04-01T09:00:00Z")
    repo.run("edit", old, "--text", "The API listens on port 8081.", now="2026-04-10")
    new = repo.remember("The API listens on port 9090.", "--supersedes", old, now="2026-05-01")

    def known(time):
        return [
            m["text"][-5:-1] for m in repo.json("recall", "API port", "--as-of", time)["results"]
        ]

    assert known("2020-01-01") == known("2026-04-01T08:59:59Z") == []
    assert known("2026-04-01") == ["8080"]
    assert known("15 Apr 2026") == ["8081"]
    assert known("2026-06-01") == ["9090"]
    assert repo.recall("API port") == [new]


@pytest.mark.parametrize(
    ("text", "queries"),
    [
        ("Call load_user_profile first.", ["load_user_profile", "profile"]),
        ("Never cache getUserById.", ["getUserById", "getuserbyid", "user id"]),
        ("See src/auth/tokens.py.", ["src/auth/tokens.py", "tokens.py", "auth"]),
        ("Pass --no-verify.", ["--no-verify", "verify"]),
        ("ERR_42 is harmless.", ["ERR_42", "42"]),
        ("数据库端口是五四三二", ["端口", "数据库端口是多少"]),
        ("テストの前にビルドする", ["ビルド"]),
        ("배포는 금요일에 하지 않는다", ["배포"]),
        ("Le café est fermé.", ["cafe", "fermé"]),
        ("Builds NEAR the limit fail.", ['"builds" NEAR* -limit', "builds AND (limit"]),
    ],
)
@pytest.mark.parametrize("model", ["none", None])
def test_identifiers_and_unspaced_scripts_are_found_whole_and_by_part(repo, text, queries, model):
    repo.load({"text": other} for other in [*OTHERS, "前端使用框架"])
    id = repo.remember(text)
    for query in queries:
        found = json.loads(repo.run("recall", "--json", "--", query, GITMEM_MODEL=model))
        assert found["results"][0]["id"] == id, query


def test_without_the_model_keywords_work_and_the_output_says_so(repo, decision, tmp_path):
    offline = {"GITMEM_MODEL_DIR": tmp_path / "no-models", "HF_HUB_OFFLINE": "1"}
    out, err = repo.start("recall", "sessions failover", **offline).communicate()
    assert out.startswith(decision)
    assert err.splitlines()[1].startswith("note: searched by keywords only: the model")
    assert len(err.splitlines()) == 2


def test_an_unknown_model_is_named(repo, decision):
    repo.run("policy", "recall.model", "no/such-model")
    found = repo.json("recall", "sessions")
    assert found["results"][0]["id"] == decision
    assert "no model named 'no/such-model'" in found["notices"][0]


@pytest.mark.parametrize("damage", ["delete", "garble", "garble the middle"])
def test_the_index_can_be_lost_at_any_time(repo, decision, damage):
    before = repo.json("recall", "sessions in Postgres")["results"]
    folder = repo.path / ".git" / "gitmem"
    for file in folder.glob("*.sqlite"):
        data = file.read_bytes()
        kept = 8192 if damage == "garble the middle" else 0
        file.write_bytes(data[:kept] + b"\xa5" * (len(data) - kept))
    if damage == "delete":
        shutil.rmtree(folder)
    assert repo.json("recall", "sessions in Postgres")["results"] == before


class TestReferenceCorpus:
    GUIDE = "# Operations\n\n## Rollback\n\nRun `shipit undo`.\n\n## Backups\n\nKept for 35 days.\n"

    @pytest.fixture(autouse=True)
    def docs(self, repo):
        repo.write("docs/ops.md", self.GUIDE)
        repo.run("policy", "reference.folders", "docs")

    def test_a_section_is_found_in_place_and_never_copied(self, repo):
        [match, *_] = repo.json("recall", "how long are backups retained")["results"]
        assert (match["id"], match["path"]) == ("docs/ops.md#backups", "docs/ops.md")
        assert match["text"] == "Operations > Backups\n\nKept for 35 days."
        assert "35 days" not in repo.git("log", "--patch", "gitmem/main")
        assert repo.json("list")["results"] == []
        assert "edit that file" in repo.refuses("retire", match["id"], "--why", "No.")

    def test_it_follows_the_work_tree(self, repo):
        assert "35" in repo.run("recall", "backups")
        repo.write("docs/ops.md", self.GUIDE.replace("35", "700").encode("utf-16"))
        assert "700" in repo.run("recall", "backups")
        (repo.path / "docs/ops.md").unlink()
        assert repo.recall("backups") == []

    def test_it_never_reads_outside_the_project(self, repo, tmp_path):
        (tmp_path / "diary.md").write_text("My holiday plans.")
        (repo.path / "docs/link.md").symlink_to(tmp_path / "diary.md")
        assert repo.recall("holiday plans") == []
        assert "inside the project" in repo.refuses("policy", "reference.folders", "../")
