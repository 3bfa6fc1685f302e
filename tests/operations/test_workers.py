import asyncio
from collections import Counter
from contextlib import AsyncExitStack

from recalld_core.caller import Caller, acting_as
from recalld_core.outbox import Outbox
from recalld_core.runtime import Runtime
from recalld_core.settings import Settings
from tests.support.waiting import eventually


async def test_two_replicas_deliver_each_entry_once_past_one_that_always_fails(cluster):
    delivered = Counter()
    ids = [f"record_{number}" for number in range(100)]

    async def deliver(tx, batch):
        await asyncio.sleep(0.01)
        if ids[0] in batch:
            raise ValueError
        delivered.update(batch)

    async with AsyncExitStack() as replicas:
        for _ in range(2):
            runtime = await replicas.enter_async_context(Runtime(Settings(postgres_url=cluster.postgres_url)))
            database = await runtime.open_database("memory")
            outbox = Outbox(database, "task", deliver, batch=8)
            runtime.keep_running(outbox.work)
        with acting_as(Caller(account_id="account")):
            async with database.transaction() as tx:
                await outbox.add(tx, ids, background=True)
            assert not await outbox.flush(ids[:1])

        async def only_the_failing_one_is_left():
            async with cluster.connection() as postgres:
                return await postgres.fetchval("SELECT array_agg(record_id) FROM recalld_memory.outbox") == ids[:1]

        await eventually(only_the_failing_one_is_left)

    assert delivered == Counter(ids[1:])


async def test_a_short_job_shares_the_worker_with_a_long_one_that_came_first(cluster):
    delivered = []
    jobs = {"long": [f"long_{number}" for number in range(40)], "short": [f"short_{number}" for number in range(4)]}

    async def deliver(tx, batch):
        delivered.extend(batch)

    async def all_are_delivered():
        return len(delivered) == 44

    async with Runtime(Settings(postgres_url=cluster.postgres_url)) as runtime:
        database = await runtime.open_database("memory")
        outbox = Outbox(database, "shared", deliver, batch=2)
        for account, ids in jobs.items():
            with acting_as(Caller(account_id=account)):
                async with database.transaction() as tx:
                    await outbox.add(tx, ids, background=True)
        runtime.keep_running(outbox.work)
        await eventually(all_are_delivered)

    assert set(delivered[:8]) == {*jobs["short"], *jobs["long"][:4]}


async def test_background_work_starts_again_after_any_error():
    errors, done = [KeyError(), TimeoutError()], asyncio.Event()

    async def work():
        if errors:
            raise errors.pop()
        done.set()

    async with Runtime(Settings()) as runtime:
        runtime.keep_running(work)
        await asyncio.wait_for(done.wait(), 60)
