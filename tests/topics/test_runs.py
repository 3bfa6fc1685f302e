import asyncio

import pytest

from recalld_topics.runs import MAX_STEPS

TOKEN = "ghp_" + "a1" * 18


@pytest.fixture
async def skill(agent, internal):
    return (await agent.add_asset(kind="skill", name="deploy", body="Ship it."))["asset"]["id"]


async def steps_of(agent, run_id):
    pages = await agent.pages("get_run", id=run_id)
    return [(step["input"], step["failed"]) for page in pages for step in page["run"].get("toolCalls", [])]


async def test_a_run_holds_the_tool_calls_that_followed_until_its_session_ends(agent, internal, skill):
    assert not (await internal("RecordRunStep", tool="Bash", input="before")).recorded
    run_id = (await internal("StartRun", name="/Deploy")).run_id
    await internal("RecordRunStep", tool="Bash", input="make\n  test", tool_use_id="a")
    await internal("RecordRunStep", tool="Bash", input=f"{'x' * 170} {TOKEN}", tool_use_id="b")
    await internal("RecordRunStep", tool="Bash", tool_use_id="a", failed=True)
    await internal("RecordRunStep", tool="Bash", tool_use_id="a")
    await internal("RecordRunStep", "two", tool="Bash", input="another session")
    assert (await agent.get_run(id=run_id))["run"]["status"] == "running"

    await internal("EndSession")
    await internal("RecordRunStep", tool="Bash", input="after")

    assert await steps_of(agent, run_id) == [("make test", True), (f"{'x' * 170} [redacted github_token]", False)]
    [run] = (await agent.list_runs(assetId="deploy"))["runs"]
    assert run == {
        "id": run_id,
        "assetId": skill,
        "assetKind": "skill",
        "assetName": "deploy",
        "assetVersion": 1,
        "sessionId": "one",
        "status": "complete",
        "startedAt": run["startedAt"],
        "endedAt": run["endedAt"],
        "toolCallCount": 2,
        "failedCount": 1,
        "truncated": False,
    }


async def test_only_a_skill_or_command_of_the_profile_starts_a_run_and_only_once(agent, internal, skill):
    await agent.add_asset(kind="agent", name="reviewer", body="Review.")
    assert [(await internal("StartRun", name=name)).started for name in ("reviewer", "unknown")] == [False, False]

    await asyncio.gather(*(internal("StartRun", name="deploy", trigger_id="a") for _ in range(3)))
    assert len((await agent.list_runs())["runs"]) == 1


async def test_a_call_belongs_to_the_run_that_was_latest_when_it_began(agent, internal, skill):
    first = (await internal("StartRun", name="deploy")).run_id
    await internal("RecordRunStep", tool="Bash", input="slow", tool_use_id="a")
    second = (await internal("StartRun", name="deploy")).run_id
    await internal("RecordRunStep", tool="Bash", input="slow", tool_use_id="a", failed=True)
    await internal("RecordRunStep", tool="Bash", input="next", tool_use_id="b")

    assert (await steps_of(agent, first), await steps_of(agent, second)) == ([("slow", True)], [("next", False)])


async def test_a_long_run_is_bounded_and_says_so(agent, internal, skill):
    run_id = (await internal("StartRun", name="deploy")).run_id
    for number in range(MAX_STEPS + 2):
        await internal("RecordRunStep", tool="Bash", input=f"{number} {'x' * 300}")

    assert [int(text.split()[0]) for text, _ in await steps_of(agent, run_id)] == list(range(MAX_STEPS))
    assert (await agent.list_runs())["runs"][0]["truncated"]


async def test_a_run_outlives_a_crash_and_its_asset_until_it_is_erased(server, user, agent, internal, skill):
    run_id = (await internal("StartRun", name="deploy")).run_id
    await agent.delete_asset(id=skill)
    async with server.postgres() as postgres:
        await postgres.execute(
            "UPDATE recalld_topics.runs SET seen_at = now() - interval '2 days' WHERE id = $1", run_id
        )

    assert [run["status"] for run in (await agent.list_runs(assetId=skill))["runs"]] == ["interrupted"]
    server.run("call", "run_erase", f'{{"id": "{run_id}"}}', env=user.env, cwd=agent.folder)
    assert (await agent.list_runs())["runs"] == []
