import shutil
import subprocess

import psutil
import pytest

from recalld_cli.local.logs import MAX_BYTES
from tests.cli.support import alive, family, kill, until
from tests.support.installation import Installation


def kill_named(server, *names):
    processes = server.status()["processes"]
    kill([psutil.Process(processes[name]) for name in names])
    return processes


@pytest.mark.parametrize(
    ("split", "victims"),
    [(False, ["server", "postgres", "valkey"]), (True, ["index", "memory", "gateway"])],
    ids=["whole", "split"],
)
def test_a_killed_child_is_restarted_on_the_same_ports(own_server, shell_of, split, victims):
    server = own_server(split=split).up()
    shell = shell_of(server)
    fact = shell.remember("The staging host is heron.")

    for victim in victims:
        before = kill_named(server, victim)
        until(lambda: server.status()["healthy"])
        after = server.status()
        assert {name for name, pid in after["processes"].items() if pid != before[name]} == {victim}
        assert (after["url"], after["grpc"]) == (server.url, server.grpc)
        until(lambda: fact in shell.run("recall", "heron").stdout)


def test_up_recovers_whichever_processes_were_killed(own_server, shell_of):
    server = own_server().up()
    shell = shell_of(server)
    fact = shell.remember("The staging host is heron.")

    for victims in (["supervisor"], ["supervisor", "postgres"], ["supervisor", "server"], ["postgres", "server"]):
        old = family(server.status()["pids"])
        kill_named(server, *victims)

        status = server.up().status()

        assert status["healthy"]
        assert fact in shell.output("recall", "heron")
        assert set(alive(old)) <= family(status["pids"])


def test_doctor_sees_orphans_and_down_stops_them(own_server, shell_of):
    server = own_server().up()
    processes = family(server.status()["pids"])
    kill_named(server, "supervisor", "valkey")

    assert "The valkey process is stopped. Run `recalld up`." in shell_of(server).run("doctor").stdout
    server.down()
    assert alive(processes) == []


def test_a_pid_that_has_passed_to_a_stranger_is_not_signalled(own_server):
    server = own_server().up()
    kill(family(server.status()["pids"]))
    stranger = subprocess.Popen(["sleep", "600"], start_new_session=True)
    try:
        for record in (*server.home.state.glob("*.pid"), server.home.postgres / "data/postmaster.pid"):
            record.write_text(str(stranger.pid) + record.read_text().lstrip("0123456789"))

        assert server.status()["pids"] == []
        server.up().down()
        assert stranger.poll() is None
    finally:
        stranger.kill()
        stranger.wait()


def test_a_copy_of_a_home_does_not_stop_the_original(own_server, tmp_path):
    server = own_server().up()
    shutil.copytree(server.home.state, tmp_path / "state")

    Installation(tmp_path).down()

    assert server.status()["healthy"]


def test_a_full_log_is_cut_and_its_end_kept(own_server):
    log = own_server().up().home.logs / "server.log"
    with log.open("r+b") as file:
        # One small write fills it, so the log cannot be cut halfway.
        file.seek(3 * MAX_BYTES)
        file.write(b"last words")

    older = log.with_suffix(".log.1")
    until(lambda: older.exists() and b"last words" in older.read_bytes())
    assert log.stat().st_size < MAX_BYTES >= older.stat().st_size


def test_deleting_the_home_ends_its_server(own_server):
    server = own_server().up()
    processes = family(server.status()["pids"])

    shutil.rmtree(server.home.root, ignore_errors=True)

    until(lambda: not alive(processes))
