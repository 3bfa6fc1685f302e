"""What each release stored must open, whole, in this one.

A folder here holds one release's database, its export, and the answers that it gave. Never change one.
`make release-fixture` adds the folder of the present version.
"""

import gzip
import json
import os
import subprocess
from pathlib import Path

import pytest

from recalld import VERSION
from recalld_cli.local.downloads import programs_of
from recalld_cli.local.postgres import NEW_HOME_MAJOR
from recalld_core.home import default_cache
from tests.support.filled import fill, read_everything
from tests.support.waiting import eventually

HERE = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in HERE.glob("*/answers.json.gz"))
ACCOUNT = "released"
# These depend on the ranking, which is free to change.
RANKED = ("recall", "fact_search", "search")


def postgres_program(name, *arguments, text=None):
    program = programs_of("postgresql", NEW_HOME_MAJOR, default_cache()) / name
    return subprocess.run([program, *arguments], input=text, capture_output=True, encoding="utf-8", check=True).stdout


def dump(url, *options):
    return postgres_program("pg_dump", "--no-owner", "--restrict-key=recalld", *options, url)


def stored(release, name):
    return gzip.decompress((HERE / release / f"{name}.gz").read_bytes()).decode()


def with_keys_of(old, new):
    """A later release may add keys to a result."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: with_keys_of(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(with_keys_of, old, new))
    return new


async def assert_same_answers(user, release):
    ids, answers = json.loads(stored(release, "answers.json"))
    agent = await user.agent(env={"RECALLD_PROFILE": "shop"})

    async def indexed():
        hits = (await agent.recall(query="staging", limit=50))["hits"]
        return {ids["fact"], ids["action"], ids["document"]} <= {hit.get("documentId", hit["id"]) for hit in hits}

    await eventually(indexed)

    assert with_keys_of(answers, await read_everything(agent, ids)) == answers
    assert (await agent.fact_update(id=ids["fact"], content="Staging has moved."))["indexed"]
    assert (await agent.fact_add(content="Written after the upgrade."))["fact"] == (await agent.fact_list())["facts"][0]


def test_this_version_has_its_fixture():
    assert VERSION in RELEASES


@pytest.mark.parametrize("release", RELEASES)
async def test_a_released_database_opens_with_the_schema_of_a_fresh_one(own_server, new_user, release):
    fresh = own_server().up().status()["postgres"]
    postgres_program("psql", fresh, "--command=CREATE DATABASE earlier")
    earlier = fresh.replace("/postgres?", "/earlier?")
    postgres_program("psql", earlier, "--set=ON_ERROR_STOP=1", text=stored(release, "database.sql"))

    upgraded = own_server(RECALLD_POSTGRES_URL=earlier).up()

    await assert_same_answers(await new_user(upgraded, account=ACCOUNT), release)
    assert dump(earlier, "--schema-only") == dump(fresh, "--schema-only")


@pytest.mark.parametrize("release", RELEASES)
async def test_a_released_export_imports(own_server, new_user, tmp_path, release):
    # A shared server may have another test's large document to embed first.
    user = await new_user(own_server().up())
    file = tmp_path / "export.jsonl"
    file.write_bytes(stored(release, "export.jsonl").encode())

    user.server.run("import", file, env=user.env)

    await assert_same_answers(user, release)


@pytest.mark.skipif(not os.environ.get("KEEP_RELEASE"), reason="It is run by `make release-fixture`.")
async def test_keep_this_version(own_server, new_user, tmp_path):
    server = own_server().up()
    user = await new_user(server, account=ACCOUNT)
    agent = await user.agent()
    ids = await fill(user, agent)
    answers = {
        call: pages for call, pages in (await read_everything(agent, ids)).items() if not call.startswith(RANKED)
    }
    server.run("export", tmp_path / "export.jsonl", env=user.env)

    (HERE / VERSION).mkdir()
    for name, text in {
        "answers.json": json.dumps([ids, answers], ensure_ascii=False),
        "database.sql": dump(server.status()["postgres"]),
        "export.jsonl": (tmp_path / "export.jsonl").read_bytes().decode(),
    }.items():
        portable = text.replace(str(user.home), "/home/user").encode()
        (HERE / VERSION / f"{name}.gz").write_bytes(gzip.compress(portable, mtime=0))
    assert "Staging listens on port 6433." in stored(VERSION, "database.sql")
