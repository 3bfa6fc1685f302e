from tests.support.touring import make_one_of_everything

LISTS = {
    "fact_list": "facts",
    "list_persona_subjects": "subjects",
    "read_rules": "rules",
    "list_atom_groups": "groups",
    "list_registers": "registers",
    "list_knowledge": "documents",
    "list_topics": "topics",
    "list_actions": "actions",
    "list_runs": "runs",
    "list_assets": "assets",
    "list_profiles": "profiles",
    "list_tags": "tags",
    "list_knowledge_tags": "tags",
    "list_conflicts": "conflicts",
    "kv_namespaces": "namespaces",
}


async def test_every_list_pages_with_each_row_once(user, agent):
    for n in "12":
        await make_one_of_everything(user, agent, "Herons nest early.", n)
        ids = [await agent.remember(f"Port {n} is {state}.") for state in ("open", "closed")]
        await agent.fact_resolve(newId=ids[0], targetId=ids[1], outcome="conflicts")
        await agent.add_knowledge(title=f"Port {n}", content="Text.", tags=f"port-{n}")
        await agent.kv_set(namespace=f"port-{n}", key="open", value=True)

    for tool, key in LISTS.items():
        rows = (await agent.call(tool))[key]
        pages = await agent.pages(tool, limit=1)
        assert len(rows) > 1, tool
        assert [page[key] for page in pages] == [[row] for row in rows], tool


async def test_5000_facts_come_50_at_a_time_or_as_many_as_fit(server, agent):
    # Retired, so that the shared server has nothing to embed.
    first = (await agent.fact_delete(id=await agent.remember("0")))["fact"]["id"]
    async with server.postgres() as postgres:
        await postgres.execute(
            "INSERT INTO recalld_memory.facts (account_id, id, profile_id, content, kind, status, state, standalone)"
            " SELECT account_id, id || n, profile_id, n, kind, status, state, standalone"
            " FROM recalld_memory.facts, generate_series(1, 4999) AS n WHERE id = $1 ORDER BY n",
            first,
        )

    default = await agent.fact_list(state="retired")
    pages = await agent.pages("fact_list", state="retired", limit=5000)

    assert (len(default["facts"]), "nextCursor" in default) == (50, True)
    assert [int(fact["content"]) for page in pages for fact in page["facts"]] == list(range(5000))[::-1]
