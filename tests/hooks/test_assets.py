import os
import shutil

import pytest

from tests.hooks.support import Session
from tests.support.git import git, make_repository
from tests.support.waiting import eventually


def start(session, **fields):
    return session.event("SessionStart", source="startup", **fields)


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


async def test_assets_are_written_replaced_and_removed_unseen_by_git(agent, session):
    make_repository(agent.folder)
    exclude = agent.folder / ".git/info/exclude"
    exclude.write_text("*.mine\n")
    script = {"path": "run [all].sh", "content": "#!/bin/sh\n"}
    await agent.add_asset(kind="skill", name="deploy", description="Deploy", body="Step one.", files=[script])
    await agent.add_asset(kind="command", name="ship", body="Ship it.")
    root = agent.folder / ".claude"

    assert (await start(session))["hookSpecificOutput"]["reloadSkills"]
    assert files_in(root) == ["commands/ship.md", "skills/deploy/SKILL.md", "skills/deploy/run [all].sh"]
    assert (root / "skills/deploy/run [all].sh").stat().st_mode & 0o100
    await start(session, client="omp")
    assert files_in(agent.folder / ".omp") == ["commands/.ignore", *files_in(root)]
    assert git(agent.folder, "status", "--porcelain") == ""

    await agent.update_asset(id="ship", body="Ship it twice.")
    await agent.delete_asset(id="deploy")
    await start(session)
    assert "twice" in (root / "commands/ship.md").read_text()
    assert not (root / "skills/deploy").exists()

    await agent.delete_asset(id="ship")
    await start(session)
    await start(session, client="omp")
    assert exclude.read_text() == "*.mine\n"


async def test_the_users_own_and_edited_files_are_left_alone(agent, session):
    root = agent.folder / ".claude"
    (root / "skills/mine").mkdir(parents=True)
    (root / "skills/mine/SKILL.md").write_text("Mine.")
    await agent.add_asset(kind="skill", name="mine", body="Theirs.", files=[{"path": "more.md", "content": "More."}])
    await agent.add_asset(kind="command", name="ship", body="Ship it.")
    assert ".claude/skills/mine/SKILL.md" in (await start(session))["systemMessage"]

    (root / "commands/ship.md").write_text("Edited.")
    await agent.update_asset(id="ship", body="Ship it twice.")
    assert (await start(session))["systemMessage"].endswith(": .claude/commands/ship.md")
    assert "systemMessage" not in await start(session)
    for name in ("ship", "mine"):
        await agent.delete_asset(id=name)
    await start(session)
    kept = {name: (root / name).read_text() for name in files_in(root)}
    assert kept == {"commands/ship.md": "Edited.", "skills/mine/SKILL.md": "Mine."}


@pytest.mark.parametrize("in_git", [True, False])
async def test_assets_follow_a_project_that_is_moved(user, agent, session, in_git):
    if in_git:
        make_repository(agent.folder)
    for name in ("ship", "gone", "edited"):
        await agent.add_asset(kind="command", name=name, body="First.")
    await start(session)
    (agent.folder / ".claude/commands/edited.md").write_text("Edited.")
    await agent.update_asset(id="ship", body="Second.")
    await agent.delete_asset(id="gone")
    # As a move to another disk does it.
    moved = shutil.copytree(agent.folder, user.home / "moved")
    shutil.rmtree(agent.folder / ".claude")
    await agent.set_dir_profile(profile="project", dir=str(moved))

    assert (await start(Session(user.env, moved)))["systemMessage"].endswith(": .claude/commands/edited.md")
    assert files_in(moved / ".claude") == ["commands/edited.md", "commands/ship.md"]
    assert "Second." in (moved / ".claude/commands/ship.md").read_text()
    if in_git:
        assert git(moved, "status", "--porcelain") == ""
        assert "gone.md" not in (moved / ".git/info/exclude").read_text()


async def test_the_users_copy_of_an_asset_in_another_project_stays_theirs(user, agent, session):
    await agent.add_asset(kind="command", name="ship", body="Ship it.")
    await start(session)
    other = user.folder("other")
    root = shutil.copytree(agent.folder / ".claude", other / ".claude")
    await start(Session(user.env, other))
    assert files_in(root) == ["commands/ship.md"]

    os.utime(root / "commands/ship.md", (0, 0))
    shutil.rmtree(agent.folder / ".claude")
    await start(Session(user.env, other))
    assert files_in(root) == ["commands/ship.md"]


async def test_no_symlink_is_followed_and_the_home_folder_gets_nothing(user, agent, session):
    outside = user.folder("outside")
    (agent.folder / ".claude/agents").mkdir(parents=True)
    (agent.folder / ".claude/commands").symlink_to(outside)
    (agent.folder / ".claude/agents/critic.md").symlink_to(outside / "critic.md")
    (agent.folder / ".omp").symlink_to(outside)
    await agent.add_asset(kind="command", name="ship", body="Ship it.", **{"global": True})
    await agent.add_asset(kind="agent", name="critic", description="Criticise", body="Be frank.")

    await start(session)
    await start(session, client="omp")
    await start(Session(user.env | {"RECALLD_PROFILE": "project"}, user.home))
    assert list(outside.iterdir()) == []
    assert not (user.home / ".claude").exists()


async def test_a_run_records_the_calls_that_follow_and_which_failed(agent, session):
    async def has_steps(count):
        """A step is recorded after its hook has answered."""
        return (await agent.list_runs())["runs"][0]["toolCallCount"] == count

    await agent.add_asset(kind="skill", name="deploy", body="Step one.")
    await session.check("Skill", {"skill": "deploy"})
    await session.check("Bash", {"command": "make"})
    await eventually(lambda: has_steps(1))
    await session.check("Bash", {"command": "make test"}, tool_use_id="second")
    await eventually(lambda: has_steps(2))
    await session.event("PostToolUseFailure", tool_name="Bash", tool_input={}, tool_use_id="second")
    await session.event("UserPromptExpansion", command_name="not-an-asset")
    await session.event("SessionEnd", reason="other")

    [listed] = (await agent.list_runs())["runs"]
    run = (await agent.get_run(id=listed["id"]))["run"]
    assert run["status"] == "complete"
    assert [(step["input"], step["failed"]) for step in run["toolCalls"]] == [("make", False), ("make test", True)]


async def test_a_global_skills_run_is_a_new_folders_first_write_unless_the_key_is_read_only(user, agent, new_user):
    await agent.add_asset(kind="skill", name="deploy", body="Step one.", **{"global": True})
    before = await agent.list_profiles()
    reader = await new_user(user.server, account=user.account, read_only=True)
    await Session(reader.env, reader.folder("fresh")).check("Skill", {"skill": "deploy"})
    session = Session(user.env, user.folder("fresh"))
    await session.check("Skill", {"skill": "not-an-asset"})
    assert await agent.list_profiles() == before

    await session.check("Skill", {"skill": "deploy"})
    assert [run["assetName"] for run in (await agent.list_runs(profile="fresh"))["runs"]] == ["deploy"]


async def test_a_switch_of_profile_completes_the_runs_that_it_leaves(agent, session):
    await agent.add_asset(kind="skill", name="deploy", body="Step one.")
    await agent.create_profile(name="bank")
    await session.check("Skill", {"skill": "deploy"})
    statuses = []

    for profile in ("mistyped", "bank"):
        await session.prompt(f"/recalld:switch-profile {profile}")
        statuses += [run["status"] for run in (await agent.list_runs())["runs"]]

    assert statuses == ["running", "complete"]
