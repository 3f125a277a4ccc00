"""The entailment model: its arithmetic, what it adds, and doing without it."""

import json

import numpy as np
import pytest
from tokenizers import Tokenizer

from gitmem.index.models import entailment, runner
from gitmem.remember.sameness import compare
from gitmem.store.folders import hub_cache, model_folder
from tests.benchmarks.sameness.pairs import PAIRS, read_pairs
from tests.repos import AGENT
from tests.sameness.relations import relations

# As transformers and peft work them out, from the same weights before they are quantised.
REFERENCE = {
    ("The bucket is private.", "Anyone can read the bucket."): [0.914, 0.008, 0.078],
    ("Builds are reproducible.", "Build the same source twice and you get identical output."): [
        0.057,
        0.837,
        0.106,
    ],
    ("Use `pnpm` in web/.", "The API is written in Go 1.22, and deployed with Helm."): [
        0.013,
        0.008,
        0.98,
    ],
    ("Reviews need two approvals.", "Most reviews are approved by a second person."): [
        0.047,
        0.365,
        0.588,
    ],
}
FREE_REWORDINGS = [
    ("Builds are reproducible.", "Build the same source twice and you get identical output."),
    ("The replica is read-only.", "You can't write to the replica."),
    ("Never commit secrets.", "Keep credentials out of the repository."),
]
IMPLIED_CONFLICTS = [
    ("The importer is single-threaded.", "The importer processes files in parallel."),
    ("Passwords are hashed before they are stored.", "Passwords are kept in plain text."),
]
PARTS = ["format", "level", "bucket", "owner", "region", "index", "quota"]
ODD_TEXTS = [
    "",
    "  a\tb\n",
    "naïve café…",
    "缓存 is on",
    "`x_y.z()` --dry-run=1",
    "a" * 90,
    "Argon2id at 02:00 \u3030 \u6469",
    "🙂 ok",
]


def snapshot(models):
    return entailment.MODEL.folder(models)


@pytest.fixture
def lacking(tmp_path):
    """The environment of a machine that has the embedding model alone, and no network."""
    models = tmp_path / "models"
    models.mkdir()
    for folder in model_folder().iterdir():
        if folder != hub_cache(model_folder(), entailment.MODEL.name):
            (models / folder.name).symlink_to(folder)
    return {"GITMEM_MODEL_DIR": models, "HF_HUB_OFFLINE": "1"}


def test_it_gives_nearly_what_torch_gives_alone_or_in_a_batch(read, uncached):
    together, exact = np.array(read(list(REFERENCE))), np.array([*REFERENCE.values()])
    assert np.array_equal(together.argmax(axis=1), exact.argmax(axis=1))
    # Quantising moves an answer most where the model is unsure, as it is of the last pair.
    assert np.allclose(together[:-1], exact[:-1], atol=0.05)
    assert np.allclose([read([pair])[0] for pair in REFERENCE], together, atol=0.02)


def test_it_cuts_text_as_the_models_own_tokenizer_does(read):
    file = snapshot(model_folder()) / "tokenizer.json"
    own, whole = entailment.load(), Tokenizer.from_file(str(file))
    for text in [*ODD_TEXTS, *(pair.a for pair in read_pairs(PAIRS / "limits.tsv")[::10])]:
        assert own.tokens(text) == whole.encode(text, add_special_tokens=False).ids, text


def test_a_separator_in_a_text_is_only_letters(read):
    assert min(entailment.load().tokens("a [SEP] b [CLS] [MASK] [UNK]")) > 3


def test_a_pair_that_would_be_cut_short_is_not_read(read):
    long, short = read([("The cache is on. " * 40, "It is off."), ("It is on.", "It is off.")])
    assert long is None and short.argmax() == 0


@pytest.mark.parametrize(("one", "other"), FREE_REWORDINGS)
def test_it_knows_a_rewording_that_shares_few_words(one, other, embed, read):
    assert relations(one, other, (embed, read)) == {"similar"}


@pytest.mark.parametrize(("one", "other"), IMPLIED_CONFLICTS)
def test_it_knows_a_conflict_that_no_single_word_shows(one, other, embed, read):
    assert relations(one, other, (embed, read)) == {"conflict"}


def test_only_a_few_pairs_are_read_for_a_write(embed, read):
    batches = []

    def counting(pairs):
        batches.append(len(pairs))
        return read(pairs)

    others = [f"The {part} of the logs is set in Terraform." for part in PARTS]
    compare("The logs are shipped to a bucket.", others, embed, counting)
    assert batches == [4]


def test_a_stray_conflict_with_a_group_of_rewordings_is_dropped(embed):
    text = "The export runs out of memory."
    others = ["The export exhausts its RAM.", "Exports die for lack of RAM.", "Exports are frugal."]

    def read(pairs):
        return [(1, 0, 0) if others[-1] in pair else (0, 1, 0) for pair in pairs]

    def found(candidates):
        return [verdict.relation for verdict in compare(text, candidates, embed, read)]

    assert found(others[1:]) == ["similar", "conflict"]
    assert found(others) == ["similar", "similar", "related"]


def test_a_failed_fact_in_far_other_words_is_withheld(repo, read):
    failed = repo.remember("The invoice service binds 7001.")
    repo.run("outcome", "bad", failed, "--why", "Connection to 7001 refused.")
    repo.remember(
        "Point your invoice client at localhost, 7001 being the one to call.", actor=AGENT
    )
    assert repo.recall("which port does the invoice service use?") == []


@pytest.mark.parametrize("is_on", [True, False])
def test_a_write_uses_it_unless_the_policy_says_no(repo, read, is_on):
    one, other = IMPLIED_CONFLICTS[0]
    if not is_on:
        repo.run("policy", "sameness.entailment", "false", "--why", "Small laptops")
    repo.remember(one)
    repo.remember(other)
    assert len(repo.frictions()) == is_on


@pytest.mark.parametrize("is_damaged", [False, True])
def test_without_it_plain_conflicts_are_still_found_and_the_user_is_told(
    fresh, lacking, is_damaged
):
    if is_damaged:
        snapshot(lacking["GITMEM_MODEL_DIR"]).mkdir(parents=True)
        for name in ("config.json", "tokenizer.json", "model.safetensors"):
            (snapshot(lacking["GITMEM_MODEL_DIR"]) / name).write_text("{")
    process = fresh.start("init", **lacking)
    assert "nli-deberta-v3-xsmall could not be downloaded" in process.communicate()[1]
    assert process.returncode == 0
    for port in (80, 81):
        fresh.remember(f"The API is on port {port}.", **lacking)
    assert len(fresh.frictions()) == 1
    assert "HF_HUB_OFFLINE is set; `gitmem init` tries again" in fresh.run("status", **lacking)
    assert "sameness.entailment false" in fresh.attempt("doctor", **lacking).out
    fresh.run("policy", "sameness.entailment", "false", "--why", "No network")
    assert json.loads(fresh.run("status", "--json", **lacking))["entailment_problem"] is None


def test_pairs_that_several_cores_read_come_back_in_order(read, uncached, monkeypatch):
    pairs = [*REFERENCE, *IMPLIED_CONFLICTS, *FREE_REWORDINGS[1:]]
    on_one = read(pairs)
    monkeypatch.setattr(runner, "threads", lambda: 3)
    assert np.allclose(read(pairs), on_one, atol=0.02)
