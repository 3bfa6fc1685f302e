import pytest

from recalld.v1.keys_pb2 import FindAccountRequest
from recalld.v1.profiles_pb2 import ResolveProfileRequest
from recalld.v1.profiles_pb2_grpc import ProfilesServiceStub
from recalld_core.contract import rpcs


@pytest.fixture
async def internal(server, channel, user, agent):
    """Calls the topics service as the gateway does, in the agent's profile: `await internal("EndSession")`."""
    await agent.create_profile(name="shop", dir=str(agent.folder))
    profiles = ProfilesServiceStub(channel)
    account = await profiles.FindAccount(FindAccountRequest(name=user.account), metadata=server.operator_metadata())
    who = {"account_id": account.account_id}
    profile = await profiles.ResolveProfile(
        ResolveProfileRequest(name="shop"), metadata=server.operator_metadata(**who)
    )

    async def call(method, session="one", **fields):
        rpc = rpcs()[f"/recalld.v1.TopicsService/{method}"]
        send = channel.unary_unary(rpc.path, rpc.request_type.SerializeToString, rpc.response_type.FromString)
        metadata = server.operator_metadata(**who, profile_id=profile.id, session_id=session)
        return await send(rpc.request_type(**fields), metadata=metadata)

    return call
