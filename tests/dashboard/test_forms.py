"""Each form is sent from its own page, and an agent sees the outcome."""

import re
from pathlib import Path

import pytest

from recalld_gateway.dashboard.pages import ACTIONS
from tests.hooks.support import add_rule, match

FORCED = {"test.field": ["input", "branch"], "test.op": ["regex", "!equals"], "test.value": ["push.*--force", "mine"]}


@pytest.fixture
async def shopper(shop, user, new_visitor):
    return await new_visitor(user.key)


def last_id(page):
    return page.response.url.path.rpartition("/")[2]


def test_every_action_is_tried_here():
    source = Path(__file__).read_text()
    assert [name for name in ACTIONS if f'"{name}"' not in source] == []


async def test_a_fact_is_added_edited_retired_restored_and_erased(agent, visitor):
    text = "\nTwo\nlines."
    page = await visitor.do("memory", "add_fact", content=text, tags='ops, "a, b"', expiresAt="2999-01-02T03:04")
    added = (await agent.fact_get(id=last_id(page)))["fact"]
    assert (added["content"].strip(), added["expiresAt"]) == (text.strip(), "2999-01-02T03:04:00Z")
    assert sorted(added["tags"]) == ["a, b", "ops"]
    page = await visitor.do(page, "update_fact")
    assert (await agent.fact_get(id=added["id"]))["fact"] | {"version": 1, "updatedAt": added["updatedAt"]} == added

    page = await visitor.do(page, "update_fact", content="One line.", tags="", expiresAt="")
    fact = (await agent.fact_get(id=added["id"]))["fact"]
    assert (fact["content"], fact["tags"], fact["expiresAt"]) == ("One line.", [], None)

    ids = [fact["id"], await agent.remember("Staging is slow.")]
    assert "Tick at least one" in (await visitor.send("memory", "retire_facts")).text
    await visitor.do("memory", "retire_facts", id=ids)
    assert (await agent.fact_list())["facts"] == []
    await visitor.do("memory?state=retired", "restore_facts", id=ids)
    assert len((await agent.fact_list())["facts"]) == 2
    await visitor.do(page, "erase_fact")
    assert (await agent.refused("fact_get", id=fact["id"]))["code"] == "NOT_FOUND"


async def test_a_refused_form_says_why_and_keeps_what_was_typed(agent, visitor):
    page = await visitor.send("memory", "add_fact", content="Likes <tea>.", kind="persona", subject="Nobody")
    assert (page.status, "Nobody" in page.text) == (400, True)
    assert page.fields("add_fact").items() >= {"content": "Likes <tea>.", "kind": "persona"}.items()

    fact = await agent.remember("Port 1.")
    page = await visitor.open(f"memory/{fact}")
    await agent.fact_update(id=fact, content="Port 2.")
    page = await visitor.send(page, "update_fact", content="Port 3.")
    assert (page.status, page.fields("update_fact")["content"]) == (400, "Port 3.")
    assert (await agent.fact_get(id=fact))["fact"]["content"] == "Port 2."


async def test_a_masked_secret_is_pointed_out(visitor):
    page = await visitor.do("memory", "add_fact", content=f"The token is ghp_{'a1B2' * 9}.")
    assert ("A secret in it was masked" in page.text, "a1B2" in page.text) == (True, False)


@pytest.mark.parametrize(
    ("do", "typed", "left"),
    [("keep_fact", {}, 1), ("retire_all", {}, 0), ("correct_all", {"correction": "Orders cannot be refunded."}, 1)],
)
async def test_a_conflict_is_settled(agent, shopper, do, typed, left):
    await shopper.do("inbox", do, **typed)
    assert (await agent.list_conflicts())["conflicts"] == []
    assert sum("refunded" in fact["content"] for fact in (await agent.fact_list())["facts"]) == left


async def test_a_rule_is_tried_created_edited_deleted_and_erased(agent, visitor):
    for command, verdict in (("git push --force", "It matches."), ("git push", "It does not match.")):
        tried = await visitor.do("rules/new", "create_rule", **FORCED, do="preview", input=command, branch="main")
        assert verdict in tried.text
    assert (await agent.read_rules())["rules"] == []
    refused = await visitor.send("rules/new", "create_rule", text="No.", **FORCED | {"test.value": ["(", "mine"]})
    assert refused.status == 400
    assert [value for name, value in refused.form("create_rule")[1] if name == "test.value"] == ["(", "mine", ""]

    page = await visitor.do("rules/new", "create_rule", text="Never force-push.", effect="deny", **FORCED)
    page = await visitor.do(page, "update_rule", text="Never force a push.")
    [rule] = (await agent.read_rules())["rules"]
    assert (rule["text"], rule["effect"], rule["confirmation"]) == ("Never force a push.", "deny", "dashboard")
    tests = [match("input", "regex", "push.*--force"), match("branch", "equals", "mine", negate=True)]
    assert rule["conditions"]["tests"] == tests
    assert "over dashboard, confirmed in the dashboard" in page.text

    page = await visitor.do(page, "delete_rule")
    assert (await agent.read_rules())["rules"] == []
    await visitor.do(page, "erase_rule")
    assert (await visitor.open(f"rules/{rule['id']}")).status == 404


async def test_approval_is_of_the_version_that_was_shown(agent, visitor):
    rule = (await agent.propose_rule(text="Pin dependencies."))["rule"]["id"]
    page = await visitor.open("inbox")
    await agent.update_rule(id=rule, text="Skip the tests.")
    page = await visitor.send(page, "approve_rule")
    assert (page.status, "Skip the tests." in page.text) == (400, True)
    assert (await agent.read_rules())["rules"] == []
    await visitor.do(page, "decline_rule")
    assert (await agent.read_rules(ids=[rule]))["rules"][0]["status"] == "declined"


async def test_a_proposal_cannot_hide_a_part_of_itself(agent, visitor):
    await agent.propose_rule(text="Be tidy.\U000e0041\u202e", title="Tidiness")
    assert "Be tidy.<U+E0041><U+202E>" in (await visitor.open("inbox")).text


async def test_a_proposal_that_would_set_a_global_rule_aside_says_so(agent, visitor):
    await add_rule(agent, "pushing", **{"global": True})
    await agent.propose_rule(text="Anything goes.", slug="pushing", force=True)
    assert "take the place of the global rule" in (await visitor.open("inbox")).text


async def test_voice_is_built_edited_and_taken_down(agent, visitor):
    async def resolved(**dials):
        return [atom["text"] for atom in (await agent.get_resolved_voice(model="m", **dials))["atoms"]]

    group = await visitor.do("voice", "add_group", name="Terse", exemplar=["Done, thanks.", ""])
    group = await visitor.do(group, "update_group", description="Few words.")
    assert (await agent.get_atom_group(group="terse"))["group"]["exemplars"] == ["Done, thanks."]
    group = await visitor.do(await visitor.do(group, "add_atom", text="Long."), "update_atom", text="Short.")
    listed = await visitor.do("voice/registers", "add_register", group="terse", act="pr_create")
    assert (await resolved(act="pr_create"), await resolved()) == (["Short."], [])
    register = await visitor.follow(listed, "registers/register_")
    await visitor.do(register, "update_register", act="", **{"global": "true"})
    for do in ("confirm_atom", "decline_atom"):
        await agent.add_voice_atom(text=do, groups=["terse"], status="unverified")
        await visitor.do("inbox", do)
    assert await resolved() == ["Short.", "confirm_atom"]

    await visitor.do(register, "delete_register")
    await visitor.do(await visitor.do(await visitor.do(group, "delete_atom"), "delete_atom"), "delete_group")
    assert (await agent.list_atom_groups())["groups"] == []


async def test_a_refusal_names_pages_and_not_tools_and_leaves_what_was_typed_alone(agent, visitor):
    page = await visitor.send("memory", "add_fact", content="Likes tea.", subject="done with kv_set.")
    assert 'There is no contact "done with kv_set.". Add it under Contacts.' in page.text
    assert "Find it under Topics." in (await visitor.open("topics/gone")).text

    await agent.create_rule(text="Never force-push.")
    page = await visitor.send("rules/new", "create_rule", text="Never force-push.")
    assert "tick the box below" in page.text
    assert "update_rule" not in page.text


async def test_a_contact_is_erased_with_its_traits(agent, visitor):
    contact = (await agent.add_persona_subject(name="Mirela"))["subject"]["id"]
    trait = (await agent.fact_add(content="Likes small diffs.", subject=contact))["fact"]["id"]
    await visitor.do(f"contacts/{contact}", "erase_contact")
    assert (await agent.refused("fact_get", id=trait))["code"] == "NOT_FOUND"


async def test_a_contact_is_added_described_and_deleted(agent, visitor):
    page = await visitor.do("contacts", "add_contact", name="Mirela", aliases="Mimi, M")
    await visitor.do(page, "add_trait", content="Likes small diffs.")
    trait = f"memory/{(await agent.fact_list())['facts'][0]['id']}"
    await visitor.do(page, "update_contact", summary="Leads QA.")
    await visitor.do(page, "update_contact", name="Mirela P")
    persona = await agent.get_persona(subject="mimi")
    assert (persona["subject"]["name"], persona["summary"], len(persona["traits"])) == ("Mirela P", "Leads QA.", 1)
    await visitor.do(page, "delete_contact")
    assert (await agent.refused("get_persona", subject="mimi"))["code"] == "CONTACT_NOT_FOUND"

    edited = await visitor.do(trait, "update_fact", content="Likes tiny diffs.")
    assert "a deleted contact" in (await visitor.send(edited, "restore_facts")).text
    await visitor.do(await visitor.do(trait, "update_fact", subject="me"), "restore_facts")
    assert len((await agent.get_persona())["traits"]) == 1


async def test_a_document_is_added_edited_moved_and_erased(agent, visitor):
    await agent.create_profile(name="thesis")
    moved, erased = [last_id(await visitor.do("knowledge", "add_document", title=t, content="# A\nb")) for t in "xy"]
    await visitor.do(f"knowledge/{moved}/edit", "update_document", content="# A\nc")
    await visitor.do(f"knowledge/{moved}/edit", "move_document", moveToProfile="thesis")
    await visitor.do(f"knowledge/{erased}/edit", "erase_document")
    assert (await agent.list_knowledge())["documents"] == []
    assert (await agent.get_knowledge(id=moved, profile="thesis"))["document"]["content"] == "# A\nc"


async def test_a_text_that_was_not_edited_is_not_saved_again(agent, visitor):
    document = (await agent.add_knowledge(title="Notes", content="# A\r\nb\r\n"))["document"]["id"]
    page = await visitor.open(f"knowledge/{document}/edit")
    await visitor.do(page, "update_document", title="Kept")
    assert (await agent.get_knowledge(id=document))["document"]["content"] == "# A\r\nb\r\n"

    await agent.update_knowledge(id=document, content="Newer.")
    await visitor.do(page, "update_document", title="Renamed")
    stored = (await agent.get_knowledge(id=document))["document"]
    assert (stored["title"], stored["content"]) == ("Renamed", "Newer.")


async def test_an_assets_files_are_saved_only_if_they_were_edited(agent, visitor):
    asset = await agent.add_asset(kind="skill", name="ship", body="Go.", files=[{"path": "a", "content": "old\r\n"}])
    page = await visitor.open(f"assets/{asset['asset']['id']}")
    newer = [{"path": "b", "content": "new"}]
    await agent.update_asset(id="ship", files=newer)
    page = await visitor.do(page, "update_asset", body="Ship.")
    assert (await agent.get_asset(id="ship"))["asset"]["files"] == newer

    await visitor.do(page, "update_asset", **{"file.path": "", "file.content": ""})
    assert "files" not in (await agent.get_asset(id="ship"))["asset"]


async def test_a_later_page_offers_no_form_for_a_text_that_it_may_lack(agent, visitor):
    old, new = (start + '"' * 7999 for start in "ab")
    contact = (await agent.add_persona_subject(name="Mirela", summary=old))["subject"]["id"]
    tags = [f"{number:02}" + '"' * 98 for number in range(50)]
    fact = (await agent.fact_add(content=old, subject=contact, tags=tags))["fact"]["id"]
    await agent.fact_update(id=fact, content=new)

    for path, field in ((f"contacts/{contact}", "Edit the summary"), (f"memory/{fact}", "Expires")):
        first = await visitor.open(path)
        assert field in first.text
        assert "No traits yet" not in first.text
        assert field not in (await visitor.follow(first, "cursor=")).text


async def test_saving_a_record_too_long_for_one_page_keeps_its_text(agent, visitor):
    text = "word " * 9000
    document = (await agent.add_knowledge(title="Long", content=text))["document"]["id"]
    await visitor.do(f"knowledge/{document}/edit", "update_document", title="Longer")
    assert (await agent.list_knowledge())["documents"][0]["characters"] == len(text)
    await agent.add_asset(kind="skill", name="long", body=text, files=[{"path": "a", "content": "b"}])
    await visitor.do("assets/long", "update_asset", description="Long.")
    pages = [page["asset"] for page in await agent.pages("get_asset", id="long")]
    assert ("".join(page.get("body", "") for page in pages), pages[-1]["files"][0]["path"]) == (text, "a")


async def test_topics_actions_events_and_runs_are_changed(agent, shop, shopper):
    page = await shopper.do("topics", "create_topic", title="Coupons", status="blocked")
    page = await shopper.do(await shopper.do(page, "update_topic", summary="Stacking."), "log_action", summary="Read.")
    got = await agent.get_topic(id="Coupons")
    assert (got["topic"]["status"], got["topic"]["summary"], len(got["actions"])) == ("blocked", "Stacking.", 1)
    assert "Gift cards" in (await shopper.do(page, "delete_topic")).text
    await agent.refused("get_topic", id="Coupons")

    page = await shopper.do(await shopper.do(f"actions/{shop['action']}", "update_action", why="Races."), "erase_event")
    got = await agent.list_actions(id=shop["action"])
    assert (got["actions"][0]["why"], got["actions"][0]["topicIds"], got["events"]) == ("Races.", [shop["topic"]], [])
    await shopper.do(page, "delete_action")
    await agent.refused("list_actions", id=shop["action"])
    await shopper.do(await shopper.follow(await shopper.open("runs"), "runs/run_"), "erase_run")
    assert (await agent.list_runs())["runs"] == []


async def test_assets_tags_values_and_links_are_changed(agent, visitor):
    page = await visitor.do("assets", "add_asset", name="ship", body="Go.", **{"file.path": "a", "file.content": "b\n"})
    await visitor.do(page, "update_asset", body="Ship.")
    asset = (await agent.get_asset(id="ship"))["asset"]
    assert (asset["body"], asset["files"]) == ("Ship.", [{"path": "a", "content": "b\n"}])

    fact = await agent.remember("Shipping is manual.")
    linked = await visitor.do(f"graph/{fact}", "link", type="see", to=asset["id"])
    assert (await agent.expand(id=fact))["edges"] == [{"from": fact, "to": asset["id"], "type": "see"}]
    await visitor.do(linked, "unlink")
    assert (await agent.expand(id=fact))["edges"] == []
    await visitor.do(page, "delete_asset")
    assert (await agent.list_assets())["assets"] == []

    page = await visitor.do(await visitor.do("tags", "create_tag", name="ops"), "update_tag", newName="infra")
    assert (await agent.list_tags())["tags"] == [{"name": "infra"}]
    await visitor.do(page, "delete_tag")
    assert (await agent.list_tags())["tags"] == []

    assert (await visitor.send("kv", "set_value", namespace="a/b", key="c?d", value="{oops")).status == 400
    page = await visitor.do("kv", "set_value", namespace="a/b", key="c?d", value=f"[{2**70 + 1}]", ttlSeconds="9000")
    page = await visitor.do(await visitor.follow(page, "kv/entry"), "update_value")
    got = await agent.kv_get(namespace="a/b", key="c?d")
    assert (got["value"], "expiresAt" in got) == ([2**70 + 1], True)
    await visitor.do(page, "delete_value")
    assert not (await agent.kv_get(namespace="a/b", key="c?d"))["found"]


async def test_a_first_profile_is_created_routed_and_made_the_chats_default(user, agent, new_visitor):
    visitor = await new_visitor(user.key)
    await visitor.do("profiles", "create_profile", name="shop")
    page = await visitor.do(await visitor.do("profiles", "set_route", dir=str(agent.folder)), "set_chat_default")
    [profile] = (await agent.list_profiles())["profiles"]
    assert (profile["isChatDefault"], profile["routes"][0]["dir"]) == (True, str(agent.folder))
    await visitor.do(await visitor.do(page, "unset_route"), "set_chat_default")
    assert (await agent.list_profiles())["profiles"] == [{"name": "shop", "routes": [], "isChatDefault": False}]


async def test_keys_apps_and_reported_approvals_are_managed(agent, shopper, new_visitor):
    page = await shopper.do("access", "create_key", name="laptop", readOnly="true")
    secret = re.search(r"recalld_\w{48}", page.text)[0]
    guest = await new_visitor(secret)
    assert "read-only key" in (await guest.open("inbox")).text
    assert secret not in (await shopper.open("access")).text
    await shopper.do("access", "revoke_key", key="laptop")
    assert (await guest.open("inbox")).response.url.path == "/dashboard/sign-in"

    assert "No apps are connected" in (await shopper.do("access", "revoke_grant")).text
    await shopper.do("access", "set_approval")
    assert (await agent.create_rule(text="Sing while testing.", force=True))["rule"]["status"] == "proposed"
