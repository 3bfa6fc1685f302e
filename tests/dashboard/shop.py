"""An account as it might look after a month's work on a web shop."""

import httpx2

from tests.connector.support import App, signed_in
from tests.hooks.support import Session, follow, match

RUNBOOK = """# Releasing the shop

Releases go out from main on Tuesdays and Thursdays, after the staging smoke tests pass.

## Before you start

Check that no migration is pending on staging, and that the on-call engineer knows.

## Rolling out

Run make release. It tags the commit, builds the image and moves 5% of traffic to it.

### Watching the canary

Watch the checkout error rate for ten minutes. Above 0.5%, roll back.

## Rolling back

Run make rollback. Migrations are not undone, so they must work with the previous release.
"""
FACTS = [
    ("Prices are stored as integer cents, and only the storefront formats them.", ["payments"], {}),
    ("A SKU is one sellable variant: a product in one size and colour.", [], {"kind": "glossary"}),
    ("Stripe webhooks can arrive twice, so handlers are keyed on the event id.", ["payments"], {}),
    ("Search will move from Postgres full text to Meilisearch in March.", ["search"], {"status": "plan"}),
    ("The cart's lock in src/cart/lock.py is held across the call to the tax service.", [], {"status": "unverified"}),
    ("Deploys are frozen for the winter sale.", ["ops"], {"expiresAt": "2099-01-15"}),
]
TOPICS = [
    ("Move search to Meilisearch", "Index mapping agreed. The synonyms list is still to be ported.", "open"),
    ("Gift cards", "Needs a ledger of its own, so that refunds add up.", "open"),
    ("VAT for Norway", "Waiting for the registration number from finance.", "blocked"),
    ("Upgrade to Postgres 17", "Done on staging and production, with four minutes read-only.", "done"),
]


async def fill(user, agent, mark=""):
    """Make one of every kind of record, with `mark` at the end of each text and name. Gives some of their ids."""
    await agent.create_profile(name=f"shop{mark}", dir=str(agent.folder))
    await agent.create_profile(name="thesis", dir=f"/home/ana/thesis{mark}")
    ids = await _work(agent, mark)
    ids |= await _memory(agent, mark, ids["topic"])
    ids |= await _rules(agent, mark)
    await _voice(agent, mark)
    await _session(user, agent, mark)
    links = (("topic", "caused_by", "fact"), ("action", "works_on", "topic"), ("rule", "came_from", "topic"))
    for start, relation, end in (*links, ("document", "mentions", "fact"), ("contact", "owns", "topic")):
        await agent.link(**{"from": ids[start], "type": relation, "to": ids[end]})
    async with httpx2.AsyncClient(base_url=user.server.url, timeout=120, trust_env=False) as http:
        await signed_in(http, user.key)
        await (await App(http).register(client_name=f"Claude{mark}")).connect(http)
    return ids


async def _work(agent, mark):
    await agent.create_tag(name=f"ops{mark}", description=f"Deploys and databases{mark}", color=f"#1f7a68{mark}"[:20])
    for title, summary, status in TOPICS:
        await agent.create_topic(title=title + mark, summary=summary + mark, status=status)
    summary = f"About one CI run in eight fails. Two workers share the staging pool.{mark}"
    made = await agent.create_topic(title=f"Flaky checkout tests{mark}", summary=summary, status="working_on")
    topic = made["topic"]["id"]
    logged = await agent.log_action(
        summary=f"Gave each test worker its own schema.{mark}",
        why=f"Two workers emptied each other's carts.{mark}",
        details=f"See tests/conftest.py.{mark}",
        topicId=topic,
    )
    action = logged["action"]["id"]
    await agent.add_event(actionId=action, kind=f"log{mark}", content=f"FAILED test_pay - CartNotFound: 4182{mark}")
    stored = await agent.add_knowledge(
        title=f"Release runbook{mark}",
        content=RUNBOOK.replace("\n\n", f"{mark}\n\n"),
        source=f"docs/releasing.md{mark}",
        tags=[f"ops{mark}"],
        topicId=topic,
    )
    await agent.add_asset(
        kind="skill",
        name="release",
        description=f"Cut a release and watch its canary.{mark}",
        body=f"1. Run make release.\n2. Watch the error rate for ten minutes.{mark}",
        files=[{"path": "watch.sh", "content": f"#!/bin/sh\nmake errors{mark}"}],
    )
    await agent.kv_set(namespace=f"reviews{mark}", key=f"last{mark}", value={"pull": 812, "commit": f"9f3c1ab{mark}"})
    return {"topic": topic, "action": action, "document": stored["document"]["id"]}


async def _memory(agent, mark, topic):
    added = await agent.add_persona_subject(name=f"Mirela{mark}", aliases=[f"Mimi{mark}"], summary=f"Leads QA.{mark}")
    contact = added["subject"]["id"]
    await agent.remember(f"Wants a failing test before any fix.{mark}", subject=contact)
    for content, tags, more in FACTS:
        await agent.remember(content + mark, tags=[tag + mark for tag in tags], **more)
    fact = await agent.remember(f"The staging database listens on port 5432.{mark}", tags=[f"ops{mark}"], topicId=topic)
    await agent.fact_update(id=fact, content=f"The staging database listens on port 6433, behind PgBouncer.{mark}")
    await agent.fact_delete(id=await agent.remember(f"CI runs on Jenkins.{mark}"))
    old = await agent.remember(f"Orders can be refunded for 14 days after delivery.{mark}")
    new = await agent.remember(f"Orders can be refunded for 30 days after payment.{mark}")
    await agent.fact_resolve(newId=new, targetId=old, outcome="conflicts")
    return {"fact": fact, "contact": contact, "disputed": [old, new]}


async def _rules(agent, mark):
    made = await agent.create_rule(
        title=f"No forced pushes{mark}",
        text=f"Never force-push.{mark}",
        effect="deny",
        conditions=[match("tool", "equals", "Bash"), match("input", "regex", "git push.*--force")],
    )
    rule = made["rule"]["id"]
    await agent.update_rule(id=rule, text=f"Never force-push to a shared branch. Revert instead.{mark}")
    await agent.create_rule(
        title="Small commits",
        text=f"Keep each commit to one change.{mark}",
        conditions=[{"text": f"you are about to commit{mark}"}],
        **{"global": True, "force": True},
    )
    proposed = await agent.propose_rule(
        title=f"Ask before editing a migration{mark}",
        text=f"A migration that has been released is never edited. Write a new one.{mark}",
        effect="ask",
        conditions=[match("path", "glob", f"db/migrations/**{mark}")],
        evidence=f"Editing 0042_orders.sql broke staging twice this month.{mark}",
        force=True,
    )
    return {"rule": rule, "proposal": proposed["rule"]["id"]}


async def _voice(agent, mark):
    await agent.add_atom_group(name=f"Plain{mark}", slug="plain", description=f"How I write everywhere.{mark}")
    await agent.add_atom_group(
        name=f"Commits{mark}", slug="commits", parents=["plain"], exemplars=[f"Retry the tax call once{mark}"]
    )
    for text, group, more in (
        ("Lead with the answer, then the reasons.", "plain", {"facet": "structure"}),
        ("British spelling, and no exclamation marks.", "plain", {"facet": "mechanical"}),
        ("An imperative subject of at most 60 characters.", "commits", {}),
        ("Leave out the summary at the end of a reply.", "plain", {"status": "unverified"}),
    ):
        await agent.add_voice_atom(text=text + mark, groups=[group], **more)
    await agent.add_register(group="plain", name=f"Everything{mark}", **{"global": True})
    await agent.add_register(group="commits", name="Commit messages", act="commit_message", model=f"claude*{mark}")


async def _session(user, agent, mark):
    session = Session(user.env, agent.folder, model=f"claude-opus{mark}")
    await follow(await session.prompt("Release the shop."), agent)
    await session.check("Skill", {"skill": "release"})
    await session.check(f"Bash{mark}", {"command": f"make release{mark}"})
