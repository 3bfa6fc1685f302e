import pytest

from recalld_recall.search import snippet

FILLER = "Nothing of note is said in this sentence. " * 12


async def found(agent, query, **arguments):
    return [hit for page in await agent.pages("search", query=query, **arguments) for hit in page["hits"]]


async def test_search_finds_topics_and_documents_by_their_words_and_no_facts(agent):
    await agent.remember("The kestrel queue is full.")
    topic = (await agent.create_topic(title="Queue: outage", summary=f"{FILLER}Kestrel stalls."))["topic"]
    added = await agent.add_knowledge(
        title="Birds", content=f"# A\n\nOne.\n\n# B\n\n{FILLER}Two kestrels hover. {FILLER}"
    )
    hits = {hit["type"]: hit for hit in await found(agent, "kestrel")}
    assert hits.keys() == {"topic", "document"}
    assert (hits["topic"]["id"], hits["topic"]["title"]) == (topic["id"], "Queue: outage")
    assert (hits["document"]["id"], hits["document"]["chunk"]) == (added["document"]["id"], 1)
    assert hits["topic"]["snippet"].endswith("Kestrel stalls.")
    assert "Two kestrels hover." in hits["document"]["snippet"]
    assert [hit["title"] for hit in await found(agent, "birds")] == ["Birds"]
    assert await found(agent, "falcon") == []

    await agent.delete_topic(id=topic["id"])
    await agent.delete_knowledge(id="Birds")
    assert await found(agent, "kestrel") == []


async def test_a_document_with_many_matches_is_one_hit_and_hides_no_other(agent):
    await agent.add_knowledge(title="Osprey", content="".join(f"# Osprey {n}\n\nosprey\n\n" for n in range(150)))
    for n in range(4):
        await agent.add_knowledge(title=f"Note {n}", content=f"{FILLER}An osprey passed.")
    titles = [hit["title"] for hit in await found(agent, "osprey", limit=2)]
    assert (titles[0], sorted(titles[1:])) == ("Osprey", [f"Note {n}" for n in range(4)])


def test_a_snippet_holds_the_term_wherever_it_stands():
    for filler, word, term in ((FILLER, " Déploiement ", "deplo"), ("无关的文字" * 100, "备份", "备份")):
        for place in range(len(filler)):
            shown = snippet(filler[:place] + word + filler[place:], {term})
            assert word.strip() in shown
            assert len(shown) <= 202


@pytest.mark.parametrize("limit", [7, 10, 25])
async def test_paging_a_recall_gives_each_of_many_equal_records_once(agent, limit):
    ids = [(await agent.log_action(summary="Ran the nightly backup"))["action"]["id"] for _ in range(60)]

    pages = await agent.pages("recall", query="nightly backup", limit=limit)

    assert sorted(hit["id"] for page in pages for hit in page["hits"]) == sorted(ids)
