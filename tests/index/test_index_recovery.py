"""The generation stays while every acknowledged record does, and changes otherwise."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from qdrant_client import AsyncQdrantClient

from recalld.errors import Code, RecalldError
from recalld_core.settings import Settings
from recalld_index import keywords
from recalld_index.edge.shard import Shard
from recalld_index.remote import RemoteStore
from recalld_index.store import ByMeaning, Changes, Layout, Lookup, OneOf, Point, Selection
from tests.index.support import IGNORE_LOCAL_MODE, Client, engines, record, running_index
from tests.index.tiny_model import write_model

pytestmark = IGNORE_LOCAL_MODE

HOST = record("host", "The staging host is heron")


async def filled(runtime):
    index = Client(runtime)
    await index.put(HOST)
    return await index.generation()


async def survived(runtime, generation):
    """Whether the record is still there. The generation must say the same, and the index must work either way."""
    index = Client(runtime)
    same = await index.generation() == generation
    assert await index.search("heron") == (["host"] if same else [])
    await index.put(HOST)
    assert await index.search("heron") == ["host"]
    return same


async def restarted(runtime):
    for _ in range(100):
        try:
            return await Client(runtime).generation()
        except RecalldError as error:
            assert error.code == Code.UNAVAILABLE  # noqa: PT017
    pytest.fail("The index did not come back.")


async def test_records_outlive_a_restart_and_their_text_is_on_no_disk(tmp_path):
    async with running_index(tmp_path) as runtime:
        generation = await filled(runtime)
    assert subprocess.run(["grep", "-r", "-q", "heron", tmp_path], check=False).returncode == 1
    async with running_index(tmp_path) as runtime:
        assert await survived(runtime, generation)


async def test_a_killed_engine_comes_back_with_every_record(tmp_path):
    async with running_index(tmp_path) as runtime:
        generation = await filled(runtime)
        for _ in range(4):
            [engine] = engines(tmp_path)
            engine.kill()
            await restarted(runtime)
            assert await survived(runtime, generation)


async def test_the_engine_exits_with_a_killed_parent(tmp_path):
    program = f"""
import asyncio, pathlib
from recalld_index.edge.adapter import EdgeStore, Layout
async def main():
    print(await EdgeStore(pathlib.Path({str(tmp_path / "index")!r}), Layout("scheme", 4)).generation(), flush=True)
    await asyncio.sleep(600)
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline()
        parent.kill()
        # The engine shares this pipe, so it ends only when the engine does.
        assert parent.communicate(timeout=60)[0] == b""


@pytest.mark.parametrize("lost", ["", "/state.json", "/shard*/segments", "/shard*/wal"])
async def test_files_deleted_under_a_running_index_start_a_generation(tmp_path, lost):
    async with running_index(tmp_path) as runtime:
        generation = await filled(runtime)
        [path] = tmp_path.glob(f"index{lost}")
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        assert not await survived(runtime, generation)


def overwrite_segments(folder):
    for path in folder.glob("shard*/segments/**/*.dat"):
        with path.open("r+b") as file:
            file.write(b"\xff" * 64)


def lose_power(folder):
    state = json.loads((folder / "state.json").read_text())
    (folder / "state.json").write_text(json.dumps(state | {"open_in": "an earlier boot"}))


def truncate_state(folder):
    (folder / "state.json").write_text('{"gener')


@pytest.mark.parametrize("harm", [shutil.rmtree, overwrite_segments, lose_power, truncate_state])
async def test_harm_to_a_stopped_index_starts_a_generation(tmp_path, harm):
    async with running_index(tmp_path) as runtime:
        generation = await filled(runtime)
    harm(tmp_path / "index")
    async with running_index(tmp_path) as runtime:
        assert not await survived(runtime, generation)


async def test_a_new_keyword_scheme_starts_a_generation(tmp_path, monkeypatch):
    async with running_index(tmp_path) as runtime:
        generation = await filled(runtime)
    monkeypatch.setattr(keywords, "SCHEME", keywords.SCHEME + 1)
    async with running_index(tmp_path) as runtime:
        assert not await survived(runtime, generation)


async def test_each_change_of_model_starts_a_generation(tmp_path):
    generation = None
    for seed, size in enumerate([32, 48, 48]):
        model = write_model(tmp_path / "model", size=size, seed=seed)
        async with running_index(tmp_path, model=str(model), cache=tmp_path / "cache") as runtime:
            assert not await survived(runtime, generation)
            generation = await Client(runtime).generation()


async def test_replicas_share_a_generation_and_an_outdated_one_is_refused():
    client = AsyncQdrantClient(":memory:")
    first, second, newer = (RemoteStore(client, Settings(), Layout(scheme, 2)) for scheme in "aab")
    generation = await first.generation()
    assert await second.generation() == generation
    await client.delete_collection(Settings().qdrant_collection)
    assert await second.generation() == await first.generation() != generation

    generation = await newer.generation()
    for call in (first.generation(), first.reset(), first.apply(Changes([Point(1, {}, {1: 1.0}, [[1.0, 0.0]])]))):
        with pytest.raises(RecalldError) as refusal:
            await call
        assert refusal.value.code == Code.UNAVAILABLE
    assert await newer.generation() == generation


async def test_a_collection_of_someone_elses_is_left_alone():
    client = AsyncQdrantClient(":memory:")
    await client.create_collection(Settings().qdrant_collection, metadata={"theirs": True})
    store = RemoteStore(client, Settings(), Layout("a", 2))
    for call in (store.generation, store.reset):
        with pytest.raises(RecalldError):
            await call()
    assert (await client.get_collection(Settings().qdrant_collection)).config.metadata == {"theirs": True}


def test_a_large_shard_finds_the_nearest_that_pass_a_filter(tmp_path):
    vectors = np.random.default_rng(1).normal(size=(3000, 64))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    # One half of the space belongs to each owner, so a query's nearest may all be the other's.
    owners = np.where(vectors[:, 0] > 0, "a", "b")
    shard = Shard.create(tmp_path, 64)
    payloads = [{"id": str(n), "owner": str(owner), "type": "1", "position": n} for n, owner in enumerate(owners)]
    shard.apply(Changes([Point(n, payload, {}, [vectors[n].tolist()]) for n, payload in enumerate(payloads)]))
    for query in (*vectors[:10], np.eye(64)[0], -np.eye(64)[0]):
        [hits] = shard.search([Lookup(ByMeaning(query.tolist()), Selection((OneOf("owner", ["a"]),)), 20)])
        expected = np.sort(vectors[owners == "a"] @ query)[::-1][:20]
        assert [score for _, score in hits] == pytest.approx(expected, abs=0.01)
    shard.close()
