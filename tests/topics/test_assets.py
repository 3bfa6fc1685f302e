import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from recalld_core.markdown import plain
from recalld_topics.front_matter import with_front_matter

REVIEWER = "---\nname: old\ndescription: Review: strict\ntools: [Read, Grep]\n---\nRead every line.\n"


async def delivered(internal):
    return {file.path: file.content for file in (await internal("SyncAssets")).files}


def front_matter(text):
    return yaml.safe_load(text.split("\n---\n")[0])


async def test_an_asset_is_added_read_edited_and_deleted(agent):
    files = [{"path": "scripts/ship.sh", "content": "#!/bin/sh\n"}]
    added = (await agent.add_asset(kind="skill", name="deploy", body="# Ship it\n", files=files))["asset"]
    assert (added["description"], added["version"], added["global"]) == ("Ship it", 1, False)
    [listed] = (await agent.list_assets())["assets"]
    assert ("body" in listed, added) == (False, listed | {"body": "# Ship it\n", "files": files})
    assert (await agent.list_assets(kind="agent"))["assets"] == []
    assert (await agent.get_asset(id="Deploy"))["asset"] == added

    for _ in range(2):
        assert (await agent.update_asset(id="deploy", description="Releases."))["asset"]["version"] == 2
    assert (await agent.get_asset(id="deploy"))["asset"]["files"] == files
    assert (await agent.refused("add_asset", kind="skill", name="DEPLOY", body="x"))["code"] == "ALREADY_EXISTS"

    await agent.add_asset(kind="command", name="deploy", body="Deploy $1.")
    assert "skill/deploy" in (await agent.refused("delete_asset", id="deploy"))["message"]
    await agent.delete_asset(id="skill/deploy")
    assert (await agent.refused("get_asset", id=added["id"]))["code"] == "NOT_FOUND"


async def test_a_local_asset_shadows_a_global_one(user, agent, internal):
    await agent.add_asset(kind="command", name="ship", body="Everywhere.", **{"global": True})
    await agent.add_asset(kind="command", name="Ship", body="Here.")

    assert await delivered(internal) == {"commands/Ship.md": "---\ndescription: Here.\n---\nHere."}
    assert (await agent.get_asset(id="ship"))["asset"]["body"] == "Here."
    assert (await (await user.agent("other")).get_asset(id="ship"))["asset"]["body"] == "Everywhere."


async def test_a_sync_sends_files_only_after_a_change(agent, internal):
    files = [{"path": "./run.sh", "content": "\ufeff#!/bin/sh\r\nls\r\n"}]
    await agent.add_asset(kind="skill", name="deploy", body="Ship it.", files=files)
    first = await internal("SyncAssets")
    assert [(file.path, file.executable) for file in first.files] == [
        ("skills/deploy/SKILL.md", False),
        ("skills/deploy/run.sh", True),
    ]
    assert first.files[1].content == "#!/bin/sh\nls\n"

    again = await internal("SyncAssets", known_digest=first.digest)
    assert (again.unchanged, len(again.files)) == (True, 0)
    await agent.update_asset(id="deploy", files=[])
    assert len((await internal("SyncAssets", known_digest=first.digest)).files) == 1


async def test_a_bom_and_line_endings_change_nothing_that_is_delivered(agent, internal):
    crlf = REVIEWER.replace("\n", "\r\n")
    seen = []
    for body in (REVIEWER, crlf, f"\ufeff{crlf}"):
        asset = (await agent.add_asset(kind="agent", name="reviewer", body=body))["asset"]
        assert asset["description"] == "Review: strict"
        seen.append((await delivered(internal))["agents/reviewer.md"])
        await agent.delete_asset(id="reviewer")

    assert set(seen) == {
        "---\nname: reviewer\ndescription: 'Review: strict'\ntools: [Read, Grep]\n---\nRead every line.\n"
    }


@pytest.mark.parametrize(
    ("body", "fields", "text"),
    [
        ("---\nargument-hint: [pr] [priority]\n---\nGo.", {"argument-hint": "[pr] [priority]"}, "Go."),
        ("---\nhooks:\n  Stop:\n  - a\nmodel: x\nmodel: y\n---\n", {"hooks": {"Stop": ["a"]}, "model": "y"}, ""),
        ("---\nmodel: x\n...\ncolor: red\n---\nGo.", {"model": "x ...", "color": "red"}, "Go."),
        ("\n--- \n---\nGo.", {}, "Go."),
        ("---\nJust prose\n---\nGo.", {}, "---\nJust prose\n---\nGo."),
    ],
)
def test_a_bodys_own_front_matter_is_kept_or_mended(body, fields, text):
    written = with_front_matter(body, {"description": "true"})
    assert front_matter(written) == {"description": "true", **fields}
    assert written.split("\n---\n", 1)[1] == text


async def test_a_name_and_a_description_are_known_in_any_letter_case(agent, internal):
    await agent.add_asset(kind="agent", name="critic", body="---\nName: x\nDESCRIPTION: Review: strict\n---\nGo.")
    written = (await delivered(internal))["agents/critic.md"]
    assert front_matter(written) == {"name": "critic", "description": "Review: strict"}


FRAGMENTS = [*"ab:#'\"[]{}&*!|>-? \t\n\x85\x00é", "\nkey: ", "\nname: ", "\n...\n", "!!bool ", "\n- ", "\r", "\n--- "]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join), st.text(min_size=1, max_size=20))
def test_front_matter_is_valid_whatever_it_came_with(entries, description):
    written = with_front_matter(plain(f"---\nx: {entries}\n---\nGo."), {"name": "a", "description": description})
    fields = front_matter(written)
    assert (fields["name"], fields["description"]) == ("a", " ".join(description.split()))


async def test_names_and_paths_that_are_unsafe_on_a_disk_are_refused(agent):
    for name in ("../up", "a/b", "a\\b", ".", "..", ".hidden", "a.", "a\n", "C:x"):
        assert (await agent.refused("add_asset", kind="skill", name=name, body="x"))["field"] == "name"
    leaving = ["../x", "a/../../x", "/etc/x", "C:/x", "a\\..\\x", "~/x", "a//b", "a/", ".git/config", "skill.md"]
    for paths in (*([path] for path in leaving), ["a.md", "A.md"], ["a", "A/b"], ["a/b", "A"], ["é", "e\u0301"]):
        files = [{"path": path, "content": ""} for path in paths]
        error = await agent.refused("add_asset", kind="skill", name="x", body="x", files=files)
        assert error["field"] == "files.path", paths
    assert (await agent.list_profiles())["profiles"] == []


async def test_a_path_is_refused_for_what_is_wrong_with_it(agent):
    reasons = {
        "../x": "inside",
        "/x": "inside",
        "what?.md": '"?"',
        "a\tb": "character",
        "a./b": "dot",
        "a//b": "empty",
        "é" * 121: "240 bytes",
        "a/.GIT/b": "git's",
    }
    for path, reason in reasons.items():
        error = await agent.refused(
            "add_asset", kind="skill", name="x", body="x", files=[{"path": path, "content": ""}]
        )
        assert reason in error["message"]


async def test_an_asset_of_a_mebibyte_is_read_whole_in_pages(agent):
    body = 'say "é"\n' * 60_000
    files = {"big.txt": "x" * ((1 << 20) - len(body.encode()) - 5), "empty.txt": "", "small.txt": "small"}
    listed = [{"path": path, "content": content} for path, content in files.items()]
    await agent.add_asset(kind="skill", name="big", body=body, files=listed)

    pages = [page["asset"] for page in await agent.pages("get_asset", id="big")]
    read = {}
    for file in (file for page in pages for file in page.get("files", [])):
        read[file["path"]] = read.get(file["path"], "") + file["content"]
    assert ("".join(page.get("body", "") for page in pages), read) == (body, files)
    assert (await agent.refused("update_asset", id="big", body=f"{body}!"))["code"] == "TOO_LARGE"


@pytest.mark.parametrize(
    ("written", "description"),
    [(r'"Ship \ud83d\ude80"', "Ship 🚀"), (r'"a\0b\ud83d"', "a b\ufffd"), (r'"\UFFFFFFFF"', r'"\UFFFFFFFF"')],
)
async def test_any_escape_in_a_description_can_be_stored(agent, written, description):
    added = await agent.add_asset(kind="skill", name="ship", body=f"---\ndescription: {written}\n---\nGo.")

    assert added["asset"]["description"] == description


def test_a_key_with_spaces_and_a_comment_are_no_part_of_the_entry_before_them():
    written = with_front_matter("---\nmodel: sonnet\nwhen to use: always\nhint: a: b\n# why\n---\nGo.", {})

    assert front_matter(written) == {"model": "sonnet", "when to use": "always", "hint": "a: b"}


async def test_a_long_description_with_examples_is_delivered_whole(agent, internal):
    description = "Reviews code. Examples:\n" + "<example>\nContext: a change\nuser: review it\n</example>\n" * 30
    await agent.add_asset(kind="agent", name="critic", body=f"---\ndescription: {description}model: opus\n---\nGo.")

    written = front_matter((await delivered(internal))["agents/critic.md"])

    assert written == {"name": "critic", "description": " ".join(description.split()), "model": "opus"}
