import asyncio
import subprocess

import httpx2
import pytest

from tests.connector.support import App, signed_in
from tests.dashboard.support import Html
from tests.support.installation import RECALLD
from tests.support.replicas import second_gateway


@pytest.fixture
async def http(new_visitor):
    """Not signed in, and it follows no redirect."""
    client = (await new_visitor()).http
    client.follow_redirects = False
    return client


async def link_for(env, folder):
    command = [RECALLD, "dashboard", "--no-open"]
    return (await asyncio.to_thread(subprocess.check_output, command, env=env, cwd=folder, text=True)).strip()


async def test_the_commands_link_opens_the_folders_profile_once(user, agent, new_visitor):
    await agent.create_profile(name="another")
    await agent.propose_rule(text="Pin every dependency.")
    link = await link_for(user.env, agent.folder)
    assert user.key not in link
    visitors = [await new_visitor() for _ in range(3)]
    pages = sorted(map(Html, await asyncio.gather(*(v.http.get(link) for v in visitors))), key=lambda page: page.status)
    assert [page.status for page in pages] == [200, 401, 401]
    assert ("Pin every dependency." in pages[0].text, "used already" in pages[1].text) == (True, True)


async def test_the_command_signs_the_local_user_in(server, new_visitor, tmp_path):
    page = await (await new_visitor()).http.get(await link_for(server.env, tmp_path))
    assert (page.status_code, page.url.path.endswith("/inbox")) == (200, True)


async def test_a_link_is_no_cookie_waits_for_a_click_from_another_site_and_expires(server, user, http):
    link = httpx2.URL(await link_for(user.env, user.home))
    cookie = {"Cookie": f"recalld-{link.port}={link.params['link']}"}
    assert "sign-in" in (await http.get("/dashboard", headers=cookie)).headers["location"]
    waiting = await http.get(link, headers={"Sec-Fetch-Site": "cross-site"})
    assert (waiting.status_code, "set-cookie" in waiting.headers) == (200, False)
    async with server.postgres() as postgres:
        await postgres.execute("UPDATE recalld_profiles.sign_ins SET expires_at = now() WHERE is_link")
    assert (await http.get(link)).status_code == 401


async def test_the_cookie_holds_no_key_and_is_secure_behind_https(user, http):
    for headers, secure in (({}, False), ({"X-Forwarded-Proto": "https"}, True)):
        cookie = (await http.post("/dashboard/sign-in", data={"key": user.key}, headers=headers)).headers["set-cookie"]
        assert ("HttpOnly" in cookie, "SameSite=lax" in cookie, user.key in cookie) == (True, True, False)
        assert ("; Secure" in cookie, cookie.startswith("__Host-")) == (secure, secure)


async def test_sign_in_goes_on_only_to_a_local_path(user, http):
    asked = await http.get("/dashboard/-/memory?q=a b")
    onward = Html(await http.get(asked.headers["location"])).forms[0][1][0][1]
    assert onward == "/dashboard/-/memory?q=a%20b"
    for given in (onward, "//other.example", "/\\other.example", "https://other.example", "/\t/other.example", ""):
        answer = await http.post("/dashboard/sign-in", data={"key": user.key, "next": given})
        assert answer.headers["location"] == (onward if given == onward else "/dashboard")


async def test_only_a_key_signs_in(server, user, http):
    await signed_in(http, user.key)
    token = (await (await App(http).register()).connect(http))["access_token"]
    for secret in ("", "wrong", token, next(iter(http.cookies.values())), server.home.service_key.read_text().strip()):
        assert not await signed_in(http, secret)
        linked = await http.post("/api/dashboard/link", headers={"Authorization": f"Bearer {secret}".strip()})
        assert linked.status_code == 401


async def test_signing_out_ends_a_copy_of_the_cookie_too(visitor, http):
    http.cookies.update(visitor.http.cookies)
    action, fields = (await visitor.open("inbox")).forms[0]
    assert (await http.get(f"{visitor.root}/inbox")).status_code == 200
    await visitor.http.post(action, data=dict(fields))
    assert (await http.get(f"{visitor.root}/inbox")).status_code == 303


async def test_a_post_needs_its_own_token_and_its_own_site(user, agent, visitor, new_visitor):
    action, fields = (await visitor.open("memory")).form("add_fact")
    fields = dict(fields) | {"content": "Planted."}
    others = (await (await new_visitor(user.key)).open("memory")).fields("add_fact")["csrf"]
    for csrf in ("", "é", others):
        assert (await visitor.http.post(action, data=fields | {"csrf": csrf})).status_code == 403
    for origin in ("https://other.example", "null"):
        assert (await visitor.http.post(action, data=fields, headers={"Origin": origin})).status_code == 403
    await visitor.http.get(action, params=fields)
    assert (await agent.fact_list())["facts"] == []


async def test_one_replica_takes_anothers_sign_in_and_form(server, user, agent, http):
    if not server.split:
        pytest.skip("Only a split server has services for a second gateway to reach.")
    await agent.create_profile(name="shop", dir=str(agent.folder))
    await signed_in(http, user.key)
    page = Html(await http.get("/dashboard/-/memory", follow_redirects=True))
    action, fields = page.form("add_fact")
    async with second_gateway(server) as socket:
        transport = httpx2.AsyncHTTPTransport(uds=str(socket))
        async with httpx2.AsyncClient(transport=transport, cookies=http.cookies, timeout=120) as other:
            assert (
                await other.post(server.url + action, data=dict(fields) | {"content": "Shared."})
            ).status_code == 303
    assert [fact["content"] for fact in (await agent.fact_list())["facts"]] == ["Shared."]
