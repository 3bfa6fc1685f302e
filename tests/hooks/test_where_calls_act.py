"""Rules on paths and branches, by each way that a hook decides."""

import pytest

from tests.hooks.support import AS_THE_PLUGIN, Session, add_rule, cited, match
from tests.support.git import git, make_repository
from tests.support.installation import RECALLD

COMMIT = {"command": "git commit"}
WAYS = {"curl": AS_THE_PLUGIN, "reported": (RECALLD, "hook"), "copy": (RECALLD, "hook", "--offline")}


@pytest.fixture
def user(local_user):
    return local_user


@pytest.fixture(params=WAYS)
def launch(request, user):
    async def launch(folder):
        await Session(user.env, folder).event("SessionStart", source="startup")
        session = Session(user.env, folder, WAYS[request.param])
        if request.param == "curl":
            session.env["PATH"] = "/usr/bin:/bin"
        return session

    return launch


@pytest.fixture
def shop(agent):
    return make_repository(agent.folder)


@pytest.fixture
def tree(shop):
    git(shop, "worktree", "add", "-b", "feat", ".claude/worktrees/feat")
    return shop / ".claude/worktrees/feat"


async def deny(agent, slug, *tests):
    await add_rule(agent, slug, *tests, effect="deny")


async def repository_under_a_routed_folder(user, agent):
    """All local users share an account, so the profile is read from a notice and the folder has a name of its own."""
    [(_, arguments)] = cited(await Session(user.env, agent.folder).prompt())
    repository = make_repository(user.folder(f"clients-of-{agent.folder.name}/bank"))
    await agent.set_dir_profile(dir=str(repository.parent), profile=arguments["profile"])
    return repository


def write(session, path, **fields):
    return session.decision("Write", {"file_path": str(path)}, **fields)


async def test_the_branch_is_that_of_the_checkout_where_the_call_acts(user, agent, shop, tree, launch):
    await deny(agent, "commits", match("branch", "equals", "main"), match("input", "contains", "git commit"))
    await deny(agent, "writes", match("branch", "equals", "main"), match("tool", "equals", "Write"))
    other = await repository_under_a_routed_folder(user, agent)
    parent = other.parent
    in_main, in_tree, in_parent = [await launch(folder) for folder in (shop, tree, parent)]

    assert await in_main.decision("Bash", COMMIT, cwd=str(tree)) is None
    assert await in_tree.decision("Bash", COMMIT, cwd=str(shop)) == "deny"
    assert await in_parent.decision("Bash", COMMIT, cwd=str(other)) == "deny"
    assert await in_main.decision("Bash", COMMIT, cwd=str(parent)) is None
    assert await write(in_main, tree / "new/a.py") is None
    assert await write(in_tree, shop / "new/a.py") == "deny"
    assert await write(in_main, parent / "notes.md") == "deny"


async def test_a_notice_goes_by_the_branch_of_the_working_folder(agent, tree, session):
    await add_rule(agent, "on-feat", match("branch", "equals", "feat"))
    assert "on-feat" not in await session.prompt()
    assert "on-feat" in await session.notice("UserPromptSubmit", prompt="go on", cwd=str(tree))


async def test_a_path_also_matches_from_the_checkout_that_holds_it(user, agent, shop, tree, launch):
    await deny(agent, "schema", match("path", "glob", "db/*.sql"))
    await deny(agent, "above", match("path", "glob", shop.name))
    await deny(agent, "infra", match("cwd", "equals", "infra"), match("tool", "equals", "Bash"))
    in_main, in_tree = await launch(shop), await launch(tree)

    assert await write(in_main, tree / "db/a.sql") == "deny"
    assert await write(in_main, "db/a.sql", cwd=str(tree)) == "deny"
    assert await in_main.decision("Bash", COMMIT, cwd=str(tree / "infra")) == "deny"
    assert await write(in_tree, shop / "db/a.sql") == "deny"
    assert await write(in_tree, shop / "src/db/a.sql") is None
    assert await write(in_tree, make_repository(user.folder(f"old/{shop.name}/copy")) / "a.py") == "deny"


async def test_a_path_matches_as_written_or_as_resolved(user, agent, shop, launch):
    await deny(agent, "schema", match("path", "glob", "db/*.sql"))
    await deny(agent, "settings", match("path", "glob", "conf/*.ini"))
    await deny(agent, "above", match("path", "glob", "link"))
    link = user.home / "link"
    link.symlink_to(shop)
    (shop / "db/old").mkdir(parents=True)
    (shop / "old").symlink_to("db/old")
    (shop / "conf").symlink_to(user.folder("outside"))
    (shop / "loop").symlink_to("loop")
    session = await launch(link)

    for path in (link / "db/a.sql", "db/a.sql", "old/../a.sql", "conf/a.ini", "db/\0.sql"):
        assert await write(session, path) == "deny", path
    for path in (link / "a.sql", "loop/a.sql"):
        assert await write(session, path) is None, path


async def test_a_glob_that_ends_in_a_slash_matches_a_folder_and_no_file(user, agent, shop, launch):
    await deny(agent, "secrets", match("path", "glob", "secrets/"))
    user.folder(shop / "secrets")
    session = await launch(shop)

    assert await session.decision("Grep", {"pattern": "key", "path": "secrets"}) == "deny"
    assert await write(session, "bin/secrets") is None


async def test_only_the_projects_checkouts_count_as_roots(user, agent, shop, tree, launch):
    await deny(agent, "confined", match("tool", "equals", "Write"), match("path", "glob", "src/**", negate=True))
    other = await repository_under_a_routed_folder(user, agent)
    in_main, in_parent = await launch(shop), await launch(other.parent)

    assert [await write(in_main, root / "src/a.py") for root in (shop, tree, other)] == [None, None, "deny"]
    assert [await write(in_parent, root / "src/a.py") for root in (shop, other)] == ["deny", None]
