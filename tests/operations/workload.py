"""Agents that keep working while a test breaks things, and keep account of what they were told."""

import asyncio
import itertools
import math
import random
import time
from collections import Counter
from contextlib import asynccontextmanager

from tests.support.waiting import eventually

AGENTS = 16
PROJECTS = ("heron", "otter", "lynx", "marten")


class Worker:
    def __init__(self, agent, project, number, seed):
        self.agent = agent
        self.project = project
        self.name = f"{project}{number}"
        self.random = random.Random(f"{seed} {number}")
        # The writes that were acknowledged. A fact whose deletion was not is in neither of the first two.
        self.living, self.retired, self.items, self.actions = {}, set(), set(), set()
        self.errors = []
        self.calls = 0
        self.slowest = 0.0
        self.waiting_since = math.inf

    async def work(self, stop):
        jobs = [self._add, self._add, self._retire, self._append, self._log, self._recall, self._recall, self._read]
        for step in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            await self.random.choice(jobs)(f"Crate {step} of {self.name} went to the {self.project} depot.")
            await asyncio.sleep(self.random.uniform(0.1, 0.7))

    async def check(self):
        """No acknowledged write is lost, none is doubled, and all that should be found is."""
        facts = await self._listed("fact_list", "facts")
        assert all(self.project in fact["content"] for fact in facts)
        assert self.living.items() <= {fact["id"]: fact["content"] for fact in facts}.items()
        assert not self.retired & {fact["id"] for fact in facts}
        actions = [action["summary"] for action in await self._listed("list_actions", "actions")]
        items = (await self.agent.kv_get(namespace="crates", key=self.name)).get("value", [])
        for acknowledged, stored in (
            (self.actions, actions),
            (self.items, items),
            (set(), [f["content"] for f in facts]),
        ):
            assert acknowledged <= set(stored)
            assert set(Counter(stored).values()) <= {1}
        for fact_id, content in self.living.items():

            async def is_found(fact_id=fact_id, content=content):
                return fact_id in await self.agent.recalled(content, limit=30)

            await eventually(is_found)

    async def _listed(self, tool, key):
        return [record for page in await self.agent.pages(tool) for record in page[key]]

    async def _call(self, tool, **arguments):
        """The result, or None if the call may or may not have been applied."""
        started = self.waiting_since = time.monotonic()
        body = await self.agent.attempt(tool, **arguments)
        self.waiting_since = math.inf
        self.slowest = max(self.slowest, time.monotonic() - started)
        self.calls += 1
        if error := body.get("error"):
            self.errors.append((error["code"], error["message"]))
        return body if not error or error["code"] == "ALREADY_APPLIED" else None

    async def _add(self, text):
        if added := await self._call("fact_add", content=text, tags=["crates"]):
            self.living[added["fact"]["id"]] = text

    async def _retire(self, _):
        if self.living:
            fact_id = self.random.choice(list(self.living))
            del self.living[fact_id]
            if await self._call("fact_delete", id=fact_id):
                self.retired.add(fact_id)

    async def _append(self, text):
        if await self._call("kv_append", namespace="crates", key=self.name, item=text):
            self.items.add(text)

    async def _log(self, text):
        if await self._call("log_action", summary=text):
            self.actions.add(text)

    async def _recall(self, _):
        for hit in (await self._call("recall", query=f"crates of {self.name}") or {}).get("hits", []):
            assert self.project in hit["content"]
            assert hit["id"] not in self.retired

    async def _read(self, _):
        await self._call(self.random.choice(["read_rules", "list_registers", "list_knowledge"]))


async def calls_in_hand_end(workers):
    now = time.monotonic()

    async def have_ended():
        return all(worker.waiting_since > now for worker in workers)

    await eventually(have_ended)


@asynccontextmanager
async def working_agents(user, seed):
    """Four agents in each of four profiles work through the block, and then check their records."""
    for project in PROJECTS:
        await (await user.chat()).create_profile(name=project, dir=str(user.folder(project)))
    projects = list(itertools.islice(itertools.cycle(PROJECTS), AGENTS))
    agents = await asyncio.gather(*map(user.agent, projects))
    workers = [Worker(agents[number], projects[number], number, seed) for number in range(AGENTS)]
    stop = asyncio.Event()
    async with asyncio.TaskGroup() as tasks:
        for worker in workers:
            tasks.create_task(worker.work(stop))
        yield workers
        stop.set()
    await asyncio.gather(*(worker.check() for worker in workers))
    # The checks had something to check. By chance, a single agent may have retired all of its facts.
    for kind in ("living", "retired", "items", "actions"):
        assert sum(len(getattr(worker, kind)) for worker in workers) >= AGENTS // 2, kind
