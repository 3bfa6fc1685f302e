import asyncio

import pytest

from tests.support.waiting import eventually

GUIDE = """# Operations

How we run things.

## Backups

The database is dumped to cold storage each night at 02:15.

## Paging

Alerts go to the on-call phone through the pelican relay.
"""


async def add(agent, content=GUIDE, title="Guide", **arguments):
    return (await agent.add_knowledge(title=title, content=content, **arguments))["document"]


async def whole_text(agent, document_id):
    return "".join(page["document"]["content"] for page in await agent.pages("get_knowledge", id=document_id))


async def headings(agent, document_id):
    pages = await agent.pages("get_knowledge_outline", id=document_id)
    return [chunk["heading"] for page in pages for chunk in page["chunks"]]


def manual(sections):
    return "".join(f"## Part {n}\n\nThe valve{n} setting is checked by crew {n * 7}.\n\n" for n in range(sections))


async def test_recall_finds_the_section_that_answers_as_soon_as_it_is_stored(agent):
    document = await add(agent, source="docs/guide.md")
    assert (document["source"], document["chunkCount"], document["pendingChunks"]) == ("docs/guide.md", 3, 0)

    hit = (await agent.recall(query="when are copies of our data made?"))["hits"][0]
    assert {key: hit[key] for key in ("type", "documentId", "title", "heading", "chunk", "content")} == {
        "type": "knowledge",
        "documentId": document["id"],
        "title": "Guide",
        "heading": "Backups",
        "chunk": 1,
        "content": "## Backups\n\nThe database is dumped to cold storage each night at 02:15.",
    }


async def test_chunks_come_with_their_neighbours_and_add_up_to_the_document(agent):
    document = await add(agent)
    chunks = (await agent.get_knowledge_chunk(id=document["id"], chunk=1, neighbors="1"))["chunks"]
    assert "".join(chunk["content"] for chunk in chunks) == GUIDE
    assert (await agent.get_knowledge_outline(id=document["id"]))["chunks"] == [
        {"chunk": n, "heading": chunk["heading"], "level": level, "characters": len(chunk["content"])}
        for n, (chunk, level) in enumerate(zip(chunks, (1, 2, 2), strict=True))
    ]
    assert (await agent.get_knowledge_chunk(id=document["id"], chunk=0))["chunks"] == chunks[:1]
    assert (await agent.get_knowledge_chunk(id=document["id"], chunk=2, neighbors=2**31 - 1))["chunks"] == chunks
    assert "0 to 2" in (await agent.refused("get_knowledge_chunk", id=document["id"], chunk=3))["message"]


async def test_bom_and_crlf_are_kept_and_change_neither_outline_nor_hits(agent):
    seen = []
    for content in (GUIDE, GUIDE.replace("\n", "\r\n"), "\ufeff" + GUIDE.replace("\n", "\r\n")):
        document = await add(agent, content, title="Review: strict", source="guide")
        assert await whole_text(agent, document["id"]) == content
        outline = await agent.get_knowledge_outline(id=document["id"])
        seen.append((document["title"], outline, await agent.recall(query="pelican relay")))
    assert seen[0] == seen[1] == seen[2]


async def test_only_a_source_replaces_a_document_and_never_a_title(agent):
    first, second = [await add(agent, body, title="Daily log") for body in ("Monday", "Tuesday")]
    assert first["id"] != second["id"]
    refusal = await agent.refused("delete_knowledge", id="Daily log")
    assert all(part in refusal["message"] for part in ("ambiguous", first["id"], second["id"]))

    made = await agent.add_knowledge(title="Log", content="Wednesday", source="log.md", tags=["diary"])
    again = await agent.add_knowledge(title="Log", content="Thursday", source="log.md")
    same = await agent.add_knowledge(title="Log", content="Thursday", source="log.md")
    assert [(r["replaced"], r["changed"]) for r in (made, again, same)] == [(False, True), (True, True), (True, False)]
    assert same["document"] == again["document"]
    assert (again["document"]["id"], again["document"]["tags"]) == (made["document"]["id"], ["diary"])
    assert await whole_text(agent, "log.md") == await whole_text(agent, "LOG") == "Thursday"
    assert len((await agent.list_knowledge())["documents"]) == 3


async def test_racing_writers_of_one_source_leave_one_whole_document(agent):
    await agent.remember("The profile exists.")

    def version(n):
        return {"content": f"# A{n}\n\nalpha\n\n# B{n}\n\nbeta\n", "derivedFacts": [{"content": f"It is at {n}."}]}

    results = await asyncio.gather(*(agent.add_knowledge(title="Race", source="r", **version(n)) for n in range(8)))
    assert sorted(result["replaced"] for result in results) == [False] + [True] * 7
    last = max(range(8), key=lambda n: results[n]["document"]["version"])
    assert await whole_text(agent, "r") == version(last)["content"]
    hits = (await agent.recall(query="alpha beta", types=["knowledge"]))["hits"]
    assert sorted(hit["heading"] for hit in hits) == [f"A{last}", f"B{last}"]
    assert {fact["content"] for fact in (await agent.fact_list())["facts"]} == {
        "The profile exists.",
        f"It is at {last}.",
    }


async def test_a_large_document_is_found_at_once_and_embedded_in_the_background(agent):
    content = manual(120)
    document = await add(agent, content, source="manual")
    assert document["chunkCount"] == 120
    first = (await agent.recall(query="valve119"))["hits"][0]
    assert first["heading"] == "Part 119"

    async def embedded():
        # A section may get its vectors between two steps of a search.
        waiting = (await agent.list_knowledge())["documents"][0]["pendingChunks"]
        assert all(await asyncio.gather(*(agent.recalled("valve setting checked by crew") for _ in range(8))))
        return waiting == 0

    await eventually(embedded)
    edited = await add(agent, "## New\n\nFirst.\n\n" + content.replace("crew 7.", "nobody."), source="manual")
    assert edited["pendingChunks"] == 0
    moved = (await agent.recall(query="valve119"))["hits"][0]
    assert (moved["id"], moved["chunk"]) == (first["id"], 120)


async def test_a_long_text_and_its_outline_page_without_loss(agent):
    content = "\ufeff" + "".join(f'## "{n}" \\ é\r\n\r\n\t\x01{"x" * 40}\r\n' for n in range(700))
    document = await add(agent, content)
    assert await whole_text(agent, document["id"]) == content
    assert await headings(agent, document["id"]) == [f'"{n}" \\ é' for n in range(700)]
    pages = await agent.pages("get_knowledge_chunk", id=document["id"], chunk=350, neighbors=400)
    assert [chunk["chunk"] for page in pages for chunk in page["chunks"]] == list(range(700))

    cursor = (await agent.get_knowledge(id=document["id"]))["nextCursor"]
    await agent.update_knowledge(id=document["id"], content="Short now.")
    assert (await agent.refused("get_knowledge", id=document["id"], cursor=cursor))["field"] == "cursor"


async def test_an_update_changes_only_what_is_given_and_recall_follows(agent):
    document = await add(agent, source="guide", tags=["ops", "Night"])
    await add(agent, "Other text.", title="Other", tags=["ops"])
    assert (await agent.list_knowledge_tags())["tags"] == [{"name": "Night", "count": 1}, {"name": "ops", "count": 2}]

    updated = (await agent.update_knowledge(id=document["id"], title="Zeppelin handbook", tags=["new"]))["document"]
    assert (updated["source"], updated["tags"], updated["version"]) == ("guide", ["new"], 2)
    assert await whole_text(agent, document["id"]) == GUIDE
    assert [hit["title"] for hit in (await agent.recall(query="backups", tags=["ops"]))["hits"]] == ["Other"]
    assert len(await agent.recalled("backups", tags=["new"])) == 3
    assert [found["id"] for found in (await agent.list_knowledge(tags=["new"]))["documents"]] == [document["id"]]
    assert (await agent.refused("update_knowledge", id="Other", source="guide"))["code"] == "ALREADY_EXISTS"


async def test_a_deleted_document_leaves_recall_and_every_read(agent):
    document = await add(agent)
    await agent.delete_knowledge(id=document["id"].upper())
    assert await agent.recalled("backups") == []
    for tool in ("get_knowledge", "get_knowledge_outline", "delete_knowledge", "update_knowledge"):
        assert (await agent.refused(tool, id=document["id"]))["code"] == "NOT_FOUND"


@pytest.mark.parametrize("padding", ["", "filler\n" * 500], ids=["short", "long"])
async def test_secrets_are_masked_in_every_field(agent, padding):
    token = "ghp_" + "a1" * 18
    result = await agent.add_knowledge(
        title=f"Key {token}",
        content=f"{padding}Use {token}.",
        source="https://me:hunter2@wiki.example/page",
        derivedFacts=[{"content": f"The key is {token}"}],
    )
    assert sorted(result["redacted"]) == ["github_token", "url_password"]
    assert token not in str(result)
    assert "hunter2" not in str(result)
    assert await whole_text(agent, result["document"]["id"]) == f"{padding}Use [redacted github_token]."


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("\ufeff\r\n", "INVALID_ARGUMENT"),
        ("a\0b", "INVALID_ARGUMENT"),
        ("é" * (5 << 20) + "x", "TOO_LARGE"),
        ("x\n" * 1_000_001, "TOO_LARGE"),
    ],
    ids=["blank", "nul", "bytes", "lines"],
)
async def test_a_refused_replacement_writes_nothing(agent, content, code):
    document = await add(agent, source="guide")
    refusal = await agent.refused("add_knowledge", title="New", content=content, source="guide", tags=["stray"])
    assert refusal["code"] == code
    assert (await agent.list_knowledge())["documents"] == [document]
    assert (await agent.list_tags())["tags"] == []


async def test_a_sections_id_finds_its_document_whatever_its_case_and_dashes(agent):
    document = (await agent.add_knowledge(title="Hosts", content="heron runs staging."))["document"]
    [section] = await agent.recalled("heron")

    assert (await agent.get_knowledge(id=section.upper().replace("_", "-")))["document"]["id"] == document["id"]


async def test_a_title_is_found_however_its_accents_are_stored(agent):
    document = await add(agent, title="Cafe\u0301 menu")

    assert (await agent.get_knowledge(id="caf\u00e9 menu"))["document"]["id"] == document["id"]
