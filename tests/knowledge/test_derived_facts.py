import asyncio
import json
import os
import signal

from tests.support.waiting import eventually


async def add(agent, source, *facts, content="Text.", **arguments):
    entries = [{"content": fact} for fact in facts]
    return await agent.add_knowledge(title=source, content=content, source=source, derivedFacts=entries, **arguments)


async def active(agent, **arguments):
    return sorted(fact["content"] for page in await agent.pages("fact_list", **arguments) for fact in page["facts"])


def fact_ids(result):
    return [entry["fact"]["id"] for entry in result["derivedFacts"]]


async def test_a_replacement_leaves_neither_its_dropped_sections_nor_its_old_facts(agent):
    five = "".join(f"# Part {n}\n\nThe gannet{n} timeout.\n\n" for n in range(5))
    await add(agent, "spec", "Timeout is 30 s", content=five)
    await add(agent, "spec", "Timeout is 5 s", content="# One\n\nNew.\n\n# Two\n\nNewer.\n")
    assert len((await agent.get_knowledge_outline(id="spec"))["chunks"]) == 2
    hits = (await agent.recall(query="gannet3 timeout"))["hits"]
    assert sorted(hit["content"] for hit in hits) == ["# One\n\nNew.", "# Two\n\nNewer.", "Timeout is 5 s"]


async def test_entries_are_added_as_by_fact_add_and_a_repeat_adds_nothing(agent):
    known = await agent.remember("We deploy on Fridays")
    entries = json.dumps([{"content": "We never deploy on Fridays", "kind": "instruction", "status": "plan"}])
    [first] = (await agent.add_knowledge(title="T", content="Text.", source="s", derivedFacts=entries))["derivedFacts"]
    assert (first["created"], first["fact"]["kind"], first["fact"]["status"]) == (True, "instruction", "plan")
    assert [similar["id"] for similar in first["similar"]] == [known]
    again = await add(agent, "s", "We never deploy on Fridays", "We never deploy on Fridays")
    assert again["derivedFacts"] == [{"fact": first["fact"], "created": False, "similar": []}]


async def test_leaving_the_list_out_changes_no_fact_and_an_empty_one_retires_them(agent):
    await add(agent, "s", "Alpha")
    await agent.add_knowledge(title="s", content="Other text.", source="s")
    await agent.update_knowledge(id="s", content="Third text.")
    assert await active(agent) == ["Alpha"]
    await add(agent, "s")
    assert await active(agent) == []
    await agent.update_knowledge(id="s", derivedFacts=[{"content": "Beta"}])
    await agent.update_knowledge(id="s", derivedFacts=[])
    assert await active(agent, state="retired") == ["Alpha", "Beta"]


async def test_a_fact_lasts_while_another_document_supports_it_or_it_was_recorded_on_its_own(agent):
    await agent.remember("Before")
    await add(agent, "one", "Before", "After", "Shared", "Lone")
    await add(agent, "two", "Shared")
    await agent.remember("After")
    await agent.delete_knowledge(id="one")
    assert await active(agent) == ["After", "Before", "Shared"]
    await agent.delete_knowledge(id="two")
    assert await active(agent) == ["After", "Before"]


async def test_an_entry_follows_the_survivor_and_never_revives_a_deleted_fact(agent):
    [old] = fact_ids(await add(agent, "one", "The port is 80"))
    new, unwanted = fact_ids(await add(agent, "two", "It listens on port 80", "Unwanted"))
    await agent.fact_resolve(newId=new, targetId=old, outcome="duplicate")
    await agent.fact_delete(id=unwanted)
    assert fact_ids(await add(agent, "two", "It listens on port 80", "Unwanted")) == [old, unwanted]
    await agent.delete_knowledge(id="one")
    assert await active(agent) == ["The port is 80"]
    await agent.delete_knowledge(id="two")
    assert await active(agent) == []


async def test_deleting_in_one_profile_leaves_its_twin_in_another_whole(user, agent):
    other = await user.agent("other")
    for one in (agent, other):
        await add(one, "README.md", "It is written in Go", content="A Go service.")
    await agent.delete_knowledge(id="README.md")
    assert await agent.recalled("Go") == []
    assert sorted(hit["type"] for hit in (await other.recall(query="Go"))["hits"]) == ["fact", "knowledge"]


async def test_a_move_takes_tags_and_lone_facts_copies_shared_ones_and_leaves_topics(agent):
    topic = (await agent.create_topic(title="Work"))["topic"]["id"]
    added = await add(agent, "spec", "Lone", "Shared", "Twin", "Dropped", tags=["api"], topicId=topic)
    lone, _, _, dropped = fact_ids(added)
    await add(agent, "stays", "Shared", "Dropped")
    await agent.fact_delete(id=dropped)
    await agent.create_profile(name="away")
    await agent.remember("Twin", profile="away")

    moved = (await agent.update_knowledge(id="spec", moveToProfile="away"))["document"]
    assert (moved["id"], moved["tags"], moved["topicIds"]) == (added["document"]["id"], ["api"], [])
    assert (await agent.refused("get_knowledge", id=moved["id"]))["code"] == "NOT_FOUND"
    assert await active(agent) == ["Shared"]
    assert await active(agent, profile="away") == ["Lone", "Shared", "Twin"]
    assert (await agent.recalled("Lone", profile="away"))[0] == lone
    assert lone not in await agent.recalled("Lone")
    assert len(await agent.recalled("Text", tags=["api"], profile="away")) == 1

    await add(agent, "spec", "Lone", "Shared", "Twin", "Dropped", profile="away")
    assert await active(agent, profile="away") == ["Lone", "Shared", "Twin"]
    await agent.delete_knowledge(id="spec", profile="away")
    assert (await active(agent), await active(agent, profile="away")) == (["Shared"], ["Twin"])
    assert await active(agent, state="retired") == ["Dropped", "Twin"]


async def test_a_move_to_a_taken_source_or_an_unknown_profile_changes_nothing(agent):
    await add(agent, "spec", "Here", tags=["api"])
    await agent.create_profile(name="away")
    await add(agent, "spec", profile="away")
    assert (await agent.refused("update_knowledge", id="spec", moveToProfile="away"))["code"] == "ALREADY_EXISTS"
    assert (await agent.refused("update_knowledge", id="spec", moveToProfile="nowhere"))["code"] == "PROFILE_NOT_FOUND"
    assert await active(agent) == ["Here"]
    assert (await agent.list_tags(profile="away"))["tags"] == []


async def test_a_document_and_its_new_facts_are_filed_and_a_repeat_ages_no_summary(agent):
    topic = (await agent.create_topic(title="Work"))["topic"]["id"]
    await add(agent, "unfiled", "Elsewhere")
    for _ in range(2):
        result = await add(agent, "spec", "Drawn", topicId=topic)
        assert result["topicSummaries"] == [{"topicId": topic, "title": "Work", "filedSinceSummary": 2, "stale": False}]
    assert [found["source"] for found in (await agent.list_knowledge(topicId=topic))["documents"]] == ["spec"]
    assert await active(agent, topicId=topic) == ["Drawn"]


async def test_a_long_list_is_stored_whole_and_the_result_counts_what_it_leaves_out(agent):
    facts = [f"{n} {chr(1) * 1000}" for n in range(12)]
    result = await add(agent, "s", *facts)
    assert 0 < len(result["derivedFacts"]) == 12 - result["derivedFactsOmitted"]
    assert await active(agent) == sorted(facts)
    refusal = await agent.refused("update_knowledge", id="s", derivedFacts=[{"content": "x"}] * 501)
    assert (refusal["code"], refusal["limit"]) == ("TOO_LARGE", 500)


async def test_facts_catch_up_after_memory_and_then_knowledge_are_killed_between_the_steps(own_server, new_user):
    server = own_server(split=True, RECALLD_CALL_TIMEOUT="20").up()
    agent = await (await new_user(server)).agent()
    await agent.create_profile(name="away")
    for source in ("replaced", "deleted", "moved"):
        await add(agent, source, f"Old of {source}")

    # Paused first, so that the supervisor cannot bring it back before the writes.
    memory, knowledge = map(server.status()["processes"].get, ("memory", "knowledge"))
    os.kill(memory, signal.SIGSTOP)
    try:
        results = await asyncio.gather(
            add(agent, "replaced", "New of replaced", content="New text."),
            agent.delete_knowledge(id="deleted"),
            agent.update_knowledge(id="moved", moveToProfile="away"),
        )
        os.kill(knowledge, signal.SIGKILL)
    finally:
        os.kill(memory, signal.SIGKILL)
    assert [result["factsPending"] for result in results] == [True] * 3

    async def caught_up():
        lists = [await agent.attempt("fact_list", **where) for where in ({}, {"profile": "away"})]
        contents = [[fact["content"] for fact in found.get("facts", ())] for found in lists]
        return contents == [["New of replaced"], ["Old of moved"]]

    await eventually(caught_up)
    assert (await agent.get_knowledge(id="replaced"))["document"]["content"] == "New text."


async def test_a_move_never_makes_a_contacts_trait_the_users_own(agent):
    await agent.create_profile(name="other")
    await agent.add_persona_subject(name="customers")
    added = await agent.add_knowledge(title="Survey", content="Mails.", derivedFacts="Like short mails.")
    await agent.fact_update(id=added["derivedFacts"][0]["fact"]["id"], kind="persona", subject="customers")

    await agent.update_knowledge(id="Survey", moveToProfile="other")

    assert [fact["content"] for fact in (await agent.fact_list(profile="other"))["facts"]] == ["Like short mails."]
    assert (await agent.get_persona(profile="other"))["traits"] == []


async def test_a_name_in_brackets_links_nothing(agent):
    await agent.add_knowledge(title="Other", content="Text.")
    await agent.add_knowledge(title="Syntax", content="Write `[[Other]]`.")

    assert (await agent.expand(id="Syntax"))["edges"] == []


async def test_a_move_leaves_behind_a_fact_that_replaced_an_entry_in_other_words(agent):
    await agent.create_profile(name="other")
    [drawn] = fact_ids(await add(agent, "pay", "The salary is 90k."))
    own = await agent.remember("Kim is on leave, at 95k.")
    await agent.fact_resolve(newId=own, targetId=drawn, outcome="supersedes")

    await agent.update_knowledge(id="pay", moveToProfile="other")

    assert (await active(agent), await active(agent, profile="other")) == (["Kim is on leave, at 95k."], [])


async def test_a_document_that_repeats_a_fact_leaves_its_expiry(agent):
    await agent.remember("Deploys are frozen.", expiresAt="2999-01-01T00:00:00Z")

    [entry] = (await add(agent, "plan", "Deploys are frozen."))["derivedFacts"]

    assert entry["fact"]["expiresAt"] == "2999-01-01T00:00:00Z"
