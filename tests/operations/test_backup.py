"""The steps under "Backup and restore" in docs/operations.md."""

import subprocess

from tests.support.installation import RECALLD
from tests.support.waiting import eventually


async def test_a_dump_restores_records_keys_and_search(cluster, new_user, tmp_path):
    programs, dump = cluster.postgres_programs, tmp_path / "recalld.dump"
    pod = await cluster.add("all").ready()
    agent = await (await new_user(cluster)).agent()
    kept = await agent.remember("The staging database listens on port 6433.")
    subprocess.run([programs / "pg_dump", "--format=custom", f"--file={dump}", cluster.postgres_url], check=True)
    await agent.fact_delete(id=kept)
    await agent.remember("Staging has moved to port 7000.")

    await pod.stop()
    async with cluster.connection() as postgres:
        await postgres.execute("CREATE DATABASE restored")
    url = pod.environment["RECALLD_POSTGRES_URL"] = cluster.postgres_url.replace("/postgres?", "/restored?")
    subprocess.run([programs / "pg_restore", "--no-owner", "--single-transaction", f"--dbname={url}", dump], check=True)
    await pod.start().ready()
    subprocess.run([RECALLD, "reindex"], env=pod.environment, check=True)

    assert await eventually(lambda: agent.recalled("staging port")) == [kept]
