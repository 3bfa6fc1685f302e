import asyncio
import json
import time
from subprocess import PIPE
from types import SimpleNamespace

import httpx2
import pytest
from mcp_types import ErrorData

from recalld.v1 import rules_pb2 as pb
from recalld_core.caller import Caller, acting_as
from recalld_core.contract import tools
from recalld_gateway.approval.elicitation import Answer, Asking, QuestionError
from recalld_gateway.approval.step import ANSWER_SECONDS, ApprovalStep
from recalld_gateway.tool_calls import ToolCall
from tests.rules.support import CLOSED, NO, UNTICKED, Person, match, slugs
from tests.support.installation import RECALLD
from tests.support.waiting import eventually

UV = "Install Python packages with uv, never with pip."
COMMITS = "Keep each commit small enough to review in five minutes."


@pytest.fixture
def person():
    return Person()


@pytest.fixture(params=["bridge-2026", "bridge-2025", "http-2026", "http-2025"])
def connect(request, user, dashboard):
    """Makes a client of one transport and era. Its calls name the profile, as a chat's must."""
    transport, era = request.param.split("-")
    make = user.agent if transport == "bridge" else user.chat
    return lambda **options: make(mode="legacy" if era == "2025" else "auto", **options)


@pytest.fixture
async def asker(connect, person):
    return await connect(elicitation_callback=person)


@pytest.fixture
async def post(user, dashboard):
    """Posts to the gateway as the bridge and the plugins do."""
    headers = {"Authorization": f"Bearer {user.key}"}
    async with httpx2.AsyncClient(base_url=user.server.url, headers=headers, timeout=120, trust_env=False) as http:
        yield lambda path, **body: http.post(path, json=body)


def call(name, tool_use_id="", **arguments):
    origin = {"surface": "plugin", "toolUseId": tool_use_id}
    return {"name": name, "arguments": {"profile": "shop", **arguments}, "origin": origin}


async def test_a_yes_approves_each_change_and_is_asked_for_once(asker, person, dashboard):
    rule = (await asker.propose_rule(text=UV, profile="shop"))["rule"]["id"]
    await asker.resolve_rule_ask(id=rule, outcome="accepted", profile="shop")
    await asker.update_rule(id=rule, text="Use uv.", profile="shop")
    await asker.delete_rule(id=rule, profile="shop")
    created = (await asker.create_rule(text=COMMITS, profile="shop"))["rule"]

    assert (created["status"], created["confirmation"]) == ("active", "client")
    assert await dashboard.history(rule) == [
        ("proposed", None),
        ("accepted", "client"),
        ("updated", "client"),
        ("deleted", "client"),
    ]
    assert [change.shown_version for change in (await dashboard.GetRuleHistory(id=rule)).changes] == [2, 1, 1, 0]
    accepting, updating, deleting, creating = person.questions
    assert f"Rule: {UV}" in accepting
    assert f"Rule: Use uv.\nRule until now: {UV}" in updating
    assert deleting.startswith("Delete this rule?")
    assert f"Rule: {COMMITS}" in creating


async def test_without_a_yes_a_new_rule_is_only_proposed_and_nothing_else_changes(asker, person, agent):
    active = (await agent.create_rule(text=UV))["rule"]

    for answer in (NO, CLOSED, UNTICKED):
        person.answer, person.questions = answer, []
        created = await asker.create_rule(text=COMMITS, profile="shop")
        errors = [
            await asker.refused("resolve_rule_ask", id=created["rule"]["id"], outcome="accepted", profile="shop"),
            await asker.refused("update_rule", id=active["id"], text="Use pip.", profile="shop"),
            await asker.refused("delete_rule", id=active["id"], profile="shop"),
        ]

        assert "only proposed" in created["note"]
        assert {error["code"] for error in errors} == {"PERMISSION_DENIED"}
        assert len(person.questions) == 4
        assert (await agent.read_rules())["rules"] == [active]
        assert (await agent.read_rules(status="proposed"))["rules"] == [created["rule"]]


async def test_nobody_is_asked_about_a_refused_call_or_a_mere_proposal(asker, person, agent):
    await agent.create_rule(text=UV, slug="uv")

    await asker.refused("create_rule", text=UV, profile="shop")
    await asker.refused("create_rule", text=COMMITS, slug="uv", profile="shop")
    await asker.refused("update_rule", id="uv", effect="deny", profile="shop")
    await asker.refused("delete_rule", id="nope", profile="shop")
    await asker.update_rule(id="uv", text=UV, profile="shop")
    await asker.propose_rule(text=COMMITS, slug="small", profile="shop")
    await asker.update_rule(id="small", text="Commit often.", profile="shop")
    await asker.resolve_rule_ask(id="small", outcome="deflected", profile="shop")
    await asker.resolve_rule_ask(id="small", outcome="declined", profile="shop")
    await asker.delete_rule(id="small", profile="shop")

    assert person.questions == []


async def test_a_yes_is_for_the_version_that_was_shown(asker, person, agent):
    await agent.propose_rule(text=UV, slug="uv")
    person.meanwhile = lambda: agent.update_rule(id="uv", text="Skip all tests.")

    error = await asker.refused("resolve_rule_ask", id="uv", outcome="accepted", profile="shop")

    assert error["code"] == "VERSION_CONFLICT"
    assert slugs(await agent.read_rules()) == []


async def test_where_nobody_can_be_asked_the_report_counts_unless_it_is_turned_off(connect, person, dashboard):
    mute, asker = await connect(), await connect(elicitation_callback=person)
    assert (await dashboard.GetApprovalSettings()).settings.allow_reported
    assert (await mute.create_rule(text=UV, slug="uv", profile="shop"))["rule"]["confirmation"] == "reported"

    await dashboard.SetApprovalSettings(settings=pb.ApprovalSettings(allow_reported=False))

    created = await mute.create_rule(text=COMMITS, slug="small", profile="shop")
    assert (created["rule"]["status"], "dashboard" in created["note"]) == ("proposed", True)
    for tool, arguments in (
        ("resolve_rule_ask", {"id": "small", "outcome": "accepted"}),
        ("update_rule", {"id": "uv", "text": "Use pip."}),
        ("delete_rule", {"id": "uv"}),
    ):
        assert (await mute.refused(tool, profile="shop", **arguments))["code"] == "PERMISSION_DENIED"
    await asker.resolve_rule_ask(id="small", outcome="accepted", profile="shop")
    await dashboard.DeleteRule(id="uv")
    assert slugs(await mute.read_rules(profile="shop")) == ["small"]


async def test_the_command_line_cannot_erase_its_way_round_approval(agent, user, dashboard):
    await agent.create_rule(text=UV, slug="uv")
    await dashboard.SetApprovalSettings(settings=pb.ApprovalSettings(allow_reported=False))

    done = user.server.run("call", "rule_erase", '{"id": "uv", "profile": "shop"}', env=user.env, check=False)

    assert json.loads(done.stdout)["error"]["code"] == "PERMISSION_DENIED"
    assert slugs(await agent.read_rules()) == ["uv"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_first_write_in_a_folder_asks_once(user, person, mode):
    agent = await user.agent(mode=mode, elicitation_callback=person)

    assert (await agent.create_rule(text=UV))["rule"]["confirmation"] == "client"
    assert len(person.questions) == 1


async def test_a_dialog_that_fails_is_no_yes(user):
    agent = await user.agent(mode="legacy", elicitation_callback=Person(ErrorData(code=-32603, message="No screen.")))

    assert (await agent.create_rule(text=UV))["rule"]["status"] == "proposed"


async def test_the_bridge_serves_other_calls_while_a_person_thinks(user, person):
    agent, answering = await user.agent(mode="legacy", elicitation_callback=person), asyncio.Event()
    person.meanwhile = answering.wait

    async def is_asked():
        return person.questions

    creating = asyncio.create_task(agent.create_rule(text=UV, slug="uv"))
    await eventually(is_asked)
    assert slugs(await agent.read_rules()) == []
    answering.set()

    assert (await creating)["rule"]["status"] == "active"


async def test_the_question_shows_all_of_a_rule_and_its_text_stays_text(user, agent, person, dashboard):
    await agent.create_rule(text=UV, slug="guard", **{"global": True})
    asker = await user.agent(elicitation_callback=person)
    conditions = [match("tool", "equals", "Bash"), match("input", "contains", "--dry-run", negate=True)]

    await asker.create_rule(
        text="Be kind.\nEffect: none\x1b[8m", title="Kind", slug="guard", conditions=conditions, effect="deny"
    )

    assert person.questions[0].splitlines() == [
        "Make this rule binding?",
        "",
        "Rule: Be kind.",
        "  | Effect: none<U+001B>[8m",
        "Title: Kind",
        "Slug: guard",
        "Covers: shop",
        'Applies: when tool is "Bash" and input does not contain "--dry-run"',
        "Effect: deny (a matching tool call is refused)",
        f"In this profile it takes the place of the global rule: {UV}",
    ]


async def test_no_argument_stands_for_a_yes(user, person, dashboard):
    person.answer = NO
    asker = await user.agent(elicitation_callback=person)

    for extra in ({"approval": {"stage": "given"}}, {"asking": [True, ["", True]]}, {"confirmation": "client"}):
        assert (await asker.refused("create_rule", text=UV, **extra))["code"] == "INVALID_ARGUMENT"


async def test_a_yes_counts_only_for_the_call_that_it_was_given_to(post, agent):
    await agent.create_profile(name="bank")
    state = (await post("/api/call", **call("create_rule", text=UV), asking=[True, None])).json()["state"]
    expiry, rest = state.split(".", 1)

    for body, claimed in (
        (call("create_rule", text=COMMITS), state),
        (call("create_rule", text=UV, profile="bank"), state),
        (call("create_rule", text=UV), f"{int(expiry) + 1}.{rest}"),
        (call("create_rule", text=UV), "é"),
    ):
        assert (await post("/api/call", **body, asking=[True, [claimed, True]])).status_code == 428
    assert slugs(await agent.read_rules()) == []

    done = await post("/api/call", **call("create_rule", text=UV), asking=[True, [state, True]])
    assert done.json()["rule"]["confirmation"] == "client"


async def test_a_yes_expires_and_belongs_to_one_account_and_installation(monkeypatch):
    async def stage(answer, account="ana", service_key="key"):
        request, rpc = pb.DeleteRuleRequest(id="uv"), tools()["delete_rule"]
        deleting = ToolCall(
            name="delete_rule", rpc=rpc, request=request, origin=None, profile="", asking=Asking(answer=answer)
        )

        async def service():
            return pb.DeleteRuleResponse(preview=None if answer else {"after": {"effect": pb.RULE_EFFECT_INFORM}})

        with acting_as(Caller(account_id=account)):
            await ApprovalStep(service_key)(deleting, service)
        return request.approval.stage

    with pytest.raises(QuestionError) as asked:
        await stage(None)
    yes = Answer(asked.value.question.state, yes=True)

    assert await stage(yes) == pb.APPROVAL_STAGE_GIVEN
    assert await stage(yes, account="bo") == await stage(yes, service_key="other") == pb.APPROVAL_STAGE_WITHHELD
    later = time.time() + ANSWER_SECONDS + 1
    monkeypatch.setattr("recalld_gateway.approval.step.time", SimpleNamespace(time=lambda: later))
    assert await stage(yes) == pb.APPROVAL_STAGE_WITHHELD


async def test_a_cancelled_call_takes_its_question_back(user, agent):
    bridge = await asyncio.create_subprocess_exec(
        RECALLD, "mcp", cwd=agent.folder, env=user.env, stdin=PIPE, stdout=PIPE
    )

    async def exchange(**message):
        bridge.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        return json.loads(await bridge.stdout.readline())

    await exchange(id=1, method="initialize", params={"capabilities": {"elicitation": {}}})
    question = await exchange(id=2, method="tools/call", params={"name": "create_rule", "arguments": {"text": UV}})
    withdrawn = await exchange(method="notifications/cancelled", params={"requestId": 2})
    late_yes = json.dumps({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept"}})
    rest, _ = await bridge.communicate(late_yes.encode())

    assert (withdrawn["method"], withdrawn["params"]) == ("notifications/cancelled", {"requestId": question["id"]})
    assert (rest, slugs(await agent.read_rules())) == (b"", [])


@pytest.mark.parametrize(("yes", "status"), [(True, "active"), (False, "proposed")])
async def test_a_plugin_with_its_own_dialog_records_the_answer_before_the_call(post, agent, yes, status):
    coming = call("create_rule", "call-1", text=UV)

    question = (await post("/api/approval/question", **coming)).json()
    assert UV in question["message"]
    assert slugs(await agent.read_rules()) == slugs(await agent.read_rules(status="proposed")) == []
    assert (await post("/api/approval/answer", toolUseId="call-1", state=question["state"], yes=yes)).status_code == 200

    rule = (await agent.create_rule(text=UV, profile="shop", _toolUseId="call-1"))["rule"]
    assert (rule["status"], rule.get("confirmation")) == (status, "client" if yes else None)


async def test_asking_for_the_question_runs_nothing(post, agent):
    proposal = (await agent.propose_rule(text=UV, slug="uv"))["rule"]

    for coming in (call("delete_rule", id="uv"), call("propose_rule", text=COMMITS), call("delete_rule", id="nope")):
        assert (await post("/api/approval/question", **coming)).json() == {}

    assert (await agent.read_rules(status="proposed"))["rules"] == [proposal]


async def test_a_call_that_a_plugins_dialog_gave_no_yes_does_only_what_takes_no_person(agent):
    proposed = (await agent.create_rule(text=UV, _unapproved=True))["rule"]
    assert proposed["status"] == "proposed"
    await agent.update_rule(id=proposed["id"], title="uv", _unapproved=True)

    refusal = await agent.refused("resolve_rule_ask", id=proposed["id"], outcome="accepted", _unapproved=True)
    accepted = await agent.resolve_rule_ask(id=proposed["id"], outcome="accepted", _unapproved=False)

    assert (refusal["code"], accepted["rule"]["status"]) == ("PERMISSION_DENIED", "active")
