"""The routes, and the one handler for their errors."""

from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from gitmem.api.browsing import Browsing
from gitmem.errors import GitmemError, InvalidInput, NotFound, Refused
from gitmem.model.secrets import safe_error
from gitmem.web import actions, views
from gitmem.web.guard import Guard
from gitmem.web.rendering import render

_STATUS: dict[type[GitmemError], int] = {InvalidInput: 400, NotFound: 404, Refused: 409}
_LARGEST_FORM = 4_000_000


def _explained(error: GitmemError) -> tuple[str, int]:
    return safe_error(str(error)), _STATUS.get(type(error), 500)


def _page(memory: Browsing, path: str, name: str, view: views.View) -> Route:
    def endpoint(request: Request) -> Response:
        asked = {key: value for key, value in request.query_params.items() if value.strip()}
        asked.pop("token", None)
        shared: dict[str, object] = {"view": name, "asked": asked}
        try:
            shared["glance"] = memory.glance()
            return render(f"{name}.html", {**shared, **view(memory, asked)})
        except GitmemError as error:
            message, status = _explained(error)
            return render(f"{name}.html", {**shared, "error": message}, status)

    return Route(path, endpoint)


async def _form(request: Request) -> actions.Form:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _LARGEST_FORM:
            raise InvalidInput("the form is too large; shorten the text")
    return actions.Form(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))


def _action(memory: Browsing, name: str, act: Callable[[Browsing, actions.Form], object]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            return JSONResponse(await run_in_threadpool(act, memory, await _form(request)))
        except GitmemError as error:
            message, status = _explained(error)
            return JSONResponse({"error": message}, status)

    return Route(f"/do/{name}", endpoint, methods=["POST"])


def _no_such_page(_: Browsing, asked: Mapping[str, str]) -> dict[str, object]:
    raise NotFound("there is no such page")


def build_app(memory: Browsing, port: int, token: str) -> ASGIApp:
    routes = [
        *(_page(memory, path, *page) for path, page in views.PAGES.items()),
        *(_action(memory, name, act) for name, act in actions.ACTIONS.items()),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        _page(memory, "/{other:path}", "layout", _no_such_page),
    ]
    return Guard(Starlette(routes=routes), port, token)
