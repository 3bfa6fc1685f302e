import asyncio
from datetime import datetime


async def new_topic(agent, title="Flaky checkout tests", **arguments):
    return (await agent.create_topic(title=title, **arguments))["topic"]["id"]


async def test_a_topic_is_created_edited_and_listed(agent):
    topic = (await agent.create_topic(title="Flaky checkout tests", tags=["ci"]))["topic"]
    assert topic == {
        "id": topic["id"],
        "title": "Flaky checkout tests",
        "summary": "",
        "status": "open",
        "tags": ["ci"],
        "occurrences": 1,
        "lastSeenAt": topic["createdAt"],
        "filedSinceSummary": 0,
        "stale": False,
        "createdAt": topic["createdAt"],
    }
    other = await new_topic(agent, "Move invoices to Typst")

    edited = (await agent.update_topic(id="flaky CHECKOUT tests", status="working_on"))["topic"]
    assert edited == topic | {"status": "working_on"}
    assert [one["id"] for one in (await agent.list_topics())["topics"]] == [other, topic["id"]]
    assert (await agent.list_topics(status="working_on"))["topics"] == [edited]
    assert (await agent.list_topics(tags=["CI"]))["topics"] == [edited]
    assert len(await agent.pages("list_topics", limit=1)) == 2


async def test_a_new_topic_names_those_that_are_like_it(agent):
    first = await new_topic(agent, "The checkout tests are flaky in CI")
    await new_topic(agent, "Move invoices to Typst")

    created = await agent.create_topic(title="Checkout tests are flaky on CI")
    assert [similar["id"] for similar in created["similar"]] == [first]


async def test_tags_are_added_and_removed_without_losing_any_in_a_race(agent):
    topic = await new_topic(agent, tags=["ci"])
    await asyncio.gather(*(agent.add_topic_tags(id=topic, tags=[name, "CI"]) for name in "abcd"))

    assert sorted((await agent.remove_topic_tags(id=topic, tags=["A", "never"]))["topic"]["tags"]) == [*"bc", "ci", "d"]
    assert (await agent.refused("add_topic_tags", id=topic, tags=list(map(str, range(50)))))["code"] == "TOO_LARGE"
    assert len((await agent.list_tags())["tags"]) == 5


async def test_a_touch_counts_an_occurrence_and_keeps_its_note(agent):
    topic = await new_topic(agent)
    await agent.touch_topic(id=topic)
    touched = (await agent.touch_topic(id=topic, note="Failed again on the ARM runner."))["topic"]

    assert touched["occurrences"] == 3
    assert datetime.fromisoformat(touched["lastSeenAt"]) > datetime.fromisoformat(touched["createdAt"])
    assert [action["summary"] for action in (await agent.get_topic(id=topic))["actions"]] == [
        "Failed again on the ARM runner."
    ]


async def test_a_summary_is_stale_after_three_changes_until_it_is_rewritten(agent):
    topic = await new_topic(agent)

    def standing(count):
        return [{"topicId": topic, "title": "Flaky checkout tests", "filedSinceSummary": count, "stale": count >= 3}]

    assert (await agent.fact_add(content="The cart test races.", topicId=topic))["topicSummaries"] == standing(1)
    assert (await agent.fact_add(content="The cart test races.", topicId=topic))["topicSummaries"] == standing(1)
    logged = await agent.log_action(summary="Added a retry.", topicId=[topic])
    assert logged["topicSummaries"] == standing(2)
    event = await agent.add_event(actionId=logged["action"]["id"], content="3 passed", topicId=topic)
    assert event["topicSummaries"] == standing(3)

    assert (await agent.update_topic(id=topic, status="done"))["topic"]["stale"]
    assert (await agent.update_topic(id=topic, summary="A race."))["topic"]["filedSinceSummary"] == 0


async def test_writes_under_the_same_topics_are_all_counted_in_a_race(agent):
    topics = [await new_topic(agent, title) for title in ("One", "Two")]
    await asyncio.gather(
        *(agent.log_action(summary=f"Step {n}.", topicId=topics[:: 1 if n % 2 else -1]) for n in range(6)),
        *(agent.fact_add(content=f"Fact {n}.", topicId=topics) for n in range(6)),
    )
    assert [topic["filedSinceSummary"] for topic in (await agent.list_topics())["topics"]] == [12, 12]


async def test_what_was_filed_under_a_deleted_topic_stays(agent):
    topic = await new_topic(agent)
    await agent.enter_topic(id=topic)
    fact = await agent.remember("The cart test races.")
    await agent.log_action(summary="Added a retry.")

    await agent.delete_topic(id=topic)

    assert (await agent.refused("get_topic", id=topic))["code"] == "NOT_FOUND"
    assert (await agent.fact_get(id=fact))["fact"]["topicIds"] == []
    assert (await agent.list_actions())["actions"][0]["topicIds"] == []
    assert await agent.current_topic() == {"thisSession": False}
    assert "topicSummaries" not in await agent.fact_add(content="Written afterwards.")


async def test_a_topic_of_another_profile_cannot_be_filed_under(user, agent):
    topic = await new_topic(agent)
    other = await user.agent("other")
    await new_topic(other, "Its own")

    assert (await other.refused("log_action", summary="No.", topicId=topic, tags=["new"]))["code"] == "NOT_FOUND"
    assert (await other.refused("enter_topic", id=topic))["code"] == "NOT_FOUND"
    assert (await other.list_actions())["actions"] == (await other.list_tags())["tags"] == []


async def test_a_topic_with_long_actions_fits_in_one_result(agent):
    topic = await new_topic(agent, summary="s" * 8000)
    for _ in range(2):
        await agent.log_action(summary="Read the log.", details="line\n" * 3200, topicId=topic)

    got = await agent.get_topic(id=topic)
    assert (len(got["actions"]), got["moreActions"]) == (1, True)


async def test_records_are_described_for_the_graph(agent, internal):
    topic = await new_topic(agent, summary="A race\nin the cart.")
    action = (await agent.log_action(summary="Added a retry."))["action"]["id"]
    await agent.add_asset(kind="skill", name="deploy", body="Ship it.")

    described = await internal("DescribeRecords", references=[topic, action.upper(), "Deploy", "nothing"])
    assert {record.reference: (record.type, record.summary) for record in described.records} == {
        topic: ("topic", "Flaky checkout tests: A race in the cart."),
        action.upper(): ("action", "Added a retry."),
        "Deploy": ("asset", "deploy: Ship it."),
    }
