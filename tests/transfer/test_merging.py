"""Imports into an account that has data."""

import pytest

from tests.support.filled import FORCE_PUSH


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
