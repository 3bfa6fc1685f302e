import asyncio
import random

import pytest

OLD, NEW = "We deploy on Fridays", "We never deploy on Fridays"


@pytest.fixture
async def pair(agent):
    return await agent.remember(OLD, tags=["ops"]), await agent.remember(NEW, tags=["policy"])


@pytest.fixture
async def group(agent, pair):
    return (await agent.fact_resolve(newId=pair[1], targetId=pair[0], outcome="conflicts"))["group"]


async def states(agent, ids):
    return [(await agent.fact_get(id=fact_id))["fact"]["state"] for fact_id in ids]


async def test_a_contradiction_is_pointed_out_and_nothing_is_merged(agent):
    old = await agent.remember(OLD)
    await agent.remember("The logo is teal.")

    added = await agent.fact_add(content=NEW)

    [similar] = added["similar"]
    assert (similar["id"], similar["summary"]) == (old, OLD)
    assert 0 < similar["similarity"] <= 1
    assert await states(agent, [old, added["fact"]["id"]]) == ["active", "active"]


@pytest.mark.parametrize(
    ("outcome", "expected"), [("supersedes", ["archived", "active"]), ("duplicate", ["active", "retired"])]
)
async def test_the_survivor_alone_is_recalled_and_inherits_tags(agent, pair, outcome, expected):
    first = await agent.fact_resolve(newId=pair[1], targetId=pair[0], outcome=outcome)

    assert await agent.fact_resolve(newId=pair[1], targetId=pair[0], outcome=outcome) == first
    assert await states(agent, pair) == expected
    assert await agent.recalled("deploy day", tags=["ops", "policy"]) == [pair[expected.index("active")]]
    assert await agent.recalled("deploy day") == [pair[expected.index("active")]]


async def test_disputed_facts_are_named_by_their_group_alone(agent, pair, group):
    assert await agent.recall(query="deploy day") == {"hits": [], "conflicts": [group]}
    [conflict] = (await agent.list_conflicts())["conflicts"]
    assert (conflict["group"], [fact["content"] for fact in conflict["facts"]]) == (group, [OLD, NEW])

    again = await agent.fact_add(content=OLD)
    assert (again["created"], again["group"], again["fact"]["id"]) == (False, group, pair[0])
    assert (await agent.fact_resolve(newId=pair[1], targetId=pair[0], outcome="conflicts"))["group"] == group


async def test_groups_that_share_a_fact_merge(agent, pair, group):
    others = [await agent.remember(f"We deploy on {day}") for day in ("Mondays", "Sundays")]
    await agent.fact_resolve(newId=others[0], targetId=others[1], outcome="conflicts")
    assert [len(page["conflicts"]) for page in await agent.pages("list_conflicts", limit=1)] == [1, 1]

    await agent.fact_resolve(newId=others[0], targetId=pair[0], outcome="conflicts")

    [conflict] = (await agent.list_conflicts())["conflicts"]
    assert [fact["id"] for fact in conflict["facts"]] == [*pair, *others]


async def test_promoting_keeps_the_winner(agent, pair, group):
    await agent.resolve_conflict(group=group, outcome="promoted", winner=pair[1])

    assert await states(agent, pair) == ["archived", "active"]
    assert await agent.recalled("deploy day") == [pair[1]]
    assert await agent.list_conflicts() == {"conflicts": []}


@pytest.mark.parametrize("correction", ["We deploy on Friday mornings only", OLD])
async def test_a_correction_replaces_all(agent, pair, group, correction):
    fact = (await agent.resolve_conflict(group=group, outcome="corrected", correction=correction))["fact"]

    assert (fact["content"], fact["tags"]) == (correction, ["ops", "policy"])
    assert await agent.recalled("deploy day") == [fact["id"]]
    assert await states(agent, pair) == ["archived", "archived"]


async def test_deflecting_leaves_it_open_and_retiring_ends_it(agent, pair, group):
    await agent.resolve_conflict(group=group, outcome="deflected")
    assert await states(agent, pair) == ["disputed", "disputed"]

    await agent.resolve_conflict(group=group, outcome="retired_all")
    assert await states(agent, pair) == ["retired", "retired"]
    assert (await agent.refused("resolve_conflict", group=group, outcome="retired_all"))["code"] == "NOT_FOUND"


async def test_a_wrong_decision_changes_nothing(agent, pair, group):
    outsider = await agent.remember("The logo is teal.")

    for arguments, field in [
        ({"outcome": "promoted"}, "winner"),
        ({"outcome": "promoted", "winner": outsider}, "winner"),
        ({"outcome": "corrected", "correction": " "}, "correction"),
        ({"outcome": "retired_all", "winner": pair[0]}, "winner"),
    ]:
        assert (await agent.refused("resolve_conflict", group=group, **arguments))["field"] == field
    assert await states(agent, pair) == ["disputed", "disputed"]


async def test_a_group_left_with_one_fact_frees_it(agent, pair, group):
    await agent.fact_delete(id=pair[0])

    assert await agent.recalled("deploy day") == [pair[1]]
    assert await agent.list_conflicts() == {"conflicts": []}


@pytest.mark.parametrize("seed", range(4))
async def test_no_order_of_calls_loses_every_fact(agent, seed):
    chance = random.Random(seed)
    ids = [await agent.remember(f"The timeout is {n} seconds.") for n in range(5)]

    def resolve():
        new, target = chance.sample(ids, 2)
        outcome = chance.choice(["duplicate", "supersedes", "conflicts", "conflicts"])
        return agent.attempt("fact_resolve", newId=new, targetId=target, outcome=outcome)

    for _ in range(6):
        results = await asyncio.gather(resolve(), resolve(), resolve())
        assert {result["error"]["code"] for result in results if "error" in result} <= {"INVALID_ARGUMENT"}
        facts = {fact_id: (await agent.fact_get(id=fact_id))["fact"] for fact_id in ids}
        groups = [[fact["id"] for fact in group["facts"]] for group in (await agent.list_conflicts())["conflicts"]]
        live = {*await agent.recalled("timeout"), *(fact_id for members in groups for fact_id in members)}
        assert all(len(members) > 1 for members in groups)
        assert live == {fact_id for fact_id, fact in facts.items() if fact["state"] in ("active", "disputed")}
        assert all(fact_id in live or fact["replacedBy"] in live for fact_id, fact in facts.items())


async def test_a_duplicate_hands_on_its_longer_life_and_a_superseded_fact_does_not(agent):
    expiring = {"expiresAt": "2999-01-01T00:00:00Z"}
    brief, lasting = await agent.remember("Deploys are frozen.", **expiring), await agent.remember("No deploys.")
    merged = await agent.fact_resolve(newId=lasting, targetId=brief, outcome="duplicate")
    thaw = await agent.remember("Deploys are allowed.", **expiring)
    replaced = await agent.fact_resolve(newId=thaw, targetId=brief, outcome="supersedes")

    assert [result["fact"].get("expiresAt") for result in (merged, replaced)] == [None, expiring["expiresAt"]]


async def test_a_duplicate_of_a_disputed_fact_takes_its_side(agent, pair, group):
    reworded = await agent.remember("Friday is our deploy day")

    await agent.fact_resolve(newId=pair[0], targetId=reworded, outcome="duplicate")

    [conflict] = (await agent.list_conflicts())["conflicts"]
    assert (conflict["group"], [fact["id"] for fact in conflict["facts"]]) == (group, [pair[1], reworded])


@pytest.mark.parametrize(
    ("one", "other", "owners"),
    [
        ({"kind": "persona"}, {"subject": "me"}, ["me"]),
        ({"subject": "Kim"}, {}, ["Kim"]),
        ({"kind": "persona", "subject": "Kim"}, {"kind": "persona", "subject": "Lee"}, []),
    ],
)
async def test_a_correction_is_a_trait_of_the_one_contact_that_its_facts_were_about(agent, one, other, owners):
    for name in ("Kim", "Lee"):
        await agent.add_persona_subject(name=name)
    ids = await agent.remember("Likes tea.", **one), await agent.remember("Likes coffee.", **other)
    disputed = await agent.fact_resolve(newId=ids[0], targetId=ids[1], outcome="conflicts")

    await agent.resolve_conflict(group=disputed["group"], outcome="corrected", correction="Likes cocoa.")

    assert [
        found["name"] for found in (await agent.list_persona_subjects())["subjects"] if found["traitCount"]
    ] == owners
