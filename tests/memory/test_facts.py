import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.waiting import eventually

STAGING = "The staging database listens on port 6433."


async def test_a_fact_is_recalled_by_its_meaning(agent):
    await agent.remember("Invoices are rendered with Typst.")
    added = await agent.fact_add(content=STAGING)

    fact = added["fact"]
    assert added == {"fact": fact, "created": True, "similar": [], "indexed": True}
    assert fact == {
        "id": fact["id"],
        "content": STAGING,
        "kind": "fact",
        "status": "verified",
        "state": "active",
        "subject": None,
        "expiresAt": None,
        "tags": [],
        "topicIds": [],
        "version": 1,
        "createdAt": fact["createdAt"],
        "updatedAt": fact["createdAt"],
    }
    assert datetime.fromisoformat(fact["createdAt"]).tzinfo == UTC
    hit = (await agent.recall(query="how do I connect to the pre-production DB?"))["hits"][0]
    assert hit == {
        "id": fact["id"],
        "type": "fact",
        "content": STAGING,
        "score": hit["score"],
        "createdAt": fact["createdAt"],
    }


async def test_the_same_text_is_stored_once_even_in_a_race(agent):
    results = await asyncio.gather(*(agent.fact_add(content=STAGING, tags=[f"t{n}"]) for n in range(12)))

    assert sum(result["created"] for result in results) == 1
    [fact] = (await agent.fact_list())["facts"]
    assert {result["fact"]["id"] for result in results} == {fact["id"]}
    assert sorted(fact["tags"]) == sorted(f"t{n}" for n in range(12))


async def test_an_edit_keeps_the_id_and_the_old_text(agent):
    fact_id = await agent.remember(STAGING, tags=["db"], kind="entity")

    edited = (await agent.fact_update(id=fact_id, content="Zebras guard the cache.", version=1))["fact"]

    assert (edited["id"], edited["version"], edited["tags"], edited["kind"]) == (fact_id, 2, ["db"], "entity")
    assert [version["content"] for version in (await agent.fact_get(id=fact_id))["history"]] == [STAGING]
    assert (await agent.recall(query="zebras"))["hits"][0]["content"] == "Zebras guard the cache."
    assert (await agent.refused("fact_update", id=fact_id, content="x", version=1))["code"] == "VERSION_CONFLICT"
    assert (await agent.fact_update(id=fact_id, tags=[]))["fact"]["tags"] == []
    assert (await agent.fact_update(id=fact_id, kind="entity"))["fact"]["version"] == 3


async def test_an_edit_cannot_make_a_second_copy(agent):
    first, second = await agent.remember("One."), await agent.remember("Two.")

    error = await agent.refused("fact_update", id=second, content="One.", tags=["new"])

    assert (error["code"], error["id"]) == ("ALREADY_EXISTS", first)
    assert await agent.list_tags() == {"tags": []}


async def test_a_long_history_comes_in_pages(agent):
    texts = [f"{n} " + "word " * 1500 for n in range(9)]
    fact_id = await agent.remember(texts[0])
    for text in texts[1:]:
        await agent.fact_update(id=fact_id, content=text)

    pages = await agent.pages("fact_get", id=fact_id)

    assert len(pages) > 1
    assert [version["content"] for page in pages for version in page["history"]] == texts[-2::-1]


async def test_a_deleted_fact_leaves_every_read_at_once(agent):
    fact_id = await agent.remember("The staging host is heron.")
    assert await agent.recalled("staging host") == [fact_id]

    await agent.fact_delete(id=fact_id)

    assert await agent.recalled("staging host") == []
    assert await agent.fact_search(query="staging host") == {"hits": []}
    assert await agent.fact_list() == {"facts": []}
    assert [fact["id"] for fact in (await agent.fact_list(state="retired"))["facts"]] == [fact_id]
    assert (await agent.fact_delete(id=fact_id))["fact"]["state"] == "retired"
    assert (await agent.fact_add(content="The staging host is heron."))["created"]


async def test_a_late_index_does_not_bring_a_retired_fact_back(server, agent):
    stale = [await agent.remember(f"The staging host number {n} is heron.") for n in range(20)]
    kept = await agent.remember("Lunch is at noon.")
    async with server.postgres() as postgres:
        await postgres.execute("UPDATE recalld_memory.facts SET state = 'retired' WHERE id = ANY ($1)", stale)

    assert await agent.recalled("staging host", limit=1) == [kept]


async def test_an_expired_fact_is_not_recalled_and_can_be_said_again(agent):
    soon = datetime.now(UTC) + timedelta(seconds=1)
    fact_id = await agent.remember("The release is frozen.", expiresAt=soon.isoformat())

    async def gone():
        return await agent.recalled("release freeze") == []

    await eventually(gone)
    assert await agent.fact_list() == {"facts": []}
    again = await agent.fact_add(content="The release is frozen.")
    assert again["created"]
    assert await agent.recalled("release freeze") == [again["fact"]["id"]]
    assert (await agent.fact_get(id=fact_id))["fact"]["state"] == "archived"


async def test_saying_a_fact_again_never_shortens_its_life(agent):
    fact_id = await agent.remember("Keys rotate.", expiresAt="2999-01-01T09:00:00+09:00")

    earlier = await agent.fact_add(content="Keys rotate.", expiresAt="2998-01-01T00:00:00Z")
    assert earlier["fact"]["expiresAt"] == "2999-01-01T00:00:00Z"
    assert (await agent.fact_add(content="Keys rotate."))["fact"]["expiresAt"] is None

    await agent.fact_update(id=fact_id, expiresAt="2999-01-01")
    assert (await agent.fact_update(id=fact_id, expiresAt=""))["fact"]["expiresAt"] is None


async def test_secrets_are_masked_before_they_are_stored(server, agent):
    token = "ghp_" + "a1B2" * 9
    added = await agent.fact_add(content=f"CI uses {token} and postgres://ci:hunter2@db/app")
    edited = await agent.fact_update(id=added["fact"]["id"], content=f"Now it is {token}.")

    assert (
        added["fact"]["content"] == "CI uses [redacted github_token] and postgres://ci:[redacted url_password]@db/app"
    )
    assert (added["redacted"], edited["redacted"]) == (["github_token", "url_password"], ["github_token"])
    async with server.postgres() as postgres:
        for table in ("facts", "fact_versions"):
            assert not await postgres.fetch(f"SELECT FROM recalld_memory.{table} WHERE strpos(content, $1) > 0", token)


async def test_filters_apply_inside_the_search(agent):
    for n in range(30):
        await agent.remember(f"Deploy note {n}: deploys go through the deploy queue.")
    term = await agent.remember(
        "A ledger is an append-only book.", kind="glossary", status="plan", tags=["Money", "db"]
    )

    for filters in ({"kind": "glossary"}, {"tags": ["money"]}, {"tags": ["DB", "money"]}):
        assert [hit["id"] for hit in (await agent.fact_search(query="deploy", limit=1, **filters))["hits"]] == [term]
        assert [fact["id"] for fact in (await agent.fact_list(**filters))["facts"]] == [term]
    assert [fact["id"] for fact in (await agent.fact_list(status="plan"))["facts"]] == [term]
    assert await agent.recalled("deploy", tags=["money", "unheard-of"]) == []
    assert await agent.recalled("deploy", types=["knowledge"]) == []


async def test_time_bounds_name_the_same_instant_in_any_offset(agent):
    old = await agent.remember("The first note.")
    new = (await agent.fact_add(content="The second note."))["fact"]
    moment = datetime.fromisoformat(new["createdAt"])
    in_tokyo = (moment + timedelta(hours=9)).isoformat().replace("+00:00", "+09:00")

    assert await agent.recalled("note", since=new["createdAt"]) == [new["id"]]
    assert await agent.recalled("note", since=in_tokyo) == [new["id"]]
    assert await agent.recalled("note", until=(moment - timedelta(milliseconds=1)).isoformat()) == [old]
    assert len(await agent.recalled("note", until=moment.date().isoformat())) == 2


async def test_paging_yields_every_fact_once_within_the_size_limit(agent):
    ids = [await agent.remember(f"Note {n}. " + "padding " * (900 if n % 5 == 0 else 1)) for n in range(60)]

    listed = await agent.pages("fact_list")
    recalled = await agent.pages("recall", query="note", limit=500)

    assert [fact["id"] for page in listed for fact in page["facts"]] == ids[::-1]
    assert sorted(hit["id"] for page in recalled for hit in page["hits"]) == sorted(ids)
    error = await agent.refused("fact_list", cursor=listed[0]["nextCursor"], kind="entity")
    assert (error["code"], error["field"]) == ("INVALID_ARGUMENT", "cursor")


async def test_the_end_of_a_long_fact_is_searchable(agent):
    await agent.remember("Backups are kept for a month.")
    fact_id = await agent.remember("The meeting went on. " * 370 + "The vault code is kept by the night porter.")

    assert (await agent.recalled("who has the vault code?"))[0] == fact_id


async def test_keywords_find_identifiers_and_other_scripts(agent):
    wanted = {
        "备份": "数据库每晚自动备份",
        "ключи": "Ключи меняем каждый квартал",
        "deploiement": "Le déploiement se fait le mardi",
        "src/db/pool.rs": "Connection limits are set in src/db/pool.rs",
        "C++": "The engine is written in C++",
        "v2.10.1": "The leak was fixed in v2.10.1",
        "getUserById": "getUserById must not be cached",
    }
    near_misses = ["The driver is written in C", "The leak was fixed in v2.1.10", "Retries are set in src/net/pool.rs"]
    subjects = ["backup", "key", "deployment", "user", "database", "queue", "cache", "build", "invoice", "alert"]
    english = [f"The {subject} job number {n} runs on host {n * 7}." for subject in subjects for n in range(20)]
    for text in [*english[:100], *wanted.values(), *near_misses, *english[100:]]:
        await agent.remember(text)

    assert {query: (await agent.recall(query=query))["hits"][0]["content"] for query in wanted} == wanted


@pytest.mark.parametrize("spell", [str.upper, lambda fact_id: f"{fact_id[:9]}-{fact_id[9:]}".replace("_", "-")])
async def test_an_id_matches_whatever_its_case_and_dashes(agent, spell):
    fact_id = await agent.remember(STAGING)

    assert (await agent.fact_get(id=spell(fact_id)))["fact"]["id"] == fact_id


@pytest.mark.parametrize(("moment", "expired"), [("9999-12-31T23:59:59.999999Z", None), ("0001-01-01T00:00:00Z", True)])
async def test_the_first_and_last_of_all_times_are_kept_like_any_other(agent, moment, expired):
    fact_id = await agent.remember("Keys rotate.", expiresAt=moment)

    fact = (await agent.fact_update(id=fact_id, status="plan"))["fact"]

    assert (fact["expiresAt"], fact.get("expired")) == (moment, expired)
    assert await agent.recalled("keys", since="0001-01-01", until="9999-12-31") == ([] if expired else [fact_id])


async def test_a_fact_lasts_through_the_day_that_it_expires_on(agent):
    added = await agent.fact_add(content="Keys rotate.", expiresAt="2999-01-01")

    assert added["fact"]["expiresAt"] == "2999-01-01T23:59:59.999999Z"


@pytest.mark.parametrize("order", [1, -1])
async def test_a_trait_of_the_users_is_stored_once_however_it_is_given(agent, order):
    spellings = [{"kind": "persona"}, {"subject": "me"}][::order]

    assert len({await agent.remember("I prefer tabs.", **spelling) for spelling in spellings}) == 1
