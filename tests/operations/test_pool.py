import asyncio

import asyncpg
import pytest

from recalld.errors import RecalldError
from recalld_core import pool
from recalld_core.database import Database
from recalld_core.settings import Settings
from tests.support.waiting import eventually


async def test_a_pool_shrinks_after_a_burst_and_keeps_the_connections_of_a_prompt(cluster, monkeypatch):
    monkeypatch.setattr(pool, "_SPARE_SECONDS", 0.05)
    connections = pool.Pool(cluster.postgres_url, "public", 6)

    async def lent(count):
        held = {await connections.take() for _ in range(count)}
        for connection in held:
            connections.give_back(connection)
        return held

    in_burst = await lent(6)

    async def shrunk():
        return sum(not connection.is_closed() for connection in in_burst) <= 2

    await eventually(shrunk)
    await asyncio.sleep(0.3)
    assert await lent(2) < in_burst
    connections.close()


async def test_a_full_pool_makes_callers_wait_and_never_lends_an_open_transaction(cluster):
    connections = pool.Pool(cluster.postgres_url, "public", 1)
    first = await connections.take()
    await first.execute("BEGIN")
    gone, waiting = (asyncio.create_task(connections.take()) for _ in range(2))
    await asyncio.sleep(0.05)
    assert not waiting.done()
    gone.cancel()
    connections.give_back(first)
    second = await waiting
    assert first.is_closed()
    assert await second.fetchval("SELECT 1") == 1
    connections.close()
    assert second.is_closed()


async def test_a_newer_replicas_migration_costs_a_running_one_no_more_than_a_retry(cluster):
    database = Database(Settings(postgres_url=cluster.postgres_url), "notes")
    newer = await asyncpg.connect(cluster.postgres_url)
    await newer.execute("CREATE SCHEMA recalld_notes; CREATE TABLE recalld_notes.notes AS SELECT 1 AS old")

    async def read():
        async with database.transaction() as tx:
            return dict(await tx.connection.fetchrow("SELECT * FROM notes"))

    assert await read() == {"old": 1}
    await newer.execute("ALTER TABLE recalld_notes.notes ADD new int")
    with pytest.raises(RecalldError) as refusal:
        await read()
    assert refusal.value.transient
    assert await read() == {"old": 1, "new": None}
    await newer.close()
    database.close()
