"""Compaction changes nothing that a caller can see, whatever is written or killed meanwhile."""

import asyncio
import random
import shutil
import sys
from contextlib import asynccontextmanager, suppress

import numpy as np
import pytest

from recalld.errors import RecalldError
from recalld_index.edge import adapter
from recalld_index.edge.child import Child
from recalld_index.store import ByMeaning, ByTerms, Changes, Layout, Lookup, Point, Selection
from tests.index.support import engines
from tests.support.waiting import eventually

DIMENSIONS = 64
KEYS = range(0, 1 << 62, 1 << 54)
EVERYTHING = Selection(())
AXES = [Lookup(ByMeaning(axis.tolist()), EVERYTHING, len(KEYS)) for axis in np.eye(DIMENSIONS)[:3]]
TERMS = [Lookup(ByTerms({term: 1.0}, "me"), EVERYTHING, len(KEYS)) for term in range(5)]


class Model:
    """Random changes, and what the store must hold after them."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.points = {}

    def change(self):
        chance = self.chance
        keys = chance.sample(KEYS, 4)
        points = [self._point(key) for key in keys[:2]]
        changes = Changes(points, [(keys[2], {"position": chance.randrange(10**6)})], keys[3:])
        self.points.update((point.key, point) for point in points)
        if changed := self.points.get(keys[2]):
            payload = changed.payload | changes.payloads[0][1]
            self.points[keys[2]] = Point(changed.key, payload, changed.terms, changed.vectors)
        self.points.pop(keys[3], None)
        return changes

    def _point(self, key):
        chance = self.chance
        payload = {"id": str(key), "owner": "me", "type": "1", "position": 0, "digest": chance.randbytes(8).hex()}
        vectors = np.array([chance.gauss() for _ in range(chance.randrange(3) * DIMENSIONS)]).reshape(-1, DIMENSIONS)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return Point(key, payload, dict.fromkeys(chance.sample(range(5), chance.randrange(3)), 1.0), vectors.tolist())

    async def check(self, store):
        points = self.points
        assert await store.payloads(KEYS) == {key: point.payload for key, point in points.items()}
        found = await scores(store)
        for axis in range(len(AXES)):
            best = {key: max(v[axis] for v in point.vectors) for key, point in points.items() if point.vectors}
            assert found[axis] == pytest.approx(best, abs=0.02)
        for term, hits in enumerate(found[len(AXES) :]):
            assert hits.keys() == {key for key, point in points.items() if term in point.terms}


async def scores(store):
    return [{card.key: score for card, score in hits} for hits in await store.search([*AXES, *TERMS])]


@asynccontextmanager
async def opened(home):
    store = adapter.EdgeStore(home / "index", Layout("scheme", DIMENSIONS))
    try:
        yield store, await store.generation()
    finally:
        await store.close()


def shards(home):
    return {path.name for path in home.glob("index/shard*")}


async def compacted(home, before):
    async def only_a_new_shard_is_left():
        return len(now := shards(home)) == 1 and now != before and len(engines(home)) == 1

    await eventually(only_a_new_shard_is_left)


async def make_waste(store):
    await store.apply(Changes(removed=range(1, 2000)))


@pytest.mark.parametrize("seed", range(2))
async def test_the_contents_follow_the_model_through_compactions_with_no_idle_moment(tmp_path, seed):
    model = Model(seed)
    async with opened(tmp_path) as (store, generation):
        [first], seen = shards(tmp_path), set()

        async def write():
            while len(seen - shards(tmp_path)) < 3:
                await store.apply(model.change())
                seen.update(shards(tmp_path))

        async def search():
            while len(seen - shards(tmp_path)) < 3:
                await store.search(AXES[:1])

        async with asyncio.timeout(300):
            await asyncio.gather(write(), write(), search())
        assert first not in shards(tmp_path)
        await model.check(store)
        assert await store.generation() == generation
    async with opened(tmp_path) as (store, reopened):
        assert reopened == generation
        await model.check(store)


async def test_scores_stay_the_same_however_often_points_are_copied(tmp_path):
    model = Model(0)
    async with opened(tmp_path) as (store, _):
        for _ in range(100):
            await store.apply(model.change())
        original = await scores(store)
        for _ in range(3):
            before = shards(tmp_path)
            await make_waste(store)
            await compacted(tmp_path, before)
        assert await scores(store) == [pytest.approx(hits, abs=1e-5) for hits in original]


async def test_overwrites_count_as_waste_across_a_restart(tmp_path):
    point = Point(1, {}, {}, np.eye(DIMENSIONS)[:1].tolist())
    async with opened(tmp_path) as (store, _):
        for _ in range(600):
            await store.apply(Changes([point]))
    before = shards(tmp_path)
    async with opened(tmp_path) as (store, _):
        for _ in range(600):
            await store.apply(Changes([point]))
        await compacted(tmp_path, before)


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
async def test_the_log_and_the_empty_pages_of_a_loaded_shard_stay_out_of_memory(tmp_path):
    def mapped(part):
        [engine] = engines(tmp_path)
        return sum(area.rss for area in engine.memory_maps() if str(tmp_path) in area.path and part in area.path)

    async with opened(tmp_path) as (store, _):
        # Over 8 MiB of log.
        for key in range(1024):
            await store.apply(Changes([Point(key, {"bag": "x" * 8192}, {}, np.eye(DIMENSIONS)[:1].tolist())]))
        assert mapped("/wal/") < 4 << 20
    async with opened(tmp_path):
        assert mapped("/segments/") < 4 << 20


@pytest.mark.parametrize("victim", ["old", "heir", "both"])
@pytest.mark.parametrize("step", ["take_slice", "retire", "take_over"])
async def test_a_kill_at_any_step_loses_nothing_and_leaves_one_shard(tmp_path, monkeypatch, step, victim):
    model, killed, call = Model(1), asyncio.Event(), Child.call

    def call_then_kill(child, method, *arguments):
        def kill(_):
            for process in engines(tmp_path):
                if victim in ("both", "heir" if "heir" in process.cmdline() else "old"):
                    process.kill()

        answer = call(child, method, *arguments)
        if method == step and not killed.is_set():
            killed.set()
            answer.add_done_callback(kill)
        return answer

    monkeypatch.setattr(Child, "call", call_then_kill)
    monkeypatch.setattr(adapter, "_RETRY_SECONDS", 0)
    async with opened(tmp_path) as (store, generation):

        async def write(changes):
            """As an outbox does: again, until it is acknowledged."""
            while True:
                with suppress(RecalldError):
                    return await store.apply(changes)
                await asyncio.sleep(0.01)

        before = shards(tmp_path)
        async with asyncio.timeout(300):
            while not killed.is_set() or before & shards(tmp_path):
                await write(model.change())
            await write(model.change())
        await compacted(tmp_path, before)
        await model.check(store)
        assert await store.generation() == generation


async def test_a_cancellation_that_comes_as_the_process_ends_is_not_dropped(tmp_path):
    """The supervisor waits for a compaction that it has cancelled, before it starts the index again."""
    with (tmp_path / "lock").open("w") as lock:
        child = await Child.start(lock.fileno(), (str(tmp_path / "index"), "scheme", str(DIMENSIONS)))
    await child.stop()
    stopping = asyncio.create_task(child.stop())
    await asyncio.sleep(0)

    cancelled = stopping.cancel()

    await asyncio.wait([stopping])
    assert stopping.cancelled() == cancelled


@pytest.mark.parametrize("step", ["settle", "retire", "take_over"])
async def test_the_generation_changes_if_the_heirs_files_are_lost(tmp_path, monkeypatch, step):
    call, lost = Child.call, asyncio.Event()

    def lose(_):
        for name in shards(tmp_path) - before:
            shutil.rmtree(tmp_path / "index" / name)
        lost.set()

    def call_then_lose(child, method, *arguments):
        answer = call(child, method, *arguments)
        if method == step:
            answer.add_done_callback(lose)
        return answer

    async def started_over():
        return await store.generation() != generation

    monkeypatch.setattr(Child, "call", call_then_lose)
    async with opened(tmp_path) as (store, generation):
        await store.apply(Model(3).change())
        before = shards(tmp_path)
        await make_waste(store)
        await asyncio.wait_for(lost.wait(), 300)
        await eventually(started_over)


async def test_a_reset_in_the_middle_brings_nothing_back(tmp_path, monkeypatch):
    model, call, reset = Model(2), Child.call, asyncio.Future()

    def reset_before_last_slices(child, method, *arguments):
        if method == "settle":
            reset.set_result(call(store._child, "reset"))
        return call(child, method, *arguments)

    async with opened(tmp_path) as (store, _):
        await store.apply(model.change())
        before = shards(tmp_path)
        monkeypatch.setattr(Child, "call", reset_before_last_slices)
        await make_waste(store)
        generation = await (await reset)
        await compacted(tmp_path, before)
        assert await store.payloads(KEYS) == {}
        assert await store.generation() == generation
