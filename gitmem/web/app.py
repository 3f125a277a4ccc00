"""The page's routes, its access check and its error handling.

It sets no cookie, because a browser would send that to every other port of this host too. The page
keeps the token in its origin's own storage, and sends it as a header.
"""

import secrets
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gitmem.records.errors import GitmemError, InvalidInput, NotFound, Refused
from gitmem.records.secrets.scan import safe_error
from gitmem.web import actions, views
from gitmem.web.api import PageMemory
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

_STATUS: dict[type[GitmemError], int] = {InvalidInput: 400, NotFound: 404, Refused: 409}
_LARGEST_FORM = 4_000_000


class Guard:
    """Refuses requests from another host or origin, or without the token. Adds security headers."""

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


def _message_and_status(error: GitmemError) -> tuple[str, int]:
    return safe_error(str(error)), _STATUS.get(type(error), 500)


def _page(memory: PageMemory, path: str, name: str, view: views.View) -> Route:
    def endpoint(request: Request) -> Response:
        asked = {key: value for key, value in request.query_params.items() if value.strip()}
        asked.pop("token", None)
        shared: dict[str, object] = {"view": name, "asked": asked}
        try:
            shared["summary"] = memory.summary()
            return render(f"{name}.html", {**shared, **view(memory, asked)})
        except GitmemError as error:
            message, status = _message_and_status(error)
            return render(f"{name}.html", {**shared, "error": message}, status)

    return Route(path, endpoint)


async def _form(request: Request) -> actions.Form:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _LARGEST_FORM:
            raise InvalidInput("the form is too large", "shorten the text")
    return actions.Form(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))


def _action(
    memory: PageMemory, name: str, action: Callable[[PageMemory, actions.Form], object]
) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            return JSONResponse(await run_in_threadpool(action, memory, await _form(request)))
        except GitmemError as error:
            message, status = _message_and_status(error)
            return JSONResponse({"error": message}, status)

    return Route(f"/do/{name}", endpoint, methods=["POST"])


def _no_such_page(_: PageMemory, asked: Mapping[str, str]) -> dict[str, object]:
    raise NotFound("there is no such page")


def build_app(memory: PageMemory, port: int, token: str) -> ASGIApp:
    routes = [
        *(_page(memory, path, *page) for path, page in views.PAGES.items()),
        *(_action(memory, name, action) for name, action in actions.ACTIONS.items()),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        _page(memory, "/{other:path}", "layout", _no_such_page),
    ]
    return Guard(Starlette(routes=routes), port, token)
