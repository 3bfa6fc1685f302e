"""Every tool, tried with the ids of another profile and of another account."""

import json

import pytest

from benchmarks.tour import CHANGING, MAKING, READING, REMOVING, TOUR, Call
from recalld_gateway import read_catalogue
from tests.support.touring import make_one_of_everything

SECRET = "The heron nests at midnight."
# Shared by an account's profiles.
VOICE = {"group", "spare_group", "atom"}
# Arguments that take an id, and that the tour leaves out.
SIDE_DOORS = [
    Call("fact_update", {"id": "{own_fact}", "subject": "{contact}"}),
    Call("fact_update", {"id": "{own_fact}", "topicId": "{topic}"}),
    Call("fact_resolve", {"newId": "{own_fact}", "targetId": "{fact}", "outcome": "supersedes"}),
    Call("fact_resolve", {"newId": "{fact}", "targetId": "{own_fact}", "outcome": "duplicate"}),
    Call("link", {"from": "{own_fact}", "to": "{rule}", "type": "breaks"}),
    Call("add_knowledge", {"title": "t", "content": "c", "topicId": "{topic}"}),
    Call("log_action", {"summary": "s", "topicId": "{topic}"}),
    *(Call(tool, {"topicId": "{topic}"}) for tool in ("fact_list", "list_knowledge", "list_actions")),
    Call("recall", {"query": "heron", "topicId": "{topic}"}),
    Call("fact_search", {"query": "heron", "subject": "{contact}"}),
    Call("get_resolved_voice", {"model": "unknown", "audience": "{contact}"}),
    Call("add_register", {"group": "{own_group}", "audience": "{contact}"}),
    Call("add_atom_group", {"name": "heir", "parents": ["{group}"]}),
    *(Call("expand", {"id": f"{{{name}}}"}) for name in ("contact", "rule", "document", "topic", "action", "asset")),
]


def test_the_tour_has_every_tool():
    assert {call.tool for call in TOUR} == {tool["name"] for tool in read_catalogue()["tools"]}


async def everything_in(agent, values):
    return {
        call.tool: await agent.call(call.tool, **call.arguments(values))
        for call in READING
        if call.tool not in ("list_profiles", "list_atom_groups", "recall", "fact_search", "search")
    }


@pytest.mark.parametrize("other", ["profile", "account"])
async def test_no_tool_reaches_the_records_of_another(server, user, agent, new_user, other):
    values = await make_one_of_everything(user, agent, SECRET)
    before = await everything_in(agent, values)
    outsider = await (user.agent("elsewhere") if other == "profile" else (await new_user(server)).agent())
    own = {
        "own_fact": await outsider.remember("Mine."),
        "own_group": (await outsider.add_atom_group(name="mine"))["group"]["id"],
    }
    private = {values[name] for name in values.keys() - {"n", "text"} - (VOICE if other == "profile" else set())}

    for call in [*READING, *SIDE_DOORS, *MAKING, *CHANGING, *REMOVING]:
        arguments = call.arguments(values | own | {"text": "heron nests"})
        named = {record_id for record_id in private if record_id in json.dumps(arguments)}
        if not named and other == "profile" and any(values[name] in json.dumps(arguments) for name in VOICE):
            continue
        result = await outsider.attempt(call.tool, **arguments)

        assert "midnight" not in json.dumps(result), call
        if call.tool == "read_rules":
            assert (result["rules"], set(result["missing"])) == ([], named)
        elif named and call.tool != "unlink":
            assert result["error"]["code"] in ("NOT_FOUND", "CONTACT_NOT_FOUND"), call

    assert await everything_in(agent, values) == before
    # The same calls work for the owner, so it was not their form that was refused.
    for call in [*CHANGING, *REMOVING]:
        await agent.call(call.tool, **call.arguments(values))
