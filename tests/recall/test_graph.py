import asyncio
import subprocess

import pytest

from tests.support.installation import RECALLD


async def link(agent, start, end, link_type="relates_to"):
    return await agent.link(**{"from": start, "to": end, "type": link_type})


async def around(agent, record, **arguments):
    """Depths by id, and the edges."""
    pages = await agent.pages("expand", id=record, **arguments)
    nodes = [(node["id"], node["depth"]) for page in pages for node in page["nodes"]]
    edges = [tuple(edge.values()) for page in pages for edge in page["edges"]]
    assert (len(dict(nodes)), len(set(edges))) == (len(nodes), len(edges))
    return dict(nodes), set(edges)


@pytest.fixture
async def abc(agent):
    return [await agent.remember(text) for text in ("The staging host is heron", "Builds are slow", "Tea is at four")]


async def test_linking_and_unlinking_are_safe_to_repeat(agent, abc):
    a, b, _ = abc
    assert [(await link(agent, a, b.upper(), name))["created"] for name in ("caused_by", "Caused_By")] == [True, False]
    assert await agent.expand(id=a) == {
        "nodes": [
            {"id": a, "type": "fact", "summary": "The staging host is heron", "depth": 0},
            {"id": b, "type": "fact", "summary": "Builds are slow", "depth": 1},
        ],
        "edges": [{"from": a, "to": b, "type": "caused_by"}],
    }
    ends = {"from": a, "to": b, "type": "caused_by"}
    assert [(await agent.unlink(**ends))["removed"] for _ in range(2)] == [True, False]
    assert await around(agent, a) == ({a: 0}, set())


async def test_a_walk_ends_on_cycles_and_obeys_depth_direction_and_types(agent, abc):
    a, b, c = abc
    edges = [(a, b, "next"), (b, c, "next"), (c, a, "back"), (a, a, "self")]
    for edge in edges:
        await link(agent, *edge)
    assert await around(agent, a, depth=5) == ({a: 0, b: 1, c: 1}, set(edges))
    assert await around(agent, a, depth=5, limit=1) == ({a: 0, b: 1, c: 1}, set(edges))
    assert (await around(agent, a, direction="out"))[0] == {a: 0, b: 1}
    assert (await around(agent, a, direction="in", depth=2))[0] == {a: 0, c: 1, b: 2}
    assert await around(agent, a, types=["next"], depth=5) == ({a: 0, b: 1, c: 2}, set(edges[:2]))
    assert (await agent.refused("expand", id=a, depth=6))["field"] == "depth"


async def test_every_kind_of_record_links_by_id_or_by_name(agent, abc):
    await agent.add_persona_subject(name="Zoë")
    await agent.propose_rule(text="Never push to main.", slug="no-push")
    await agent.add_knowledge(title="Runbook", content="Steps.", source="docs/runbook.md")
    await agent.create_topic(title="Flaky builds")
    await agent.add_asset(kind="skill", name="release", body="Tag and publish.")
    action = (await agent.log_action(summary="Restarted the runner"))["action"]["id"]
    for end in ("zoe", "no-push", "docs/runbook.md", "Flaky builds", "release", action):
        await link(agent, abc[0], end)
    types = [node["type"] for node in (await agent.expand(id=abc[0]))["nodes"]]
    assert types == ["fact", "contact", "rule", "document", "topic", "asset", "action"]

    await agent.create_topic(title="Runbook")
    assert "ambiguous" in (await agent.refused("expand", id="Runbook"))["message"]


async def test_both_ends_must_be_in_this_profile_and_the_type_a_slug(user, agent, abc):
    foreign = await (await user.agent("other")).remember("Elsewhere")
    refusal = await agent.refused("link", **{"from": abc[0], "to": foreign, "type": "x"})
    assert (refusal["code"], refusal["field"]) == ("NOT_FOUND", "to")
    assert (await agent.refused("link", **{"from": abc[0], "to": abc[1], "type": "no good!"}))["field"] == "type"
    assert await around(agent, abc[0]) == ({abc[0]: 0}, set())


async def test_records_that_are_retired_disputed_or_moved_are_left_out_with_what_lies_behind(agent, abc):
    a, b, c = abc
    rival = await agent.remember("Builds are fast")
    document = (await agent.add_knowledge(title="Notes", content="Text."))["document"]["id"]
    for start, end in ((a, b), (b, c), (c, document)):
        await link(agent, start, end)
    await agent.fact_delete(id=a)
    assert (await agent.refused("expand", id=a))["code"] == "NOT_FOUND"
    assert (await around(agent, document, depth=5))[0] == {document: 0, c: 1, b: 2}
    await agent.fact_resolve(newId=rival, targetId=b, outcome="conflicts")
    await agent.create_profile(name="away")
    await agent.update_knowledge(id=document, moveToProfile="away")
    assert await around(agent, c, depth=5) == ({c: 0}, set())
    assert await around(agent, document, profile="away") == ({document: 0}, set())


async def test_a_survivor_inherits_links_once_and_can_drop_them(agent, abc):
    old, other, newest = abc
    new = await agent.remember("The staging host is egret")
    for start, end in ((old, other), (new, other), (new, old)):
        await link(agent, start, end)
    await agent.fact_resolve(newId=new, targetId=old, outcome="supersedes")
    await agent.fact_resolve(newId=newest, targetId=new, outcome="supersedes")
    assert await around(agent, newest) == ({newest: 0, other: 1}, {(newest, other, "relates_to")})
    assert await around(agent, other) == ({other: 0, newest: 1}, {(newest, other, "relates_to")})
    assert not (await link(agent, newest, other))["created"]
    await agent.unlink(**{"from": newest, "to": other, "type": "relates_to"})
    assert await around(agent, other) == ({other: 0}, set())


async def test_a_node_with_500_links_pages_with_each_row_once(agent):
    entries = [{"content": f"Spoke {n}"} for n in range(500)]
    hub = (await agent.add_knowledge(title="Hub", content="Hub.", derivedFacts=entries))["document"]["id"]
    spokes = [fact["id"] for page in await agent.pages("fact_list", limit=500) for fact in page["facts"]]
    for start in range(0, 500, 10):
        await asyncio.gather(*(link(agent, hub, spoke) for spoke in spokes[start : start + 10]))
    assert "nextCursor" in await agent.expand(id=hub)
    expected = ({hub: 0} | dict.fromkeys(spokes, 1), {(hub, spoke, "relates_to") for spoke in spokes})
    assert await around(agent, hub) == await around(agent, hub, limit=500, depth=2) == expected


async def test_erasing_a_record_removes_its_links_from_the_table(server, user, agent, abc):
    a, b, c = abc
    document = (await agent.add_knowledge(title="Notes", content="Text."))["document"]["id"]
    for start, end in ((a, b), (c, a), (b, c), (document, b)):
        await link(agent, start, end)
    for record in (a, document):
        subprocess.run([RECALLD, "erase", record, "--yes"], env=user.env, cwd=agent.folder, check=True)
    async with server.postgres() as postgres:
        query = "SELECT from_id, to_id FROM recalld_recall.links WHERE ARRAY[from_id, to_id] && $1"
        assert [tuple(row) for row in await postgres.fetch(query, abc)] == [(b, c)]


async def test_a_name_that_starts_like_an_id_is_a_name(agent):
    topic = (await agent.create_topic(title="doc_architecture"))["topic"]["id"]

    assert [node["id"] for node in (await agent.expand(id="doc_architecture"))["nodes"]] == [topic]


async def test_a_type_that_folding_takes_past_its_limit_is_refused(agent):
    ends = {"from": await agent.remember("One."), "to": await agent.remember("Two.")}

    assert (await agent.refused("link", **ends, type="a" * 63 + "ß"))["code"] == "TOO_LARGE"
