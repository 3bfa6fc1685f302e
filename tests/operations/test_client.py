import asyncio
import json
import subprocess
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health, health_pb2_grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest

from recalld import MAX_MESSAGE_BYTES
from recalld.client import Client
from recalld.errors import RecalldError
from recalld.transport import REQUEST_ID_HEADER, open_channel
from recalld.v1.actions_pb2 import LogActionRequest
from recalld.v1.keys_pb2 import CreateKeyRequest
from recalld.v1.kv_pb2 import AppendValueRequest, GetValueRequest, SetValueRequest
from recalld.v1.memory_pb2 import ListFactsRequest
from recalld.v1.profiles_pb2 import CreateProfileRequest
from recalld.v1.profiles_pb2_grpc import ProfilesServiceStub
from tests.support.cluster import free_ports

EXAMPLE = Path(__file__).parents[2] / "docs/examples/grpc_client.py"
KEY = {"namespace": "notes", "key": "list"}
SAME_ID = ((REQUEST_ID_HEADER, "2f1c6a52-6f0e-4a55-9d4b-0c1a7d3b9e10"),)


async def refusal(call):
    with pytest.raises(RecalldError) as raised:
        await call
    return raised.value


async def items(client):
    return json.loads((await client.profiles.GetValue(GetValueRequest(**KEY))).value)


async def test_the_example_remembers_and_recalls(server):
    environment = server.env | {"RECALLD_KEY": await server.new_key()}
    for _ in range(2):
        printed = subprocess.check_output([sys.executable, EXAMPLE, server.grpc], env=environment, text=True)
        assert printed.partition(" ")[2] == "The staging database listens on port 6433.\n"


def test_the_client_imports_nothing_of_the_server():
    code = "import sys, recalld.client; print([m for m in sys.modules if m.startswith(('recalld_', 'asyncpg'))])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


async def test_a_wrong_key_and_a_missing_server_are_clear_errors(server):
    async with Client(server.grpc, "wrong", profile="shop") as client:
        assert (await refusal(client.memory.ListFacts(ListFactsRequest()))).code == "UNAUTHENTICATED"
    address = f"127.0.0.1:{free_ports(1)[0]}"
    async with Client(address, "key") as client:
        error = await refusal(client.memory.ListFacts(ListFactsRequest()))
    assert error.transient
    assert address in error.message


async def test_a_call_takes_none_for_its_options_as_in_grpc(server, new_client):
    client = await new_client(server)
    assert not (await client.memory.ListFacts(ListFactsRequest(), metadata=None, timeout=None)).facts


async def test_a_call_too_large_for_grpc_is_refused_for_good_with_the_limit(server, new_client):
    client = await new_client(server)
    error = await refusal(client.profiles.SetValue(SetValueRequest(**KEY, value="1" * MAX_MESSAGE_BYTES)))
    assert (error.code, error.details) == ("TOO_LARGE", {"field": "message", "limit": MAX_MESSAGE_BYTES})

    error = await refusal(client.memory.ListFacts(ListFactsRequest(), metadata=[("note", "n" * 200_000)]))
    assert (error.code, error.details) == ("TOO_LARGE", {"field": "metadata", "limit": 128 * 1024})


async def test_calls_with_one_request_id_write_once(server, new_client):
    client = await new_client(server)
    request = AppendValueRequest(**KEY, item='"once"')

    calls = [client.profiles.AppendValue(request, metadata=SAME_ID) for _ in range(12)]
    outcomes = await asyncio.gather(*calls, return_exceptions=True)

    assert sorted(getattr(outcome, "code", "OK") for outcome in outcomes) == ["ALREADY_APPLIED"] * 11 + ["OK"]
    assert await items(client) == ["once"]


async def test_a_request_id_binds_only_the_same_request_of_the_same_account(server, new_client):
    first, second = await new_client(server), await new_client(server)

    for client, item in ((first, "1"), (first, "2"), (second, "1")):
        await client.profiles.AppendValue(AppendValueRequest(**KEY, item=item), metadata=SAME_ID)

    assert (await items(first), await items(second)) == ([1, 2], [1])


async def test_a_repeat_names_the_record_that_the_first_call_made(server, new_client):
    log = (await new_client(server)).topics.LogAction
    made = await log(LogActionRequest(summary="Moved the crates."), metadata=SAME_ID)

    repeat = await refusal(log(LogActionRequest(summary="Moved the crates."), metadata=SAME_ID))

    assert (repeat.code, repeat.details) == ("ALREADY_APPLIED", {"ids": [made.action.id]})


async def test_a_repeat_is_not_mistaken_for_a_clash_with_its_own_first_attempt(server, new_client):
    create, request = (await new_client(server)).profiles.CreateProfile, CreateProfileRequest(name="garden")
    await create(request, metadata=SAME_ID)

    assert (await refusal(create(request, metadata=SAME_ID))).code == "ALREADY_APPLIED"
    assert (await refusal(create(request))).code == "ALREADY_EXISTS"


async def test_a_refused_call_can_be_sent_again_under_its_id(server, new_client):
    client = await new_client(server)
    request = AppendValueRequest(**KEY, item="1")
    await client.profiles.SetValue(SetValueRequest(**KEY, value='"no list"'))
    assert (await refusal(client.profiles.AppendValue(request, metadata=SAME_ID))).code == "INVALID_ARGUMENT"

    await client.profiles.SetValue(SetValueRequest(**KEY, value="[]"))
    await client.profiles.AppendValue(request, metadata=SAME_ID)

    assert await items(client) == [1]


async def test_receipts_expire(server, new_client):
    client = await new_client(server)
    async with server.postgres() as postgres:
        stale = "INSERT INTO recalld_profiles.receipts VALUES ('old', '{}', now() - interval '61 minutes')"
        await postgres.execute(stale)
        await client.profiles.AppendValue(AppendValueRequest(**KEY, item="1"))
        assert not await postgres.fetch("SELECT FROM recalld_profiles.receipts WHERE digest = 'old'")


async def test_a_write_of_one_statement_gets_a_receipt_too(server, user, channel):
    account = await account_id(server, user)
    metadata = (*server.operator_metadata(account_id=account), *SAME_ID)
    create = ProfilesServiceStub(channel).CreateKey
    made = await create(CreateKeyRequest(name="laptop"), metadata=metadata)

    with pytest.raises(grpc.aio.AioRpcError) as raised:
        await create(CreateKeyRequest(name="laptop"), metadata=metadata)

    assert RecalldError.from_rpc(raised.value, "recalld").details == {"ids": [made.key.id]}


async def account_id(server, user):
    async with server.postgres() as postgres:
        return await postgres.fetchval("SELECT id FROM recalld_profiles.accounts WHERE name = $1", user.account)


async def test_the_first_call_after_an_outage_finds_the_server_that_is_back(tmp_path_factory):
    address, server = f"unix:{tmp_path_factory.mktemp('s')}/", grpc.aio.server()
    health_pb2_grpc.add_HealthServicer_to_server(health.aio.HealthServicer(), server)

    async def outcome(channel):
        call = health_pb2_grpc.HealthStub(channel).Check(HealthCheckRequest())
        return (await call.code()).name

    async with AsyncExitStack() as stack:
        # Each channel is at another point of its pause between attempts to connect, which grows during the outage.
        channels = [await stack.enter_async_context(open_channel(f"{address}{n}")) for n in range(60)]
        for _ in range(6):
            assert set(await asyncio.gather(*map(outcome, channels))) == {"UNAVAILABLE"}
        for n in range(len(channels)):
            server.add_insecure_port(f"{address}{n}")
        await server.start()
        stack.push_async_callback(server.stop, 1)

        assert set(await asyncio.gather(*map(outcome, channels))) == {"OK"}
