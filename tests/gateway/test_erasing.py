import json
import uuid

import httpx2


async def tables_that_hold(server, word):
    async with server.postgres() as postgres:
        tables = await postgres.fetch(
            "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname ~ '^recalld'"
        )
        return {
            table
            for (table,) in tables
            if await postgres.fetchval(f"SELECT true FROM {table} AS t WHERE t::text ~* $1 LIMIT 1", word)
        }


async def test_erased_records_leave_their_text_in_no_table(user, agent):
    word = f"island{uuid.uuid4().hex}"
    shared = await agent.remember("Ferries leave at noon.")
    fact = await agent.remember(f"We fly to {word}.")
    await agent.fact_update(id=fact, content=f"We sail to {word}.")
    rule = (await agent.propose_rule(text=f"Never visit {word}.", evidence=word))["rule"]["id"]
    await agent.delete_rule(id=rule)
    contact = (await agent.add_persona_subject(name=word, summary=word))["subject"]["id"]
    await agent.remember(f"Live in {word}.", subject=contact)
    entries = [f"{word} is an island.", "Ferries leave at noon."]
    added = await agent.add_knowledge(title=word, source=word, content=f"# {word}", derivedFacts=entries)
    assert len(await tables_that_hold(user.server, word)) >= 8
    # An export that is killed after its first step.
    async with httpx2.AsyncClient(
        headers={"Authorization": f"Bearer {user.key}"}, timeout=120, trust_env=False
    ) as http:
        await http.post(f"{user.server.url}/api/transfer/snapshot?id=killed")
    assert "recalld_memory.staged_rows" in await tables_that_hold(user.server, word)

    for kind, record in {"fact": fact, "rule": rule, "contact": contact, "doc": added["document"]["id"]}.items():
        user.server.run("call", f"{kind}_erase", json.dumps({"id": record}), env=user.env, cwd=agent.folder)

    assert await tables_that_hold(user.server, word) == set()
    assert [fact["id"] for fact in (await agent.fact_list())["facts"]] == [shared]


async def test_erasing_a_document_reaches_the_facts_that_it_let_go_of(user, agent):
    word = f"island{uuid.uuid4().hex}"
    entries = [f"Dropped {word}.", f"Replaced {word}.", f"Left behind {word}.", "Restored.", "Shared."]
    added = await agent.add_knowledge(title="T", source="s", content="Text.", derivedFacts=entries)
    _, replaced, _, restored, _ = (entry["fact"]["id"] for entry in added["derivedFacts"])
    await agent.add_knowledge(title="Other", content="Text.", derivedFacts=["Shared."])
    await agent.fact_resolve(newId=await agent.remember("Newer."), targetId=replaced, outcome="supersedes")
    await agent.update_knowledge(id="s", derivedFacts=entries[1:3])
    user.server.run("restore", restored, env=user.env, cwd=agent.folder)
    await agent.create_profile(name="there")
    await agent.update_knowledge(id="s", moveToProfile="there")

    user.server.run("call", "doc_erase", json.dumps({"id": "s", "profile": "there"}), env=user.env, cwd=agent.folder)

    assert await tables_that_hold(user.server, word) == set()
    assert {fact["content"] for fact in (await agent.fact_list())["facts"]} == {"Restored.", "Shared.", "Newer."}
