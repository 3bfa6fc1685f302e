"""An OAuth app and its user, step by step. Redirects to the app are read, and never followed."""

import base64
import hashlib
import re
from urllib.parse import parse_qsl, urlencode, urlsplit

CALLBACK = "https://app.example/back"
VERIFIER = "v" * 43


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


async def signed_in(http, key):
    return (await http.post("/dashboard/sign-in", data={"key": key})).status_code == 303


async def open_consent(visitor, authorization_url):
    """The page, and the token that its form sends."""
    page = await visitor.get((await visitor.get(authorization_url)).headers["location"])
    return page, re.search(r'name="csrf" value="(\w+)"', page.text)[1]


async def answer_consent(visitor, authorization_url, decision="allow", access="write"):
    """Where the user is sent back to."""
    page, csrf = await open_consent(visitor, authorization_url)
    answered = await visitor.post(page.url, data={"csrf": csrf, "decision": decision, "access": access})
    return answered.headers["location"]


class App:
    STATE = "a state & more"

    def __init__(self, http):
        self.http = http
        self.credentials = {}

    async def register(self, **metadata):
        defaults = {"client_name": "Notes", "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
        registered = (await self.http.post("/register", json=defaults | metadata)).raise_for_status().json()
        self.credentials = {name: registered[name] for name in ("client_id", "client_secret") if name in registered}
        return self

    def authorization_url(self, **changes):
        request = {
            "response_type": "code",
            "client_id": self.credentials["client_id"],
            "redirect_uri": CALLBACK,
            "code_challenge": base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).rstrip(b"="),
            "code_challenge_method": "S256",
            "state": self.STATE,
            "scope": "some other scopes",
            "resource": self.http.base_url.join("/mcp"),
        }
        return f"/authorize?{urlencode(request | changes)}"

    async def code(self, visitor, access="write", **changes):
        answer = query_of(await answer_consent(visitor, self.authorization_url(**changes), access=access))
        assert answer["state"] == self.STATE
        return answer["code"]

    async def redeem(self, code, **changes):
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER, "redirect_uri": CALLBACK}
        return (await self.http.post("/token", data=self.credentials | form | changes)).json()

    async def connect(self, visitor, access="write"):
        return await self.redeem(await self.code(visitor, access))

    async def refresh(self, tokens):
        form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
        return (await self.http.post("/token", data=self.credentials | form)).json()

    async def is_refused(self, token):
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
        response = await self.http.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "ping"}, headers=headers)
        assert response.status_code in (200, 401)
        return response.status_code == 401
