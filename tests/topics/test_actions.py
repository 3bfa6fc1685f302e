from datetime import datetime, timedelta, timezone

TOKEN = "ghp_" + "a1" * 18


async def log(agent, summary="Moved the backups to 02:15.", **arguments):
    return (await agent.log_action(summary=summary, **arguments))["action"]


async def test_an_action_is_recalled_as_it_now_stands_and_its_events_never(agent):
    action = await log(agent, why="They collided with the nightly import.", tags=["ops"])
    await agent.add_event(actionId=action["id"], content="zeppelin overflow")

    [hit] = (await agent.recall(query="why did the backup time change?", tags=["ops"]))["hits"]
    assert (hit["id"], hit["type"]) == (action["id"], "action")
    assert hit["content"] == "Moved the backups to 02:15.\nWhy: They collided with the nightly import."
    assert "zeppelin" not in str(await agent.recall(query="zeppelin overflow"))

    edited = (await agent.update_action(id=action["id"], why="", tags=[]))["action"]
    assert (edited["summary"], edited.get("why")) == (action["summary"], None)
    assert await agent.recalled("backups", tags=["ops"]) == []


async def test_deleting_an_action_removes_its_events(server, agent):
    action = await log(agent)
    await agent.add_event(actionId=action["id"], content="pg_dump: done")

    await agent.delete_action(id=action["id"])

    assert await agent.recalled("backups") == []
    assert (await agent.refused("list_actions", id=action["id"]))["code"] == "NOT_FOUND"
    async with server.postgres() as postgres:
        assert not await postgres.fetch("SELECT FROM recalld_topics.events WHERE action_id = $1", action["id"])


async def test_a_time_bound_means_the_same_in_any_zone(agent):
    first, second = await log(agent, "First."), await log(agent, "Second.")
    in_tokyo = datetime.fromisoformat(second["createdAt"]).astimezone(timezone(timedelta(hours=9))).isoformat()

    assert (await agent.list_actions())["actions"] == [second, first]
    for bound in (second["createdAt"], in_tokyo):
        assert (await agent.list_actions(since=bound))["actions"] == [second]
    assert (await agent.list_actions(until=first["createdAt"]))["actions"] == [first]


async def test_secrets_are_masked_in_topics_actions_and_events(agent):
    logged = await agent.log_action(summary="Rotated it.", details=f"was {TOKEN}")
    action = logged["action"]["id"]
    results = [
        logged,
        await agent.update_action(id=action, why=TOKEN),
        await agent.add_event(actionId=action, content=f"export GH={TOKEN}"),
        await agent.create_topic(title="Leak", summary=TOKEN),
        await agent.touch_topic(id="Leak", note=TOKEN),
    ]

    assert [result["redacted"] for result in results] == [["github_token"]] * 5
    assert TOKEN not in str([results, await agent.list_actions(id=action), await agent.get_topic(id="Leak")])


async def test_events_of_a_mebibyte_are_read_whole_in_pages(agent):
    action = await log(agent, details="d" * 10_000)
    contents = ["first", ('"é"\n' * (1 << 18))[: (1 << 20) * 4 // 5], "x" * 30_000, "last"]
    for content in contents:
        await agent.add_event(actionId=action["id"], content=content, kind="log")

    read = {}
    for page in await agent.pages("list_actions", id=action["id"]):
        for event in page["events"]:
            assert event["offset"] == len(read.setdefault(event["id"], ""))
            read[event["id"]] += event["content"]
    assert list(read.values()) == contents
    assert (await agent.refused("add_event", actionId=action["id"], content="x" * 1048577))["code"] == "TOO_LARGE"


async def test_an_action_that_could_not_be_read_back_is_refused(agent):
    assert (await agent.refused("log_action", summary="Ran it.", details="\x1b" * 16_000))["code"] == "TOO_LARGE"


async def test_an_event_is_found_through_the_topic_it_is_filed_under(agent):
    action = await log(agent)
    topic = (await agent.create_topic(title="Backups"))["topic"]["id"]
    await agent.add_event(actionId=action["id"], content="pg_dump: done", topicId=topic)

    assert (await agent.list_actions(topicId=topic))["actions"] == [action | {"topicIds": [topic], "eventCount": 1}]


async def test_the_user_can_erase_one_event(server, user, agent):
    action = await log(agent)
    events = [(await agent.add_event(actionId=action["id"], content=text))["event"] for text in ("private", "kept")]

    server.run("call", "event_erase", f'{{"id": "{events[0]["id"]}"}}', env=user.env, cwd=agent.folder)

    assert (await agent.list_actions(id=action["id"]))["events"] == events[1:]
