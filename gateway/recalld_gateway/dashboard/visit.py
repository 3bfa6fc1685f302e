"""One request for a page: who asks, in which profile, and the calls that the page makes for them."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any
from urllib.parse import quote, urlencode

from starlette.requests import Request

from recalld.v1.profiles_pb2 import Profile
from recalld_core.contract import Rpc, rpcs
from recalld_core.runtime import Runtime
from recalld_core.wire import to_wire
from recalld_gateway.arguments import read_arguments
from recalld_gateway.dashboard.sign_in import HOME, Visitor
from recalld_gateway.sessions.hooks import Hooks

Json = dict[str, Any]

# In a path, this stands for the account's default profile, or for none while it has none.
ANY_PROFILE = "-"
# The parts of a query that say what the last form did.
OUTCOME_PARAMETERS = ("done", "masked", "unindexed")


@cache
def rpc_named(name: str) -> Rpc:
    [rpc] = [rpc for rpc in rpcs().values() if rpc.descriptor.name == name]
    return rpc


async def together(**calls: Awaitable[Any]) -> Json:
    return dict(zip(calls, await asyncio.gather(*calls.values()), strict=True))


@dataclass(kw_only=True)
class Visit:
    runtime: Runtime
    hooks: Hooks
    request: Request
    visitor: Visitor
    # Empty while the account has none.
    profile: Profile
    # Those that the switcher offers.
    profiles: Sequence[Profile]
    # The result of a form that is shown once, in place of a redirect.
    result: Json = field(default_factory=dict)

    @cached_property
    def address(self) -> str:
        """Where the page's forms post to. A list has a hundred of them."""
        return self.here()

    @property
    def root(self) -> str:
        return f"{HOME}/{self.profile.id or ANY_PROFILE}"

    @property
    def id(self) -> str:
        """The record that the path names."""
        return str(self.request.path_params["id"])

    def asked(self, name: str) -> str:
        return self.request.query_params.get(name, "")

    def filters(self, *names: str) -> Json:
        return {name: self.asked(name) for name in names if self.asked(name).strip()}

    def here(self, **changes: object) -> str:
        """This page's URL with some of its query changed. An empty value drops the parameter."""
        query = {**self.request.query_params, **dict.fromkeys(OUTCOME_PARAMETERS), **changes}
        kept = urlencode({name: value for name, value in query.items() if value})
        return quote(self.request.scope["path"]) + (f"?{kept}" if kept else "")

    async def read(self, name: str, /, *, hidden: Json | None = None, **arguments: Any) -> Json:
        """Call an RPC that changes nothing as a tool would, and with any fields that are `hidden` from tools."""
        rpc = rpc_named(name)
        assert rpc.read_only, f"{name} writes, so it must be an Action."
        request, _ = read_arguments(rpc, arguments)
        request.MergeFrom(rpc.request_type(**hidden or {}))
        return to_wire(await self.runtime.channel.call(rpc, request))

    async def page(self, name: str, parameter: str = "cursor", /, **arguments: Any) -> Json:
        """Read the page of a list that the query's `parameter` points to."""
        return await self.read(name, cursor=self.asked(parameter), **arguments) | {"parameter": parameter}
