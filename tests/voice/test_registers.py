import asyncio

import pytest

from tests.support.waiting import eventually
from tests.voice.support import add_style, voice

GLOBAL = {"global": True}


async def test_scope_is_this_profile_those_named_or_all(user, agent):
    await agent.create_profile(name="shop")
    here = await add_style(agent, "here", "Here.")
    named = await add_style(agent, "named", "Named.", profiles=["SHOP", "project"])
    everywhere = await add_style(agent, "all", "All.", **GLOBAL)
    assert [(r["global"], r["profiles"]) for r in (here, named, everywhere)] == [
        (False, ["project"]),
        (False, ["project", "shop"]),
        (True, []),
    ]
    assert await voice(agent) == ["Here.", "Named.", "All."]
    assert await voice(agent, profile="shop") == ["Named.", "All."]
    later = await user.agent("later")
    assert await voice(later) == ["All."]
    assert (await later.list_registers())["registers"] == [everywhere]
    assert (await later.refused("delete_register", id=here["id"]))["code"] == "NOT_FOUND"
    assert [group["registers"] for group in (await later.list_atom_groups())["groups"]] == [
        [here],
        [named],
        [everywhere],
    ]


async def test_an_update_keeps_the_scope_and_an_empty_dial_is_cleared(agent):
    register = await add_style(
        agent, "terse", "Brief.", direction="agent_to_user", act="pr_review", language="PT_br", **GLOBAL
    )
    updated = (await agent.update_register(id="terse", direction="", act="", situation="On Call"))["register"]
    kept = {key: value for key, value in register.items() if key not in ("direction", "act")}
    assert updated == kept | {"language": "pt-br", "situation": "on_call"}
    assert await voice(agent, language="pt-BR", situation="on-call") == ["Brief."]
    narrowed = (await agent.update_register(id="terse", **{"global": False}))["register"]
    assert (narrowed["global"], narrowed["profiles"]) == (False, ["project"])


async def test_a_local_name_shadows_a_global_one(agent):
    everywhere = await add_style(agent, "a", name="Reviews", **GLOBAL)
    local = await add_style(agent, "b", name="Reviews")
    assert (await agent.refused("add_register", group="a", name="reviews"))["code"] == "ALREADY_EXISTS"
    assert (await agent.get_register(id="reviews"))["register"] == local
    await agent.delete_register(id="reviews")
    assert (await agent.get_register(id="reviews"))["register"] == everywhere


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"global": True, "profiles": ["shop"]}, "INVALID_ARGUMENT"),
        ({"global": True, "audience": "me"}, "INVALID_ARGUMENT"),
        ({"profiles": ["shop"], "audience": "me"}, "INVALID_ARGUMENT"),
        ({"profiles": [""]}, "INVALID_ARGUMENT"),
        ({"language": "French"}, "INVALID_ARGUMENT"),
        ({"act": "a/b"}, "INVALID_ARGUMENT"),
        ({"profiles": ["shpo"]}, "PROFILE_NOT_FOUND"),
        ({"audience": "nobody"}, "CONTACT_NOT_FOUND"),
        ({"group": "missing", "audience": "me"}, "NOT_FOUND"),
    ],
)
async def test_a_refused_register_leaves_no_register_and_no_profile(agent, arguments, code):
    await agent.create_profile(name="shop")
    await agent.add_atom_group(name="terse")
    assert (await agent.refused("add_register", **{"group": "terse"} | arguments))["code"] == code
    assert (await agent.list_atom_groups())["groups"][0]["registers"] == []
    assert [profile["name"] for profile in (await agent.list_profiles())["profiles"]] == ["shop"]


async def test_a_register_follows_a_rename_and_keeps_its_contact_from_deletion(user, agent):
    await agent.add_persona_subject(name="Mirela", aliases=["Mira"])
    await agent.add_persona_subject(name="customers", kind="group")
    register = await add_style(agent, "warm", "Be warm.", audience="mira")
    await agent.update_persona_subject(subject="Mirela", name="Mirela Pop")
    [group] = (await (await user.agent("elsewhere")).list_atom_groups())["groups"]
    assert group["registers"][0]["audience"] == "Mirela Pop"
    assert (await voice(agent, audience="mirela pop"), await voice(agent, audience="customers")) == (["Be warm."], [])
    assert (await agent.refused("update_register", id="warm", **GLOBAL))["field"] == "audience"

    error = await agent.refused("delete_persona_subject", subject="Mira")
    assert (error["code"], error["registers"]) == ("IN_USE", [register["id"]])
    await agent.update_register(id="warm", audience="customers")
    await agent.delete_persona_subject(subject="Mira")
    assert (await agent.refused("delete_persona_subject", subject="customers"))["code"] == "IN_USE"
    await agent.delete_register(id="warm")
    await agent.delete_persona_subject(subject="customers")


async def test_the_user_can_be_the_audience_of_a_folders_first_write(agent):
    register = await add_style(agent, "notes", "Lower case.", audience="me")
    assert (register["audience"], register["profiles"]) == ("me", ["project"])
    assert (await voice(agent, audience="user"), await voice(agent)) == (["Lower case."], [])


async def test_a_contact_is_either_deleted_or_named_under_a_race(agent):
    await agent.add_atom_group(name="warm")
    for number in range(10):
        name = (await agent.add_persona_subject(name=f"Contact {number}"))["subject"]["name"]
        results = await asyncio.gather(
            agent.attempt("add_register", group="warm", audience=name),
            agent.attempt("delete_persona_subject", subject=name),
        )
        assert [result["error"]["code"] for result in results if "error" in result] in (
            ["IN_USE"],
            ["CONTACT_NOT_FOUND"],
        )


async def test_a_hold_is_released_when_its_register_fails_to_commit(server, agent):
    contact = (await agent.add_persona_subject(name="Mirela"))["subject"]["id"]
    await agent.add_atom_group(name="warm")
    async with server.postgres() as postgres:
        # Ends the write's connection at its commit, after the hold is taken, as a crash would.
        await postgres.execute(f"""
            CREATE FUNCTION recalld_voice.crash() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                ASSERT EXISTS (SELECT FROM recalld_memory.contact_holds WHERE contact_id = NEW.audience_id);
                PERFORM pg_terminate_backend(pg_backend_pid());
                RETURN NULL;
            END $$;
            CREATE CONSTRAINT TRIGGER crash AFTER INSERT ON recalld_voice.registers INITIALLY DEFERRED
            FOR EACH ROW WHEN (NEW.audience_id = '{contact}') EXECUTE FUNCTION recalld_voice.crash()
        """)
        try:
            assert (await agent.refused("add_register", group="warm", audience="Mirela"))["code"] == "UNAVAILABLE"
        finally:
            await postgres.execute("DROP FUNCTION recalld_voice.crash CASCADE")

    async def deleted():
        return "error" not in await agent.attempt("delete_persona_subject", subject="Mirela")

    await eventually(deleted)
    assert (await agent.list_registers())["registers"] == []


async def test_a_register_always_gets_a_slug(agent):
    await agent.add_atom_group(name="dash", slug="_")

    assert (await agent.add_register(group="dash"))["register"]["slug"] == "voice"
