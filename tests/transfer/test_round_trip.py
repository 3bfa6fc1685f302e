import asyncio
import importlib
import json
import stat

from recalld_core.ids import new_id
from recalld_core.transfer.archive import CORE_TABLES
from recalld_core.transfer.file_format import header, row_line, trailer
from tests.support.filled import GUIDE, fill, read_everything
from tests.support.git import make_repository
from tests.support.internal import call_as
from tests.support.waiting import eventually

LONG_WAIT = ("--wait", "300")


def rows_in(file):
    """Without `seq`, which an import draws anew."""
    entries = map(json.loads, file.read_bytes().splitlines()[1:-1])
    return [(entry["table"], entry["row"] | {"seq": None}) for entry in entries]


async def test_every_table_is_exported_or_said_not_to_be(server):
    async with server.postgres() as postgres:
        found = await postgres.fetch("SELECT schemaname, tablename FROM pg_tables WHERE schemaname LIKE 'recalld%'")
    tables = {}
    for schema, table in found:
        tables.setdefault(schema, set()).add(table)

    assert len(tables) >= 7
    for schema, names in tables.items():
        archive = importlib.import_module(f"{schema}.archive").ARCHIVE
        assert names - set(CORE_TABLES) == {*(table.name for table in archive.tables), *archive.left_out}


async def test_an_empty_installation_gives_the_same_answers_after_an_import(
    user, agent, own_server, new_user, command, file
):
    ids = await fill(user, agent)
    await command(user, "export", file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    moved = await new_user(await asyncio.to_thread(own_server().up))

    await command(moved, "import", file, *LONG_WAIT)

    there = await moved.agent(env={"RECALLD_PROFILE": "shop"})
    assert await read_everything(there, ids) == await read_everything(agent, ids)
    assert (await there.refused("delete_persona_subject", subject="Mirela"))["code"] == "IN_USE"
    await there.delete_knowledge(id="g.md")
    assert "make undo" not in str(await there.fact_list())


async def test_importing_twice_changes_nothing(user, agent, newcomer, command, file, tmp_path):
    await fill(user, agent)
    await command(user, "export", file)

    assert "Added: profiles 2" in (await command(newcomer, "import", file)).stdout
    for someone in (newcomer, user):
        assert (await command(someone, "import", file)).stdout == "No new records.\n"
        await command(someone, "export", tmp_path / "again.jsonl")
        assert rows_in(tmp_path / "again.jsonl") == rows_in(file)


async def test_an_older_export_undoes_no_edit_and_brings_back_what_was_deleted(user, agent, command, file):
    ids = await fill(user, agent)
    await command(user, "export", file)
    await agent.add_knowledge(title="Guide", source="g.md", content="# New\n\nAll new.\n")
    await agent.fact_delete(id=ids["fact"])
    await agent.delete_action(id=ids["action"])

    assert (await command(user, "import", file)).stdout == "Added: actions 1, events 1.\n"

    assert (await agent.get_knowledge(id="g.md"))["document"]["content"] == "# New\n\nAll new.\n"
    assert (await agent.fact_get(id=ids["fact"]))["fact"]["state"] == "retired"


async def test_records_join_a_profile_tag_and_contact_of_the_same_name(user, agent, newcomer, command, file):
    ids = await fill(user, agent)
    await command(user, "export", file)
    there = await newcomer.agent("shop")
    twin = await there.remember("Staging listens on port 6433.", tags=["OPS"])
    await there.add_persona_subject(name="Mimi")
    await there.add_atom_group(name="base")
    guide = (await there.add_knowledge(title="Ours", source="g.md", content=GUIDE))["document"]["id"]

    assert "profiles 1, tags 1" in (await command(newcomer, "import", file)).stdout

    assert [profile["name"] for profile in (await there.list_profiles())["profiles"]] == ["bank", "shop"]
    assert (await there.get_topic(id=ids["topic"]))["topic"]["tags"] == ["OPS"]
    theirs = [fact["id"] for fact in (await agent.fact_list())["facts"] if fact["id"] != ids["fact"]]
    assert [fact["id"] for page in await there.pages("fact_list", limit=2) for fact in page["facts"]] == [*theirs, twin]
    assert {node["id"] for node in (await there.expand(id=twin))["nodes"]} >= {ids["topic"], guide}
    for subject, trait in (("me", "I write in British English."), ("Mimi", "Prefers short messages.")):
        assert [fact["content"] for fact in (await there.get_persona(subject=subject))["traits"]] == [trait]
    assert (await there.get_resolved_voice(model="unknown", audience="Mimi"))["atoms"][0]["text"] == "No emoji."
    await there.delete_knowledge(id=guide)
    assert "make undo" not in str(await there.fact_list())


async def test_namesakes_for_different_repositories_stay_apart(user, newcomer, command, file):
    for someone, team in ((user, "shop"), (newcomer, "bank")):
        make_repository(someone.folder("api"), remote=f"git@example.com:{team}/api.git")
        there = await someone.agent("api")
        await there.remember(f"This is the {team}.")
    await command(user, "export", file)

    assert "another repository" in (await command(newcomer, "import", file)).stderr
    await command(newcomer, "import", file)

    assert [fact["content"] for fact in (await there.fact_list())["facts"]] == ["This is the bank."]
    assert len((await there.list_profiles())["profiles"]) == 2


async def test_an_export_of_one_profile_holds_nothing_else(user, agent, newcomer, command, file):
    await fill(user, agent)
    await command(user, "export", file, "--profile", "shop")
    for foreign in ("bank", "Say hello.", "user's language", "Unused", "Always"):
        assert foreign not in file.read_text(encoding="utf-8")

    await command(newcomer, "import", file)

    there = await newcomer.agent(env={"RECALLD_PROFILE": "shop"})
    assert await there.fact_list() == await agent.fact_list()
    assert (await there.get_resolved_voice(model="unknown", audience="Mirela"))["atoms"][0]["text"] == "No emoji."


async def test_a_failed_export_leaves_the_earlier_file(user, command, file):
    file.write_text("earlier")
    assert "no profile" in (await command(user, "export", file, "--profile", "typo", check=False)).stderr
    assert [(path, path.read_text()) for path in file.parent.iterdir()] == [(file, "earlier")]


async def test_a_read_only_key_exports_and_does_not_import(server, user, agent, new_user, command, file):
    await agent.remember("The staging host is heron.")
    reader = await new_user(server, account=user.account, read_only=True)

    await command(reader, "export", file)

    assert "heron" in file.read_text()
    assert "read-only" in (await command(reader, "import", file, check=False)).stderr


async def test_rules_come_in_as_proposals_where_only_a_person_approves(user, agent, newcomer, command, file):
    await agent.create_rule(text="Never force a push.")
    await call_as(user, "Rules/SetApprovalSettings", settings={"allow_reported": True})
    await command(user, "export", file)
    await call_as(newcomer, "Rules/SetApprovalSettings", settings={"allow_reported": False})

    assert "came in as proposed (1)" in (await command(newcomer, "import", file)).stderr

    there = await newcomer.agent()
    assert (await there.read_rules())["rules"] == []
    assert len((await there.read_rules(status="proposed"))["rules"]) == 1
    assert not (await call_as(newcomer, "Rules/GetApprovalSettings")).settings.allow_reported


async def test_an_import_that_is_cut_off_is_completed_by_running_it_again(
    server, user, agent, newcomer, command, file, tmp_path
):
    await fill(user, agent)
    await command(user, "export", file)
    waiting = (
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE wait_event_type = 'Lock' AND query LIKE 'INSERT INTO outbox%new_sections%'"
    )
    # Only a commit writes to the outbox, so the import stops after the services below knowledge have committed.
    async with server.postgres() as holder, server.postgres() as watcher, holder.transaction():
        await holder.execute("LOCK recalld_knowledge.outbox IN EXCLUSIVE MODE")
        first = asyncio.ensure_future(command(newcomer, "import", file, check=False))
        await eventually(lambda: watcher.fetch(waiting))
    assert "Run the same import again" in (await first).stderr

    assert (await command(newcomer, "import", file)).stdout == "Added: documents 1, sections 2, links 2.\n"

    await command(newcomer, "export", tmp_path / "again.jsonl")
    assert rows_in(tmp_path / "again.jsonl") == rows_in(file)


async def test_a_file_of_many_batches_keeps_its_order_and_its_line_numbers(user, command, file):
    profile = {"id": new_id("profile"), "name": "large", "name_key": "large"}
    # Retired, so that the shared server has nothing to embed.
    about = {"profile_id": profile["id"], "kind": "fact", "status": "verified", "state": "retired", "standalone": True}
    facts = [{"id": new_id("fact"), "content": f"{number} {'x' * 400}", **about} for number in range(5000)]

    def write(facts):
        rows = [row_line("profiles.profiles", profile), *(row_line("memory.facts", fact) for fact in facts)]
        file.write_text("".join([header(), *rows, trailer(len(rows))]))

    write([*facts[:4321], facts[4321] | {"kind": "rumour"}, *facts[4322:]])
    assert "line 4324: " in (await command(user, "import", file, check=False)).stderr
    write(facts)
    await command(user, "import", file)
    await command(user, "export", file)

    assert [row["id"] for _, row in rows_in(file)[1:]] == [fact["id"] for fact in facts]


async def test_whatever_the_tools_accept_can_be_imported(user, agent, newcomer, command, file):
    for number, content in enumerate([f"# {'long ' * 9000}\n\nText.", f"\ufeff---\na: b\n---\n{' ' * 50_000}x", "#"]):
        await agent.add_knowledge(title=str(number), content=content)
    await agent.remember("\u2028" * 7999 + "x")
    await agent.log_action(summary="s" * 8000, details="d" * 16_000, tags=[f"{n:0100}" for n in range(50)])
    await agent.kv_set(namespace="n", key="k" * 500, value="\x01" * (1 << 20))
    await agent.add_asset(kind="agent", name="big", body="\ufeffé\r\n" * 100_000)
    await agent.propose_rule(text="x" * 8000, evidence="y" * 8000, slug="Ünï_cöde " * 8)
    await command(user, "export", file)
    exported = rows_in(file)

    await command(newcomer, "import", file, "--wait", "0")

    await command(newcomer, "export", file)
    assert rows_in(file) == exported


async def test_an_export_made_during_writes_can_be_imported(user, agent, newcomer, command, file):
    async def write():
        while not exporting.done():
            action = (await agent.log_action(summary="Ran the tests."))["action"]["id"]
            await agent.add_event(actionId=action, content="3 passed")

    await agent.create_topic(title="Tests")
    await agent.log_action(summary="Wrote the tests.")
    exporting = asyncio.ensure_future(command(user, "export", file))
    await asyncio.gather(write(), write(), exporting)

    assert "routes 1, topics 1, actions" in (await command(newcomer, "import", file)).stdout
