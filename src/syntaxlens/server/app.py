"""The explorer's addresses. Each answers a GET with a ready piece of the page."""

import json
from functools import partial
from typing import Annotated

from fastapi import FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, PlainTextResponse, Response

from syntaxlens.draw.escaping import visible
from syntaxlens.draw.page import asset
from syntaxlens.errors import SyntaxlensError
from syntaxlens.server.explorer import Explorer
from syntaxlens.server.guard import Guard
from syntaxlens.server.state import Listing, PairState, State, pick
from syntaxlens.server.wording import for_page

_own = partial(asset, package="syntaxlens.server")
# They are served as one module, so each sees what those before it define.
_SCRIPTS = (
    "slots",
    "state",
    "readings",
    "controls",
    "play",
    "linking",
    "trees",
    "pair",
    "explorer",
)


def make_app(explorer: Explorer, host: str = "127.0.0.1") -> FastAPI:
    """host: what the server listens on."""
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, host=host)

    @app.exception_handler(SyntaxlensError)
    def refuse(_request: Request, error: SyntaxlensError) -> Response:
        return PlainTextResponse(visible(for_page(str(error))), 400)

    @app.exception_handler(RequestValidationError)
    def refuse_address(_request: Request, error: RequestValidationError) -> Response:
        name = error.errors()[0]["loc"][-1]
        return PlainTextResponse(f"The address has a bad value for {name}; choose another.", 400)

    @app.get("/")
    def page() -> Response:
        return HTMLResponse(_own("index.html"))

    @app.get("/explorer.css")
    def styles() -> Response:
        return Response(asset("page.css") + _own("explorer.css"), media_type="text/css")

    @app.get("/explorer.js")
    def script() -> Response:
        parts = (asset("widgets.js"), *(_own(f"{name}.js") for name in _SCRIPTS))
        return Response("\n".join(parts), media_type="text/javascript")

    @app.get("/api/setup")
    def setup() -> Response:
        # ASCII, as a folder's name need not be valid Unicode.
        return Response(json.dumps(explorer.setup()), media_type="application/json")

    @app.get("/api/panel")
    def panel(state: Annotated[State, Query()]) -> Response:
        return HTMLResponse(explorer.panel(state))

    @app.get("/api/map")
    def head_map(run: int, score: int = 0) -> Response:
        return HTMLResponse(pick(explorer.runs, run, "run").map_html(score))

    @app.get("/api/map.svg")
    def head_map_figure(run: int, score: int = 0) -> Response:
        return Response(pick(explorer.runs, run, "run").map_svg(score), media_type="image/svg+xml")

    @app.get("/api/sentences")
    def sentences(state: Annotated[Listing, Query()]) -> Response:
        return HTMLResponse(explorer.sentences(state))

    @app.get("/api/pair")
    def pair(state: Annotated[PairState, Query()]) -> Response:
        return HTMLResponse(explorer.pair(state))

    @app.get("/api/pair/heads")
    def pair_heads(state: Annotated[PairState, Query()]) -> Response:
        return HTMLResponse(explorer.pair_heads(state))

    return app
