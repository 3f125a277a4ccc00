"""The models that gitmem builds: their arithmetic, and the files that they are built into."""

import json
import shutil

import numpy as np
import onnxruntime
import psutil
import pytest
from tokenizers import Tokenizer

from gitmem.index.models import embedder, runner
from gitmem.index.models.built_in import English
from gitmem.index.models.embedder import MULTILINGUAL_MODEL, Embedder
from gitmem.index.models.graphs.graph import _quantise
from gitmem.store.folders import model_folder

TEXTS = ["Deploy on Tuesdays.", "", "naïve café " * 3, "[SEP] a_b", "x1 " * 400]


def test_the_english_model_gives_the_vectors_of_its_published_graph(uncached):
    files = embedder.MODEL.folder(model_folder())
    tokenizer = Tokenizer.from_file(str(files / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(512)
    published = onnxruntime.InferenceSession(files / "onnx" / "model.onnx")
    for text, vector in zip(TEXTS, Embedder().embed(TEXTS), strict=True):
        ids = np.array([tokenizer.encode(text).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = published.run(None, inputs)[0][0].mean(axis=0)
        assert np.allclose(vector, mean / np.linalg.norm(mean), atol=1e-5)


# As transformers works them out, from the same weights before they are quantised.
COSINES = {
    ("Back up the database every night.", "每晚备份数据库"): 0.914,
    (
        "Резервную копию базы снимаем каждую ночь.",
        "Die Datenbank wird jede Nacht gesichert.",
    ): 0.554,
    ("Wie ist das Wetter?", "Usa `pnpm` en web/, nunca npm 🙂"): 0.035,
}


def test_the_multilingual_model_gives_what_torch_gives_alone_or_in_a_batch(multilingual, uncached):
    embed = Embedder(MULTILINGUAL_MODEL).embed
    for (one, other), cosine in COSINES.items():
        together = embed([one, other, *TEXTS, "\ud800"])
        assert together[0] @ together[1] == pytest.approx(cosine, abs=0.015)
        assert together[0] @ embed([one])[0] > 0.9995


def test_no_two_neighbouring_weights_can_overflow_an_older_processor():
    weights = np.random.default_rng(0).normal(size=(500, 384)).astype(np.float32)
    whole, steps = _quantise(weights)
    assert np.abs(whole.reshape(-1, 2).sum(axis=1)).max() * 255 < 2**15
    assert np.abs(whole * steps[:, None] - weights).max() < 0.04


@pytest.fixture
def download(uncached, tmp_path):
    """The English model as it is downloaded, cut to one layer so that it is quick to build."""
    files = embedder.MODEL.folder(model_folder())
    for name in ("onnx", "tokenizer.json"):
        (tmp_path / name).symlink_to(files / name)
    config = json.loads((files / "config.json").read_bytes()) | {"num_hidden_layers": 1}
    (tmp_path / "config.json").write_text(json.dumps(config))
    yield tmp_path
    shutil.rmtree(tmp_path)


def test_a_model_is_built_once_and_again_if_that_is_damaged(download, monkeypatch):
    first = English(download).embed(TEXTS[:1], 1)
    [weights] = download.glob("built-*/weights")
    with monkeypatch.context() as patch:
        patch.setattr(English, "build", None)
        kept = English(download)
    if psutil.LINUX:
        assert str(weights) in {mapped.path for mapped in psutil.Process().memory_maps()}
    del kept
    weights.write_bytes(b"cut short")
    assert np.array_equal(English(download).embed(TEXTS[:1], 1), first)
    assert weights.stat().st_size > 1e6


@pytest.mark.parametrize("has_cache", [True, False])
def test_a_model_runs_from_a_folder_that_cannot_be_written(download, monkeypatch, has_cache):
    (download / "build.lock").mkdir()  # permissions would not stop root
    cache = download / "cache"
    cache.mkdir() if has_cache else cache.touch()
    monkeypatch.setattr(runner, "cache_folder", lambda: cache)
    assert English(download).embed(TEXTS[:1], 1)[0].shape == (384,)
    assert not list(download.glob("built-*"))
    assert len(list(cache.glob("built/*/built-*/weights"))) == has_cache
