"""The page served from this process, and a real Chromium to open it in."""

import html
import json
import re
import shutil
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import sync_playwright

from gitmem.web.server import listen, server_for

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
# Starting a renderer for each page would take more time than the tests do.
_FRUGAL = ["--process-per-site", "--renderer-process-limit=1"]


def words_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", markup)).split())


@dataclass
class Reply:
    status: int
    headers: HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def items(self):
        """The names of the cards, rows or events, in order."""
        return re.findall(r'data-item="([^"]+)"', self.text)

    @property
    def words(self):
        return words_of(self.text)

    @property
    def checksum(self):
        """That of the first form."""
        return re.search(r'name="seen" value="([\w-]+)"', self.text)[1]


class Site:
    """A running page, asked as its own script asks it."""

    def __init__(self, link):
        self.link, self.host = link, urlsplit(link).netloc
        self.origin, _, self.token = link.partition("/?token=")

    def link_to(self, path):
        return f"{self.origin}{path}{'&' if '?' in path else '?'}token={self.token}"

    def request(self, method, path, body=None, headers=None):
        """A header that is given as None is left out."""
        sent = {"X-Gitmem-Token": self.token, "Origin": self.origin, **(headers or {})}
        with closing(HTTPConnection(self.host)) as connection:
            connection.request(method, path, body, {k: v for k, v in sent.items() if v is not None})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def post(self, action, fields, headers=None):
        return self.request("POST", f"/do/{action}", urlencode(fields), headers)


@contextmanager
def served(memory):
    """The socket is listening already, so nothing has to wait for the server."""
    with listen(0) as listener:
        server, link = server_for(memory, listener)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield Site(link)
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE + _FRUGAL)
