import asyncio
import itertools
import os
import shutil
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import psutil
import pytest

from recalld_core.home import default_cache
from recalld_core.settings import Settings
from recalld_index.models import GRAPH, prepare_model
from tests.cli.support import cache_with, family, kill
from tests.support.waiting import eventually

both_layouts = pytest.mark.parametrize("split", [False, True], ids=["whole", "split"])


async def all_facts(agent):
    return [fact for page in await agent.pages("fact_list") for fact in page["facts"]]


async def recalls(agent, query, fact):
    return fact in [hit["id"] for hit in (await agent.attempt("recall", query=query)).get("hits", [])]


@both_layouts
async def test_acknowledged_facts_outlive_five_kills_of_every_process(own_server, new_user, split):
    server = own_server(split=split).up()
    user = await new_user(server)
    agents = [await user.agent() for _ in range(4)]
    numbers, acknowledged = itertools.count(1000), {}

    async def write_until_refused(agent):
        while True:
            content = f"Ticket T{next(numbers)} is closed."
            if "error" in (result := await agent.attempt("fact_add", content=content)):
                return
            acknowledged[result["fact"]["id"]] = content

    async def have_written(count):
        return len(acknowledged) >= count

    for _ in range(5):
        processes, enough = family(server.status()["pids"]), len(acknowledged) + 20
        writers = [asyncio.create_task(write_until_refused(agent)) for agent in agents * 2]
        await eventually(lambda: have_written(enough))  # noqa: B023
        assert not any(writer.done() for writer in writers)
        await asyncio.to_thread(lambda: kill(processes | family(process.pid for process in processes)))  # noqa: B023
        await asyncio.gather(*writers)
        server.up()

    stored = {fact["id"]: fact["content"] for fact in await all_facts(agents[0])}
    assert acknowledged.items() <= stored.items()
    for fact, content in acknowledged.items():
        await eventually(lambda: recalls(agents[0], content, fact))  # noqa: B023


@pytest.mark.parametrize("loss", ["deleted while down", "deleted while running", "reindex"])
async def test_a_lost_index_is_rebuilt(own_server, new_user, loss):
    server = own_server().up()
    agent = await (await new_user(server)).agent()
    fact = await agent.remember("The staging database listens on port 6433.")

    if loss == "deleted while running":
        # Moved away first, or the index may notice and start over in the folder that is being emptied.
        shutil.rmtree(server.home.index.rename(server.home.root / "lost"))
    elif loss == "reindex":
        server.run("reindex")
    server.down()
    if loss == "deleted while down":
        shutil.rmtree(server.home.index)
    server.up()

    await eventually(lambda: recalls(agent, "how do I reach staging?", fact))


@both_layouts
async def test_concurrent_writers_lose_and_repeat_nothing(own_server, new_user, split):
    server = own_server(split=split).up()
    user = await new_user(server)
    agents = [await user.agent() for _ in range(8)]
    work = [(agent, f"Client {client} wrote note {n}.") for client, agent in enumerate(agents) for n in range(25)]

    await asyncio.gather(
        *(agent.fact_add(content=text) for agent, text in work),
        *(agent.kv_append(namespace="log", key="notes", item=text) for agent, text in work),
    )
    server.down()
    server.up()

    expected = sorted(text for _, text in work)
    assert sorted(fact["content"] for fact in await all_facts(agents[0])) == expected
    assert sorted((await agents[0].kv_get(namespace="log", key="notes"))["value"]) == expected


async def test_time_bounds_mean_the_same_in_every_zone(own_server, new_user):
    server = own_server(TZ="Asia/Tokyo").up()
    agent = await (await new_user(server)).agent()
    early, late = [(await agent.fact_add(content=f"The {word} deploy passed."))["fact"] for word in ("first", "next")]
    start, end = (datetime.fromisoformat(fact["createdAt"]) for fact in (early, late))
    between = start + (end - start) / 2
    assert abs(datetime.now(UTC) - start) < timedelta(hours=1)

    for zone in ("Asia/Tokyo", "America/Los_Angeles"):
        server.down()
        server.env["TZ"] = zone
        server.up()
        for bound in (between.astimezone(timezone(timedelta(hours=9))).isoformat(), f"{between:%Y-%m-%dT%H:%M:%S.%fZ}"):
            for tool, (side, fact) in itertools.product(("recall", "fact_search"), (("until", early), ("since", late))):
                hits = (await agent.call(tool, query="deploy", **{side: bound}))["hits"]
                assert [(hit["id"], hit["createdAt"]) for hit in hits] == [(fact["id"], fact["createdAt"])]


@pytest.mark.usefixtures("filled_cache")
async def test_a_fact_written_while_the_embedder_fails_is_recalled_after_a_restart(own_server, new_user, tmp_path):
    cache = cache_with(tmp_path, "programs")
    model = prepare_model(Settings.model_fields["model"].default, default_cache())
    graph = Path(shutil.copytree(model, tmp_path / "models" / model.name, copy_function=os.symlink), GRAPH)
    server = own_server(split=True, RECALLD_CACHE=cache).up()
    agent = await (await new_user(server)).agent()
    graph.unlink()
    graph.write_text("damaged")
    kill([psutil.Process(server.status()["processes"]["index"])])

    added = await agent.fact_add(content="Backups run at 02:15")
    topic, action = await agent.create_topic(title="Nightly jobs"), await agent.log_action(summary="Moved the job.")
    others = [
        await agent.add_knowledge(title="Jobs", content="They run at night."),
        await agent.add_topic_tags(id="Nightly jobs", tags="ops"),
        await agent.add_event(actionId=action["action"]["id"], content="ok", topicId="Nightly jobs"),
    ]
    assert {result["indexed"] for result in (added, topic, action, *others)} == {False}
    server.down()
    graph.unlink()
    graph.symlink_to(model / GRAPH)
    server.up()

    fact = added["fact"]["id"]
    assert (await agent.fact_get(id=fact))["fact"]["content"] == "Backups run at 02:15"
    await eventually(lambda: recalls(agent, "backups", fact))
