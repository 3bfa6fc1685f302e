import asyncio
import json

from tests.support.waiting import eventually

AT = {"namespace": "work", "key": "k"}


async def test_a_value_comes_back_as_it_went_in(user, agent):
    await agent.create_profile(name="p")
    values = ["1", "null", '{"a":1}', "", None, False, 2**63 - 1, 2**64 - 1, 1.0, [], {"z": 1, "a": [None]}, "a\0é"]

    for client in (agent, await user.chat()):
        for value in values:
            await client.kv_set(**AT, value=value, profile="p")
            assert json.dumps(await client.kv_get(**AT, profile="p")) == json.dumps({"found": True, "value": value})


async def test_concurrent_appends_each_land_once(agent):
    results = await asyncio.gather(*(agent.kv_append(**AT, item=n) for n in range(25)))

    assert sorted(result["length"] for result in results) == list(range(1, 26))
    assert sorted((await agent.kv_get(**AT))["value"]) == list(range(25))
    assert await agent.kv_append(**AT, item=1, unique=True) == {"length": 25, "added": False}
    assert await agent.kv_append(**AT, item=True, unique=True) == {"length": 26, "added": True}


async def test_appending_to_what_is_no_list_is_refused(agent):
    await agent.kv_set(**AT, value="text")

    assert (await agent.refused("kv_append", **AT, item=1))["code"] == "INVALID_ARGUMENT"
    assert (await agent.kv_get(**AT))["value"] == "text"


async def test_a_value_expires(agent):
    await agent.kv_set(**AT, value=1, ttlSeconds=1)

    async def gone():
        return await agent.kv_get(**AT) == {"found": False}

    await eventually(gone)
    assert await agent.kv_namespaces() == {"namespaces": []}
    assert await agent.kv_append(**AT, item=1) == {"length": 1, "added": True}


async def test_a_prefix_is_plain_text_and_deleting_is_safe_to_repeat(agent):
    for key in ("a%1", "a%2", "ab"):
        await agent.kv_set(namespace="work", key=key, value=key)

    pages = await agent.pages("kv_list", namespace="work", prefix="a%", limit=1)
    assert [entry["value"] for page in pages for entry in page["entries"]] == ["a%1", "a%2"]
    assert [(await agent.kv_delete(namespace="work", key="ab"))["deleted"] for _ in range(2)] == [True, False]
    assert await agent.kv_namespaces() == {"namespaces": [{"name": "work", "count": 2}]}


async def test_a_value_of_one_mebibyte_comes_back_in_parts(agent):
    value = 'x"\n ' * (1 << 18)
    await agent.kv_set(**AT, value=value)

    assert json.loads("".join(page["valuePart"] for page in await agent.pages("kv_get", **AT))) == value
    assert (await agent.refused("kv_set", **AT, value=value + "x"))["code"] == "TOO_LARGE"


async def test_nesting_is_limited_to_64_levels(agent):
    deepest = json.loads("[" * 64 + "]" * 64)

    await agent.kv_set(**AT, value=deepest)
    assert (await agent.refused("kv_set", **AT, value=[deepest]))["code"] == "TOO_LARGE"


async def test_a_list_measures_values_in_characters(agent):
    await agent.kv_set(namespace="long", key="k", value="я" * 7000)

    assert [entry["value"] for entry in (await agent.kv_list(namespace="long"))["entries"]] == ["я" * 7000]
