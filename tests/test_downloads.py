"""Downloads of the models, from a hub and through proxies that listen on this machine."""

import hashlib
import select
import shutil
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest
from huggingface_hub import constants

import gitmem
from gitmem.index.models import embedder, entailment
from gitmem.index.models.download import ModelUnavailable, Published
from gitmem.store.folders import hub_cache
from tests.conftest import MODELS

TINY = Published("acme/tiny", "a" * 40, ("weights",))


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append((self.command, self.path))
        content = self.server.files.get(self.path)
        self.send_response(self.server.status if content else 404)
        self.send_header("X-Repo-Commit", self.path.partition("/resolve/")[2][:40])
        self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.files.get(self.path, b""))

    def log_message(self, *_):
        pass


class Socks(socketserver.BaseRequestHandler):
    """It passes every connection on to the hub of the test."""

    def handle(self):
        for answer in (b"\5\0", b"\5\0\0\1" + bytes(6)):
            self.request.recv(512)
            self.request.sendall(answer)
        self.server.was_used = True
        with socket.create_connection(self.server.hub) as hub:
            other = {hub: self.request, self.request: hub}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def address(model, file):
    return f"/{model.name}/resolve/{model.commit}/{file}"


@pytest.fixture
def models(tmp_path, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL_DIR", str(tmp_path / "models"))
    return tmp_path / "models"


@pytest.fixture
def hub(models, monkeypatch):
    """The client reads HF_ENDPOINT when it is imported, and the proxies when it first connects."""
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with serving(Hub) as server:
        server.files, server.asked, server.status = {address(TINY, "weights"): b"whole"}, [], 200
        server.url = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        huggingface_hub.close_session()
        yield server
        huggingface_hub.close_session()


def read_weights(folder):
    assert (folder / "weights").read_bytes() == b"whole"
    return folder


def failure(models):
    with pytest.raises(ModelUnavailable) as raised:
        TINY.open(read_weights, models, download=True)
    return str(raised.value)


def share(model, models):
    models.mkdir(exist_ok=True)
    hub_cache(models, model.name).symlink_to(hub_cache(MODELS, model.name))


def test_the_pinned_revision_is_loaded_wherever_main_has_gone(hub, models):
    """This is the folder that fastembed left, after the publisher has moved on."""
    files = embedder.MODEL.folder(models)
    files.parent.mkdir(parents=True)
    files.symlink_to(embedder.MODEL.folder(MODELS))
    (refs := files.parents[1] / "refs").mkdir()
    (refs / "main").write_text("b" * 40)
    assert embedder.Embedder().embed(["Deploy on Tuesdays."]).shape == (1, 384)
    assert not hub.asked


def test_a_file_that_came_with_another_revision_is_not_fetched_again(hub, models):
    other = Published(TINY.name, "b" * 40, TINY.files)
    hub.files[address(other, "weights")] = b"whole"
    other.open(read_weights, models, download=True)
    assert TINY.open(read_weights, models, download=True) == TINY.folder(models)
    assert [path for verb, path in hub.asked if verb == "GET"] == [address(other, "weights")]


def test_half_a_file_is_fetched_again(hub, models):
    (TINY.open(read_weights, models, download=True) / "weights").write_bytes(b"wh")
    assert TINY.open(read_weights, models, download=True) == TINY.folder(models)


def test_half_a_model_leaves_keywords_and_the_hub_is_not_asked_at_every_search(repo, hub, models):
    id = repo.remember("Deploy on Tuesdays.", GITMEM_MODEL_DIR=MODELS)
    embedder.MODEL.folder(models).mkdir(parents=True)
    (embedder.MODEL.folder(models) / "tokenizer.json").write_text("{")
    for _ in range(2):
        ran = repo.attempt("recall", "deploy")
        assert ran.out.startswith(id) and f"{hub.url} answered with status 404" in ran.err
    assert hub.asked == [("HEAD", address(embedder.MODEL, "tokenizer.json"))]
    assert "status 404" in repo.attempt("doctor").out
    assert "status 404" in repo.attempt("init").err and len(hub.asked) == 2


def test_init_in_python_fetches_the_second_model_too(fresh, hub, models, monkeypatch):
    share(embedder.MODEL, models)
    monkeypatch.setattr(entailment, "MODEL", TINY)
    monkeypatch.setattr("gitmem.index.models.built_in.Entailment", read_weights)
    with gitmem.Memory(fresh.path) as memory:
        assert memory.init(download=False) and not hub.asked
        hub.status = 403
        assert not memory.init()
        assert "status 403" in memory.status().entailment_problem
        hub.status = 200
        memory.init()
        assert memory.status().entailment_problem is None
    shutil.rmtree(hub_cache(models, TINY.name))
    with pytest.raises(ModelUnavailable, match="is not downloaded"):
        TINY.open(read_weights, models, download=False)


def test_it_downloads_through_a_socks_proxy(hub, models, monkeypatch):
    pytest.importorskip("socksio")
    with serving(Socks) as proxy:
        proxy.hub = hub.server_address
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_port}")
        assert TINY.open(read_weights, models, download=True) and proxy.was_used


@pytest.mark.parametrize(
    ("scheme", "cause"), [("http", "refused"), ("socks5", "socks"), ("socks4", "Unknown scheme")]
)
def test_a_proxy_that_fails_is_named_without_its_password(hub, models, monkeypatch, scheme, cause):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://ann:hunter2@{place}")
        said = failure(models)
    assert cause in said and f"through the proxy {scheme}://{place}" in said
    assert "hunter2" not in said + next(models.glob("*.failed")).read_text()


def test_a_folder_that_cannot_be_written_is_named(hub, models):
    models.write_text("")
    assert f"cannot write to {models}" in failure(models)


# It stops before the import if telemetry is on, so that a failing test reports to nobody.
LOADS_THE_MODEL = """
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        os.getenv("ORT_DISABLE_TELEMETRY") or os._exit(1)
sys.addaudithook(watch)
from gitmem.index.models.embedder import Embedder
Embedder().load(insist=True)
"""


def test_running_a_model_leaves_no_telemetry(tmp_path, monkeypatch):
    for name in ("GITMEM_MODEL", "ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    (home := tmp_path / "mine").mkdir()
    monkeypatch.setenv("HOME", str(home))
    subprocess.run([sys.executable, "-c", LOADS_THE_MODEL], check=True)
    assert not list(home.rglob("*onnxruntime*"))
