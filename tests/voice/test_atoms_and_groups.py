import asyncio

from recalld.v1.atoms_pb2 import ATOM_STATUS_UNVERIFIED, ListVoiceAtomsRequest
from recalld.v1.voice_pb2_grpc import VoiceServiceStub
from tests.voice.support import add_atom, add_style, voice


async def test_a_group_is_found_by_id_slug_or_name(agent):
    exemplar = "  lgtm,\r\n ship it  "
    group = (await agent.add_atom_group(name="Équipe Voice", exemplars=[exemplar]))["group"]
    assert (group["slug"], group["exemplars"]) == ("equipe-voice", [exemplar])
    for reference in (group["id"].upper(), "Equipe-Voice", "équipe  voice"):
        assert (await agent.get_atom_group(group=reference))["group"] == group | {"atoms": []}
    assert (await agent.refused("add_atom_group", name="EQUIPE-VOICE"))["code"] == "ALREADY_EXISTS"
    assert (await agent.refused("get_atom_group", group="other"))["code"] == "NOT_FOUND"


async def test_names_that_give_the_same_slug_get_different_ones(agent):
    slugs = [(await agent.add_atom_group(name=name))["group"]["slug"] for name in ("C++", "C#", "🙂")]
    assert slugs == ["c", "c-2", "group"]


async def test_a_slug_or_dial_that_folding_takes_past_its_limit_is_refused(agent):
    group = (await agent.add_atom_group(name="German", slug="ß" * 24))["group"]
    assert group["slug"] == "s" * 48
    assert (await agent.refused("add_atom_group", name="More", slug="ß" * 25))["code"] == "TOO_LARGE"
    for dial in ({"situation": "ß" * 25}, {"model": "ß" * 101}):
        assert (await agent.refused("add_register", group="German", **dial))["code"] == "TOO_LARGE"


async def test_updating_a_group_replaces_only_what_is_given(agent):
    for name in ("a", "b"):
        await agent.add_atom_group(name=name)
    await agent.add_atom_group(name="mine", description="Mine.", parents=["a", "b"], exemplars=["one"])
    await add_atom(agent, "Be brief.", "mine")
    await agent.update_atom_group(group="mine", name="Renamed", parents=["b", "a"], exemplars=[])
    group = (await agent.get_atom_group(group="renamed"))["group"]
    assert (group["slug"], group["description"], group["parents"], group["exemplars"]) == (
        "mine",
        "Mine.",
        ["b", "a"],
        [],
    )
    assert [atom["text"] for atom in group["atoms"]] == ["Be brief."]


async def test_a_cycle_is_refused_and_changes_nothing(agent):
    await agent.add_atom_group(name="a")
    await agent.add_atom_group(name="b", parents=["a"])
    await agent.add_atom_group(name="c", parents=["b"])
    for parent in ("a", "c"):
        assert (await agent.refused("update_atom_group", group="a", name="z", parents=[parent]))["code"] == "CYCLE"
    group = (await agent.get_atom_group(group="a"))["group"]
    assert (group["name"], group["parents"]) == ("a", [])


async def test_racing_updates_never_close_a_cycle(agent):
    for ring in range(5):
        names = [f"g{ring}-{place}" for place in range(3)]
        for name in names:
            await agent.add_atom_group(name=name)
        results = await asyncio.gather(
            *(agent.attempt("update_atom_group", group=names[at], parents=[names[at - 1]]) for at in range(3))
        )
        assert [result["error"]["code"] for result in results if "error" in result] == ["CYCLE"]


async def test_a_group_in_use_names_what_holds_it(agent):
    register = await add_style(agent, "base")
    atom = await add_atom(agent, "No emoji.", "base")
    await agent.add_atom_group(name="child", parents=["base"])
    error = await agent.refused("delete_atom_group", group="base")
    assert (error["code"], error["registers"], error["groups"], error["atoms"]) == (
        "IN_USE",
        [register["id"]],
        ["child"],
        [atom],
    )

    await agent.delete_register(id=register["id"])
    await agent.update_atom_group(group="child", parents=[])
    assert (await agent.refused("delete_atom_group", group="base"))["atoms"] == [atom]
    await agent.bind_voice_atom(id=atom, group="child")
    await agent.delete_atom_group(group="base")
    assert (await agent.get_atom_group(group="child"))["group"]["atoms"][0]["groups"] == ["child"]


async def test_an_atom_keeps_its_last_group_also_under_a_race(agent):
    for name in ("a", "b"):
        await agent.add_atom_group(name=name)
    for number in range(5):
        atom = await add_atom(agent, f"Atom {number}.", "a", "b")
        results = await asyncio.gather(*(agent.attempt("unbind_voice_atom", id=atom, group=name) for name in "ab"))
        assert [result["error"]["code"] for result in results if "error" in result] == ["LAST_GROUP"]
    assert (await agent.refused("update_voice_atom", id=atom, groups=[]))["code"] == "LAST_GROUP"


async def test_an_atom_is_shared_by_reference_between_profiles(user, agent):
    other = await user.agent("other")
    await add_style(agent, "terse")
    await other.add_register(group="terse")
    atom = await add_atom(agent, "Be brief.", "terse")
    await other.update_voice_atom(id=atom, text="Be very brief.", facet="tone")
    assert await voice(agent) == await voice(other) == ["Be very brief."]
    await other.delete_voice_atom(id=atom)
    assert await voice(agent) == []


async def test_another_account_sees_nothing(server, new_user, agent):
    register = await add_style(agent, "terse", **{"global": True})
    atom = await add_atom(agent, "Be brief.", "terse")
    stranger = await (await new_user(server)).agent()
    assert await voice(stranger) == (await stranger.list_atom_groups())["groups"] == []
    assert (await stranger.refused("delete_voice_atom", id=atom))["code"] == "NOT_FOUND"
    assert (await stranger.refused("get_register", id=register["id"]))["code"] == "NOT_FOUND"


async def test_saying_the_same_again_adds_no_atom_and_can_only_confirm_it(agent):
    await add_style(agent, "terse")
    atom = await add_atom(agent, "Be brief.", "terse", status="unverified")
    assert await add_atom(agent, "Be brief.", "terse") == atom
    assert await add_atom(agent, "Be brief.", "terse", status="unverified") == atom
    assert await voice(agent) == ["Be brief."]


async def test_bad_input_names_its_field_and_writes_nothing(agent):
    await agent.add_atom_group(name="a")
    for tool, arguments, field in [
        ("add_voice_atom", {"text": " ", "groups": ["a"]}, "text"),
        ("add_voice_atom", {"text": "x" * 8001, "groups": ["a"]}, "text"),
        ("add_voice_atom", {"text": "\x01" * 8000, "groups": ["a"]}, "text"),
        ("add_voice_atom", {"text": "x", "groups": []}, "groups"),
        ("add_atom_group", {"name": "b", "slug": "two words"}, "slug"),
        ("add_atom_group", {"name": "b", "exemplars": ["x" * 6000] * 3}, "exemplars"),
    ]:
        assert (await agent.refused(tool, **arguments))["field"] == field
    assert (await agent.refused("add_voice_atom", text="x", groups=["a", "missing"]))["code"] == "NOT_FOUND"
    assert [(group["slug"], group["atomCount"]) for group in (await agent.list_atom_groups())["groups"]] == [("a", 0)]


async def test_each_answer_to_an_ask_does_what_it_says(agent):
    await add_style(agent, "chat", act="chat_reply")
    await add_style(agent, "commits", act="commit_message")
    first, second, third = [await add_atom(agent, text, "chat", status="unverified") for text in "ABC"]
    assert await voice(agent, act="chat_reply") == []
    assert await agent.get_voice_ask(act="commit_message") == {}
    assert await agent.get_voice_ask(act="chat_reply") == {"ask": {"id": first, "text": "A", "group": "chat"}}

    await agent.resolve_voice_ask(id=first, outcome="deflected")
    assert (await agent.get_voice_ask(act="chat_reply"))["ask"]["id"] == second
    assert (await agent.refused("resolve_voice_ask", id=second, outcome="rebound"))["field"] == "groups"
    await agent.resolve_voice_ask(id=second, outcome="rebound", groups=["commits"])
    await agent.resolve_voice_ask(id=third, outcome="declined")
    await agent.resolve_voice_ask(id=first, outcome="accepted")
    assert (await agent.refused("resolve_voice_ask", id=first, outcome="declined"))["field"] == "id"

    assert await agent.get_voice_ask(act="chat_reply") == {}
    assert (await voice(agent, act="chat_reply"), await voice(agent, act="commit_message")) == (["A"], ["B"])


async def test_the_inbox_lists_unconfirmed_atoms_that_no_register_applies(user, agent, channel):
    await agent.add_atom_group(name="unused")
    await add_atom(agent, "Known.", "unused")
    guesses = [await add_atom(agent, text, "unused", status="unverified") for text in "AB"]
    listed = await VoiceServiceStub(channel).ListVoiceAtoms(
        ListVoiceAtomsRequest(status=ATOM_STATUS_UNVERIFIED, limit=1),
        metadata=[("authorization", f"Bearer {user.key}")],
    )
    assert ([atom.id for atom in listed.atoms], listed.total, bool(listed.next_cursor)) == (guesses[:1], 2, True)


async def test_a_chat_may_pass_its_profile_to_tools_that_need_none(user):
    chat = await user.chat()
    await chat.create_profile(name="shop")
    await chat.add_atom_group(name="terse", profile="shop")
    await chat.add_voice_atom(text="Be brief.", groups=["terse"], profile="shop")
    await chat.add_register(group="terse", profile="shop")
    assert await voice(chat, profile="shop") == ["Be brief."]
