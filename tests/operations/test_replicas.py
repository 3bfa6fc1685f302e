"""Balancing, TLS and overload, with `profiles` behind a gateway."""

import asyncio
import re
import signal
import subprocess

import grpc
import httpx2
import pytest
import trustme

from recalld.client import Client
from recalld.errors import RecalldError
from recalld.v1.kv_pb2 import AppendValueRequest, DeleteValueRequest, ListNamespacesRequest, SetValueRequest
from recalld.v1.memory_pb2 import AddFactRequest
from recalld.v1.profiles_pb2 import CreateProfileRequest
from tests.support.installation import RECALLD
from tests.support.waiting import eventually

READ = ListNamespacesRequest()


async def reads_served(pod):
    counts = re.findall(
        r'_count\{code="OK",kind="server",name="\S+/ListNamespaces"} (\S+)', (await pod.get("/metrics"))[1]
    )
    return sum(map(float, counts))


async def test_calls_find_a_new_replica_and_leave_a_frozen_one(cluster, new_client):
    first = await cluster.add("profiles", RECALLD_CONNECTION_AGE="2").ready()
    await cluster.add("gateway").ready()
    client = await new_client(cluster)
    second = await cluster.add("profiles").ready()

    async def both_serve():
        await client.profiles.ListNamespaces(READ)
        return await reads_served(first) and await reads_served(second)

    await eventually(both_serve)
    second.signal_all(signal.SIGSTOP)
    for number in range(1, 7):
        request = AppendValueRequest(namespace="notes", key="list", item=str(number))
        assert (await client.profiles.AppendValue(request)).length == number

    second.signal_all(signal.SIGCONT)
    await second.ready()
    assert (await client.profiles.AppendValue(request)).length == 7


async def test_a_replica_that_thaws_does_not_replay_writes_that_another_has_done(cluster, new_client):
    _, frozen = [await cluster.add("profiles").ready() for _ in range(2)]
    await cluster.add("gateway").ready()
    client = await new_client(cluster)
    keys = [{"namespace": "notes", "key": str(number)} for number in range(40)]
    # As a service calls: these are the writes alone, with no lookup before them to meet the frozen replica first.
    async with cluster.connection() as postgres:
        account, profile = await postgres.fetchrow("SELECT account_id, id FROM recalld_profiles.profiles")
    metadata = cluster.operator_metadata(account_id=account, profile_id=profile)

    def for_each_key(method, request, **fields):
        return asyncio.gather(*(method(request(**key, **fields), metadata=metadata) for key in keys))

    await for_each_key(client.profiles.SetValue, SetValueRequest, value="0")
    frozen.signal_all(signal.SIGSTOP)
    await for_each_key(client.profiles.SetValue, SetValueRequest, value="1")
    await for_each_key(client.profiles.DeleteValue, DeleteValueRequest)
    frozen.signal_all(signal.SIGCONT)
    await frozen.ready()
    await frozen.stop()

    assert not (await client.profiles.ListNamespaces(READ)).namespaces


async def test_tls_covers_the_public_port_and_the_hop_behind_it(cluster, tmp_path):
    authority = trustme.CA()
    ca, cert, key = (tmp_path / name for name in ("ca.pem", "cert.pem", "key.pem"))
    authority.cert_pem.write_to_path(ca)

    def issue(*names):
        issued = authority.issue_cert("*.recalld.test", *names)
        issued.cert_chain_pems[0].write_to_path(cert)
        return issued.private_key_pem

    issue().write_to_path(key)
    cluster.settings |= {"RECALLD_TLS_CA": str(ca), "RECALLD_TLS_CERT": str(cert), "RECALLD_TLS_KEY": str(key)}
    profiles = await cluster.add("profiles").ready()
    gateway = await cluster.add("gateway").ready()
    secret = subprocess.check_output([RECALLD, "keys", "create", "laptop"], env=gateway.environment, text=True)
    named = cluster.settings["RECALLD_SERVICE_ADDRESS"].format(service="gateway")
    trusting = grpc.ssl_channel_credentials(ca.read_bytes())

    async def outcome(target, credentials):
        async with Client(target, secret, credentials=credentials) as client:
            try:
                return (await client.profiles.CreateProfile(CreateProfileRequest(name="shop"))).profile.name
            except RecalldError as error:
                return error.code

    assert await outcome(named, trusting) == "shop"
    assert await outcome(named, None) == await outcome(profiles.grpc, None) == "UNAVAILABLE"
    assert await outcome(gateway.grpc, trusting) == "UNAVAILABLE"
    late_key = issue(gateway.address)
    assert await outcome(named, grpc.ssl_channel_credentials(ca.read_bytes())) == "ALREADY_EXISTS"
    late_key.write_to_path(key)
    assert await outcome(gateway.grpc, grpc.ssl_channel_credentials(ca.read_bytes())) == "ALREADY_EXISTS"


async def test_overload_is_refused_while_the_calls_in_hand_go_on(cluster, new_client, new_user):
    # Room beside the calls that wait for the lock: the chat's key is checked again once its two seconds are over.
    await cluster.add("profiles", RECALLD_POOL_SIZE="30").ready()
    await cluster.add("gateway", RECALLD_MAX_CALLS="20").ready()
    client = await new_client(cluster)
    chat = await (await new_user(cluster)).chat()

    async with cluster.connection() as postgres:
        await postgres.execute("BEGIN; LOCK TABLE recalld_profiles.profiles")
        calls = []
        while not (refused := [call for call in calls if call.done()]):
            calls.append(asyncio.create_task(client.profiles.ListNamespaces(READ)))
            await asyncio.sleep(0.01)
        assert {call.exception().code for call in refused} == {"RESOURCE_EXHAUSTED"}
        assert "overloaded" in (await chat.refused("list_profiles"))["message"]

    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    assert sum(not isinstance(outcome, RecalldError) for outcome in outcomes) >= 20


async def test_requests_do_not_pile_up_behind_the_check_of_their_key(cluster):
    await cluster.add("profiles").ready()
    await cluster.add("gateway", RECALLD_MAX_CALLS="5").ready()
    headers = {"Authorization": f"Bearer {await cluster.new_key()}"}

    async with httpx2.AsyncClient(base_url=cluster.url, headers=headers, timeout=60) as http:
        async with cluster.connection() as postgres:
            await postgres.execute("BEGIN; LOCK TABLE recalld_profiles.keys")
            posts = [asyncio.create_task(http.post("/mcp", json={})) for _ in range(10)]
            first = await next(asyncio.as_completed(posts))
        await asyncio.gather(*posts)

    assert (first.status_code, "overloaded" in first.text) == (503, True)


async def test_a_flood_that_outruns_the_event_loop_is_refused_too(cluster, new_client):
    await cluster.add("profiles").ready()
    await cluster.add("gateway", RECALLD_MAX_CALLS="20").ready()
    client = await new_client(cluster)

    outcomes = await asyncio.gather(
        *(client.profiles.ListNamespaces(READ) for _ in range(1500)), return_exceptions=True
    )

    assert {getattr(outcome, "code", "OK") for outcome in outcomes} == {"OK", "RESOURCE_EXHAUSTED"}


async def test_a_burst_of_a_few_hundred_writes_is_served(server, new_client):
    client = await new_client(server)
    writes = (
        client.memory.AddFact(AddFactRequest(content=f"Shelf {n} holds crate {n}.", tags=["stock"])) for n in range(300)
    )

    assert all(added.created for added in await asyncio.gather(*writes))


async def test_a_very_long_deadline_is_cut_short(cluster):
    await cluster.add("profiles").ready()
    await cluster.add("gateway").ready()
    hasty = await cluster.add("gateway", RECALLD_CALL_TIMEOUT="0.05").ready()

    async with cluster.connection() as postgres, Client(hasty.grpc, await cluster.new_key(), profile="shop") as client:
        await postgres.execute("BEGIN; LOCK TABLE recalld_profiles.profiles")
        with pytest.raises(RecalldError) as raised:
            await asyncio.wait_for(client.profiles.ListNamespaces(READ, timeout=86_400), 60)
    assert raised.value.code == "DEADLINE_EXCEEDED"
