from datetime import UTC, datetime


async def test_one_ranking_holds_facts_actions_and_sections_and_each_filter_narrows_it(agent):
    topic = (await agent.create_topic(title="Certificates"))["topic"]["id"]
    fact = await agent.remember("TLS certificates are renewed every 60 days.", tags=["tls"])
    await agent.remember("Lunch is served at noon.")
    action = (await agent.log_action(summary="Renewed the TLS certificate", topicId=topic))["action"]["id"]
    before_document = datetime.now(UTC).isoformat()
    await agent.add_knowledge(
        title="Runbook", content="# Renewing TLS certificates\n\nRun certbot.", tags=["tls"], topicId=topic
    )

    query = "renew TLS certificates"
    hits = (await agent.recall(query=query, limit=3))["hits"]
    ids = {hit["type"]: hit["id"] for hit in hits}
    section = ids["knowledge"]
    assert ids == {"fact": fact, "action": action, "knowledge": section}
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)

    assert set(await agent.recalled(query, types=["action", "knowledge"])) == {action, section}
    assert set(await agent.recalled(query, tags=["tls"])) == {fact, section}
    assert set(await agent.recalled(query, topicId=topic)) == {action, section}
    assert await agent.recalled(query, topicId=topic, tags=["tls"]) == [section]
    assert await agent.recalled(query, since=before_document) == [section]
    assert set(await agent.recalled(query, until=before_document, limit=2)) == {fact, action}


async def test_a_hit_of_any_length_fits_and_says_when_it_was_cut(server, agent):
    imported = await agent.remember("walrus")
    async with server.postgres() as postgres:
        await postgres.execute("UPDATE recalld_memory.facts SET content = $2 WHERE id = $1", imported, "walrus " * 6000)
    await agent.remember("walrus " + "x" * 7900)
    await agent.add_knowledge(title='"' * 500, content=f"# {chr(1) * 300}\n\nwalrus {chr(1) * 900}")
    hits = [hit for page in await agent.pages("recall", query="walrus") for hit in page["hits"]]
    assert sorted(hit.get("truncated", False) for hit in hits) == [False, False, True]
    assert all("walrus" in hit["content"] for hit in hits)
