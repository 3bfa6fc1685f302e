from tests.index.tiny_model import write_model
from tests.support.waiting import eventually


async def test_every_kind_of_record_is_found_and_edited_after_each_change_of_model(own_server, new_user, tmp_path):
    async def all_are_found():
        recalled = (await agent.attempt("recall", query="heron")).get("hits", [])
        searched = (await agent.attempt("search", query="heron")).get("hits", [])
        return {hit["type"] for hit in recalled + searched} == {"fact", "action", "knowledge", "topic", "document"}

    for name, size, seed in (("a", 32, 0), ("b", 48, 1), ("c", 48, 2)):
        write_model(tmp_path / name, size=size, seed=seed)
    server = own_server(RECALLD_MODEL=str(tmp_path / "a")).up()
    agent = await (await new_user(server)).agent()
    fact = await agent.remember("The host is heron.")
    await agent.log_action(summary="Restarted heron.")
    await agent.add_knowledge(title="Hosts", content="heron runs staging.")
    await agent.create_topic(title="Slow heron")

    for name in "bc":
        server.down()
        server.env["RECALLD_MODEL"] = str(tmp_path / name)
        server.up()
        await eventually(all_are_found)
        assert (await agent.fact_update(id=fact, content=f"The host {name} is heron."))["indexed"]
