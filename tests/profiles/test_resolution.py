import asyncio
import shutil

import pytest

from recalld.v1.keys_pb2 import FindAccountRequest
from recalld.v1.profiles_pb2 import SetChatDefaultRequest
from recalld.v1.profiles_pb2_grpc import ProfilesServiceStub
from tests.support.git import git, make_repository


async def notes(agent, **arguments):
    return [fact["content"] for fact in (await agent.fact_list(**arguments))["facts"]]


async def seen_in(user, folder, **options):
    return await notes(await user.agent(folder, **options))


async def names(agent):
    return [profile["name"] for profile in (await agent.list_profiles())["profiles"]]


async def labelled_profile(agent, name, **route):
    """A profile whose one fact is its name."""
    await agent.create_profile(name=name, **route)
    await agent.remember(name, profile=name)


async def test_routes_match_by_whole_path_parts_and_follow_worktrees(user, agent):
    shop = make_repository(user.folder("shop/api"))
    git(shop, "worktree", "add", user.home / "elsewhere/fix")
    (user.home / "shortcut").symlink_to(shop)
    await labelled_profile(agent, "A", dir=str(user.home / "shortcut"))
    await labelled_profile(agent, "B", dir="~/bank/api")
    await labelled_profile(agent, "C", dir=str(shop / "docs"), recursive=False)

    expected = {
        "shop/api/src": ["A"],
        "shortcut/src": ["A"],
        "elsewhere/fix/src": ["A"],
        "elsewhere/fix/docs": ["C"],
        "shop/api/docs": ["C"],
        "shop/api/docs/old": ["A"],
        "bank/api": ["B"],
        "shop/api-old": [],
    }
    assert {folder: await seen_in(user, folder) for folder in expected} == expected

    await agent.set_dir_profile(dir="~/elsewhere/fix", profile="b")
    assert await seen_in(user, "elsewhere/fix/src") == ["B"]
    await agent.unset_dir_profile(dir="~/elsewhere/fix")
    assert await seen_in(user, "elsewhere/fix/src") == ["A"]


async def test_the_call_then_the_environment_come_before_the_folder(user, agent):
    await labelled_profile(agent, "folder", dir=".")
    await labelled_profile(agent, "environment")
    await labelled_profile(agent, "call")
    told = await user.agent(env={"RECALLD_PROFILE": "environment"})

    assert [await notes(agent), await notes(told), await notes(told, profile="call")] == [
        ["folder"],
        ["environment"],
        ["call"],
    ]
    assert await seen_in(user, "other", env={"CLAUDE_PROJECT_DIR": str(agent.folder)}) == ["folder"]


async def test_a_typo_never_creates_a_profile(agent):
    await agent.create_profile(name="shop")

    error = await agent.refused("fact_add", content="x", profile="shpo")

    assert (error["code"], error["profiles"]) == ("PROFILE_NOT_FOUND", ["shop"])
    assert await names(agent) == ["shop"]


async def test_only_a_write_that_succeeds_gives_a_folder_its_profile(agent):
    assert await agent.recalled("anything") == []
    await agent.refused("fact_add", content=" ")
    await agent.refused("fact_add", content="x", subject="nobody")
    await agent.refused("fact_delete", id="fact_000000000000")
    assert await names(agent) == []

    await asyncio.gather(*(agent.remember(f"Note {n}") for n in range(8)))

    assert await names(agent) == ["project"]
    assert len(await notes(agent)) == 8


async def test_an_automatic_route_covers_its_repository_and_no_more(user):
    make_repository(user.folder("shop/api"))
    make_repository(user.folder("shop/api/vendor/lib"))
    await (await user.agent("shop/api/src")).remember("repository")
    await (await user.agent("bank/api")).remember("plain folder")

    expected = {
        "shop/api": ["repository"],
        "shop/api/vendor": ["repository"],
        "shop/api/vendor/lib": [],
        "shop": [],
        "bank/api": ["plain folder"],
        "bank/api/src": [],
    }
    assert {folder: await seen_in(user, folder) for folder in expected} == expected
    assert await names(await user.agent()) == ["api", "bank-api"]


async def test_two_repositories_at_one_path_never_share(user):
    folder = make_repository(user.folder("workspace"))
    await (await user.agent("workspace")).remember("shop")
    git(folder, "remote", "add", "origin", "git@example.com:acme/shop.git")
    assert await seen_in(user, "workspace") == ["shop"]

    shutil.rmtree(folder / ".git")
    make_repository(folder, "https://example.com/acme/bank")
    assert await seen_in(user, "workspace") == []
    await (await user.agent("workspace")).remember("bank")

    git(folder, "remote", "set-url", "origin", "https://token@example.com/acme/shop")
    assert await seen_in(user, "workspace") == ["shop"]


async def test_a_repository_that_loses_its_remote_keeps_its_profile_unless_the_path_has_several(user):
    folder = make_repository(user.folder("workspace"), "https://example.com/acme/shop")
    await (await user.agent("workspace")).remember("shop")
    git(folder, "remote", "remove", "origin")
    assert await seen_in(user, "workspace") == ["shop"]

    git(folder, "remote", "add", "origin", "https://example.com/acme/bank")
    await (await user.agent("workspace")).remember("bank")
    git(folder, "remote", "remove", "origin")
    assert await seen_in(user, "workspace") == []


async def test_routes_under_the_home_folder_work_from_another_machine(server, user, new_user):
    await (await user.agent("code/shop")).remember("from the laptop")

    desktop = await new_user(server, account=user.account)
    stranger = await new_user(server)

    assert await seen_in(desktop, "code/shop") == ["from the laptop"]
    assert await seen_in(stranger, "code/shop") == []


async def test_a_repository_of_dotfiles_does_not_join_the_folders_under_it(user):
    make_repository(user.home)
    await (await user.agent("one")).remember("one")

    assert await seen_in(user, "two") == []


@pytest.mark.parametrize("way", ["http", "no folder", "home", "root"])
async def test_a_chat_with_no_folder_must_name_its_profile(user, agent, way):
    await labelled_profile(agent, "shop")
    launches = {"no folder": ("project", "--no-folder"), "home": (".",), "root": ("/",)}
    chat = await (user.chat() if way == "http" else user.agent(*launches[way]))

    assert "shop" in (await chat.switch_profile(profile="Shop"))["next"]
    error = await chat.refused("fact_add", content="lost")

    assert (error["code"], error["profiles"]) == ("PROFILE_REQUIRED", ["shop"])
    assert await notes(chat, profile="shop") == ["shop"]


async def test_a_chat_is_pointed_to_the_default_profile(server, user, agent, channel):
    await agent.create_profile(name="shop")
    profiles = ProfilesServiceStub(channel)
    account = await profiles.FindAccount(FindAccountRequest(name=user.account), metadata=server.operator_metadata())
    metadata = server.operator_metadata(account_id=account.account_id)
    await profiles.SetChatDefault(SetChatDefaultRequest(profile="shop"), metadata=metadata)

    error = await (await user.chat()).refused("recall", query="x")

    assert (error["code"], error["defaultProfile"]) == ("PROFILE_REQUIRED", "shop")
    assert await agent.list_profiles() == {"profiles": [{"name": "shop", "routes": [], "isChatDefault": True}]}


async def test_a_taken_name_or_folder_creates_nothing(user, agent):
    await agent.create_profile(name="shop", dir="~/shop")

    for taken in ({"name": "SHOP"}, {"name": "other", "dir": str(user.home / "shop")}):
        assert (await agent.refused("create_profile", **taken))["code"] == "ALREADY_EXISTS"
    await agent.create_profile(name="inner", dir="~/shop/inner")

    routes = {p["name"]: [r["dir"] for r in p["routes"]] for p in (await agent.list_profiles())["profiles"]}
    assert routes == {"inner": [str(user.home / "shop/inner")], "shop": [str(user.home / "shop")]}
