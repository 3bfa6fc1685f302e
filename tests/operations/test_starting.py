import socket
import subprocess

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest
from grpc_reflection.v1alpha.reflection_pb2_grpc import ServerReflectionStub

from recalld_core.migrate import migrations_of
from tests.support.installation import RECALLD
from tests.support.waiting import eventually

APPLIED = "SELECT name FROM recalld_profiles.migrations"


async def health(pod, service=""):
    async with grpc.aio.insecure_channel(pod.grpc) as channel:
        answer = await HealthStub(channel).Check(HealthCheckRequest(service=service))
    return HealthCheckResponse.ServingStatus.Name(answer.status)


async def is_alive(pod):
    return (await pod.get("/livez"))[0] == 200


def last_words(cluster, part, **settings):
    environment = cluster.env | cluster.settings | {"RECALLD_HOME": str(cluster.home.root)} | settings
    done = subprocess.run([RECALLD, "serve", part], env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    return line


async def test_a_service_waits_for_postgres_and_is_ready_only_with_it(bare_cluster):
    pod, leaver = bare_cluster.add("profiles"), bare_cluster.add("profiles")

    async def both_wait():
        return all("Waiting for Postgres" in each.log.read_text() for each in (pod, leaver))

    await eventually(both_wait)
    assert (await is_alive(pod), (await pod.get("/readyz"))[0]) == (True, 503)
    await leaver.stop()

    await bare_cluster.revive_postgres()
    await pod.ready()
    assert await health(pod) == await health(pod, "recalld.v1.ProfilesService") == "SERVING"

    async def is_unready():
        return await health(pod) == "NOT_SERVING"

    await bare_cluster.stop_postgres()
    await eventually(is_unready)
    assert (await health(pod, "liveness"), await is_alive(pod)) == ("SERVING", True)
    await bare_cluster.revive_postgres()
    await pod.ready()


async def test_reflection_describes_the_services(channel):
    requests = [
        ServerReflectionRequest(list_services=""),
        ServerReflectionRequest(file_containing_symbol="recalld.v1.MemoryService"),
    ]
    listed, described = [answer async for answer in ServerReflectionStub(channel).ServerReflectionInfo(iter(requests))]

    assert "recalld.v1.MemoryService" in {service.name for service in listed.list_services_response.service}
    assert b"AddFact" in described.file_descriptor_response.file_descriptor_proto[0]


async def test_a_fault_at_the_start_is_one_line_that_names_the_cure(cluster, tmp_path):
    (junk := tmp_path / "junk.pem").write_text("junk")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        faults = [
            ("profiles", "RECALLD_POSTGRES_URL", "", {}),
            ("profiles", "RECALLD_POSTGRES_URL", "mysql://db", {}),
            ("profiles", "RECALLD_POSTGRES_URL", f"postgresql:///x?host={tmp_path}", {"RECALLD_POSTGRES_WAIT": "0"}),
            ("profiles", "RECALLD_SERVICE_KEY", "", {}),
            ("profiles", "RECALLD_TLS_CERT", str(junk), {"RECALLD_TLS_KEY": str(junk)}),
            ("profiles", "RECALLD_TLS_CERT", str(tmp_path / "absent.pem"), {}),
            ("profiles", "RECALLD_METRICS_PORT", str(taken.getsockname()[1]), {}),
            ("memory", "RECALLD_SERVICE_ADDRESS", "", {}),
            ("index", "RECALLD_MODEL", str(tmp_path), {}),
            ("gateway", "RECALLD_PORT", str(taken.getsockname()[1]), {}),
        ]
        for part, setting, value, others in faults:
            assert setting in last_words(cluster, part, **{setting: value}, **others)


async def test_replicas_migrate_together_and_refuse_a_newer_schema(cluster):
    for _ in range(3):
        cluster.add("profiles")
    await cluster.all_ready()

    async with cluster.connection() as postgres:
        assert {row["name"] for row in await postgres.fetch(APPLIED)} == migrations_of("profiles").keys()
        await postgres.execute("INSERT INTO recalld_profiles.migrations (name) VALUES ('profiles/9999_later.sql')")
    assert "Upgrade recalld" in last_words(cluster, "profiles")


@pytest.mark.parametrize("victim", ["service", "postgres"])
async def test_an_interrupted_migration_finishes_on_the_next_start(cluster, victim):
    async with cluster.connection() as blocker, cluster.connection() as watcher:
        # The migration gets as far as its own tables, after the core's, and there waits for this one's name.
        await blocker.execute("CREATE SCHEMA recalld_profiles")
        await blocker.execute("BEGIN; CREATE TABLE recalld_profiles.profiles ()")
        pod = cluster.add("profiles")
        await eventually(lambda: watcher.fetch("SELECT FROM pg_stat_activity WHERE wait_event = 'transactionid'"))
        await (pod if victim == "service" else cluster.postgres).kill()

    await cluster.revive_postgres()
    await (pod.start() if victim == "service" else pod).ready()
    async with cluster.connection() as postgres:
        assert {row["name"] for row in await postgres.fetch(APPLIED)} == migrations_of("profiles").keys()
