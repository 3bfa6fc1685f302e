"""A kept connection that died while it was idle costs no call."""

import asyncio
import os
import signal

from recalld_core import pool


async def kept(connections):
    """The server's processes behind the two connections that a pool keeps."""
    held = [await connections.take() for _ in range(2)]
    pids = {await connection.fetchval("SELECT pg_backend_pid()") for connection in held}
    for connection in held:
        connections.give_back(connection)
    return pids


async def test_connections_are_replaced_after_a_restart_of_postgres(cluster):
    connections = pool.Pool(cluster.postgres_url, "public", 2)
    before = await kept(connections)
    await cluster.stop_postgres()
    await cluster.revive_postgres()
    assert not before & await kept(connections)
    connections.close()


async def test_connections_that_went_silent_are_replaced(cluster, monkeypatch):
    monkeypatch.setattr(pool, "_TRUSTED_SECONDS", 0)
    connections = pool.Pool(cluster.postgres_url, "public", 2)
    before = await kept(connections)
    # As after a failover, or a firewall's timeout: the socket stays open, and nothing answers.
    for pid in before:
        os.kill(pid, signal.SIGSTOP)
    try:
        assert not before & await asyncio.wait_for(kept(connections), 60)
    finally:
        for pid in before:
            os.kill(pid, signal.SIGCONT)
        connections.close()
