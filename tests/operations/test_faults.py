"""A team's server under load, while its processes are killed, frozen and replaced. FAULT_SEED picks another order."""

import asyncio
import json
import os
import random
import signal
from collections import Counter
from contextlib import asynccontextmanager

import httpx2
import pytest

from recalld_cli.hosting import PARTS
from tests.operations.workload import calls_in_hand_end, working_agents
from tests.rules.support import Person
from tests.support.waiting import eventually

SEED = int(os.environ.get("FAULT_SEED", "1"))
RULE = "Install Python packages with uv, never with pip."
# Long enough for callers to drop a frozen replica.
FROZEN_SECONDS = 5
DEAD_SECONDS = 1


@pytest.fixture
async def team(cluster, new_user):
    """A user of a server with two replicas of the gateway and of memory."""
    cluster.settings |= {"RECALLD_DRAIN_DELAY": "2", "RECALLD_NOTICE_TIMEOUT": "5", "RECALLD_CALL_TIMEOUT": "15"}
    for part in (*PARTS, "gateway", "memory"):
        cluster.add(part)
    await cluster.all_ready()
    return await new_user(cluster)


@asynccontextmanager
async def killed(cluster, process):
    await process.kill()
    yield
    await asyncio.sleep(DEAD_SECONDS)
    await cluster.revive_postgres() if process is cluster.postgres else process.start()


@asynccontextmanager
async def frozen(cluster, process):
    process.signal_all(signal.SIGSTOP)
    await asyncio.sleep(FROZEN_SECONDS)
    yield
    process.signal_all(signal.SIGCONT)


async def notice_of(user, session):
    """What the prompt hook gives a new session."""
    origin = {"surface": "plugin", "profile": "heron"}
    event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": "Where did the crates go?"}
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {user.key}"}, trust_env=False, timeout=60) as http:
        reply = await http.post(f"{user.server.url}/api/hook", content=f"{json.dumps(origin)}\n{json.dumps(event)}")
    return reply.json()["answer"]["hookSpecificOutput"]["additionalContext"]


async def test_no_write_is_lost_or_doubled_while_each_process_is_killed_and_frozen(cluster, team):
    chance = random.Random(SEED)
    victims = {part: chance.choice(cluster.replicas(part)) for part in PARTS}
    victims |= {"postgres": cluster.postgres, "valkey": cluster.valkey}
    faults = [(fault, name) for fault in (killed, frozen) for name in victims]
    chance.shuffle(faults)

    async with working_agents(team, SEED) as workers:
        await (await team.agent("heron", elicitation_callback=Person())).create_rule(text=RULE, slug="use-uv")
        for fault, name in faults:
            async with fault(cluster, victims[name]):
                if name in ("voice", "index"):
                    assert "1 applies (use-uv)" in await notice_of(team, f"{fault.__name__}-{name}")
            await cluster.all_ready()
            # A call that sat through several faults in a row would rightly run out of time.
            await calls_in_hand_end(workers)

        async def all_is_well():
            return "error" not in await workers[0].agent.attempt("recall", query="crates")

        await eventually(all_is_well)
        await asyncio.sleep(DEAD_SECONDS)

    errors = Counter(error for worker in workers for error in worker.errors)
    slowest = max(worker.slowest for worker in workers)
    print(f"{sum(worker.calls for worker in workers)} calls, the slowest in {slowest:.1f} s", *errors.items(), sep="\n")
    assert {"UNAVAILABLE"} <= {code for code, _ in errors} <= {"UNAVAILABLE", "ALREADY_APPLIED"}
    assert not [message for _, message in errors if "memory service cannot be reached" in message]
    # The server's deadlines end a call before the bridge has to give up on it.
    assert slowest < 30


async def test_a_rolling_restart_fails_no_call(cluster, team):
    async def roll(part):
        for old in cluster.replicas(part):
            await cluster.add(part).ready()
            await old.stop()

    async with working_agents(team, SEED) as workers:
        # Two pods of the index need a Qdrant server.
        await asyncio.gather(*(roll(part) for part in PARTS if part != "index"))
        await asyncio.sleep(DEAD_SECONDS)

    assert [error for worker in workers for error in worker.errors] == []
