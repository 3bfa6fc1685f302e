"""Put the dashboard together.

A form posts to the page that it is on, so that a refusal can show that page again with what was typed.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from recalld.errors import Code, RecalldError, invalid
from recalld.v1.profiles_pb2 import NameProfilesRequest, Profile
from recalld_core.caller import acting_as
from recalld_core.runtime import Runtime
from recalld_gateway.dashboard.area import Page
from recalld_gateway.dashboard.pages import ACTIONS, PAGES
from recalld_gateway.dashboard.rendering import render
from recalld_gateway.dashboard.sign_in import HOME, SignIn, Visitor
from recalld_gateway.dashboard.visit import ANY_PROFILE, Visit
from recalld_gateway.sessions.hooks import Hooks
from recalld_gateway.web import status_of

# A post that changes nothing. What it holds, such as a prompt, stays out of URLs.
PREVIEW = "preview"


def dashboard_routes(runtime: Runtime, hooks: Hooks) -> list[BaseRoute]:
    sign_in = SignIn(runtime)
    return [
        Route("/", RedirectResponse(HOME, 303), methods=["GET"]),
        Mount(f"{HOME}/static", StaticFiles(packages=[("recalld_gateway.dashboard", "static")])),
        *sign_in.routes(),
        Route(HOME, sign_in.required(_to_inbox)),
        Route(f"{HOME}/{{profile}}", sign_in.required(_to_inbox)),
        *(
            Route(
                f"{HOME}/{{profile}}/{page.path}",
                sign_in.required(partial(_serve, runtime, hooks, page)),
                methods=["GET", "POST"],
            )
            for page in PAGES
        ),
    ]


async def _to_inbox(request: Request, visitor: Visitor) -> Response:
    return RedirectResponse(f"{HOME}/{request.path_params.get('profile', ANY_PROFILE)}/inbox", 303)


async def _serve(runtime: Runtime, hooks: Hooks, page: Page, request: Request, visitor: Visitor) -> Response:
    profile, profiles = await _find_profile(runtime, request.path_params["profile"])
    visit = Visit(runtime=runtime, hooks=hooks, request=request, visitor=visitor, profile=profile, profiles=profiles)
    if profile.id and request.path_params["profile"] == ANY_PROFILE and request.method != "POST":
        # The default may change while a page is open, and its forms must not follow.
        return RedirectResponse(
            visit.here(**visit.filters("done")).replace(f"{HOME}/{ANY_PROFILE}", visit.root, 1), 303
        )
    with acting_as(replace(visitor.caller, profile_id=profile.id, profile_name=profile.name)):
        refusal = None
        if request.method == "POST" and visitor.form.get("do") != PREVIEW:
            try:
                if onward := await _act(visit):
                    return RedirectResponse(onward, 303)
            except RecalldError as error:
                refusal = error
        return await _show(page, visit, refusal)


async def _find_profile(runtime: Runtime, wanted: str) -> tuple[Profile, Sequence[Profile]]:
    profiles = (await runtime.peers.profiles.NameProfiles(NameProfilesRequest())).profiles
    if wanted == ANY_PROFILE:
        return max(profiles, key=lambda profile: profile.is_chat_default, default=Profile()), profiles
    if found := next((profile for profile in profiles if profile.id == wanted), None):
        return found, profiles
    raise RecalldError(Code.NOT_FOUND, "This account has no such profile.")


async def _act(visit: Visit) -> str | None:
    """Do what a form asks, and say where to go next."""
    name = visit.visitor.form.get("do", "")
    if name not in ACTIONS:
        raise invalid("do", "names nothing that the dashboard does. Reload the page.")
    action = ACTIONS[name]
    result = await action.run(visit)
    if action.shows_result:
        visit.result = result
        return None
    outcome = {"done": name}
    if result.get("redacted"):
        outcome["masked"] = "1"
    if result.get("indexed") is False:
        outcome["unindexed"] = "1"
    if action.then is None:
        return visit.here(**outcome)
    return f"{visit.root}/{action.then.format_map(result)}?{urlencode(outcome)}"


async def _show(page: Page, visit: Visit, refusal: RecalldError | None) -> Response:
    try:
        template, context = page.template, await page.load(visit)
    except RecalldError as error:
        template, context, refusal = "failed.html", {}, refusal or error
    done = ACTIONS.get(visit.asked("done"))
    context |= {
        "visit": visit,
        "root": visit.root,
        "section": page.path.partition("/")[0],
        "refusal": refusal,
        "done": done and done.done,
    }
    return render(template, context, status_of(refusal) if refusal else 200)
