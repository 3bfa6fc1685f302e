import asyncio
import json

import grpc
import pytest

from recalld.errors import RecalldError
from recalld.v1 import rules_pb2 as pb
from recalld.v1.rules_pb2_grpc import RulesServiceStub
from tests.rules.support import Insider, match, slugs

UV = "Install Python packages with uv, never with pip."
COMMITS = "Keep each commit small enough to review in five minutes."
FORCE_PUSH = [match("tool", "equals", "Bash"), match("input", "regex", r"git push.*--force")]


async def test_a_rule_gets_a_title_a_slug_and_defaults(agent):
    text = "Run the linter and the whole test suite before you open any pull request.\nNo exceptions."
    rule = (await agent.create_rule(text=text))["rule"]

    assert rule == {
        "id": rule["id"],
        "slug": "run-the-linter-and-the-whole-test-suite",
        "title": "Run the linter and the whole test suite before you open any",
        "text": text,
        "status": "active",
        "conditions": {"mode": "all", "tests": []},
        "effect": "inform",
        "global": False,
        "version": 1,
        "confirmation": "reported",
    }
    assert await agent.read_rules() == {"rules": [rule], "missing": []}


async def test_a_default_slug_is_always_free_and_a_given_one_must_be(agent):
    await agent.create_rule(text=UV, title="Tooling", **{"global": True})
    await agent.create_rule(text=COMMITS, title="Tooling")
    await agent.create_rule(text="🚀🚀")

    assert slugs(await agent.read_rules()) == ["tooling", "tooling-2", "rule"]
    assert (await agent.refused("propose_rule", text="Use tabs.", slug="Tooling 2"))["code"] == "ALREADY_EXISTS"
    assert (await agent.refused("update_rule", id="rule", slug="tooling-2"))["code"] == "ALREADY_EXISTS"
    assert (await agent.refused("create_rule", text="Use tabs.", slug="?!"))["field"] == "slug"


async def test_a_proposal_binds_only_once_it_is_accepted(agent):
    rule = (await agent.propose_rule(text=UV, slug="uv", evidence="The user undid a pip install."))["rule"]
    assert (await agent.propose_rule(text=UV))["rule"] == rule
    assert (await agent.resolve_rule_ask(id="uv", outcome="deflected"))["rule"] == rule
    assert (await agent.update_rule(id="uv", title="uv only"))["rule"]["status"] == "proposed"
    assert slugs(await agent.read_rules()) == []
    assert slugs(await agent.read_rules(status="proposed")) == ["uv"]

    for _ in range(2):
        assert (await agent.resolve_rule_ask(id=rule["id"], outcome="accepted"))["rule"]["status"] == "active"
    assert slugs(await agent.read_rules()) == ["uv"]
    assert "delete_rule" in (await agent.refused("resolve_rule_ask", id="uv", outcome="declined"))["message"]


async def test_creating_a_rule_never_activates_a_proposal_and_ends_the_asking(agent, dashboard):
    proposal = (await agent.propose_rule(text=UV, slug="uv"))["rule"]
    assert len((await dashboard.FindProposals(prompt=UV)).rules) == 1
    assert "resolve_rule_ask" in (await agent.refused("create_rule", text=UV, slug="uv"))["message"]

    created = (await agent.create_rule(text=UV))["rule"]

    assert (await agent.read_rules())["rules"] == [created]
    assert (await agent.read_rules(status="proposed"))["rules"] == [proposal]
    assert not (await dashboard.FindProposals(prompt=UV)).rules


async def test_a_declined_rule_stays_declined_and_frees_its_slug(agent):
    declined = (await agent.propose_rule(text=UV, slug="uv"))["rule"]["id"]
    await agent.resolve_rule_ask(id="uv", outcome="declined")
    assert (await agent.refused("resolve_rule_ask", id="uv", outcome="accepted"))["code"] == "INVALID_ARGUMENT"

    created = (await agent.create_rule(text=UV, slug="uv"))["rule"]

    assert (await agent.read_rules(slugs="uv"))["rules"] == [created]
    assert [rule["id"] for rule in (await agent.read_rules(status="declined"))["rules"]] == [declined]


async def test_ids_and_slugs_add_up_and_the_rest_are_missing(agent):
    uv = (await agent.create_rule(text=UV, slug="uv"))["rule"]["id"]
    await agent.propose_rule(text=COMMITS, slug="small-commits")

    found = await agent.read_rules(ids=[uv.upper().replace("_", "-"), "rule_0"], slugs=["Small-Commits", "uv", "nope"])

    assert (slugs(found), found["missing"]) == (["uv", "small-commits"], ["rule_0", "nope"])


async def test_an_update_changes_only_what_is_given_and_raises_the_version(agent):
    made = await agent.create_rule(text="Never force a push.", title="Pushes", conditions=FORCE_PUSH, effect="deny")
    rule = made["rule"]

    edited = (await agent.update_rule(id=rule["slug"], text="Never force a push to a shared branch."))["rule"]
    assert edited == rule | {"text": "Never force a push to a shared branch.", "version": 2}
    assert (await agent.update_rule(id=rule["id"], effect="deny"))["rule"] == edited
    assert (await agent.refused("update_rule", id=rule["id"], conditions=[]))["field"] == "conditions"

    emptied = (await agent.update_rule(id=rule["id"], conditions=[], effect="inform"))["rule"]
    assert (emptied["conditions"]["tests"], emptied["version"]) == ([], 3)


async def test_a_deleted_rule_stops_binding_and_keeps_its_history_until_erased(agent, user, dashboard):
    rule = (await agent.propose_rule(text=UV))["rule"]["id"]
    await agent.resolve_rule_ask(id=rule, outcome="accepted")
    await dashboard.UpdateRule(id=rule, text=COMMITS, approval=pb.Approval(shown_version=1))
    await agent.delete_rule(id=rule)

    assert await agent.read_rules(ids=rule) == {"rules": [], "missing": [rule]}
    assert (await agent.refused("update_rule", id=rule, text=UV))["code"] == "NOT_FOUND"
    assert await dashboard.history(rule) == [
        ("proposed", None),
        ("accepted", "reported"),
        ("updated", "dashboard"),
        ("deleted", "reported"),
    ]
    deleted, updated, accepted, _ = (await dashboard.GetRuleHistory(id=rule)).changes
    assert (accepted.rule.text, updated.rule.text, updated.shown_version) == (UV, COMMITS, 1)
    assert (deleted.surface, bool(deleted.key_name)) == ("mcp", True)

    user.server.run("call", "rule_erase", json.dumps({"id": rule, "profile": "shop"}), env=user.env)
    async with user.server.postgres() as postgres:
        assert not await postgres.fetch("SELECT FROM recalld_rules.rule_changes WHERE rule_id = $1", rule)
    assert slugs(await agent.read_rules(status="deleted")) == []


@pytest.mark.parametrize("tool", ["create_rule", "propose_rule"])
async def test_a_rule_that_says_nearly_the_same_is_refused_unless_forced(agent, tool):
    first = (await agent.create_rule(text=UV))["rule"]
    reworded = "Always install Python packages with uv and never with pip."

    error = await agent.refused(tool, text=reworded, force="false")

    assert error["code"] == "CONFLICT_SUGGESTED"
    assert error["rule"] == {name: first[name] for name in ("id", "slug", "title")}
    assert 0.5 < error["similarity"] < 1
    assert "update_rule" in error["message"]
    assert slugs(await agent.read_rules(status="proposed")) == []
    other = (await agent.call(tool, text=COMMITS))["rule"]
    await agent.call(tool, text=reworded, force="true")
    await agent.update_rule(id=other["id"], text=UV)


async def test_racing_writers_of_one_text_make_one_rule(agent, dashboard):
    results = await asyncio.gather(*(agent.attempt("create_rule", text=UV + " " * n) for n in range(8)))

    assert sorted(result.get("error", {}).get("code", "") for result in results) == ["", *["CONFLICT_SUGGESTED"] * 7]


async def test_conditions_sent_as_json_text_are_the_same_conditions(agent):
    conditions = {"mode": "any", "tests": [match("path", "glob", "*.sql", negate=True), {"type": "text", "text": "x"}]}
    sloppy = [
        json.dumps(conditions),
        {"mode": "ANY", "tests": json.dumps(conditions["tests"])},
        {"mode": "any", "tests": [{"field": "Path", "op": "GLOB", "value": "*.sql", "negate": "true"}, {"text": "x"}]},
    ]
    for given in sloppy:
        assert (await agent.create_rule(text=UV, conditions=given, force=True))["rule"]["conditions"] == conditions
    for given in (FORCE_PUSH[0], FORCE_PUSH[:1], json.dumps(FORCE_PUSH[:1])):
        rule = (await agent.create_rule(text=UV, conditions=given, force=True))["rule"]
        assert rule["conditions"] == {"mode": "all", "tests": FORCE_PUSH[:1]}


async def test_a_bad_condition_is_refused_by_its_place_and_nothing_is_written(agent):
    refusals = [
        (match("input", "regex", "(unclosed"), ".value"),
        (match("input", "regex", "a(?!b)"), ".value"),
        (match("input", "regex", r"\b(rm|удалить|drop)\b"), ".value"),
        (match("input", "regex", r"\bcafé\b"), ".value"),
        (match("input", "regex", r"(a)\1"), ".value"),
        (match("input", "regex", r"\pL{1000}" * 20), ".value"),
        (match("input", "regex", r"\pL{100}"), ".value"),
        (match("path", "glob", "!src/**"), ".value"),
        (match("path", "glob", "src\\"), ".value"),
        (match("path", "glob", "[z-a]"), ".value"),
        (match("path", "glob", " "), ".value"),
        (match("path", "equals", ""), ".value"),
        (match("path", "equals", "x" * 1001), ".value"),
        (match("file", "equals", "x"), ".field"),
        (match("path", "like", "x"), ".op"),
        ({"type": "match", "field": "path", "value": "x"}, ".op"),
        ({"type": "text", "text": " "}, ".text"),
        ({"type": "text", "text": "x", "negate": True}, ""),
    ]
    for test, part in refusals:
        error = await agent.refused("create_rule", text=UV, conditions=[FORCE_PUSH[0], test])
        assert error["field"] == f"conditions.tests[1]{part}", error
    assert (await agent.list_profiles())["profiles"] == []


@pytest.mark.parametrize("effect", ["ask", "deny"])
async def test_an_effect_that_stops_calls_needs_match_tests_on_the_call(agent, effect):
    for conditions in ([], [match("branch", "equals", "main")], [*FORCE_PUSH, {"type": "text", "text": "risky"}]):
        error = await agent.refused("propose_rule", text=UV, conditions=conditions, effect=effect)
        assert error["field"].startswith("conditions")


async def test_a_rule_that_no_result_could_hold_is_refused(agent):
    conditions = [{"type": "text", "text": "x" * 1000}] * 40

    assert (await agent.refused("create_rule", text=UV, conditions=conditions))["code"] == "TOO_LARGE"


async def test_rules_keep_to_their_profile_and_account_unless_global(agent, user, new_user):
    local = (await agent.create_rule(text=UV, slug="uv"))["rule"]["id"]
    everywhere = (await agent.create_rule(text=COMMITS, slug="small", **{"global": True}))["rule"]["id"]
    neighbour, stranger = await user.agent("other"), await (await new_user(user.server)).agent()

    assert slugs(await neighbour.read_rules()) == ["small"]
    assert (await neighbour.refused("delete_rule", id=local))["code"] == "NOT_FOUND"
    assert await stranger.read_rules(ids=[local, everywhere]) == {"rules": [], "missing": [local, everywhere]}

    await neighbour.update_rule(id="small", **{"global": False})
    assert (slugs(await agent.read_rules()), slugs(await neighbour.read_rules())) == (["uv"], ["small"])


async def test_only_an_active_rule_shadows_a_global_one(agent, user, channel, dashboard):
    async def binding(insider):
        return [rule.text for rule in (await insider.ListBindingRules()).rules]

    await agent.create_rule(text=UV, slug="tooling", **{"global": True})
    await agent.propose_rule(text="This project builds with Bazel alone.", slug="tooling")
    assert await binding(dashboard) == [UV]

    await agent.resolve_rule_ask(id="tooling", outcome="accepted")
    assert await binding(dashboard) == ["This project builds with Bazel alone."]
    assert len((await agent.read_rules())["rules"]) == 1
    assert len((await dashboard.ReadRules(with_shadowed=True)).rules) == 2
    assert await binding(Insider(channel, user)) == [UV]

    await agent.delete_rule(id="tooling")
    assert await binding(dashboard) == [UV]


async def test_the_digest_changes_with_every_change_to_what_binds(agent, dashboard):
    digest = (await dashboard.ListBindingRules()).digest
    steps = [
        ("propose_rule", {"text": UV, "slug": "uv"}, None),
        ("resolve_rule_ask", {"id": "uv", "outcome": "accepted"}, [1]),
        ("update_rule", {"id": "uv", "title": "uv only"}, [2]),
        ("update_rule", {"id": "uv", "title": "uv only"}, None),
        ("create_rule", {"text": COMMITS, "global": True}, [2, 1]),
        ("delete_rule", {"id": "uv"}, [1]),
    ]
    for tool, arguments, versions in steps:
        await agent.call(tool, **arguments)
        listed = await dashboard.ListBindingRules(known_digest=digest)
        assert (listed.unchanged, [rule.version for rule in listed.rules]) == (versions is None, versions or [])
        digest = listed.digest


async def test_300_long_rules_are_all_reached_by_paging(agent, user, dashboard):
    first = await dashboard.CreateRule(text="A long rule. " * 300, slug="long")
    async with user.server.postgres() as postgres:
        # Embedding them all would take minutes, and reading them needs no index.
        await postgres.execute(
            """INSERT INTO recalld_rules.rules (account_id, id, profile_id, slug, title, text, text_key, status,
                conditions, effect, evidence, confirmation, version)
            SELECT account_id, 'rule_' || lpad(n::text, 12, '0'), profile_id, slug || n, title, text, text_key, status,
                conditions, effect, evidence, confirmation, version
            FROM recalld_rules.rules, generate_series(2, 300) AS n WHERE id = $1""",
            first.rule.id,
        )
    ids = [rule.id for rule in (await dashboard.ListBindingRules()).rules]

    assert len(ids) == 300
    for selector in ({}, {"ids": ids}):
        pages = await agent.pages("read_rules", deliveryToken="invented", **selector)
        assert [rule["id"] for page in pages for rule in page["rules"]] == ids
    async with user.server.postgres() as postgres:
        await postgres.execute("DELETE FROM recalld_rules.rules WHERE id = ANY ($1)", ids)


async def test_a_prompt_finds_the_proposals_that_bear_on_it(agent, dashboard):
    async def found(prompt):
        return [rule.slug for rule in (await dashboard.FindProposals(prompt=prompt)).rules]

    await agent.propose_rule(text=UV, slug="uv")
    await agent.propose_rule(text=COMMITS, slug="small")

    assert await found("install the Python package requests with pip") == ["uv"]
    assert await found("thanks") == []
    await agent.resolve_rule_ask(id="uv", outcome="declined")
    assert await found("install the Python package requests with pip") == []


async def test_the_graph_is_told_of_live_rules_alone(agent, dashboard):
    rule = (await agent.create_rule(text=UV, slug="uv", title="uv only"))["rule"]["id"]
    await agent.propose_rule(text=COMMITS, slug="small")
    await agent.resolve_rule_ask(id="small", outcome="declined")

    [record] = (await dashboard.DescribeRecords(references=["uv", "small", "nope"])).records

    assert (record.id, record.type, record.summary, record.reference) == (rule, "rule", "uv only", "uv")


async def test_conditions_can_be_tried_on_a_call(dashboard):
    on_sql = pb.Condition(field="CONDITION_FIELD_PATH", op="CONDITION_OP_GLOB", value="db/*.sql")
    conditions = pb.Conditions(tests=[on_sql, pb.Condition(text="It drops a column.")])

    tried = await dashboard.TryConditions(conditions=conditions, tool="Edit", path="/shop/db/1.sql", repository="/shop")
    assert (tried.verdict, tried.tests) == (pb.VERDICT_UNDECIDED, [pb.VERDICT_MATCHES, pb.VERDICT_UNDECIDED])
    tried = await dashboard.TryConditions(conditions=conditions, tool="Bash", input="cat db/1.sql")
    assert tried.verdict == pb.VERDICT_DOES_NOT_MATCH


async def test_a_grpc_client_has_the_same_rules_and_its_word_is_only_reported(agent, user, channel, dashboard):
    rules, metadata = RulesServiceStub(channel), (("authorization", f"Bearer {user.key}"), ("recalld-profile", "shop"))
    claim = pb.Approval(stage=pb.APPROVAL_STAGE_GIVEN)

    rule = (await rules.CreateRule(pb.CreateRuleRequest(text=UV, approval=claim), metadata=metadata)).rule
    await rules.UpdateRule(pb.UpdateRuleRequest(id=rule.slug, title="uv only"), metadata=metadata)

    assert [(shown["title"], shown["text"]) for shown in (await agent.read_rules())["rules"]] == [("uv only", UV)]
    assert await dashboard.history(rule.id) == [("created", "reported"), ("updated", "reported")]
    stale = pb.DeleteRuleRequest(id=rule.id, approval=pb.Approval(shown_version=1))
    settings = pb.SetApprovalSettingsRequest(settings=pb.ApprovalSettings(allow_reported=True))
    for method, request, code in (
        (rules.DeleteRule, stale, "VERSION_CONFLICT"),
        (rules.CreateRule, pb.CreateRuleRequest(text=UV), "CONFLICT_SUGGESTED"),
        (rules.SetApprovalSettings, settings, "PERMISSION_DENIED"),
    ):
        with pytest.raises(grpc.aio.AioRpcError) as raised:
            await method(request, metadata=metadata)
        assert RecalldError.from_rpc(raised.value, "recalld").code == code


@pytest.mark.parametrize(("given", "title"), [(None, "Indent with spaces."), ("Indentation", "Indentation")])
async def test_a_title_that_was_made_from_the_text_follows_it(agent, given, title):
    rule = (await agent.create_rule(text="Indent with tabs.", title=given))["rule"]

    assert (await agent.update_rule(id=rule["id"], text="Indent with spaces."))["rule"]["title"] == title


@pytest.mark.parametrize(("title", "slug"), [("हिन्दी शैली", "हिन्दी-शैली"), ("ใช้ แท็บ", "ใช้-แท็บ"), ("✔️ Done", "done")])
async def test_a_slug_keeps_its_vowel_marks(agent, title, slug):
    assert (await agent.create_rule(text=UV, title=title))["rule"]["slug"] == slug


async def test_a_proposal_does_not_hide_the_global_rule_of_its_slug(agent):
    binding = (await agent.create_rule(text=UV, slug="installs", **{"global": True}))["rule"]
    proposed = (await agent.propose_rule(text=COMMITS, slug="installs"))["rule"]

    assert (await agent.read_rules(slugs=["installs"]))["rules"] == [binding, proposed]
