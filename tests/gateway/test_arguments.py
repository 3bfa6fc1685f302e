import pytest


async def test_sloppy_arguments_work(agent):
    added = await agent.fact_add(
        content='{"a":1}', kind="Glossary", tags='["x","y"]', subject=None, expires_at="2999-01-01t00:00:00z"
    )
    await agent.remember("Another.", tags="[wip]")

    fact = added["fact"]
    assert (fact["content"], fact["kind"], fact["tags"]) == ('{"a":1}', "glossary", ["x", "y"])
    assert await agent.recalled("a", limit="1", types="FACT", tags="x", profile=None) == [fact["id"]]
    made = await agent.create_profile(name="p", dir="/srv/p", recursive="false")
    assert made["profile"]["routes"][0]["recursive"] is False


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "field", "cure"),
    [
        ("fact_add", {}, "INVALID_ARGUMENT", "content", "required"),
        ("fact_add", {"content": " \n"}, "INVALID_ARGUMENT", "content", "blank"),
        ("fact_add", {"content": "a\0"}, "INVALID_ARGUMENT", "content", "NUL"),
        ("fact_add", {"content": ["a"]}, "INVALID_ARGUMENT", "content", "string"),
        ("fact_add", {"content": "é" * 8001}, "TOO_LARGE", "content", "8,000"),
        ("fact_add", {"content": "\x01" * 8000}, "TOO_LARGE", "content", "control character"),
        ("fact_add", {"content": "://:b@c " * 1000}, "TOO_LARGE", "content", "16,000"),
        ("propose_rule", {"text": "\x01" * 3000}, "TOO_LARGE", "text", "control character"),
        ("add_persona_subject", {"name": "a", "summary": "\x01" * 8000}, "TOO_LARGE", "summary", "control character"),
        ("add_knowledge", {"title": "a", "content": "a", "derivedFacts": "\x01" * 8000}, "TOO_LARGE", "content", "six"),
        ("add_knowledge", {"title": "a", "content": "a", "tags": ["t" * 101]}, "TOO_LARGE", "tags", "100"),
        ("fact_search", {"query": "a", "types": ["action"]}, "INVALID_ARGUMENT", "types", "recall"),
        ("fact_add", {"content": "a", "profle": "x"}, "INVALID_ARGUMENT", "profle", "`profile`?"),
        ("fact_add", {"content": "a", "kind": "rumour"}, "INVALID_ARGUMENT", "kind", "glossary"),
        ("fact_add", {"content": "a", "tags": ["t" * 101]}, "TOO_LARGE", "tags", "100"),
        ("fact_add", {"content": "a", "expiresAt": "soon"}, "INVALID_ARGUMENT", "expiresAt", "RFC 3339"),
        ("recall", {"query": "a", "limit": -1}, "INVALID_ARGUMENT", "limit", "0"),
        ("recall", {"query": "a", "limit": 1.5}, "INVALID_ARGUMENT", "limit", "whole"),
        ("recall", {"query": "a", "limit": 10**30}, "INVALID_ARGUMENT", "limit", "smaller"),
        ("recall", {"query": "a", "cursor": "made-up"}, "INVALID_ARGUMENT", "cursor", "without"),
        ("recall", {"query": "a" * 100_001}, "TOO_LARGE", "query", "100,000"),
        ("fact_resolve", {"newId": "a", "targetId": "b"}, "INVALID_ARGUMENT", "outcome", "required"),
    ],
)
async def test_bad_input_names_the_field_and_the_cure(agent, tool, arguments, code, field, cure):
    error = await agent.refused(tool, **arguments)

    assert (error["code"], error["field"]) == (code, field)
    assert field in error["message"]
    assert cure in error["message"]
    assert await agent.list_profiles() == {"profiles": []}


async def test_the_longest_fact_and_query_are_taken(agent):
    fact_id = await agent.remember("🚀" * 8000)

    assert await agent.recalled("rocket " * 14_285) == [fact_id]


async def test_the_longest_texts_fit_in_a_result_however_they_are_escaped(agent):
    texts = ['"' * 8000, "\x1b" * 2666, "a\n" * 4000]
    await agent.add_persona_subject(name="customers", summary=texts[0])
    fact_id = await agent.remember(texts[0], subject="customers")
    for text in texts[1:]:
        await agent.fact_update(id=fact_id, content=text)

    pages = await agent.pages("fact_get", id=fact_id)

    assert [version["content"] for page in pages for version in page["history"]] == [texts[1], texts[0]]
    assert [trait["content"] for trait in (await agent.get_persona(subject="customers"))["traits"]] == [texts[2]]


async def test_an_empty_string_wipes_no_list_of_objects(agent):
    added = await agent.add_knowledge(title="Limits", content="30 s", derivedFacts="Timeout is 30 s")

    await agent.update_knowledge(id="Limits", title="Timeouts", derivedFacts="")

    assert (await agent.fact_list())["facts"] == [added["derivedFacts"][0]["fact"]]


async def test_an_agent_cannot_reach_the_tools_that_are_for_people(agent):
    fact_id = await agent.remember("Keep me.")

    assert (await agent.refused("fact_erase", id=fact_id))["code"] == "NOT_FOUND"
    assert await agent.recalled("keep") == [fact_id]


async def test_an_unknown_tool_is_refused_with_the_nearest_name(agent):
    assert "`fact_add`" in (await agent.refused("fact_ad"))["message"]


async def test_an_empty_text_for_a_list_wipes_nothing(agent):
    fact_id = await agent.remember("Keys rotate.", tags=["ops"])

    assert (await agent.fact_update(id=fact_id, content="Keys rotate daily.", tags=""))["fact"]["tags"] == ["ops"]
