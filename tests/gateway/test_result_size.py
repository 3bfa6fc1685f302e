"""Records that are as large as their limits allow, or that have no limit, still come in results that fit."""

import pytest

from recalld_core.limits import MAX_RESULT_CHARACTERS
from recalld_core.wire import dumps

LONG_TAGS = [f"{number:02}" + '"' * 98 for number in range(50)]


def fitting(result):
    assert len(dumps(result)) <= MAX_RESULT_CHARACTERS
    return result


@pytest.mark.parametrize("limit", [1, 50])
async def test_a_profile_with_very_many_routes_goes_on_over_pages(agent, limit):
    folders = [f"/srv/{number:02}/" + "/".join(["x" * 240] * 4) for number in range(60)]
    for name in ("a", "busy", "busy too"):
        await agent.create_profile(name=name)
    for folder in folders:
        routed = fitting(await agent.set_dir_profile(dir=folder, profile="busy"))
    assert len(routed["profile"]["routes"]) + routed["moreRoutes"] == len(folders)

    listed, page = [], {"nextCursor": ""}
    while "nextCursor" in page:
        page = fitting(await agent.list_profiles(limit=limit, cursor=page["nextCursor"]))
        assert len(page["profiles"]) <= limit
        listed += page["profiles"]
    assert [profile["name"] for profile in listed] == ["a", "busy", "busy", "busy too"]
    assert [route["dir"] for profile in listed for route in profile["routes"]] == folders


async def test_the_longest_records_fit_with_the_longest_tags_and_topics(agent):
    text, title = '"' * 7999, '"' * 198
    made = [await agent.create_topic(title=f"{n:02}{title}", summary=text, tags=LONG_TAGS) for n in range(20)]
    topics = [fitting(result)["topic"]["id"] for result in made]
    labels = {"tags": LONG_TAGS, "topicId": topics}

    fact = fitting(await agent.fact_add(content=f"a{text}", **labels))["fact"]["id"]
    fitting(await agent.fact_update(id=fact, content=f"b{text}"))
    action = fitting(await agent.log_action(summary="a" * 8000, why="b" * 8000, details="c" * 8000, **labels))
    action = action["action"]["id"]
    fitting(await agent.add_event(actionId=action, content=text * 10))
    document = fitting(await agent.add_knowledge(title=title, content=text * 10, source='"' * 1000, **labels))
    for tool, arguments in [
        ("fact_get", {"id": fact}),
        ("fact_list", {}),
        ("get_topic", {"id": topics[0]}),
        ("list_topics", {}),
        ("list_actions", {}),
        ("list_actions", {"id": action}),
        ("get_knowledge", {"id": document["document"]["id"]}),
        ("list_knowledge", {}),
    ]:
        fitting(await getattr(agent, tool)(**arguments))


async def test_a_document_that_is_added_again_gathers_at_most_200_topics(agent):
    topics = [(await agent.create_topic(title=f"Topic {n}"))["topic"]["id"] for n in range(201)]
    guide = {"title": "Guide", "source": "guide.md", "content": "Run make."}
    for start in range(0, 200, 20):
        fitting(await agent.add_knowledge(**guide, topicId=topics[start : start + 20]))

    refusal = await agent.refused("add_knowledge", **guide, topicId=topics[200])

    assert (refusal["code"], refusal["limit"]) == ("TOO_LARGE", 200)
    assert (await agent.add_knowledge(**guide, topicId=topics[0]))["document"]["topicIds"] == topics[:200]


async def test_a_long_record_and_a_long_item_of_its_list_get_a_page_each(agent):
    old, new = (start + '"' * 7999 for start in "ab")
    contact = (await agent.add_persona_subject(name="Mirela", summary=old))["subject"]["id"]
    fact = (await agent.fact_add(content=old, subject=contact, tags=LONG_TAGS))["fact"]["id"]
    await agent.fact_update(id=fact, content=new)

    first = fitting(await agent.fact_get(id=fact))
    [version] = fitting(await agent.fact_get(id=fact, cursor=first["nextCursor"]))["history"]
    assert (first["fact"]["content"], version["content"]) == (new, old)
    first = fitting(await agent.get_persona(subject=contact))
    [trait] = fitting(await agent.get_persona(subject=contact, cursor=first["nextCursor"]))["traits"]
    assert (first["summary"], trait["content"]) == (old, new)


async def test_repeats_of_a_fact_cannot_pile_up_tags_without_end(agent):
    fact = (await agent.fact_add(content="Port 1.", tags=LONG_TAGS))["fact"]["id"]
    assert (await agent.refused("fact_add", content="Port 1.", tags=["one more"]))["code"] == "TOO_LARGE"
    assert (await agent.fact_get(id=fact))["fact"]["tags"] == LONG_TAGS


async def test_the_hints_beside_a_written_fact_give_way_to_it(agent):
    topics = [(await agent.create_topic(title=f"{n:03}" + '"' * 197))["topic"]["id"] for n in range(60)]
    contact = (await agent.add_persona_subject(name="M" + '"' * 99))["subject"]["id"]
    for number in range(11):
        text = '"' * 200 + "\t" * 7798 + f"{number:02}"
        added = fitting(await agent.fact_add(content=text, subject=contact, tags=LONG_TAGS, topicId=topics[:20]))
    assert (len(added["similar"]), len(added["topicSummaries"])) == (10, 20)

    for start in (20, 40):
        await agent.fact_add(content=text, subject=contact, topicId=topics[start : start + 20])
    updated = fitting(await agent.fact_update(id=added["fact"]["id"], content=text[:-2] + "99"))
    assert sorted(updated["fact"]["topicIds"]) == sorted(topics)
