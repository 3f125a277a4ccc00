"""What is done a quicker way gives the same answer as the plain way."""

import json
import os
import re
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gitmem
from gitmem.importing import head_start, run, write
from gitmem.index import vector_table
from gitmem.index.corpus import Corpus
from gitmem.index.vector_table import VectorTable
from gitmem.index.vectors import digest
from gitmem.recall.relevance import score_keywords
from gitmem.recall.search import best_first
from gitmem.records import frontmatter
from gitmem.records.fields import parse_fields, record_from_json
from gitmem.records.secrets import by_shape
from gitmem.store import history
from gitmem.store.objects import FILE_MODE, Objects, TreeEntry
from gitmem.store.store import Store
from tests.benchmarks.speed import texts


def test_sign_bits_find_the_nearest_of_each_class(monkeypatch):
    chance = np.random.default_rng(0)
    topics = chance.normal(size=(50, 384))
    vectors = topics[chance.integers(50, size=8000)] + chance.normal(size=(8000, 384))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    classes = np.where(np.arange(8000) % 100, 1, 2)
    monkeypatch.setattr(vector_table, "ALL_EXACT_UP_TO", 3000)
    table = VectorTable()
    for rows in np.split(np.arange(8000), 4):
        table.reserve(rows[-1] + 1)
        table.put(rows, vectors[rows])
    assert np.allclose(table.of(np.arange(8000)), vectors, atol=2e-5)
    for query in vectors[:5]:
        exact, quick = vectors @ query, table.cosines(query, classes)
        must = [*np.argsort(-exact)[:100], *np.flatnonzero(classes == 2)]
        assert np.allclose(quick[must], exact[must], atol=1e-4)
        assert 0 < np.abs(quick - exact).mean() < 0.05


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3)), max_size=60), st.integers(1, 9))
def test_batches_come_in_the_order_of_a_whole_sort(pairs, first):
    scores, created = np.array(pairs).reshape(-1, 2).T
    batches = best_first(np.arange(len(pairs)), scores.astype(np.float32), created, first)
    assert [row for batch in batches for row in batch] == list(np.lexsort((-created, -scores)))


def test_a_corpus_that_followed_changes_scores_as_a_new_one(repo, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")
    records, query = texts.records(150), "the billing service tokens, can you validate"
    repo.load(records[:100])
    with gitmem.Memory(repo.path) as memory:
        memory.recall(query)
        repo.load(records[100:])
        for entry in memory.list(kind="note")[1:9:3]:
            memory.edit(entry.id, f"Bob: billing {entry.id}")
            memory.recall(query)
        followed = memory._workspace.corpus
        new = Corpus(followed.catalog)
        new.refresh()
        one, other = (vars(score_keywords(corpus, query)) for corpus in (followed, new))
    assert one.pop("count") == other.pop("count")
    for name, scores in other.items():
        assert np.allclose(one[name][followed.rows["present"]], scores), name


@settings(max_examples=400)
@given(
    st.lists(
        st.tuples(st.sampled_from(["id", "a_b", "x"]), st.text("a1_ :-./@+#é\r", max_size=6)),
        max_size=3,
    )
)
def test_simple_frontmatter_reads_as_yaml_does(pairs):
    def read(source):
        try:
            return frontmatter.load(source)
        except gitmem.GitmemError:
            return None

    source = "".join(f"{key}: {value}\n" for key, value in pairs)
    assert read(source) == read(f"{source}# a comment, which takes the parser\n")


def test_a_saved_record_comes_back_whole(repo):
    id = repo.remember("Use tabs.", "--path", "*.py", "--expires", "2030-01-01", "--field", "a=b")
    with gitmem.Memory(repo.path) as memory:
        record = memory.show(id).record
    assert asdict(record_from_json(record.to_json())) == asdict(record)


def test_many_files_make_the_tree_that_single_ones_make(repo):
    store = Store("project", repo.path / ".git")
    names = ['a "b"/c\\d.md', "new\nline.md", "A/é.md", "a/x.md", " lead"]
    files = {name: name.encode() for name in names}
    oids = store.objects.write_blobs(list(files.values()))
    entries = {name: TreeEntry(FILE_MODE, oid) for name, oid in zip(names, oids, strict=True)}
    gone = {"README.md": None, "never/there.md": None}
    for parent in (repo.tip, None):
        singly = history.with_files(store.objects, parent, entries | gone)
        assert store.objects.write_many_files(parent, files | gone) == singly


@settings(max_examples=30)
@given(st.from_regex(by_shape._ANY_TOKEN, fullmatch=True))
def test_the_quick_test_passes_over_no_shape_of_token(token):
    assert re._parser.parse(by_shape._ANY_TOKEN).getwidth()[0] >= by_shape.SHORTEST_TOKEN
    assert by_shape.has_token_shape(f"see {token} there")


def test_a_value_that_was_parsed_before_does_not_stand_in_for_one_of_another_type():
    assert parse_fields({"trust": 1, "hits": 1}) == {"trust": 1.0, "hits": 1}
    with pytest.raises(gitmem.GitmemError):
        parse_fields({"hits": True})
    assert [frontmatter.dump({"x": x}) for x in (1, True, "1")] == [
        "x: 1\n",
        "x: true\n",
        'x: "1"\n',
    ]


def test_an_import_keeps_the_vectors_of_its_head_start_except_for_refused_lines(repo, monkeypatch):
    said = [record["text"] for record in texts.records(40)]
    refused, begin = "This line has a status that does not exist.", head_start.HeadStart.begin
    lines = [
        *({"text": text} for text in said),
        {"text": refused, "status": "x"},
        {"text": "\ud800"},
    ]
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(head_start, "FEWEST", 1)
    monkeypatch.setattr(
        head_start.HeadStart, "begin", lambda s, *a: begin(s, *a) or s._thread.join()
    )
    # Nothing else embeds them.
    monkeypatch.setattr(write, "link_batch", lambda *_: [])
    monkeypatch.setattr(run, "_embed", lambda *_: ())
    repo.write("lines.json", json.dumps(lines))
    with gitmem.Memory(repo.path) as memory:
        assert len(memory.import_files(repo.path / "lines.json").problems) == 2
        cache = memory._workspace.vectors
        assert cache.unsaved([*map(digest, [refused, *said])]) == [0]
        assert np.allclose(cache.of(said), cache.embedder.embed(said), atol=1e-5)


@pytest.mark.parametrize("odd_mode", ["100644", "100755", "120000", "160000"])
def test_a_tree_is_read_as_git_reads_it(fresh, odd_mode):
    fresh.commit({"zwei wörter.md": "a", "规则/100644 x.md": "b"})
    blob = fresh.git("rev-parse", "HEAD:app.py")
    fresh.git("update-index", "--add", "--cacheinfo", f"{odd_mode},{blob},odd")
    tree, git_dir = fresh.git("write-tree"), fresh.path / ".git"
    assert len(by_git := Objects(git_dir).tree(tree)) == 4
    assert Store("project", git_dir).objects.tree(tree) == by_git


def test_a_table_that_was_quantised_still_gives_true_cosines_for_a_few_rows(monkeypatch):
    monkeypatch.setattr(vector_table, "ALL_EXACT_UP_TO", 4)
    table, vectors = VectorTable(), np.eye(8, 384, dtype=np.float32)
    table.reserve(8)
    table.put(np.arange(8), vectors)
    assert np.allclose(table.cosines(vectors[1], np.ones(3, np.intp)), [0, 1, 0], atol=1e-4)
