"""The page served from this process, and a real Chromium to open it in."""

import shutil
import threading
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from gitmem.web.server import listen, server_for

CHROMIUM = shutil.which("chromium")


@contextmanager
def served(memory):
    """Yields the link. The socket is listening already, so nothing has to wait for the server."""
    with listen(0) as listener:
        server, url = server_for(memory, listener)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
        )
