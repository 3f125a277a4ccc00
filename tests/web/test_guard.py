"""Who may read the page and act through it."""

import json
import socket

from gitmem.web.actions import ACTIONS
from gitmem.web.server import listen
from gitmem.web.views import PAGES
from tests.repos import AGENT
from tests.web.serving import Site


def test_only_the_token_from_the_pages_own_host_and_origin_gets_in(repo, site):
    id = repo.remember("The vault is in room 12.")
    tip, port = repo.tip, site.host.partition(":")[2]
    form = {"id": id, "verdict": "retire", "seen": site.get("/browse").checksum, "why": "It moved."}
    strangers = [
        {"X-Gitmem-Token": None},
        {"X-Gitmem-Token": ""},
        {"X-Gitmem-Token": site.token[:-1] + "é"},
        {"Host": f"rebound.example:{port}", "Origin": f"http://rebound.example:{port}"},
        {"Host": f"rebound.example:{port}", "Origin": None},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ]
    for headers in strangers:
        replies = [site.get(path, headers) for path in PAGES]
        replies += [site.post(action, form, headers) for action in ACTIONS]
        assert {(r.status, "vault" in r.text) for r in replies} == {(403, False)}, headers
    # A link can open the page, but never act.
    assert site.post("verdict", form, {"Origin": None}).status == 403
    assert site.post(f"verdict?token={site.token}", form, {"X-Gitmem-Token": None}).status == 403
    assert site.get(f"/do/verdict?id={id}").status == 404
    assert repo.tip == tip
    by_link = site.get(f"/browse?token={site.token}", {"X-Gitmem-Token": None, "Origin": None})
    assert by_link.items == [id] and site.token not in by_link.text
    assert site.post("verdict", form).json["commit"] == repo.tip != tip


def test_every_reply_carries_a_strict_policy_and_no_cookie(site):
    replies = [site.get(path) for path in ("/", "/static/page.js", "/nowhere")]
    for reply in (*replies, site.post("plan", {}), site.get("/", {"X-Gitmem-Token": None})):
        rules = dict(r.split(" ", 1) for r in reply.headers["Content-Security-Policy"].split("; "))
        assert set(rules.values()) == {"'none'", "'self'"}
        assert rules["default-src"] == rules["frame-ancestors"] == "'none'"
        assert reply.headers["Referrer-Policy"] == "no-referrer"
        assert "Set-Cookie" not in reply.headers


def test_it_listens_on_loopback_and_refuses_a_taken_port_or_an_agent(repo):
    with listen(0) as listener:
        address, port = listener.getsockname()
        assert (listener.family, address) == (socket.AF_INET, "127.0.0.1")
        assert "choose another --port" in repo.refuses("ui", "--no-open", "--port", port)
        assert "only a person" in repo.refuses("ui", "--no-open", "--port", port, actor=AGENT)


def test_the_command_serves_the_link_that_it_prints_until_it_is_stopped(repo):
    with repo.start("ui", "--no-open", "--json") as serving:
        try:
            site = Site(json.loads(serving.stdout.readline())["url"])
            assert "Nothing is remembered yet" in site.get("/").words
        finally:
            serving.terminate()
        assert serving.communicate() == ("", "")
