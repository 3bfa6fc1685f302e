"""Who is at the browser. A key or a one-time link buys a token, which a cookie holds."""

import hmac
import json
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from recalld.errors import Code, RecalldError, too_large
from recalld.v1 import sign_ins_pb2 as pb
from recalld_core.auth import bearer_secret
from recalld_core.caller import Caller, acting_as
from recalld_core.runtime import Runtime
from recalld_gateway.dashboard.edits import with_line_breaks
from recalld_gateway.dashboard.rendering import render
from recalld_gateway.origin import Origin
from recalld_gateway.web import key_owner, read_body, status_of

HOME = "/dashboard"
SIGN_IN = f"{HOME}/sign-in"
_MAX_FIELDS = 2000
# One slash, then printable ASCII. Browsers read `//` and `/\` as the start of another host.
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


@dataclass(frozen=True, kw_only=True, slots=True)
class Visitor:
    # With no profile yet.
    caller: Caller
    account_name: str
    key_id: str
    # Every form must send this back as `csrf`.
    csrf: str
    # What was posted. Empty for a GET.
    form: QueryParams


class SignIn:
    def __init__(self, runtime: Runtime) -> None:
        self._peers = runtime.peers
        self._profiles = runtime.peers.profiles
        self._authenticator = runtime.authenticator
        self._public_url = runtime.settings.public_url.lower()

    def routes(self) -> list[Route]:
        return [
            Route("/api/dashboard/link", self._make_link, methods=["POST"]),
            Route(SIGN_IN, self._sign_in, methods=["GET", "POST"]),
            Route(f"{HOME}/sign-out", self.required(self._sign_out), methods=["POST"]),
        ]

    def required(self, page: Callable[[Request, Visitor], Awaitable[Response]]) -> Callable[..., Awaitable[Response]]:
        """An endpoint that runs `page` as the signed-in visitor, once a post has shown its `csrf`.

        It is for `page` to refuse what a read-only key may not do.
        """

        async def endpoint(request: Request) -> Response:
            try:
                visitor = await self._visitor(request)
                with acting_as(visitor.caller):
                    return await page(request, visitor)
            except RecalldError as error:
                if error.code != Code.UNAUTHENTICATED:
                    return render("refused.html", {"error": error.message}, status_of(error))
                if request.method == "POST":
                    return render("sign_in.html", {"error": error.message}, 401)
                here = request.url.path + (f"?{request.url.query}" if request.url.query else "")
                return RedirectResponse(f"{SIGN_IN}?{urlencode({'next': here})}", 303)

        return endpoint

    async def _visitor(self, request: Request) -> Visitor:
        token = request.cookies.get(self._cookie_name(request), "")
        found = await self._profiles.CheckSignIn(pb.CheckSignInRequest(token=token))
        csrf, form = hmac.digest(token.encode(), b"csrf", "sha256").hex(), await _read_form(request)
        if request.method == "POST" and not hmac.compare_digest(form.get("csrf", "").encode(), csrf.encode()):
            raise RecalldError(Code.PERMISSION_DENIED, "This form is out of date. Reload its page, then try again.")
        key = found.key
        someone = Caller(account_id=found.account_id, key_name=key.name, read_only=key.read_only, surface="dashboard")
        return Visitor(caller=someone, account_name=found.account_name, key_id=key.id, csrf=csrf, form=form)

    async def _make_link(self, request: Request) -> Response:
        key = bearer_secret(request.headers.get("authorization", ""))
        link = await self._profiles.StartSignIn(pb.StartSignInRequest(key=key, as_link=True))
        onward = f"{HOME}/{await self._profile_of_folder(request)}".rstrip("/")
        return JSONResponse({"path": f"{SIGN_IN}?link={link.token}&next={onward}"})

    async def _profile_of_folder(self, request: Request) -> str:
        """The id of the profile that the command was run in, if it was run in one."""
        try:
            origin = Origin.reported(
                await key_owner(request, self._authenticator), json.loads(await read_body(request))
            )
            return (await origin.in_profile(self._peers)).profile_id
        except (RecalldError, ValueError):
            return ""

    async def _sign_in(self, request: Request) -> Response:
        posted = request.method == "POST"
        given = await _read_form(request) if posted else request.query_params
        link, onward = given.get("link", ""), given.get("next", "")
        onward = onward if _LOCAL_PATH.fullmatch(onward) else HOME
        # A link on another site's page waits for a click: it may lead into someone else's account.
        opened = link and request.method == "GET" and request.headers.get("sec-fetch-site", "none") == "none"
        if not (posted or opened):
            return render("sign_in.html", {"next": onward, "link": link})
        proof = pb.StartSignInRequest(link=link) if link else pb.StartSignInRequest(key=given.get("key", "").strip())
        try:
            started = await self._profiles.StartSignIn(proof)
        except RecalldError as error:
            return render("sign_in.html", {"next": onward, "error": error.message}, status_of(error))
        response = RedirectResponse(onward, 303)
        # Lax, so that an app which sends the user here for consent finds them signed in.
        response.set_cookie(
            self._cookie_name(request),
            started.token,
            max_age=started.expires_at.seconds - int(time.time()),
            secure=self._is_https(request),
            httponly=True,
            samesite="lax",
        )
        return response

    async def _sign_out(self, request: Request, visitor: Visitor) -> Response:
        name = self._cookie_name(request)
        await self._profiles.EndSignIn(pb.EndSignInRequest(token=request.cookies[name]))
        response = RedirectResponse(SIGN_IN, 303)
        response.delete_cookie(name, secure=self._is_https(request), httponly=True)
        return response

    def _is_https(self, request: Request) -> bool:
        """TLS ends before the gateway, so the public URL or the proxy has to say."""
        is_public = self._public_url.rstrip("/") == f"https://{request.url.netloc.lower()}"
        return is_public or request.headers.get("x-forwarded-proto") == "https"

    def _cookie_name(self, request: Request) -> str:
        # Cookies ignore ports, and two installations may share a host. `__Host-` keeps sibling domains out.
        return "__Host-recalld" if self._is_https(request) else f"recalld-{request.url.port or 80}"


async def _read_form(request: Request) -> QueryParams:
    body = (await read_body(request)).decode(errors="replace")
    if body.count("&") >= _MAX_FIELDS:
        raise too_large("form", _MAX_FIELDS, "fields")
    return QueryParams(list(with_line_breaks(parse_qsl(body, keep_blank_values=True))))
