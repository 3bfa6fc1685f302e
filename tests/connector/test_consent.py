import asyncio
import shutil

import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client
from playwright.async_api import async_playwright

from tests.connector.support import CALLBACK, App, answer_consent, open_consent, query_of, signed_in
from tests.support.agents import Agent


async def test_the_page_shows_the_apps_name_and_host_as_text_and_cannot_be_framed(http, visitor):
    uri = "https://cl\u0430ude.example/back"
    app = await App(http).register(client_name="<script>x</script>\u202e", redirect_uris=[uri])
    page, _ = await open_consent(visitor, app.authorization_url(redirect_uri=uri))
    assert "<bdi>&lt;script&gt;x&lt;/script&gt;</bdi>" in page.text
    assert "<strong>xn--clude-" in page.text
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


async def test_a_visitor_who_is_not_signed_in_comes_back_after_signing_in(http, app, user):
    consent = (await http.get(app.authorization_url())).headers["location"]
    onward = query_of((await http.get(consent)).headers["location"])["next"]
    assert (await http.post("/dashboard/sign-in", data={"key": user.key, "next": onward})).headers[
        "location"
    ] == consent


async def test_cancelling_tells_the_app_and_gives_no_code(app, visitor):
    way_back = await answer_consent(visitor, app.authorization_url(), decision="deny")
    assert (way_back.split("?")[0], query_of(way_back)) == (CALLBACK, {"error": "access_denied", "state": App.STATE})


async def test_only_a_post_from_the_page_itself_allows_an_app(http, app, visitor):
    page, csrf = await open_consent(visitor, app.authorization_url())
    form = {"csrf": csrf, "decision": "allow", "access": "write"}
    assert (await visitor.post(page.url, data=form | {"csrf": "guess"})).status_code == 403
    assert (await visitor.post(page.url, data=form, headers={"Origin": "https://app.example"})).status_code == 403
    assert (await http.post(page.url, data=form)).status_code == 401
    assert (await visitor.get(page.url.copy_merge_params(form))).status_code == 200
    elsewhere = page.url.copy_set_param("redirect_uri", "https://other.example/back")
    assert (await visitor.post(elsewhere, data=form)).status_code == 400
    assert (await visitor.post(page.url, data=form)).status_code == 303


async def test_a_read_only_key_cannot_allow_an_app(server, user, http, app):
    assert await signed_in(http, await server.new_key(user.account, read_only=True))
    page, csrf = await open_consent(http, app.authorization_url())
    assert (await http.post(page.url, data={"csrf": csrf, "decision": "allow", "access": "read"})).status_code == 403


@pytest.mark.browser
async def test_the_sdk_and_a_browser_go_from_a_401_to_a_read_only_chat(server, user, agent):
    fact = await agent.remember("The staging database listens on port 6433.")
    opened = asyncio.Queue()

    async def chat():
        auth = BrowserAuth("Claude", open_url=opened.put)
        async with (
            httpx2.AsyncClient(auth=auth, timeout=120, trust_env=False) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            assert await Agent(client).recalled("staging database", profile="project") == [fact]
            assert (await Agent(client).refused("fact_delete", id=fact, profile="project"))[
                "code"
            ] == "PERMISSION_DENIED"

    async with asyncio.timeout(300), async_playwright() as playwright, asyncio.TaskGroup() as tasks:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page()
        tasks.create_task(chat())
        await page.goto(await opened.get())
        await page.get_by_label("Key").fill(user.key)
        await page.get_by_role("button", name="Sign in").click()
        await page.get_by_label("Read only").check()
        await page.get_by_role("button", name="Allow").click()
