"""Calls that only the gateway and the services may make."""

import grpc

from recalld_core.contract import rpcs


async def call_as(user, method, *, profile="", session="", **fields):
    """Call `Service/Method`, such as `Topics/EndSession`, in a user's account."""
    async with grpc.aio.insecure_channel(user.server.grpc) as channel:

        def send(method, who, **fields):
            rpc = rpcs()[f"/recalld.v1.{method.replace('/', 'Service/')}"]
            call = channel.unary_unary(rpc.path, rpc.request_type.SerializeToString, rpc.response_type.FromString)
            return call(rpc.request_type(**fields), metadata=user.server.operator_metadata(**who))

        who = {"account_id": (await send("Profiles/FindAccount", {}, name=user.account)).account_id}
        if profile:
            who["profile_id"] = (await send("Profiles/ResolveProfile", who, name=profile)).id
        return await send(method, who | {"session_id": session}, **fields)
