"""Listen on loopback, announce the link, and serve until interrupted."""

import html
import os
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import uvicorn

from gitmem.records.errors import Refused
from gitmem.web.api import PageMemory
from gitmem.web.app import build_app

_LOOPBACK = "127.0.0.1"


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise Refused(f"cannot listen on port {port}: {cause}", "choose another --port") from None


def server_for(memory: PageMemory, listener: socket.socket) -> tuple[uvicorn.Server, str]:
    """The server, not yet running, and the link that opens its page."""
    port, token = listener.getsockname()[1], secrets.token_urlsafe(32)
    config = uvicorn.Config(
        build_app(memory, port, token),
        log_level="error",
        access_log=False,  # the log would contain the token
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config), f"http://{_LOOPBACK}:{port}/?token={token}"


def _open_in_browser(url: str, folder: Path) -> None:
    """Open it through a private file, since other users can read a browser's command line."""
    launcher = folder / "gitmem.html"
    launcher.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(url)}">')
    # A browser in the terminal would not return until it is closed.
    threading.Thread(target=webbrowser.open, args=[launcher.as_uri()], daemon=True).start()


def serve(
    memory: PageMemory, port: int, announce: Callable[[str], None], *, open_browser: bool
) -> None:
    with suppress(KeyboardInterrupt), listen(port) as listener, ExitStack() as stack:
        server, url = server_for(memory, listener)
        announce(url)
        if open_browser:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="gitmem-ui-"))
            _open_in_browser(url, Path(folder))
        server.run([listener])
