import pytest

from tests.support.git import git, make_repository
from tests.support.replicas import process_of
from tests.support.waiting import eventually


@pytest.fixture
async def topic(agent):
    make_repository(agent.folder)
    topic_id = (await agent.create_topic(title="Flaky checkout tests"))["topic"]["id"]
    await agent.enter_topic(id=topic_id)
    return topic_id


async def filed_under(agent, content, **arguments):
    return (await agent.fact_add(content=content, **arguments))["fact"]["topicIds"]


async def test_a_session_files_under_its_topic_until_it_leaves(agent, topic):
    assert await filed_under(agent, "The cart test races.") == [topic]
    action = (await agent.log_action(summary="Added a retry."))["action"]
    assert action["topicIds"] == [topic]
    assert (await agent.add_event(actionId=action["id"], content="3 passed"))["topicSummaries"][0]["stale"]
    assert len(await agent.recalled("cart retry", topicId=topic)) == 2

    left = await agent.exit_topic()
    assert left["topic"]["id"] == topic
    assert "update_topic" in left["message"]
    assert await filed_under(agent, "Invoices use Typst.") == []
    assert "topic" not in await agent.exit_topic()


async def test_a_named_topic_or_an_empty_list_overrides_the_sessions(agent, topic):
    other = (await agent.create_topic(title="Invoices"))["topic"]["id"]

    assert await filed_under(agent, "One.", topicId=other) == [other]
    assert await filed_under(agent, "Two.", topicId=[]) == []
    assert await filed_under(agent, "Three.", topicId=None) == [topic]


async def test_the_topic_does_not_follow_a_write_into_another_profile(agent, topic):
    await agent.create_profile(name="other")

    assert await filed_under(agent, "Elsewhere.", profile="other") == []
    assert await agent.current_topic(profile="other") == {"thisSession": False}


async def test_another_session_in_the_repository_sees_the_topic_and_does_not_file_under_it(user, new_user):
    folder = make_repository(user.folder("shop"))
    git(folder, "worktree", "add", user.home / "shop-fix")
    first, second = await user.agent("shop"), await user.agent("shop-fix")
    topic = (await first.create_topic(title="Flaky checkout tests"))["topic"]
    await first.enter_topic(id=topic["id"])

    assert await first.current_topic() == {"topic": topic, "thisSession": True}
    assert await second.current_topic() == {"topic": topic, "thisSession": False}
    assert await filed_under(second, "Unrelated.") == []
    elsewhere = await user.agent("notes")
    assert await elsewhere.current_topic(profile="shop") == {"thisSession": False}


async def test_a_session_whose_bridge_has_closed_is_not_live(server, user, new_user):
    laptop = await new_user(server, account=user.account)
    for machine in (user, laptop):
        make_repository(machine.folder("shop"), remote="git@example.com:team/shop.git")
    staying, leaving = await user.agent("shop"), await laptop.agent("shop")
    await leaving.enter_topic(id=(await leaving.create_topic(title="Invoices"))["topic"]["id"])
    assert "topic" in await staying.current_topic()

    await laptop.close()

    async def gone():
        return "topic" not in await staying.current_topic()

    await eventually(gone, 30)


async def test_a_silent_session_keeps_its_topic_and_is_live_only_once_it_wakes(server, user, agent, topic):
    neighbour = await user.agent()
    async with server.postgres() as postgres:
        sleep = "UPDATE recalld_topics.topic_sessions SET seen_at = now() - interval '3 days' WHERE topic_id = $1"
        await postgres.execute(sleep, topic)

    assert "topic" not in await neighbour.current_topic()
    assert await filed_under(agent, "Back after the weekend.") == [topic]
    assert (await neighbour.current_topic())["topic"]["id"] == topic


async def test_the_end_of_a_session_ends_its_topic_mode_alone(agent, internal):
    topic = (await agent.create_topic(title="Invoices"))["topic"]["id"]
    for session in ("one", "two"):
        await internal("EnterTopic", session, id=topic)

    await internal("EndSession", "one")

    assert [(await internal("GetSessionTopic", session)).topic_id for session in ("one", "two")] == ["", topic]


async def test_a_chat_is_told_to_pass_the_topic_itself(user, agent, topic):
    error = await (await user.chat()).refused("enter_topic", id=topic, profile="project")
    assert error["code"] == "SESSION_REQUIRED"
    assert "topicId" in error["message"]


async def test_while_topics_is_away_only_a_fact_that_opts_out_is_stored(own_server, new_user):
    server = own_server(split=True).up()
    agent = await (await new_user(server)).agent()
    await agent.enter_topic(id=(await agent.create_topic(title="Invoices"))["topic"]["id"])
    topics = process_of(server, "topics")
    topics.suspend()
    try:
        assert (await agent.refused("fact_add", content="One."))["code"] == "UNAVAILABLE"
        assert await filed_under(agent, "Two.", topicId=[]) == []
    finally:
        topics.resume()
    assert [fact["content"] for fact in (await agent.fact_list())["facts"]] == ["Two."]
