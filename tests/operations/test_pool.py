import asyncio

from recalld_core import pool
from tests.support.waiting import eventually


async def test_a_pool_shrinks_after_a_burst_and_keeps_the_connections_of_a_prompt(cluster, monkeypatch):
    monkeypatch.setattr(pool, "_SPARE_SECONDS", 0.05)
    connections = await pool.Pool(cluster.postgres_url, "public", 6)

    async def backends(count):
        held = [await connections.acquire() for _ in range(count)]
        pids = {connection.get_server_pid() for connection in held}
        await asyncio.gather(*map(connections.release, held))
        return pids

    async def shrunk():
        return connections.get_size() <= 2

    in_burst = await backends(6)
    await eventually(shrunk)
    await asyncio.sleep(0.3)
    assert await backends(2) < in_burst
    await connections.close()
