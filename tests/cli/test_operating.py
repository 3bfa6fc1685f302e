import json
import uuid
from pathlib import Path

import asyncpg
import pytest

from recalld_core.settings import Settings
from tests.cli.support import until


@pytest.fixture
def operator(server, shell_of):
    return shell_of(server)


@pytest.fixture
def laptop(own_server, shell_of):
    """A machine whose own server has never run."""
    return shell_of(own_server())


def test_a_key_works_from_its_creation_until_it_is_revoked(server, operator, laptop):
    account = ("--account", uuid.uuid4().hex)
    [key] = operator.output("keys", "create", "laptop", *account).splitlines()

    laptop.output("login", f"{server.url}/mcp", stdin=f"{key}\r\n")
    laptop.remember("The staging host is heron.")
    listing = operator.output("keys", "list", *account)
    assert listing.split()[2:] == ["read-write", "laptop"]
    assert "exists" in operator.refusal("keys", "create", "laptop", *account)

    operator.output("keys", "revoke", "laptop", *account)
    until(lambda: "revoked" in laptop.run("recall", "heron").stderr)
    assert operator.output("keys", "list", *account) == ""
    assert not json.loads(laptop.output("status", "--json"))["running"]


def test_a_read_only_key_cannot_remember(server, operator, laptop):
    key = operator.output("keys", "create", "viewer", "--read-only", "--account", uuid.uuid4().hex)
    laptop.output("login", server.url, "--key", key)

    assert "read-only" in laptop.refusal("remember", "The staging host is heron.")


def test_in_a_container_the_service_key_and_port_are_enough(server, laptop):
    pod = {"RECALLD_GRPC_PORT": server.grpc.rpartition(":")[2]}

    assert "local" in laptop.output("keys", "list", **pod, RECALLD_SERVICE_KEY=server.home.service_key.read_text())
    assert "RECALLD_SERVICE_KEY" in laptop.refusal("keys", "list", **pod, RECALLD_SERVICE_KEY="wrong")


async def test_only_a_login_that_works_is_kept(server, own_server, shell_of, dead_port):
    machine, key = own_server(), await server.new_key()
    shell = shell_of(machine)
    shell.output("login", server.url, "--key", key)

    assert "unknown or revoked" in shell.refusal("login", server.url, "--key", "recalld_wrong")
    assert "cannot be reached" in shell.refusal("login", f"http://127.0.0.1:{dead_port}", "--key", key)
    assert "404" in shell.refusal("login", f"{server.url}/elsewhere", "--key", key)
    assert "not a key" in shell.refusal("login", server.url)
    assert json.loads(machine.home.login.read_text()) == {"url": server.url, "key": key}
    assert machine.home.login.stat().st_mode & 0o777 == 0o600

    machine.home.login.write_text("{")
    assert "recalld logout" in shell.refusal("recall", "heron")
    shell.output("logout")
    assert not machine.home.login.exists()


@pytest.mark.parametrize(
    ("url", "cure"),
    [("http://recalld.invalid", "--allow-http"), ("recalld.invalid", "https://"), ("https://[", "https://")],
)
def test_login_refuses_a_url_before_it_asks_for_the_key(laptop, url, cure):
    assert cure in laptop.refusal("login", url)


async def test_migrate_prepares_an_outside_database(server, laptop, dead_port):
    name = f"outside_{uuid.uuid4().hex}"
    url = server.status()["postgres"].replace("/postgres?", f"/{name}?")
    assert "does not exist" in laptop.refusal("migrate", RECALLD_POSTGRES_URL=url)
    async with server.postgres() as postgres:
        await postgres.execute(f"CREATE DATABASE {name}")

    assert "memory" in laptop.output("migrate", RECALLD_POSTGRES_URL=url)
    connection = await asyncpg.connect(url)
    assert await connection.fetchval("SELECT count(*) FROM recalld_memory.facts") == 0
    await connection.close()
    assert "cannot be reached" in laptop.refusal("migrate", RECALLD_POSTGRES_URL=f"postgresql://127.0.0.1:{dead_port}")


def test_the_machines_own_keys_can_be_chosen_revoked_and_mended(own_server, shell_of):
    server = own_server().up()
    shell, files = shell_of(server), (server.home.key, server.home.service_key)
    chosen = {"RECALLD_FIRST_KEY": "first", "RECALLD_SERVICE_KEY": "service"}

    for variable in chosen:
        assert f"{variable}: A key must be printable ASCII" in shell.refusal("up", **{variable: "clé"})
    shell.output("up", **chosen)
    assert [file.read_text() for file in files] == ["first", "service"]

    shell.output("keys", "revoke", "local", **chosen)
    replacement = server.home.key.read_text()
    assert replacement != "first"
    assert "RECALLD_FIRST_KEY is a revoked key" in shell.run("up", **chosen).stderr
    assert server.home.key.read_text() == replacement

    def is_mended_by_up():
        assert "`recalld up`" in shell.refusal("recall", "heron")
        assert "`recalld up`" in shell.refusal("keys", "list")
        assert shell.run("doctor").stdout.count("`recalld up` to mend") == 2
        shell.output("up")
        return "FAULT" not in shell.output("doctor")

    server.home.key.write_text(replacement, "utf-8-sig")
    server.home.service_key.write_bytes(b"\xff\0")
    assert is_mended_by_up()
    assert server.home.key.read_text() == replacement

    # As a revocation in the dashboard leaves it.
    server.home.key.write_text("first")
    server.home.service_key.write_text("cut-short")
    assert is_mended_by_up()

    server.down()
    server.home.key.write_text("first")
    assert shell.call("list_profiles") == {"profiles": []}


def test_doctor_passes_a_sound_server(operator):
    assert "FAULT" not in operator.output("doctor")


def test_doctor_names_each_fault_with_its_cure(laptop, dead_port):
    done = laptop.run("doctor", RECALLD_POSTGRESS_URL="x", RECALLD_PORT=str(dead_port))

    assert done.returncode == 1
    assert [line.removeprefix("FAULT ") for line in done.stdout.splitlines() if line.startswith("FAULT")] == [
        "RECALLD_POSTGRESS_URL is not a setting. Did you mean RECALLD_POSTGRES_URL?",
        f"Port {dead_port} is taken. Set RECALLD_PORT to another port, or to 0 for any free one.",
        "The local server is not running. Run `recalld up`.",
    ]
    assert "RECALLD_POOL_SIZE" in laptop.run("doctor", RECALLD_POOL_SIZE="many").stdout


def test_doctor_finds_outside_servers_that_are_down(own_server, shell_of, dead_port):
    address = f"127.0.0.1:{dead_port}"
    server = own_server(RECALLD_QDRANT_URL=f"http://{address}", RECALLD_REDIS_URL=f"redis://{address}").up()

    faults = [line for line in shell_of(server).run("doctor").stdout.splitlines() if line.startswith("FAULT")]

    assert [fault.split()[-1] for fault in faults] == ["RECALLD_REDIS_URL.", "RECALLD_QDRANT_URL."]


@pytest.mark.parametrize("url", ["localhost:5432", "postgresql://me:hunter2/x@localhost/db", "postgresql://["])
def test_a_malformed_url_is_refused_without_being_shown(laptop, url):
    refusal = laptop.refusal("migrate", RECALLD_POSTGRES_URL=url)

    assert "RECALLD_POSTGRES_URL is not a URL" in refusal
    assert "hunter2" not in refusal


def test_serve_names_what_it_lacks(server, laptop):
    outside = {"RECALLD_SERVICE_KEY": "secret", "RECALLD_REDIS_URL": server.status()["redis"]}

    assert "gateway" in laptop.refusal("serve", "memroy")
    assert "RECALLD_SERVICE_KEY" in laptop.refusal("serve", "all")
    assert "RECALLD_POSTGRES_URL" in laptop.refusal("serve", "memory", **outside)
    taken = server.grpc.rpartition(":")[2]
    assert f"{taken} is taken" in laptop.refusal("serve", "index", **outside, RECALLD_GRPC_PORT=taken)


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text(encoding="utf-8")

    assert [name for name in Settings.model_fields if f"`RECALLD_{name.upper()}`" not in page] == []
