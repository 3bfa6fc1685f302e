"""Put the dashboard together."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from recalld_core.runtime import Runtime
from recalld_gateway.dashboard.rendering import render
from recalld_gateway.dashboard.sign_in import HOME, SignIn, Visitor


def dashboard_routes(runtime: Runtime) -> list[BaseRoute]:
    sign_in = SignIn(runtime)
    return [
        Route("/", RedirectResponse(HOME, 303), methods=["GET"]),
        Mount(f"{HOME}/static", StaticFiles(packages=[("recalld_gateway.dashboard", "static")])),
        *sign_in.routes(),
        Route(HOME, sign_in.required(_home)),
    ]


async def _home(request: Request, visitor: Visitor) -> Response:
    return render("base.html", {"visitor": visitor})
