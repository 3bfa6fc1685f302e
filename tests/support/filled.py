"""An account with every kind of record, and a way to read all of it back."""

import json

from recalld_core.contract import tools
from tests.support.internal import call_as
from tests.support.waiting import eventually

GUIDE = "# Deploy\r\n\r\nRun make ship.\r\n\r\n## Roll back\r\n\r\nRun make undo, then tell Mirela. 東京 🚀\r\n"
FORCE_PUSH = {"tests": [{"type": "match", "field": "input", "op": "contains", "value": "--force"}]}


async def fill(user, agent):
    """Fill the profile `shop`, and a little of `bank`. Gives the ids that `read_everything` asks for."""
    await agent.create_profile(name="shop", dir=str(agent.folder))
    await agent.create_profile(name="bank")
    await agent.remember("The bank's ledger is in Oracle.", profile="bank")
    await agent.create_tag(name="Ops", description="Running things", color="#f00")
    await agent.kv_set(namespace="seen", key="big", value={"z": 2**63 - 1, "a": ["\0", 1.0]})
    await agent.kv_set(namespace="seen", key="soon", value="1", ttlSeconds=2_000_000_000)

    topic = (await agent.create_topic(title="Flaky checkout", summary="A race.", tags=["ops"]))["topic"]["id"]
    action = (await agent.log_action(summary="Added a retry.", why="Staging flaked.", topicId=topic))["action"]["id"]
    await agent.add_event(actionId=action, content="line\n" * 20_000, kind="log")
    await agent.add_asset(kind="skill", name="deploy", body="Ship it.", files=[{"path": "a.sh", "content": "ls"}])
    await agent.add_asset(kind="command", name="hello", body="Say hello.", **{"global": True})
    run = (await call_as(user, "Topics/StartRun", profile="shop", session="s", name="deploy")).run_id
    await call_as(user, "Topics/RecordRunStep", session="s", tool="Bash", input="make", failed=True)
    await call_as(user, "Topics/EndSession", session="s")

    await agent.add_persona_subject(name="Mirela", aliases=["Mimi"], summary="Leads QA.")
    await agent.remember("Prefers short messages.", subject="Mimi")
    await agent.remember("Prefers short messages.", subject="Mirela")  # A repeat leaves a gap in `seq`.
    await agent.remember("I write in British English.", kind="persona")
    fact = await agent.remember("Staging listens on port 5432.", tags=["ops"], topicId=topic)
    await agent.fact_update(id=fact, content="Staging listens on port 6433.", expiresAt="9999-12-31")
    for outcome, texts in (("supersedes", ("CI is Jenkins.", "CI is Buildkite.")), ("conflicts", ("Tabs.", "Spaces."))):
        old, new = [await agent.remember(text) for text in texts]
        await agent.fact_resolve(newId=new, targetId=old, outcome=outcome)
    await agent.fact_delete(id=await agent.remember("The office is in Leeds."))
    derived = [{"content": "make undo rolls a release back."}]
    added = await agent.add_knowledge(title="Guide", content=GUIDE, source="g.md", tags=["ops"], derivedFacts=derived)
    document = added["document"]["id"]
    for target in (topic, document):
        await agent.link(**{"from": fact, "to": target, "type": "explains"})

    await agent.create_rule(text="Never force a push.", slug="no-force", effect="deny", conditions=FORCE_PUSH)
    await agent.update_rule(id="no-force", title="No forced pushes")
    await agent.create_rule(text="Answer in the user's language.", **{"global": True})
    await agent.propose_rule(text="Pin every dependency.")

    await agent.add_atom_group(name="Base", exemplars=["Done."])
    await agent.add_atom_group(name="Terse", parents=["base"])
    await agent.add_atom_group(name="Unused")
    await agent.add_voice_atom(text="No emoji.", groups=["base", "unused"])
    await agent.add_voice_atom(text="One line.", groups=["terse"], status="unverified")
    await agent.add_register(group="base", name="Always", **{"global": True})
    await agent.add_register(group="terse", name="To Mirela", audience="Mirela")
    return {"topic": topic, "action": action, "run": run, "fact": fact, "document": document}


def questions(ids):
    """For each read tool, the arguments of some calls."""
    voice = {"model": "unknown", "audience": "Mirela"}
    plain = "list_profiles list_tags kv_namespaces list_topics current_topic list_runs list_assets list_conflicts"
    plain += " list_persona_subjects list_atom_groups list_registers list_knowledge list_knowledge_tags"
    return {tool: [{}] for tool in plain.split()} | {
        "switch_profile": [{"profile": "bank"}],
        "kv_get": [{"namespace": "seen", "key": "big"}],
        "kv_list": [{"namespace": "seen"}],
        "get_topic": [{"id": ids["topic"]}],
        "list_actions": [{}, {"id": ids["action"]}],
        "get_run": [{"id": ids["run"]}],
        "get_asset": [{"id": "deploy"}, {"id": "hello"}],
        "read_rules": [{}, {"status": "proposed"}],
        "fact_get": [{"id": ids["fact"]}],
        "fact_list": [{"limit": 2}, {"profile": "bank"}, *({"state": s} for s in ("archived", "retired", "disputed"))],
        "get_persona": [{}, {"subject": "mimi"}],
        "get_resolved_voice": [voice],
        "get_voice_ask": [voice],
        "get_atom_group": [{"group": "terse"}, {"group": "unused"}],
        "get_register": [{"id": "to-mirela"}],
        "get_knowledge": [{"id": ids["document"]}],
        "get_knowledge_outline": [{"id": "g.md"}],
        "get_knowledge_chunk": [{"id": "g.md", "chunk": 1, "neighbors": 1}],
        "recall": [{"query": "how do I roll back staging?"}, {"query": "retry", "topicId": ids["topic"]}],
        "fact_search": [{"query": "port", "tags": ["ops"]}],
        "search": [{"query": "checkout"}, {"query": "undo"}],
        "expand": [{"id": ids["fact"], "depth": 2}],
    }


async def read_everything(agent, ids):
    """Every page of every read tool's answers, without cursors, which are an installation's own."""

    async def embedded():
        return (await agent.get_knowledge(id=ids["document"]))["document"]["pendingChunks"] == 0

    await eventually(embedded)
    asked = questions(ids)
    assert asked.keys() == {name for name, rpc in tools().items() if rpc.read_only and not rpc.tool.human_only}
    return {
        f"{tool} {json.dumps(arguments)}": [
            page | {"nextCursor": None} for page in await agent.pages(tool, **arguments)
        ]
        for tool, calls in asked.items()
        for arguments in calls
    }
