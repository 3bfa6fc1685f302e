"""Walk the gateway's own list of routes, so that a new one cannot be left open unnoticed."""

import re

import pytest

from recalld_core.contract import tools
from recalld_core.runtime import Runtime
from recalld_core.settings import Settings
from recalld_gateway.dashboard.pages import ACTIONS
from recalld_gateway.oauth.paths import SdkPath
from recalld_gateway.service import build_app
from tests.connector.support import App
from tests.hooks.support import Session

OPEN_TO_ALL = {
    "/",
    "/healthz",
    "/dashboard/sign-in",
    "/dashboard/static",
    "/.well-known/oauth-authorization-server",
    "/.well-known/oauth-protected-resource",
    "/.well-known/oauth-protected-resource/mcp",
    "/register",
    "/authorize",
    "/token",
    "/revoke",
}
# These take a post and change no record. What hooks record beside their answer has a test of its own.
NO_WRITES = {
    "/dashboard/sign-out",
    "/api/dashboard/link",
    "/api/approval/question",
    "/api/approval/answer",
    "/api/hook",
    "/api/hook/local",
    "/api/rule-copy",
}


def filled_in(path, visitor):
    return re.sub(r"\{\w+\}", "x", path.replace("/dashboard/{profile}", visitor.root))


@pytest.fixture(scope="module")
async def routes():
    """Each guarded (method, path). The app is only built, and serves nothing."""
    async with Runtime(Settings(redis_url="", public_url="https://memory.example", port=7437)) as runtime:
        app = await build_app(runtime)
    assert {route.path for route in app.routes} >= OPEN_TO_ALL
    guarded = [route for route in app.routes if route.path not in OPEN_TO_ALL]
    return [(method, route.path) for route in guarded for method in route.methods or ("GET", "POST", "DELETE")]


async def test_routes_that_load_on_first_use_are_the_same_as_those_loaded_at_once():
    paths = []
    for url in ("", "https://memory.example"):
        async with Runtime(Settings(redis_url="", public_url=url, port=7437)) as runtime:
            paths.append({route.path for route in (await build_app(runtime)).routes})
    assert paths[0] == paths[1]


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
async def test_every_route_refuses_a_stranger(routes, visitor, new_visitor, headers):
    stranger = (await new_visitor()).http
    for method, path in routes:
        answer = await stranger.request(method, filled_in(path, visitor), headers=headers, follow_redirects=False)
        to_sign_in = answer.status_code == 303 and answer.headers["location"].startswith("/dashboard/sign-in?")
        assert answer.status_code == 401 or to_sign_in, (method, path)


async def test_a_read_only_key_looks_at_every_page_and_changes_nothing(
    routes, server, user, shop, new_user, new_visitor
):
    guest = await new_user(server, account=user.account, read_only=True)
    reader, bearer = await new_visitor(guest.key), {"Authorization": f"Bearer {guest.key}"}
    pages = await reader.crawl()
    assert {page.status for page in pages.values()} == {200}
    csrf = pages[f"{reader.root}/memory"].fields("add_fact")["csrf"]
    writes = [name for name, rpc in tools().items() if not rpc.read_only]

    async def refuses(path, **request):
        answer = await reader.http.post(path, follow_redirects=False, **request)
        assert answer.status_code >= 400, (path, request)
        assert re.search(r'(role="alert">|"message":")[^<]*read-only', answer.text), (path, request)

    for path in {path for method, path in routes if method == "POST"} - NO_WRITES:
        if path.startswith("/dashboard/{profile}/"):
            for action in ACTIONS if path.endswith("/inbox") else ["add_fact"]:
                await refuses(filled_in(path, reader), data={"csrf": csrf, "do": action})
        elif path == "/api/transfer/{step}":
            for step in ("profile", "stage", "commit"):
                await refuses(path.format(step=step), headers=bearer)
        elif path == "/api/call":
            for name in writes:
                body = {"name": name, "arguments": {"profile": "shop"}, "origin": {"surface": "cli"}}
                await refuses(path, json=body, headers=bearer)
        elif path == "/mcp":
            chat = await guest.chat()
            for name in (name for name in writes if not tools()[name].tool.human_only):
                assert (await chat.refused(name, profile="shop"))["code"] == "PERMISSION_DENIED", name
        else:
            assert path == SdkPath.CONSENT, f"Say how {path} treats a read-only key."
            consent = await reader.http.get((await App(reader.http).register()).authorization_url())
            await refuses(consent.url, data={"csrf": csrf, "decision": "allow"})


async def test_a_read_only_keys_hooks_record_no_run(server, user, agent, new_user):
    await agent.add_asset(kind="skill", name="release", body="Ship it.")
    reader = await new_user(server, account=user.account, read_only=True)
    for someone, runs in ((reader, 0), (user, 1)):
        await Session(someone.env, agent.folder).check("Skill", {"skill": "release"})
        assert len((await agent.list_runs())["runs"]) == runs
