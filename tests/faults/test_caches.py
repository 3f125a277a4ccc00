"""Damage to what is kept beside git: the index, the ledger, small notes and the model."""

import random
import shutil

import pytest

from gitmem.model.policy import DEFAULT_MODEL
from tests.conftest import MODELS
from tests.talks import Talk

PAGE = 4096
DAMAGES = {
    "deleted": None,
    "emptied": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "noise": lambda data: random.Random(0).randbytes(len(data) + 8),
    "zeroed after a page": lambda data: data[:PAGE].ljust(len(data), b"\0"),
    "a record garbled": lambda data: data.replace(b'"status": ', b"\xffstatus\x00::"),
    "JSON garbled": lambda data: data.replace(b'": ', b'"; '),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_every_file_beside_the_stores_can_be_damaged(repo, team, damage):
    id = repo.remember("Deploy on Tuesdays.", "--kind", "decision")
    Talk(repo).start()
    for command in ("recall deploy", f"why {id}", "sync", "run nightly"):
        repo.run(*command.split())
    for file in (repo.path / ".git" / "gitmem").iterdir():
        if file.is_file():
            file.write_bytes(DAMAGES[damage](file.read_bytes())) if DAMAGES[
                damage
            ] else file.unlink()
    assert id in Talk(repo).start() and repo.recall("deploy") == [id]
    for command in (f"why {id}", "remember Tabs.", "sync", "run nightly", "status"):
        repo.run(*command.split())
    assert len(repo.json("list")["results"]) == 2


@pytest.mark.parametrize("name", ["onnx/model.onnx", "tokenizer.json"][:1])
def test_half_a_model_leaves_keywords_and_names_the_fix(repo, tmp_path, name):
    id = repo.remember("Deploy on Tuesdays.")
    cache = f"models--{DEFAULT_MODEL.replace('/', '--')}"
    half = tmp_path / "models"

    def copy_the_start(source, target):
        with open(source, "rb") as whole, open(target, "wb") as start:  # noqa: PTH123
            start.write(whole.read(1_000_000))

    shutil.copytree(MODELS / cache, half / cache, copy_function=copy_the_start)
    offline = {"GITMEM_MODEL": DEFAULT_MODEL, "GITMEM_MODEL_DIR": half, "HF_HUB_OFFLINE": 1}
    out, err = repo.start("recall", "deploy", **offline).communicate()
    assert out.startswith(id) and "`gitmem init` tries again" in err
