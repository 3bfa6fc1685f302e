"""Imports into an account that has data."""

import pytest

from tests.support.filled import FORCE_PUSH
from tests.support.waiting import eventually


@pytest.fixture
async def here(user):
    return await user.agent("shop")


@pytest.fixture
async def there(newcomer):
    return await newcomer.agent("shop")


@pytest.fixture
def carry(user, newcomer, command, file):
    """Exports the user's account, and imports it into the newcomer's."""

    async def run(*options):
        await command(user, "export", file, *options)
        return await command(newcomer, "import", file, "--wait", "0")

    return run


async def texts(agent, **filters):
    return sorted(fact["content"] for fact in (await agent.fact_list(**filters))["facts"])


async def test_a_second_import_undoes_no_edit_of_a_merged_record(here, there, carry):
    for agent in (here, there):
        fact = await agent.remember("Staging listens on port 5432.")
        rule = await agent.create_rule(text="Never force a push.", effect="deny", conditions=FORCE_PUSH)
        await agent.add_persona_subject(name="Mirela")
    await carry()
    await there.fact_update(id=fact, content="Staging listens on port 6433.")
    await there.delete_rule(id=rule["rule"]["id"])
    await there.update_persona_subject(subject="Mirela", name="Mimi")

    assert (await carry()).stdout.startswith("No new records.")

    assert await texts(there) == ["Staging listens on port 6433."]
    assert (await there.read_rules())["rules"] == []


async def test_a_merged_record_that_was_erased_comes_back_once(here, there, newcomer, command, carry):
    for agent in (here, there):
        fact = await agent.remember("The staging host is heron.")
    await carry()
    await command(newcomer, "erase", fact, "--yes", "--profile", "shop")

    assert (await carry()).stdout.startswith("Added: facts 1.")
    assert (await carry()).stdout.startswith("No new records.")


async def test_an_old_export_joins_no_voice_that_was_taken_apart(user, here, command, file):
    await here.create_profile(name="shop", dir=str(here.folder))
    await here.create_profile(name="bank")
    for name in ("casual", "formal"):
        await here.add_atom_group(name=name)
    atom = (await here.add_voice_atom(text="Use emoji.", groups=["casual", "formal"]))["atom"]["id"]
    await here.add_register(name="narrowed", group="casual", profiles=["shop", "bank"])
    await here.add_register(name="moved", group="formal", act="email_send")
    await command(user, "export", file)
    await here.unbind_voice_atom(id=atom, group="formal")
    await here.update_register(id="narrowed", profiles=["shop"])
    await here.update_register(id="moved", profiles=["bank"])
    before = [await here.get_atom_group(group="formal"), await here.list_registers()]

    assert (await command(user, "import", file)).stdout == "No new records.\n"

    assert [await here.get_atom_group(group="formal"), await here.list_registers()] == before


async def test_exports_of_single_profiles_add_up_to_the_voice_that_they_share(here, there, carry):
    for agent in (here, there):
        await agent.add_atom_group(name="casual")
        await agent.remember("This is the shop.")
        await agent.create_profile(name="bank")
    await here.add_voice_atom(text="Use emoji.", groups=["casual"])
    await here.add_register(name="shared", group="casual", profiles=["shop", "bank"])

    for _ in ("at first", "once deleted"):
        await carry("--profile", "shop")
        assert "Added: register profiles 1." in (await carry("--profile", "bank")).stdout

        assert sorted((await there.get_register(id="shared"))["register"]["profiles"]) == ["bank", "shop"]
        assert "Use emoji." in str(await there.get_atom_group(group="casual"))
        await there.delete_register(id="shared")


async def test_links_and_values_that_come_back_are_counted(user, here, command, file):
    link = {"from": await here.remember("One."), "to": await here.remember("Two."), "type": "about"}
    await here.link(**link)
    await here.kv_set(namespace="seen", key="last", value=1)
    await command(user, "export", file)
    await here.unlink(**link)
    await here.kv_delete(namespace="seen", key="last")

    assert (await command(user, "import", file)).stdout == "Added: kv 1, links 1.\n"


async def test_contacts_that_only_share_an_alias_stay_two(here, there, carry):
    await here.add_persona_subject(name="Alex Smith", aliases=["Álex", "Smithy"], summary="The CFO.")
    await here.remember("Is allergic to nuts.", subject="Alex")
    await there.add_persona_subject(name="Alex Jones", aliases=["alex"])

    assert '"Álex" still means the contact "Alex Jones"' in (await carry()).stderr

    jones, smith = [await there.get_persona(subject=name) for name in ("Alex", "Smithy")]
    assert (jones["subject"]["name"], jones["traits"]) == ("Alex Jones", [])
    assert (smith["subject"]["aliases"], smith["summary"], len(smith["traits"])) == (["Smithy"], "The CFO.", 1)
    await there.update_persona_summary(subject="Alex Smith", summary="The CEO.")


async def test_a_contact_joins_its_namesake_before_one_that_is_named_as_its_alias(here, there, carry):
    await here.add_persona_subject(name="Alex Smith", aliases=["Alex"])
    await here.remember("Is allergic to nuts.", subject="Alex")
    for name in ("Alex", "ALEX SMITH"):
        await there.add_persona_subject(name=name)

    await carry()

    assert [len((await there.get_persona(subject=name))["traits"]) for name in ("Alex", "Alex Smith")] == [0, 1]


async def test_a_merged_fact_lasts_as_long_as_either_would_have(here, there, carry):
    for text in ("The VPN host is heron.", "Backups run at 02:00."):
        await here.remember(text)
    await here.remember("The freeze is on.", expiresAt="2999-01-01")
    await there.remember("The freeze is on.")
    expired = await there.remember("The VPN host is heron.", expiresAt="2020-01-01")
    await there.add_knowledge(title="Ops", source="ops.md", content="Ops.", derivedFacts=["Backups run at 02:00."])

    assert "last as long as the file's (2)" in (await carry()).stderr

    await there.delete_knowledge(id="ops.md")
    assert [fact.get("expiresAt") for fact in (await there.fact_list())["facts"]] == [None] * 3

    async def recalled():
        return expired in await there.recalled("VPN host")

    await eventually(recalled)
    await there.fact_update(id=expired, expiresAt="2020-01-01")
    await carry()
    assert await texts(there) == ["Backups run at 02:00.", "The freeze is on."]


async def add_net(agent, content, *facts, source="net.md"):
    await agent.add_knowledge(title="Net", source=source, content=content, derivedFacts=list(facts))


@pytest.mark.parametrize("same_id", [False, True])
async def test_facts_from_another_text_of_a_document_come_in_retired(here, there, newcomer, command, carry, same_id):
    if same_id:
        await add_net(here, "To do.")
        await carry()
    await add_net(here, "Wait 30 s.", "Timeout is 30 s", "It uses TCP", "It has retries")
    await here.remember("It has retries")
    await add_net(there, "Wait 5 s.", "Timeout is 5 s", "It uses TCP")

    assert "came in as retired (1)" in (await carry()).stderr

    assert (await carry()).stdout.startswith("No new records.")
    assert await texts(there) == ["It has retries", "It uses TCP", "Timeout is 5 s"]
    assert await texts(there, state="retired") == ["Timeout is 30 s"]
    document = (await there.get_knowledge(id="net.md"))["document"]["id"]
    await command(newcomer, "erase", document, "--yes", "--profile", "shop")
    assert (await texts(there), await texts(there, state="retired")) == (["It has retries"], [])


async def test_facts_from_the_same_text_join_its_document_unless_they_were_removed(here, there, carry):
    await add_net(here, "Wait 30 s.", "Timeout is 30 s", "It uses TCP")
    await add_net(there, "Wait 30 s.", "It uses TCP")
    await there.fact_delete(id=(await there.fact_list())["facts"][0]["id"])

    await carry()

    assert await texts(there) == ["Timeout is 30 s"]
    await there.delete_knowledge(id="net.md")
    assert await texts(there) == []


async def test_a_document_from_the_file_supports_a_merged_fact(here, there, carry):
    await add_net(here, "Theirs.", "It uses TCP", source="theirs.md")
    await add_net(there, "Ours.", "It uses TCP")

    await carry()

    await there.delete_knowledge(id="net.md")
    assert await texts(there) == ["It uses TCP"]
    await there.delete_knowledge(id="theirs.md")
    assert await texts(there) == []
