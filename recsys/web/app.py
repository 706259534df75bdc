"""The ASGI application: routes, errors as JSON, and the page."""

import logging
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from time import perf_counter
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST
from pydantic_core import to_json
from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from recsys import errors, requests
from recsys.recommender import Recommender
from recsys.verbs import Verbs
from recsys.web import calls, responses
from recsys.web.access import Access, origin, unauthorized
from recsys.web.backends import Local, Remote
from recsys.web.metrics import Metrics
from recsys.web.routes import ALWAYS_ABOUT_USERS, ROUTES, Route, openapi

_PAGE = Path(__file__).parent / "page"
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src * data:; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
_ANSWER_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}

_log = logging.getLogger("uvicorn.error")


def create_app(
    model: str | os.PathLike[str] | Verbs,
    *,
    read_token: str | None = None,
    write_token: str | None = None,
    public_columns: Collection[str] = (),
    allowed_hosts: Collection[str] | None = None,
    allowed_origins: Collection[str] = (),
) -> Starlette:
    """The service as a Starlette application, which you can run, mount, or give middleware.

    Args:
        model: A model's folder, an open `Recommender`, or one that is connected to Solr.
        read_token: Opens the questions about stored users. Without one, only the write token does.
        write_token: Opens `/update`, which stays shut without one.
        public_columns: Columns that anyone may filter by, besides a storefront's usual ones.
        allowed_hosts: The Host headers to accept, besides loopback's. By default, any.
        allowed_origins: The sites whose pages may call it, as in `https://shop.example`.
    """
    rec = model if isinstance(model, Verbs) else Recommender.open(model)
    columns, metrics = tuple(public_columns), Metrics()
    backend = Local(rec, columns) if isinstance(rec, Recommender) else Remote(rec, columns)
    access = Access.of(read_token, write_token, allowed_hosts)

    async def figures(request: Request) -> Response:
        try:
            info = await backend.respond(calls.Call(requests.Info()), responses.info, True)
        except errors.RecsysError:
            info = None
        return Response(metrics.text(info), media_type=CONTENT_TYPE_LATEST)

    async def page(request: Request) -> Response:
        return FileResponse(_PAGE / "index.html", headers=_PAGE_HEADERS)

    async def description(request: Request) -> Response:
        return _json(openapi(request.scope.get("root_path", "")))

    async def on_error(request: Request, error: Exception) -> Response:
        return _problem(error)

    def host_guard(app: ASGIApp) -> ASGIApp:
        refusal = HTTPException(400, "unknown Host header; see `recsys serve --allow-host`")

        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            refused = scope["type"] == "http" and not access.accepts_host(scope)
            await (_problem(refusal) if refused else app)(scope, receive, send)

        return guarded

    cors = Middleware(
        CORSMiddleware,
        allow_origins=[*map(origin, allowed_origins)],
        allow_methods=["GET", "POST"],
        allow_headers=["Authorization"],
    )
    app = Starlette(
        routes=[
            _Questions(backend, access, metrics),
            routing.Route("/", page),
            routing.Route("/metrics", figures),
            routing.Route("/openapi.json", description),
            routing.Mount("/page", StaticFiles(directory=_PAGE)),
        ],
        middleware=[Middleware(host_guard), *([cors] if allowed_origins else [])],
        exception_handlers={HTTPException: on_error, Exception: on_error},
    )
    app.router.redirect_slashes = False
    return app


class _Questions(routing.BaseRoute):
    """All of `ROUTES`, matched on the path as it was sent, where a slash in an id is still %2F."""

    def __init__(self, backend: Local | Remote, access: Access, metrics: Metrics) -> None:
        self._backend, self._access, self._metrics = backend, access, metrics
        self._routes = [(route.pattern, route) for route in ROUTES]

    def matches(self, scope: Scope) -> tuple[routing.Match, Scope]:
        allowed: list[str] = []
        if scope["type"] == "http":
            path, root = scope["raw_path"].decode("latin-1"), scope.get("root_path", "")
            if root and scope["path"].startswith(f"{root}/"):
                path = "/" + path.split("/", root.count("/") + 1)[-1]
            for pattern, route in self._routes:
                if found := pattern.fullmatch(path):
                    if route.method == scope["method"]:
                        return routing.Match.FULL, {"question": route, "ids": found.groupdict()}
                    allowed.append(route.method)
        match = routing.Match.PARTIAL if allowed else routing.Match.NONE
        return match, {"question": None, "allowed": allowed}

    def url_path_for(self, name: str, /, **parameters: Any) -> Any:
        raise routing.NoMatchFound(name, parameters)

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (route := scope["question"]) is None:
            raise HTTPException(405, headers={"Allow": ", ".join(set(scope["allowed"]))})
        began = perf_counter()
        try:
            response = _json(await self._content(route, Request(scope, receive)))
        except Exception as error:
            response = _problem(error)
        self._metrics.count(route.method, route.path, response.status_code, perf_counter() - began)
        await response(scope, receive, send)

    async def _content(self, route: Route, http: Request) -> Any:
        if route.request is requests.Update:
            self._access.check_write(http.scope)
        call, has_token = await calls.read(route.request, http), self._access.may_read(http.scope)
        names_a_user = getattr(call.request, "user", None) is not None
        if not has_token and (names_a_user or route.request in ALWAYS_ABOUT_USERS):
            raise errors.AccessError("this question is about stored users")
        content = await self._backend.respond(call, route.respond, has_token, http.is_disconnected)
        if route.respond is responses.page and not call.cursor:
            self._metrics.count_list(route.path, content["results"])
        return content


def _problem(error: Exception) -> Response:
    match error:
        case HTTPException():
            return _json({"error": error.detail}, error.status_code, error.headers)
        case errors.AccessError():
            return _problem(unauthorized(f"{error}, so it needs the read token"))
        case errors.ModelError() | errors.EngineError():  # these name the server's files and hosts
            _log.error("%s", error)
            status, message = 503, "the model cannot be used now; the server's log says why"
        case errors.UnknownIdError():
            status, message = 404, str(error)
        case errors.MissingDataError():
            status, message = 409, str(error)
        case errors.RecsysError():
            status, message = 400, str(error)
        case ClientDisconnect():
            status, message = 400, "the request was cut short"
        case _:
            _log.error("A request failed", exc_info=error)
            status, message = 500, "an unexpected error; the server's log has its trace"
    return _json({"error": message}, status)


def _json(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    body = to_json(content, inf_nan_mode="null", fallback=lambda missing: None)
    return Response(body, status, {**_ANSWER_HEADERS, **(headers or {})}, "application/json")
