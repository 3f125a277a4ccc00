import json

import pytest

from gitmem.index.models.embedder import ModelUnavailable
from gitmem.index.models.reranker import load_reranker

QUESTION = "How many workers does the importer run?"
ANSWER = "Raised the importer to 12 parallel workers."
ECHO = "Nobody has asked how many workers the importer should run."


@pytest.fixture(scope="module")
def reranker():
    try:
        return load_reranker()
    except ModelUnavailable as cause:
        pytest.skip(str(cause))


def test_the_scores_are_those_on_the_models_card(reranker):
    texts = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square"
        " kilometers.",
        "Berlin is well known for its museums.",
    ]
    logits = reranker.logits("How many people live in Berlin?", texts)
    assert logits == pytest.approx([8.607, -4.320], abs=0.01)


def test_it_adds_a_part_to_the_score_and_admits_nothing(repo, reranker):
    repo.load({"text": text} for text in (ANSWER, ECHO, "Never deploy on Fridays."))
    results = repo.json("recall", QUESTION, "--rerank", "--explain")["results"]
    assert {match["text"] for match in results} == {ANSWER, ECHO}
    for match in results:
        assert match["explain"]["rerank"] > 0
        assert sum(match["explain"].values()) == pytest.approx(match["score"], abs=1e-3)
    assert repo.json("recall", "what is the capital of Peru?", "--rerank")["results"] == []


def test_a_reply_is_read_with_its_question(repo, reranker):
    turns = [("a", QUESTION), ("a", "Twelve."), ("b", "The importer is slow."), ("b", "Twelve.")]
    repo.load({"text": text, "kind": "note", "thread": thread} for thread, text in turns)
    results = repo.json("recall", "number of importer workers", "--rerank", "--explain")["results"]
    gains = {m["thread"]: m["explain"].get("rerank", 0) for m in results if m["text"] == "Twelve."}
    assert gains["a"] > gains["b"] + 0.1


def test_a_decision_still_comes_before_chatter(repo, reranker):
    decision = repo.remember("Imports stay single-threaded: one worker.", "--kind", "decision")
    repo.load({"text": f"the importer runs {n} workers", "kind": "note"} for n in range(2, 70))
    assert repo.json("recall", QUESTION, "--rerank")["results"][0]["id"] == decision


def test_the_gate_holds_and_a_successor_keeps_its_place(repo, reranker):
    old = repo.remember("The importer runs 12 workers.")
    new = repo.remember("Concurrency is set by the queue.", "--supersedes", old)
    repo.remember("The exporter runs 3 workers.", "--distinct")
    found = repo.json("recall", QUESTION, "--rerank")
    assert found["results"][0]["id"] == new
    assert [held["id"] for held in found["withheld"]] == [old]


def test_without_the_model_it_says_so_and_carries_on(repo, tmp_path):
    id = repo.remember(ANSWER)
    offline = {"GITMEM_MODEL_DIR": tmp_path / "no-models", "HF_HUB_OFFLINE": "1"}
    out, _ = repo.start("recall", QUESTION, "--rerank", "--json", **offline).communicate()
    found = json.loads(out)
    assert found["results"][0]["id"] == id
    assert found["notices"][-1].startswith("not re-ranked: the model")


@pytest.mark.parametrize(
    ("query", "model", "reason"),
    [("登录页面", "", "only English"), ("登录", "none", "switched off")],
)
def test_it_says_why_it_does_not_apply(repo, query, model, reason):
    id = repo.remember("登录页面使用单点登录")
    found = json.loads(repo.run("recall", query, "--rerank", "--json", GITMEM_MODEL=model))
    assert found["results"][0]["id"] == id and reason in found["notices"][-1]
