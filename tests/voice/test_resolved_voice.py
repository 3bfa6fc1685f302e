import random

import pytest

from recalld.v1.keys_pb2 import FindAccountRequest
from recalld.v1.profiles_pb2 import ResolveProfileRequest
from recalld.v1.profiles_pb2_grpc import ProfilesServiceStub
from recalld.v1.voice_pb2 import DescribeVoiceRequest, OtherVoices
from recalld.v1.voice_pb2_grpc import VoiceServiceStub
from tests.voice.support import add_atom, add_style, voice

# For each dial: what a register may set, and the values of a message that each covers.
COVERED = {
    "direction": {"agent_to_user": ["agent_to_user"], "user_to_colleague": ["user_to_colleague"]},
    "audience": {"Ana": ["Ana", "annie"], "Bo": ["Bo"]},
    "act": {"chat_reply": ["chat_reply"], "pr_review": ["pr_review"]},
    "language": {"pt": ["pt", "pt-br"], "pt-br": ["pt-br"], "ptx": ["ptx"]},
    "situation": {"incident": ["incident"]},
    "model": {"big-*": ["big-1", "big-2[1m]"], "big-2[1m]": ["big-2[1m]"], "*": ["big-1", "big-2[1m]", "unknown"]},
}
PROFILES = ["shop", "blog"]


class PlainVoice:
    """The specification, written the plain way. Its dicts and lists are in order of age."""

    def __init__(self):
        self.groups, self.atoms, self.registers = {}, {}, {}

    def included(self, name):
        return [name, *(group for parent in self.groups[name]["parents"] for group in self.included(parent))]

    def resolve(self, profile, message):
        matching = [
            register
            for register in self.registers.values()
            if (register["profiles"] == [] or profile in register["profiles"])
            and all(message.get(dial) in COVERED[dial][value] for dial, value in register["dials"].items())
        ]
        matching.sort(key=lambda register: (-len(register["dials"]), register["profiles"] == []))
        found, exemplars = {}, []
        for name in (name for register in matching for name in self.included(register["group"])):
            exemplars += [text for text in self.groups[name]["exemplars"] if text not in exemplars]
            for key, atom in self.atoms.items():
                if name in atom["groups"] and key not in found:
                    found[key] = {"id": key, "text": atom["text"], "group": name}
        atoms = [atom for key, atom in found.items() if self.atoms[key]["status"] == "verified"]
        return {"atoms": atoms, "exemplars": exemplars}, [atom for atom in found.values() if atom not in atoms]


async def change_at_random(chat, plain, rng, step):
    groups = list(plain.groups)
    some_groups = rng.sample(groups, rng.randint(1, 2))
    atom = {"text": f"Atom {step}.", "groups": some_groups, "status": rng.choice(["verified"] * 3 + ["unverified"])}
    match rng.choice(["atom", "atom", "register", "register", "group", "edit atom", "drop register"]):
        case "group":
            name = rng.choice(groups)
            fields = {"parents": some_groups, "exemplars": rng.sample(["x", "y", "z"], rng.randint(0, 2))}
            if any(name in plain.included(parent) for parent in some_groups):
                assert (await chat.refused("update_atom_group", group=name, **fields))["code"] == "CYCLE"
            else:
                await chat.update_atom_group(group=name, **fields)
                plain.groups[name] = fields
        case "edit atom" if plain.atoms:
            key = rng.choice(list(plain.atoms))
            await chat.update_voice_atom(id=key, **atom)
            plain.atoms[key] = atom
        case "drop register" if plain.registers:
            key = rng.choice(list(plain.registers))
            await chat.delete_register(id=key, profile=(plain.registers.pop(key)["profiles"] or PROFILES)[0])
        case "register":
            dials = {dial: rng.choice(list(COVERED[dial])) for dial in rng.sample(list(COVERED), rng.randint(0, 2))}
            profiles = ["shop"] if "audience" in dials else rng.sample(PROFILES, rng.randint(0, 2))
            scope = {"profiles": profiles, "global": not profiles}
            added = await chat.add_register(profile="shop", group=some_groups[0], **dials, **scope)
            plain.registers[added["register"]["id"]] = {"group": some_groups[0], "dials": dials, "profiles": profiles}
        case _:
            plain.atoms[(await chat.add_voice_atom(**atom))["atom"]["id"]] = atom


def random_message(rng):
    dials = [dial for dial in COVERED if dial == "model" or rng.random() < 0.8]
    return {dial: rng.choice(rng.choice(list(COVERED[dial].values()))) for dial in dials}


@pytest.mark.parametrize("seed", range(4))
async def test_resolution_agrees_with_a_plain_model(user, seed):
    rng, plain, chat = random.Random(seed), PlainVoice(), await user.chat()
    for profile in PROFILES:
        await chat.create_profile(name=profile)
        await chat.add_persona_subject(profile=profile, name="Ana", aliases=["annie"])
        await chat.add_persona_subject(profile=profile, name="Bo")
    for name in "abcdefg":
        await chat.add_atom_group(name=name)
        plain.groups[name] = {"parents": [], "exemplars": []}

    versions = set()
    for step in range(70):
        await change_at_random(chat, plain, rng, step)
        profile, message = rng.choice(PROFILES), random_message(rng)
        expected, unconfirmed = plain.resolve(profile, message)
        resolved = await chat.get_resolved_voice(profile=profile, **message)
        versions.add((resolved.pop("version"), repr(resolved)))
        assert resolved == expected
        assert (await chat.get_voice_ask(profile=profile, **message)).get("ask") == next(iter(unconfirmed), None)
    assert len(versions) == len({version for version, _ in versions}) == len({result for _, result in versions}) > 10


async def test_the_version_ignores_changes_that_do_not_show(agent):
    await add_style(agent, "terse")
    atom = await add_atom(agent, "Be brief.", "terse")
    before = await agent.get_resolved_voice(model="unknown")
    await agent.update_voice_atom(id=atom, facet="tone")
    await add_atom(agent, "A guess.", "terse", status="unverified")
    await agent.add_register(group="terse", model="*")
    assert await agent.get_resolved_voice(model="unknown") == before


async def test_a_long_voice_comes_whole_in_pages(agent):
    texts, exemplars = [str(number) + '"' * 7999 for number in range(5)], ["a" * 8000, "b" * 8000]
    await add_style(agent, "long", *texts)
    await agent.update_atom_group(group="long", exemplars=exemplars)
    pages = await agent.pages("get_resolved_voice", model="unknown")
    assert [atom["text"] for page in pages for atom in page["atoms"]] == texts
    assert [exemplar for page in pages for exemplar in page["exemplars"]] == exemplars
    assert len({page["version"] for page in pages}) == 1
    group_pages = await agent.pages("get_atom_group", group="long")
    assert [atom["text"] for page in group_pages for atom in page["group"]["atoms"]] == texts

    await add_atom(agent, "New.", "long")
    stale = await agent.refused("get_resolved_voice", model="unknown", cursor=pages[0]["nextCursor"])
    assert stale["field"] == "cursor"


async def test_a_group_with_too_many_registers_to_show_counts_the_rest(agent):
    await agent.add_atom_group(name="busy", exemplars=["a" * 8000, "b" * 8000])
    for number in range(50):
        await agent.add_register(group="busy", name=f"{number} {'n' * 90}", model="m" * 200)
    [group] = (await agent.list_atom_groups())["groups"]
    assert len(group["registers"]) + group["moreRegisters"] == 50
    assert sum(len(page["registers"]) for page in await agent.pages("list_registers", limit=20)) == 50


async def test_an_unknown_audience_points_to_adding_the_contact(agent):
    error = await agent.refused("get_resolved_voice", model="unknown", audience="Zed")
    assert error["code"] == "CONTACT_NOT_FOUND"
    assert "add_persona_subject" in error["message"]
    assert await voice(agent) == []


async def test_the_gist_for_the_notice_agrees_with_the_resolved_voice(server, user, agent, channel):
    await agent.add_persona_subject(name="customers", kind="group")
    await add_style(agent, "terse", "Brief.", "Plain.", direction="agent_to_user", act="chat_reply")
    await add_style(agent, "big", "Think.", model="big-*")
    await add_style(agent, "formal", direction="user_to_colleague", audience="customers", language="fr")
    await add_style(agent, "calm", situation="incident", act="slack_post")
    await add_atom(agent, "Never applies to a reply.", "calm", status="unverified")
    guesses = [await add_atom(agent, text, "terse", status="unverified") for text in "AB"]

    profiles = ProfilesServiceStub(channel)
    found = await profiles.FindAccount(FindAccountRequest(name=user.account), metadata=server.operator_metadata())
    metadata = server.operator_metadata(account_id=found.account_id)
    profile = await profiles.ResolveProfile(ResolveProfileRequest(name="project"), metadata=metadata)
    metadata = server.operator_metadata(account_id=found.account_id, profile_id=profile.id)
    request = DescribeVoiceRequest(model="Big-1", asked_ids=guesses[:1])
    gist = await VoiceServiceStub(channel).DescribeVoice(request, metadata=metadata)

    resolved = await agent.get_resolved_voice(model="Big-1", direction="agent_to_user", act="chat_reply")
    assert (gist.groups, gist.atom_count, gist.version, gist.ask.id) == (
        ["terse", "big"],
        3,
        resolved["version"],
        guesses[1],
    )
    assert gist.others == OtherVoices(
        situations=["incident"],
        acts=["slack_post"],
        languages=["fr"],
        audiences=["customers"],
        directions=["user_to_colleague"],
    )
