import json
import os
import pwd
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import psutil
import pytest

from recalld_cli.local import unprivileged
from recalld_core.home import Home, default_cache
from tests.cli.support import Shell, alive, cache_with, family, until
from tests.support.installation import RECALLD, Installation

only_as_root = pytest.mark.skipif(os.geteuid() != 0 or sys.platform != "linux", reason="needs root on Linux")


def supervisors_of(server):
    mine = ["recalld_cli.local.supervisor", str(server.home.root)]
    return [process for process in psutil.process_iter(["cmdline"]) if (process.info["cmdline"] or [])[-2:] == mine]


def test_racing_ups_start_one_server_and_racing_downs_leave_nothing(own_server):
    server = own_server()
    with ThreadPoolExecutor() as pool:
        answers = {done.stdout for done in pool.map(server.run, ["up"] * 4)}
        status = server.status()
        processes = family(status["pids"])
        assert answers == {f"recalld is running at {status['url']} (gRPC {status['grpc']}).\n"}
        assert [process.pid for process in supervisors_of(server)] == [status["processes"]["supervisor"]]
        assert (status["running"], set(status["health"].values())) == (True, {"ok"})
        assert server.up().status() == status

        list(pool.map(server.run, ["down"] * 3))

    assert alive(processes) == []
    assert [server.status()[key] for key in ("running", "url", "pids")] == [False, None, []]


async def test_the_home_is_private_and_the_database_durable_whatever_the_locale(own_server):
    server = own_server(LC_ALL="xx_XX.ISO-8859-1", PGSSLMODE="require", PGPORT="1")
    server.home.root.chmod(0o755)

    def exposed():
        return [path for path in (*server.home.root.iterdir(), server.home.run) if path.stat().st_mode & 0o077]

    server.run("up", umask=0)
    assert exposed() == []
    server.down()
    # As a copy that keeps no modes leaves it. The lock is empty, so its mode does not matter.
    for path in set(server.home.root.rglob("*")) - {server.home.root / "index.lock"}:
        path.chmod(0o755 if path.is_dir() else 0o644)
    server.run("up")
    engines = [psutil.Process(server.status()["processes"][name]) for name in ("postgres", "valkey")]

    assert re.fullmatch("recalld_[A-Za-z0-9]{43}", server.home.key.read_text())
    assert exposed() == []
    assert [engine.net_connections("inet") for engine in engines] == [[], []]
    async with server.postgres() as postgres:
        shown = [await postgres.fetchval(f"SHOW {name}") for name in ("server_encoding", "fsync", "synchronous_commit")]
        assert shown == ["UTF8", "on", "on"]
        assert await postgres.fetchval("SELECT lower('ÉЖ')") == "éж"


def test_a_home_may_have_any_name(tmp_path, shell_of):
    server = Installation(tmp_path / ('é, 50% {of} it\'s "long" ' * 4), split=True)
    try:
        shell = shell_of(server.up())
        assert shell.remember("The staging host is heron.") in shell.output("recall", "heron")
    finally:
        server.down()
    assert not server.home.run.exists()


def test_a_client_starts_the_server_as_it_last_ran(own_server, shell_of, no_network):
    server = own_server(split=True, RECALLD_POOL_SIZE="3").up()
    before = server.status()
    server.down()
    bare = {name: value for name, value in server.env.items() if name not in ("RECALLD_PORT", "RECALLD_POOL_SIZE")}

    Shell(bare | no_network, shell_of(server).folder).remember("The staging host is heron.")

    after = server.status()
    assert [after[key] for key in ("split", "url", "grpc")] == [True, before["url"], before["grpc"]]
    assert psutil.Process(after["processes"]["memory"]).environ()["RECALLD_POOL_SIZE"] == "3"
    server.down()
    server.run("up")
    assert server.status()["split"] is False


def test_up_applies_a_changed_setting_but_stops_nothing_for_a_bad_one(own_server, shell_of, dead_port):
    server = own_server().up()
    shell, before = shell_of(server), server.status()

    assert f"Port {dead_port} is taken" in shell.refusal("up", RECALLD_PORT=str(dead_port))
    assert "RECALLD_POOL_SIZE" in shell.refusal("up", RECALLD_POOL_SIZE="many")
    assert "RECALLD_MODEL" in shell.refusal("up", RECALLD_MODEL="./missing")
    assert server.status() == before

    shell.output("up", RECALLD_POOL_SIZE="3")
    assert psutil.Process(server.status()["processes"]["server"]).environ()["RECALLD_POOL_SIZE"] == "3"


def test_outside_servers_take_the_place_of_the_local_ones(own_server, shell_of):
    host = own_server().up()
    outside = host.status()
    server = own_server(RECALLD_POSTGRES_URL=outside["postgres"], RECALLD_REDIS_URL=outside["redis"])
    fact = shell_of(host).remember("The staging host is heron.")

    assert server.up().status()["processes"].keys() == {"supervisor", "server"}
    assert shell_of(server).call("fact_get", id=fact)["fact"]["content"] == "The staging host is heron."


@pytest.mark.usefixtures("filled_cache")
def test_a_failed_first_start_says_why_and_the_next_succeeds(own_server, shell_of, tmp_path, no_network, dead_port):
    server = own_server(RECALLD_CACHE=cache_with(tmp_path / "cache", "models", "programs/postgresql-18"))
    shell = shell_of(server)

    assert "Could not fetch valkey-server" in shell.refusal("up", **no_network)
    assert "RECALLD_HOME" in shell.refusal("up", RECALLD_HOME=os.devnull)
    cache_with(tmp_path / "cache", "programs/valkey-server-9")
    assert "database cannot be reached" in shell.refusal("up", RECALLD_POSTGRES_URL=f"postgres://127.0.0.1:{dead_port}")
    assert server.status()["pids"] == []

    assert shell.remember("The staging host is heron.") in shell.output("recall", "heron")


@pytest.mark.usefixtures("filled_cache")
def test_a_first_start_may_be_killed_at_each_step(own_server, shell_of, tmp_path):
    server = own_server(RECALLD_CACHE=cache_with(tmp_path / "cache", "models", "programs/postgresql-18"))
    fetching, creating, starting = (
        lambda: (tmp_path / "cache/programs/valkey-server-9").exists(),
        lambda: any(server.home.postgres.glob("*/base")),
        lambda: (server.home.state / "valkey.pid").exists(),
    )
    for has_reached in (fetching, creating, starting):
        with subprocess.Popen([RECALLD, "up"], env=server.env) as up:
            until(has_reached, 600)
            up.kill()
        assert up.returncode == -signal.SIGKILL

    shell = shell_of(server.up())
    assert shell.remember("The staging host is heron.") in shell.output("recall", "heron")
    assert len(supervisors_of(server)) == 1


def test_a_newer_recalld_backs_up_and_restarts_an_older_server(own_server, shell_of):
    server = own_server().up()
    shell, old = shell_of(server), family(server.status()["pids"])
    fact = shell.remember("The staging host is heron.")
    record = server.home.state / "launch.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"version": "0.0.9"}))

    assert fact in shell.output("recall", "heron")

    assert alive(old) == []
    assert [server.status()[key] for key in ("version", "url")] == [version("recalld"), server.url]
    [backup] = server.home.backups.glob("recalld-0.0.9-*.dump")
    pg_restore = default_cache() / "programs/postgresql-18/bin/pg_restore"
    assert b"The staging host is heron." in subprocess.check_output([pg_restore, "--file=-", backup])


@only_as_root
def test_as_root_postgres_is_another_user_inside_a_closed_home(own_server):
    server = own_server()
    server.home.root.chmod(0o700)

    postgres = psutil.Process(server.up().status()["processes"]["postgres"])

    assert postgres.username() == "nobody"
    assert server.home.root.stat().st_mode & 0o777 == 0o700
    assert Path(postgres.cwd()).is_relative_to(server.home.root.resolve())


@only_as_root
@pytest.mark.skipif(not shutil.which("setpriv"), reason="needs setpriv")
@pytest.mark.parametrize("withheld", ["-dac_read_search", "-dac_read_search,-dac_override,-setuid"])
def test_root_with_a_containers_few_capabilities_can_start(own_server, shell_of, withheld):
    server = own_server()
    subprocess.run(["setpriv", f"--bounding-set={withheld}", RECALLD, "up"], env=server.env, check=True)

    assert shell_of(server).remember("The staging host is heron.") in shell_of(server).output("recall", "heron")


@only_as_root
@pytest.mark.usefixtures("filled_cache")
def test_a_plain_user_gets_a_server_in_their_own_data_folder(own_server):
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        project.mkdir()
        env = own_server().env | {"HOME": folder, "RECALLD_HOME": "", "XDG_DATA_HOME": ""}

        def as_nobody(*arguments):
            # It may read the checkout and its Python, wherever root keeps them.
            command = [sys.executable, unprivileged.__file__, folder, "--", RECALLD, *arguments]
            return subprocess.run(command, env=env, cwd=project, stdout=subprocess.PIPE, text=True, check=True).stdout

        try:
            as_nobody("remember", "The staging host is heron.")
            assert "heron" in as_nobody("recall", "staging")
            status = json.loads(as_nobody("status", "--json"))
            assert status["home"] == f"{folder}/.local/share/recalld"
            assert {process.username() for process in family(status["pids"])} == {"nobody"}
        finally:
            as_nobody("down")


@only_as_root
def test_a_socket_folder_that_another_user_made_is_not_used(tmp_path):
    root = tmp_path / ("long" * 30)
    taken = Home(root).run
    taken.mkdir()
    try:
        assert Home(root).run == taken
        os.chown(taken, pwd.getpwnam("nobody").pw_uid, -1)
        assert Home(root).run != taken
    finally:
        taken.rmdir()
