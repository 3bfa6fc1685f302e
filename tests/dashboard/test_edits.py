"""Saving a form changes what the person edited, and nothing else."""

import pytest

from tests.hooks.support import match

TOO_LONG = "x" * 1100
ENTRY = {"namespace": "n", "key": "k"}
# How a record is made, its page and action, an agent's change, the field that the person edits, and how it is read.
RECORDS = {
    "fact": (
        ("fact_add", {"content": "Port 1.", "tags": ["a"], "expiresAt": "2998-01-01"}),
        ("memory/{}", "update_fact"),
        ("fact_update", "id", {"tags": ["a", "b"], "expiresAt": "2999-01-01", "subject": "me"}),
        ("content", "fact_get"),
    ),
    "document": (
        ("add_knowledge", {"title": "Old", "content": "Old.", "source": "a.md"}),
        ("knowledge/{}/edit", "update_document"),
        ("update_knowledge", "id", {"content": "New.", "source": "b.md", "tags": ["b"]}),
        ("title", "get_knowledge"),
    ),
    "topic": (
        ("create_topic", {"title": "Old"}),
        ("topics/{}", "update_topic"),
        ("update_topic", "id", {"status": "done", "tags": ["b"]}),
        ("title", "get_topic"),
    ),
    "asset": (
        ("add_asset", {"kind": "skill", "name": "old", "body": "Old.", "global": True}),
        ("assets/{}", "update_asset"),
        ("update_asset", "id", {"name": "new", "kind": "command", "global": False}),
        ("description", "get_asset"),
    ),
    "group": (
        ("add_atom_group", {"name": "Old", "exemplars": ["One."]}),
        ("voice/groups/{}", "update_group"),
        ("update_atom_group", "group", {"slug": "new", "description": "New.", "exemplars": ["One.", "Two."]}),
        ("name", "get_atom_group"),
    ),
    "subject": (
        ("add_persona_subject", {"name": "Old"}),
        ("contacts/{}", "update_contact"),
        ("update_persona_subject", "subject", {"kind": "group", "aliases": ["New"]}),
        ("name", "get_persona"),
    ),
    "register": (
        ("add_register", {"group": "plain", "act": "pr_create"}),
        ("voice/registers/{}", "update_register"),
        ("update_register", "id", {"act": "pr_review", "direction": "agent_to_user", "global": True}),
        ("name", "get_register"),
    ),
}


@pytest.mark.parametrize("refused_first", [False, True])
@pytest.mark.parametrize("kind", RECORDS)
async def test_a_stale_form_keeps_an_agents_changes(agent, visitor, kind, refused_first):
    (add, first), (path, do), (update, key, changes), (field, get) = RECORDS[kind]
    await agent.add_atom_group(name="Plain")
    record = {key: (await agent.call(add, **first))[kind]["id"]}
    page = await visitor.open(path.format(record[key]))
    await agent.call(update, **record, **changes)
    before = (await agent.call(get, **record))[kind]

    if refused_first or kind == "fact":
        page = await visitor.send(page, do, **{field: "x" * 9000})
        assert page.status >= 400
    await visitor.do(page, do, **{field: "Edited"})

    after = (await agent.call(get, **record))[kind]
    assert {name for name in before | after if before.get(name) != after.get(name)} - {"version", "updatedAt"} == {
        field
    }


async def test_stale_forms_of_tags_atoms_actions_and_summaries_keep_an_agents_changes(agent, visitor):
    await agent.create_tag(name="ops")
    await agent.add_atom_group(name="Plain")
    atom = (await agent.add_voice_atom(text="Old.", groups=["plain"]))["atom"]["id"]
    action = (await agent.log_action(summary="Old."))["action"]["id"]
    topic = (await agent.create_topic(title="Cart", summary="Old."))["topic"]["id"]
    pages = [
        await visitor.open(path) for path in ("tags", "voice/groups/plain", f"actions/{action}", f"topics/{topic}")
    ]
    await agent.update_tag(name="ops", description="New.")
    await agent.update_voice_atom(id=atom, text="New.")
    await agent.update_action(id=action, tags=["ops"])
    await agent.update_topic(id=topic, summary="New.")

    await visitor.do(pages[0], "update_tag", color="red")
    await visitor.do(pages[1], "update_atom", facet="tone")
    await visitor.do(pages[2], "update_action", why="Races.")
    await visitor.do(pages[3], "update_topic", summary="Old.")

    assert (await agent.list_tags())["tags"] == [{"name": "ops", "description": "New.", "color": "red"}]
    assert (await agent.get_atom_group(group="plain"))["group"]["atoms"][0]["text"] == "New."
    assert (await agent.list_actions(id=action))["actions"][0]["tags"] == ["ops"]
    assert (await agent.get_topic(id=topic))["topic"]["summary"] == "New."


async def test_a_rule_refused_as_stale_comes_back_with_both_changes(agent, visitor):
    tests = [match("tool", "equals", "Bash"), match("branch", "equals", "a", negate=True), {"text": "it is late"}]
    rule = (await agent.propose_rule(text="Old.", conditions=tests))["rule"]["id"]
    page = await visitor.open(f"rules/{rule}")
    newer = {"mode": "any", "tests": [match("input", "contains", "a\r\nb")]}
    before = (await agent.update_rule(id=rule, text="New.", conditions=newer))["rule"]

    page = await visitor.send(page, "update_rule", title="Edited")
    assert (page.status, page.fields("update_rule")["text"]) == (400, "New.")
    await visitor.do(page, "update_rule")

    [after] = (await agent.read_rules(ids=[rule]))["rules"]
    assert (after["title"], after["text"], after["conditions"]) == ("Edited", "New.", before["conditions"])


async def test_a_value_and_its_expiry_are_saved_apart(agent, visitor):
    await agent.kv_set(**ENTRY, value=[1])
    page = await visitor.open("kv/entry?namespace=n&key=k")
    await agent.kv_append(**ENTRY, item=2)
    await visitor.do(await visitor.send(page, "update_value", ttlSeconds="0"), "update_value", ttlSeconds="9000")
    assert (await agent.kv_get(**ENTRY))["value"] == [1, 2]

    await visitor.do(page, "update_value", value="[3]")
    got = await agent.kv_get(**ENTRY)
    assert (got["value"], "expiresAt" in got) == ([3], True)

    await agent.kv_set(**ENTRY, value="word " * 9000)
    assert "changed while the page was open" in (await visitor.send(page, "update_value", ttlSeconds="9")).text
    await agent.kv_delete(**ENTRY)
    assert (await visitor.send(page, "update_value", ttlSeconds="9")).status == 404


@pytest.mark.parametrize("refused_first", [False, True])
async def test_files_and_samples_are_saved_one_by_one(agent, visitor, refused_first):
    def files(**contents):
        return [{"path": path, "content": content} for path, content in contents.items()]

    async def save(page, do, **typed):
        if refused_first:
            page, typed = await visitor.send(page, do, description=TOO_LONG, **typed), {"description": ""}
            assert page.status >= 400
        await visitor.do(page, do, **typed)

    await agent.add_asset(kind="skill", name="ship", body="Go.", files=files(a="1\r\n", b="1", c="1", d="1"))
    await agent.add_atom_group(name="Plain", exemplars=["One\r\nline.", "Two.", "Three."])
    asset, group = await visitor.open("assets/ship"), await visitor.open("voice/groups/plain")
    await agent.update_asset(id="ship", files=files(a="1\r\n", b="2", c="2", e="2"))
    await agent.update_atom_group(group="plain", exemplars=["One\r\nline.", "Two.", "Four."])

    await save(asset, "update_asset", **{"file.content": ["1\n", "mine", "1", "1"]})
    await save(group, "update_group", exemplar=["One\nline.", "Mine.", "Three."])

    assert (await agent.get_asset(id="ship"))["asset"]["files"] == files(a="1\r\n", b="mine", c="2", e="2")
    assert (await agent.get_atom_group(group="plain"))["group"]["exemplars"] == ["One\r\nline.", "Mine.", "Four."]


async def test_a_global_register_is_narrowed_to_the_profiles_in_the_form(agent, visitor):
    await agent.add_atom_group(name="Plain")
    register = (await agent.add_register(group="plain", **{"global": True}))["register"]["id"]
    await visitor.do(f"voice/registers/{register}", "update_register", **{"global": "false"})
    assert (await agent.get_register(id=register))["register"]["profiles"] == ["shop"]


@pytest.mark.parametrize(
    ("typed", "saved"),
    [
        ({"tags": "ops"}, "a\r\nb\nc\rd\r\ne"),
        ({"content": "a\nB\nc\nd\ne"}, "a\r\nB\nc\rd\r\ne"),
        ({"content": "a\nb"}, "a\r\nb"),
    ],
)
async def test_a_text_keeps_its_line_breaks(agent, visitor, typed, saved):
    fact = await agent.remember("a\r\nb\nc\rd\r\ne")
    await visitor.do(f"memory/{fact}", "update_fact", **typed)
    assert (await agent.fact_get(id=fact))["fact"]["content"] == saved


async def test_a_restored_version_keeps_its_line_breaks(agent, visitor):
    fact = await agent.remember("a\r\nb")
    await agent.fact_update(id=fact, content="c")
    page = await visitor.open(f"memory/{fact}")
    page.forms = [form for form in page.forms if "form" not in dict(form[1])]
    await visitor.do(page, "update_fact")
    assert (await agent.fact_get(id=fact))["fact"]["content"] == "a\r\nb"


async def test_a_short_field_keeps_its_line_break(agent, visitor):
    await agent.create_tag(name="ops", description="One.\nTwo.")
    page = await visitor.do("tags", "update_tag", color="red")
    assert (await agent.list_tags())["tags"][0]["description"] == "One.\nTwo."
    assert page.fields("update_tag")["description"] == "One.\nTwo."
