"""Run a tool: read its arguments, find its profile, call its service and word the result."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from recalld.errors import Code, RecalldError, quoted
from recalld_core.caller import acting_as
from recalld_core.contract import Rpc, tools
from recalld_core.runtime import Runtime
from recalld_core.text import nearest
from recalld_core.wire import dumps, to_wire
from recalld_gateway.approval.elicitation import Asking, Question, QuestionError
from recalld_gateway.arguments import read_arguments
from recalld_gateway.origin import Origin

logger = logging.getLogger(__name__)


@dataclass(kw_only=True, slots=True)
class ToolCall:
    name: str
    rpc: Rpc
    request: Any
    origin: Origin
    # The `profile` argument, if any.
    profile: str
    asking: Asking
    # As they were sent, where an empty list differs from none.
    arguments: Any = None
    # Keys that the gateway adds to the service's result.
    notes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ToolResult:
    text: str
    is_error: bool = False
    # In place of a result: ask a person, then run the call again with their answer.
    question: Question | None = None

    @classmethod
    def refusal(cls, error: RecalldError) -> "ToolResult":
        # To an agent these all mean the same: try again later.
        code = Code.UNAVAILABLE if error.transient else error.code
        return cls(dumps({"error": {"code": code, "message": error.message, **error.details}}), is_error=True)


Proceed = Callable[[], Awaitable[Any]]
# What a session adds around a call. It runs as the caller, in the call's profile, and returns the response.
Step = Callable[[ToolCall, Proceed], Awaitable[Any]]
# Finds the session that a plugin's call belongs to.
Identify = Callable[[Origin], Awaitable[Origin]]


class ToolRunner:
    def __init__(self, runtime: Runtime, steps: Sequence[Step], identify: Identify | None = None) -> None:
        self._channel = runtime.channel
        self._peers = runtime.peers
        self._admission = runtime.admission
        self._steps = steps
        self._identify = identify

    async def run(self, name: str, arguments: Any, origin: Origin, asking: Asking | None = None) -> ToolResult:
        try:
            rpc = _find_tool(name, origin)
            request, profile = read_arguments(rpc, arguments)
            if self._identify:
                origin = await self._identify(origin)
            call = ToolCall(
                name=name,
                rpc=rpc,
                request=request,
                origin=origin,
                profile=profile,
                asking=asking or Asking(),
                arguments=arguments,
            )
            if "place" in request.DESCRIPTOR.fields_by_name:
                call.request.place.CopyFrom(origin.place)
            with self._admission:
                response = await self._in_profile(call)
            return ToolResult(dumps(to_wire(response) | call.notes))
        except QuestionError as stop:
            return ToolResult("", question=stop.question)
        except RecalldError as error:
            return ToolResult.refusal(error)
        except Exception:
            logger.exception("The tool %s failed", name)
            return ToolResult.refusal(
                RecalldError(Code.INTERNAL, "The gateway failed. The server's log has the cause.")
            )

    async def _in_profile(self, call: ToolCall) -> Any:
        origin = call.origin
        if call.rpc.account_wide:
            with acting_as(origin.caller):
                return await self._proceed(call, 0)
        if _follows_a_notice(call):
            someone = origin.caller_in(await origin.resolve(self._peers, call.profile))
        else:
            someone = await origin.in_profile(self._peers, call.profile)
        return await origin.act(self._peers, someone, partial(self._proceed, call, 0))

    def _proceed(self, call: ToolCall, step: int) -> Awaitable[Any]:
        if step == len(self._steps):
            return self._channel.call(call.rpc, call.request)
        return self._steps[step](call, partial(self._proceed, call, step + 1))


def _follows_a_notice(call: ToolCall) -> bool:
    """Global rules and voice reach a plugin's session even in the home folder, where other calls need a profile."""
    if "delivery_token" not in call.request.DESCRIPTOR.fields_by_name or not call.origin.place.folder:
        return False
    seen_by_a_hook = call.origin.agent_id is not None
    return bool(call.origin.caller.surface == "plugin" or seen_by_a_hook or call.request.delivery_token)


def _find_tool(name: str, origin: Origin) -> Rpc:
    def is_offered(rpc: Rpc | None) -> bool:
        return bool(rpc and rpc.tool and (not rpc.tool.human_only or origin.caller.surface in ("cli", "dashboard")))

    if is_offered(tools().get(name)):
        return tools()[name]
    [suggestion] = nearest(name, (other for other, rpc in tools().items() if is_offered(rpc)), 1)
    raise RecalldError(Code.NOT_FOUND, f"There is no tool {quoted(name)}. Did you mean `{suggestion}`?")
