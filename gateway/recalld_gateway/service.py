"""Put the gateway together."""

from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from recalld.errors import RecalldError
from recalld_core.runtime import Runtime
from recalld_gateway.approval.answers import Answers
from recalld_gateway.approval.step import ApprovalStep
from recalld_gateway.dashboard.routes import dashboard_routes
from recalld_gateway.listening import serve_http
from recalld_gateway.local_api import LocalApi
from recalld_gateway.redis_link import RedisLink
from recalld_gateway.sdk_routes import SdkRoutes
from recalld_gateway.sessions.hook_api import HookApi
from recalld_gateway.sessions.hooks import Hooks
from recalld_gateway.tool_calls import Step, ToolRunner
from recalld_gateway.topic_mode import TopicFiling
from recalld_gateway.transfer.api import TransferApi
from recalld_gateway.web import HEALTH_PATH, LOOPBACK_HOSTS, SameSiteOnly, refusal


async def start(runtime: Runtime) -> None:
    settings = runtime.settings
    hosts = [*LOOPBACK_HOSTS, *settings.allowed_hosts, urlsplit(settings.public_url).hostname]
    app = SameSiteOnly(await build_app(runtime), filter(None, hosts))
    await runtime.enter_async_context(serve_http(app, runtime))


async def build_app(runtime: Runtime) -> Starlette:
    settings = runtime.settings
    redis = RedisLink(settings)
    runtime.push_async_callback(redis.close)
    answers = Answers(redis)
    hooks = Hooks(runtime, redis)
    transfers = TransferApi(runtime)
    steps: list[Step] = [
        ApprovalStep(settings.service_key.get_secret_value()),
        TopicFiling(runtime.peers),
        hooks.delivery.step,
        transfers.step,
    ]
    runner = ToolRunner(runtime, steps, hooks.delivery.identify)

    routes = [
        *LocalApi(runner, runtime.authenticator, answers).routes(),
        *dashboard_routes(runtime, hooks),
        Route("/api/transfer/{step}", transfers.call, methods=["POST"]),
        *HookApi(runtime, hooks).routes(),
        *await SdkRoutes(runtime, runner, answers).routes(),
        Route(HEALTH_PATH, _health),
    ]
    return Starlette(routes=routes, exception_handlers={RecalldError: _refuse, ClientDisconnect: _let_go})


async def _health(request: Request) -> Response:
    return PlainTextResponse("ok")


async def _refuse(request: Request, error: Exception) -> Response:
    assert isinstance(error, RecalldError)
    return refusal(error)


async def _let_go(request: Request, error: Exception) -> Response:
    """A client that gives up is no fault for the log."""
    return Response(status_code=400)
