import asyncio
import base64
from itertools import product

import grpc
import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import AuthorizationRequiredError, InMemoryOAuthStore, OAuthApp
from mcp.client.streamable_http import streamable_http_client

from recalld.v1.grants_pb2 import ListGrantsRequest, RevokeGrantRequest
from recalld.v1.keys_pb2 import FindAccountRequest
from recalld.v1.profiles_pb2 import ListProfilesRequest
from recalld.v1.profiles_pb2_grpc import ProfilesServiceStub
from recalld_profiles.grants import MAX_UNAPPROVED_APPS
from tests.connector.support import CALLBACK, VERIFIER, App, answer_consent, open_consent, query_of, signed_in
from tests.support.agents import Agent
from tests.support.waiting import eventually


async def test_the_sdks_client_signs_in_refreshes_and_is_stopped_by_a_revocation(server, user, agent, visitor, channel):
    fact = await agent.remember("The staging database listens on port 6433.")
    sdk = OAuthApp("Claude", store=InMemoryOAuthStore(), redirect_uri="https://app.example/{issuer_hash}/callback")
    auth = sdk.auth(f"{server.url}/mcp", user_id="me")
    request = await auth.start_authorization(session_id="browser")
    await sdk.finish_authorization(await answer_consent(visitor, request.url), user_id="me", session_id="browser")

    async with (
        httpx2.AsyncClient(auth=auth, timeout=120, trust_env=False) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
    ):
        chat = Agent(client)
        error = await chat.refused("recall", query="staging database")
        assert (error["code"], error["profiles"]) == ("PROFILE_REQUIRED", ["project"])
        assert await chat.recalled("staging database", profile="project") == [fact]

        before, after = await auth.get_tokens(), await auth.refresh()
        assert before.access_token != after.access_token
        assert before.refresh_token != after.refresh_token
        await chat.remember("Releases go out on Tuesdays.", profile="project")

    profiles = ProfilesServiceStub(channel)
    found = await profiles.FindAccount(FindAccountRequest(name=user.account), metadata=server.operator_metadata())
    metadata = server.operator_metadata(account_id=found.account_id)
    [grant] = (await profiles.ListGrants(ListGrantsRequest(), metadata=metadata)).grants
    assert (grant.app_name, grant.redirect_host, grant.read_only) == ("Claude", "app.example", False)
    with pytest.raises(grpc.aio.AioRpcError, match="NOT_FOUND"):
        await profiles.RevokeGrant(RevokeGrantRequest(id=grant.id), metadata=server.operator_metadata(account_id="x"))
    await profiles.RevokeGrant(RevokeGrantRequest(id=grant.id), metadata=metadata)

    await eventually(lambda: App(visitor).is_refused(after.access_token))
    with pytest.raises(AuthorizationRequiredError):
        await auth.refresh()


async def test_a_401_leads_to_the_metadata(server, http):
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        refused = await http.post("/mcp", json={}, headers=headers)
        assert refused.status_code == 401
        address = refused.headers["www-authenticate"].split('resource_metadata="')[1].split('"')[0]
    resource = (await http.get(address)).json()
    assert (resource["resource"], resource["authorization_servers"]) == (f"{server.url}/mcp", [server.url])
    metadata = (await http.get("/.well-known/oauth-authorization-server")).json()
    assert (metadata["issuer"], metadata["code_challenge_methods_supported"]) == (server.url, ["S256"])
    assert "offline_access" in metadata["scopes_supported"]


async def test_reusing_an_old_refresh_token_revokes_the_grant(app, visitor):
    first = await app.connect(visitor)
    second = await app.refresh(first)
    third = await app.refresh(second)
    assert not await app.is_refused(third["access_token"])
    assert (await app.refresh(first))["error"] == "invalid_grant"
    assert (await app.refresh(third))["error"] == "invalid_grant"
    await eventually(lambda: app.is_refused(third["access_token"]))


async def test_racing_refreshes_give_tokens_once(app, visitor):
    tokens = await app.connect(visitor)
    results = await asyncio.gather(*(app.refresh(tokens) for _ in range(5)))
    assert sorted(result.get("error", "") for result in results) == ["", *["invalid_grant"] * 4]


async def test_a_code_needs_its_verifier_app_and_resource_and_works_once(http, app, visitor):
    code = await app.code(visitor)
    assert (await app.redeem(code, code_verifier="w" * 43))["error"] == "invalid_grant"
    assert (await app.redeem(code, redirect_uri=f"{CALLBACK}/other"))["error"] == "invalid_request"
    assert (await app.redeem(code, resource="https://other.example/mcp"))["error"] == "invalid_target"
    assert (await (await App(http).register()).redeem(code))["error"] == "invalid_grant"
    tokens = await app.redeem(code)
    assert (await app.refresh({"refresh_token": tokens["access_token"]}))["error"] == "invalid_grant"
    assert await app.is_refused(tokens["refresh_token"])
    assert (await app.redeem(code))["error"] == "invalid_grant"
    assert await app.is_refused(tokens["access_token"])


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
async def test_an_app_revokes_its_own_grant_and_no_other(http, app, visitor, kind):
    tokens = await app.connect(visitor)
    other = await App(http).register()
    assert (await http.post("/revoke", data=other.credentials | {"token": tokens[kind]})).status_code == 200
    tokens = await app.refresh(tokens)
    assert (await http.post("/revoke", data=app.credentials | {"token": tokens[kind]})).status_code == 200
    assert await app.is_refused(tokens["access_token"])
    assert (await app.refresh(tokens))["error"] == "invalid_grant"


async def test_an_app_with_a_secret_must_give_it_and_no_secret_is_stored(server, http, visitor):
    app = await App(http).register(token_endpoint_auth_method="client_secret_post")
    code = await app.code(visitor)
    for wrong in ("", "wrong"):
        assert (await app.redeem(code, client_secret=wrong))["error"] == "invalid_client"
    tokens = await app.redeem(code)
    basic = base64.b64encode(":".join(app.credentials.values()).encode()).decode()
    form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
    tokens = (await http.post("/token", data=form, headers={"Authorization": f"Basic {basic}"})).json()

    async with server.postgres() as postgres:
        tables = ("apps", "grants", "access_tokens")
        stored = repr(
            [tuple(row) for table in tables for row in await postgres.fetch(f"TABLE recalld_profiles.{table}")]
        )
    assert app.credentials["client_id"] in stored
    for secret in (code, app.credentials["client_secret"], tokens["access_token"], *tokens["refresh_token"].split(".")):
        assert secret not in stored


async def test_a_token_opens_mcp_and_nothing_else(server, http, app, visitor, channel):
    token = (await app.connect(visitor))["access_token"]
    assert not await app.is_refused(token)
    bearer = {"authorization": f"Bearer {token}"}
    call = {"name": "list_profiles", "arguments": {}, "origin": {"surface": "cli"}}
    assert (await http.post("/api/call", json=call, headers=bearer)).status_code == 401
    with pytest.raises(grpc.aio.AioRpcError, match="UNAUTHENTICATED"):
        await ProfilesServiceStub(channel).ListProfiles(ListProfilesRequest(), metadata=tuple(bearer.items()))
    assert not await signed_in(http, token)
    assert (await http.post("/api/dashboard/link", headers=bearer)).status_code == 401
    page = await http.get(app.authorization_url(), headers=bearer, follow_redirects=True)
    assert page.url.path == "/dashboard/sign-in"


async def test_a_read_only_grant_cannot_write_also_after_a_refresh(server, agent, app, visitor):
    fact = await agent.remember("The staging database listens on port 6433.")
    tokens = await app.refresh(await app.connect(visitor, access="read"))
    headers = {"Authorization": f"Bearer {tokens['access_token']}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
    ):
        assert await Agent(client).recalled("staging database", profile="project") == [fact]
        assert (await Agent(client).refused("fact_add", content="x", profile="project"))["code"] == "PERMISSION_DENIED"


async def test_a_loopback_redirect_matches_on_any_port_and_others_match_exactly(http, visitor):
    app = await App(http).register(redirect_uris=["http://localhost:1/back", CALLBACK])
    for uri in (
        "http://localhost:2/other",
        "http://me@localhost:2/back",
        "https://app.example:444/back",
        f"{CALLBACK}/x",
    ):
        assert (await http.get(app.authorization_url(redirect_uri=uri))).status_code == 400
    code = await app.code(visitor, redirect_uri="http://localhost:2/back")
    assert "access_token" in await app.redeem(code, redirect_uri="http://localhost:2/back")


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"code_challenge": ""}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
    ],
)
async def test_a_bad_request_goes_back_to_the_app_with_its_error(http, app, change, error):
    answer = query_of((await http.get(app.authorization_url(**change))).headers["location"])
    assert (answer["error"], answer["state"]) == (error, App.STATE)


@pytest.mark.parametrize(
    "uris",
    [
        ["http://app.example/back"],
        ["javascript:alert(1)"],
        [f"{CALLBACK}#part"],
        ["https://claude.ai@app.example/back"],
        [f"{CALLBACK}/{number}" for number in range(11)],
        [f"{CALLBACK}/{'x' * 1000}"],
    ],
)
async def test_an_unsafe_or_oversized_registration_is_refused(http, uris):
    refused = await http.post("/register", json={"redirect_uris": uris})
    assert (refused.status_code, refused.json()["error"][:8]) == (400, "invalid_")


@pytest.mark.parametrize("odd", ["", "\0", "é\r\n", "x" * 3000, "http://[", "https://app.example:99999/"], ids=range(6))
async def test_an_odd_value_in_any_field_is_never_an_internal_error(http, app, visitor, odd):
    asked = query_of(app.authorization_url())
    form = app.credentials | {"code": await app.code(visitor), "code_verifier": VERIFIER, "redirect_uri": CALLBACK}
    form |= dict.fromkeys(("refresh_token", "token", "client_secret", "resource", "scope"), "")
    _, csrf = await open_consent(visitor, app.authorization_url())
    statuses = {}
    for field in asked:
        query = asked | {field: odd}
        statuses["authorize", field] = (await http.get("/authorize", params=query)).status_code
        allowed = await visitor.post("/consent", params=query, data={"csrf": csrf, "decision": "allow"})
        statuses["consent", field] = allowed.status_code
    for field, path, grant in product(form, ("/token", "/revoke"), ("authorization_code", "refresh_token")):
        sent = form | {"grant_type": grant, field: odd}
        statuses[path, grant, field] = (await http.post(path, data=sent)).status_code
    for field, value in (("client_name", odd), ("scope", odd), ("redirect_uris", [odd])):
        metadata = {"redirect_uris": [CALLBACK], field: value}
        statuses["register", field] = (await http.post("/register", json=metadata)).status_code
    assert not {case for case, status in statuses.items() if status >= 500}


async def test_a_large_body_is_refused(http):
    for path in ("/register", "/token", "/revoke"):
        assert (await http.post(path, data={"padding": "x" * 20_000})).status_code == 413


async def test_registrations_that_nobody_approves_are_bounded(server, http, app, visitor):
    tokens, abandoned = await app.connect(visitor), await App(http).register()
    async with server.postgres() as postgres:
        await postgres.execute(
            "INSERT INTO recalld_profiles.apps (id, name, redirect_uris, expires_at)"
            " SELECT gen_random_uuid(), '', '{}', now() + interval '1 day' FROM generate_series(1, $1)",
            MAX_UNAPPROVED_APPS,
        )
        newest = await App(http).register()
        assert (
            await postgres.fetchval("SELECT count(*) FROM recalld_profiles.apps WHERE NOT approved")
            == MAX_UNAPPROVED_APPS
        )
    assert (await http.get(abandoned.authorization_url())).status_code == 400
    assert "access_token" in await newest.connect(visitor)
    assert "access_token" in await app.refresh(tokens)


async def test_codes_tokens_and_registrations_expire(server, app, visitor):
    async def let_pass(interval):
        async with server.postgres() as postgres:
            for table, rows in [
                ("access_tokens", "grant_id IN (SELECT id FROM recalld_profiles.grants WHERE app_id = $1)"),
                ("grants", "app_id = $1"),
                ("apps", "id = $1"),
            ]:
                await postgres.execute(
                    f"UPDATE recalld_profiles.{table} SET expires_at = expires_at - interval '{interval}' WHERE {rows}",
                    app.credentials["client_id"],
                )

    await let_pass("1 day")
    assert (await app.http.get(app.authorization_url())).status_code == 400
    await app.register()
    tokens, code = await app.connect(visitor), await app.code(visitor)
    await let_pass("5 minutes")
    assert (await app.redeem(code))["error"] == "invalid_grant"
    await let_pass("55 minutes")
    assert await app.is_refused(tokens["access_token"])
    await let_pass("89 days")
    tokens = await app.refresh(tokens)
    await let_pass("90 days")
    assert (await app.refresh(tokens))["error"] == "invalid_grant"


@pytest.mark.parametrize(
    ("url", "offered"),
    [("https://Memory.example/", True), ("http://memory.example", False), ("https://memory.example/recalld", False)],
)
async def test_the_public_url_is_the_issuer_if_it_is_https(own_server, url, offered):
    server = own_server(RECALLD_PUBLIC_URL=url).up()
    async with httpx2.AsyncClient(base_url=server.url, timeout=120, trust_env=False) as http:
        challenge = (await http.post("/mcp", json={})).headers["www-authenticate"]
        assert ('resource_metadata="https://memory.example/.well-known/' in challenge) == offered
        metadata = await http.get("/.well-known/oauth-authorization-server")
        assert metadata.json()["issuer"] == "https://memory.example" if offered else metadata.status_code == 404
