async def test_a_rename_or_delete_shows_on_every_record_at_once(agent):
    await agent.create_tag(name="Ops", description="Running things", color="teal")
    fact_id = await agent.remember("Deploys go through the queue.", tags=["OPS", "ops", "queue"])
    assert (await agent.fact_get(id=fact_id))["fact"]["tags"] == ["Ops", "queue"]

    renamed = await agent.update_tag(name="ops", newName="Operations", color="")
    assert renamed == {"tag": {"name": "Operations", "description": "Running things"}}
    assert await agent.recalled("deploys", tags="operations") == [fact_id]
    assert await agent.recalled("deploys", tags="ops") == []

    await agent.delete_tag(name="queue")
    await agent.create_tag(name="queue")
    assert (await agent.fact_get(id=fact_id))["fact"]["tags"] == ["Operations"]
    assert [page["tags"][0]["name"] for page in await agent.pages("list_tags", limit=1)] == ["Operations", "queue"]


async def test_a_name_is_taken_whatever_its_case(agent):
    await agent.create_tag(name="ops")
    await agent.create_tag(name="db")

    assert (await agent.refused("create_tag", name="OPS"))["code"] == "ALREADY_EXISTS"
    assert (await agent.refused("update_tag", name="db", newName="Ops"))["code"] == "ALREADY_EXISTS"
    assert (await agent.refused("delete_tag", name="none"))["code"] == "NOT_FOUND"
