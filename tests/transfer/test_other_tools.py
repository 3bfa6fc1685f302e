import json

import pytest

from recalld_cli.terminal import CommandError
from recalld_cli.transfer.foreign import read_foreign

TOKEN = "ghp_" + "a1" * 18
GRAPH = [
    {"type": "entity", "name": "Mirela", "entityType": "person", "observations": ["Leads QA", f"Uses {TOKEN}"]},
    {"type": "entity", "name": "Heron", "entityType": "server", "observations": []},
    {"type": "relation", "from": "Mirela", "to": "Heron", "relationType": "Looks after"},
    {"type": "relation", "from": "Mirela", "to": "Nobody", "relationType": "reports_to"},
]
MEMORIES = [
    {
        "id": "2",
        "memory": "Drinks tea",
        "user_id": "ana",
        "categories": ["food"],
        "created_at": "2025-03-01T09:00:00-08:00",
    },
    {"id": "1", "memory": "Lives in Porto", "user_id": "ana", "categories": None, "created_at": "2024-01-01T00:00:00Z"},
    {"id": "3", "memory": "Is on holiday", "user_id": "ana", "expiration_date": "2020-01-01", "updated_at": None},
]


def as_lines(entries):
    return "\n".join(map(json.dumps, entries))


async def test_the_memory_servers_graph_becomes_linked_facts(user, agent, command, tmp_path):
    (tmp_path / "memory.jsonl").write_text(as_lines(GRAPH))
    await agent.remember("Mirela: Leads QA")

    assert "github_token" in (await command(user, "import", tmp_path / "memory.jsonl", "--wait", "300")).stderr

    facts = {fact["content"]: fact for fact in (await agent.fact_list())["facts"]}
    assert facts.keys() == {
        "Mirela (person)",
        "Mirela: Leads QA",
        "Mirela: Uses [redacted github_token]",
        "Heron (server)",
        "Mirela Looks after Heron",
        "Mirela reports to Nobody",
    }
    assert (await agent.recalled("who looks after heron?"))[0] == facts["Mirela Looks after Heron"]["id"]
    edges = (await agent.expand(id=facts["Mirela (person)"]["id"]))["edges"]
    assert sorted(edge["type"] for edge in edges) == ["about", "about", "looks_after"]

    await agent.fact_delete(id=facts["Heron (server)"]["id"])
    assert (await command(user, "import", tmp_path / "memory.jsonl")).stdout.startswith("No new records.")


async def test_mem0_memories_keep_their_times_and_categories(user, agent, command, tmp_path):
    (tmp_path / "mem0.json").write_text(json.dumps({"count": 3, "next": None, "results": MEMORIES}, indent=2))
    await agent.create_profile(name="personal")

    await command(user, "import", tmp_path / "mem0.json", "--profile", "personal")

    facts = (await agent.fact_list(profile="personal"))["facts"]
    assert [(fact["content"], fact["tags"], fact["createdAt"]) for fact in facts] == [
        ("Drinks tea", ["food"], "2025-03-01T17:00:00Z"),
        ("Lives in Porto", [], "2024-01-01T00:00:00Z"),
    ]


async def test_mem0_memories_of_one_text_last_as_long_as_the_longest(user, agent, command, file):
    old = {"memory": "Drinks tea", "created_at": "2020-01-01", "expiration_date": "2020-02-01", "categories": ["food"]}
    new = {"memory": "Drinks tea", "created_at": "2021-01-01", "categories": ["habits"]}
    file.write_text(as_lines([old, new]))
    await command(user, "import", file)

    [fact] = (await agent.fact_list())["facts"]
    assert not fact.get("expiresAt")
    assert sorted(fact["tags"]) == ["food", "habits"]

    await agent.fact_delete(id=fact["id"])
    file.write_text(as_lines([new | {"expiration_date": "2999-01-01"}]))
    await command(user, "import", file)
    assert (await agent.fact_list())["facts"] == []


async def test_a_bad_line_of_another_tools_file_creates_no_profile(user, agent, command, tmp_path):
    (tmp_path / "memory.jsonl").write_text(as_lines([GRAPH[0], {"type": "entity", "name": "x"}]))

    assert "line 2: An entity needs" in (await command(user, "import", tmp_path / "memory.jsonl", check=False)).stderr
    assert (await agent.list_profiles())["profiles"] == []


@pytest.mark.parametrize("text", [json.dumps(MEMORIES), json.dumps({"results": MEMORIES}), as_lines(MEMORIES)])
def test_mem0_memories_are_read_however_they_are_wrapped(text):
    assert [note.content for note in read_foreign(text.encode())[0]] == [entry["memory"] for entry in MEMORIES]


def test_the_memories_of_several_users_say_whose_they_are():
    page = {"next": "page-2", "results": [{"memory": "Drinks tea", "userId": name} for name in ("ana", "bo")]}
    notes, [remark] = read_foreign(json.dumps(page).encode())
    assert [note.content for note in notes] == ["ana: Drinks tea", "bo: Drinks tea"]
    assert "`next` page" in remark


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (json.dumps(MEMORIES, indent=1)[:-30].encode(), "cut short"),
        (json.dumps(MEMORIES).encode("utf-16"), "not UTF-8"),
        (b'{"full_name": "Ana"}', "schema of your own"),
        (b'[{"memory": "a"}, {"memory": "b", "created_at": "01/02/2024"}]', "item 2 of the list: .* is not a time"),
        (json.dumps([{"memory": "x" * 8001}]).encode(), "over the limit"),
        (b'[{"memory": "\\ud800"}]', "surrogate"),
    ],
)
def test_an_unreadable_file_is_refused_with_its_cause(data, words):
    with pytest.raises(CommandError, match=words):
        read_foreign(data)
