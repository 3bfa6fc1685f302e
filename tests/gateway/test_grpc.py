import grpc
import pytest
from google.protobuf.field_mask_pb2 import FieldMask
from grpc_health.v1 import health_pb2, health_pb2_grpc

from recalld.errors import RecalldError
from recalld.v1 import memory_pb2, recall_pb2
from recalld.v1.memory_pb2_grpc import MemoryServiceStub
from recalld.v1.recall_pb2_grpc import RecallServiceStub
from recalld_core.auth import CALLER_HEADER
from recalld_core.contract import rpcs


@pytest.fixture
async def metadata(user, agent):
    await agent.create_profile(name="café")
    return ("authorization", f"Bearer {user.key}"), ("recalld-profile", "caf%C3%A9")


async def refusal(call):
    with pytest.raises(grpc.aio.AioRpcError) as raised:
        await call
    return raised.value.code().name, RecalldError.from_rpc(raised.value, "recalld")


def empty_call(channel, rpc, metadata):
    return channel.unary_unary(rpc.path)(b"", metadata=metadata)


async def test_a_grpc_client_and_an_agent_share_one_memory(agent, channel, metadata):
    memory = MemoryServiceStub(channel)
    request = memory_pb2.AddFactRequest(content="The staging host is heron.", tags=["ops"])
    fact = (await memory.AddFact(request, metadata=metadata)).fact

    found = await RecallServiceStub(channel).Recall(recall_pb2.RecallRequest(query="staging"), metadata=metadata)
    assert [hit.id for hit in found.hits] == await agent.recalled("staging", profile="café") == [fact.id]

    edit = memory_pb2.UpdateFactRequest(id=fact.id, kind=memory_pb2.FACT_KIND_ENTITY)
    assert (await memory.UpdateFact(edit, metadata=metadata)).fact.tags == ["ops"]
    edit = memory_pb2.UpdateFactRequest(id=fact.id, update_mask=FieldMask(paths=["tags", "content"]))
    edited = (await memory.UpdateFact(edit, metadata=metadata)).fact
    assert (edited.tags, edited.content, edited.kind) == ([], fact.content, memory_pb2.FACT_KIND_ENTITY)


async def test_errors_carry_a_status_a_reason_and_details(channel, metadata):
    add = MemoryServiceStub(channel).AddFact

    status, error = await refusal(add(memory_pb2.AddFactRequest(content="x" * 8001), metadata=metadata))
    assert (status, error.code, error.details) == ("INVALID_ARGUMENT", "TOO_LARGE", {"field": "content", "limit": 8000})
    for request in (memory_pb2.AddFactRequest(content="x", kind=99), memory_pb2.AddFactRequest(content="x\0")):
        assert (await refusal(add(request, metadata=metadata)))[0] == "INVALID_ARGUMENT"
    status, error = await refusal(add(memory_pb2.AddFactRequest(content="x"), metadata=metadata[:1]))
    assert (status, error.code, error.details) == ("FAILED_PRECONDITION", "PROFILE_REQUIRED", {"profiles": ["café"]})


async def test_every_rpc_needs_a_key(channel):
    for rpc in rpcs().values():
        assert (await refusal(empty_call(channel, rpc, ())))[0] == "UNAUTHENTICATED", rpc.path
    assert (await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())).status == 1


async def test_a_read_only_key_is_refused_every_write(server, user, channel, metadata):
    key = await server.new_key(user.account, read_only=True)

    for rpc in rpcs().values():
        if not rpc.read_only:
            call = empty_call(channel, rpc, (("authorization", f"Bearer {key}"), metadata[1]))
            assert (await refusal(call))[0] == "PERMISSION_DENIED", rpc.path


async def test_a_key_reaches_no_internal_call_and_cannot_claim_another_caller(server, channel, metadata):
    for rpc in rpcs().values():
        if rpc.internal:
            assert (await refusal(empty_call(channel, rpc, metadata)))[0] == "PERMISSION_DENIED", rpc.path

    claim = dict(server.operator_metadata(account_id="account_other", profile_id="profile_other"))[CALLER_HEADER]
    memory = MemoryServiceStub(channel)
    added = await memory.AddFact(
        memory_pb2.AddFactRequest(content="Mine."), metadata=(*metadata, (CALLER_HEADER, claim))
    )
    assert (await memory.ListFacts(memory_pb2.ListFactsRequest(), metadata=metadata)).facts == [added.fact]
