"""Let in only the person who has the link, and only from this page.

There is no cookie: a browser would send it to every other port of this host, whoever listens there.
The page keeps the token in its origin's own storage, and sends it as a header.
"""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gitmem.web.rendering import render

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token = app, token.encode()
        # A browser leaves out the default port.
        suffix = "" if port == 80 else f":{port}"
        self._hosts = {f"127.0.0.1{suffix}", f"localhost{suffix}"}

    def _refusal(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host"), request.headers.get("origin")
        is_read = request.method in ("GET", "HEAD")
        if host not in self._hosts:
            return PlainTextResponse("This page answers only on this machine's loopback.", 403)
        if origin != f"http://{host}" and not (is_read and origin is None):
            return PlainTextResponse("This request did not come from gitmem's own page.", 403)
        if is_read and request.scope["path"].startswith("/static/"):
            return None
        in_link = request.query_params.get("token", "") if is_read else ""
        given = request.headers.get("x-gitmem-token", in_link)
        if secrets.compare_digest(given.encode(errors="replace"), self._token):
            return None
        # After a reload, this page's script asks again with the token that it kept.
        return render("locked.html", {}, 403)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_with_headers)
