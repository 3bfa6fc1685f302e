import os
import subprocess
from pathlib import Path

import pytest

from recalld_cli.ingesting.reading import title_of
from tests.support.git import git, make_repository
from tests.support.installation import RECALLD

GUIDE = "# Café guide\n\nIntro.\n\n## Backups\n\nDumps run nightly.\n"


@pytest.fixture
def repository(user):
    return make_repository(user.folder("project"))


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def ingest(user, folder, *arguments):
    command = [RECALLD, "ingest", *arguments]
    return subprocess.run(command, cwd=folder, env=user.env, capture_output=True, encoding="utf-8", timeout=300)


async def documents(agent):
    return {document["source"]: document for document in (await agent.list_knowledge())["documents"]}


async def test_a_folder_goes_in_by_repository_path_and_a_second_run_changes_nothing(user, repository, agent):
    write(repository, {"docs/guide.md": GUIDE, "docs/deep/NOTES.TXT": "No headings here."})
    first = ingest(user, repository, "docs", "--tag", "docs")
    assert (first.returncode, first.stdout.splitlines()[-1]) == (0, "2 added, 0 updated, 0 unchanged, 0 skipped.")
    before = await documents(agent)
    assert {source: found["title"] for source, found in before.items()} == {
        "docs/guide.md": "Café guide",
        "docs/deep/NOTES.TXT": "NOTES",
    }

    second = ingest(user, repository / "docs/deep", "..", "NOTES.TXT")
    assert second.stdout == "0 added, 0 updated, 2 unchanged, 0 skipped.\n"
    assert await documents(agent) == before

    write(repository, {"docs/guide.md": GUIDE.replace("nightly", "hourly")})
    assert "1 updated, 1 unchanged" in ingest(user, repository, ".").stdout
    assert "hourly" in (await agent.recall(query="backups", tags=["docs"]))["hits"][0]["content"]


async def test_gitignore_holds_at_every_level_but_not_against_what_is_named(user, repository, agent):
    ignores = {".gitignore": "\ufeffbuild/\r\n*.log\r\n!\r\n", "docs/.gitignore": "/draft.md\n!keep.log\n"}
    names = ["build/out.md", "docs/a.log", "docs/keep.log", "docs/draft.md", "docs/sub/draft.md", "docs/local.md"]
    write(repository, ignores | {".git/info/exclude": "local.md\n"} | dict.fromkeys(names, "Text."))
    ingest(user, repository, "docs")
    assert (await documents(agent)).keys() == {"docs/keep.log", "docs/sub/draft.md"}
    assert "0 added" in ingest(user, repository, ".").stdout
    assert "2 added" in ingest(user, repository, "build", "docs/draft.md").stdout


async def test_the_global_ignore_file_holds_wherever_git_would_look_for_it(user, repository, agent):
    write(user.home, {".config/git/ignore": "*.a\n", "chosen": "*.b\n"})
    write(repository, {".gitignore": "!keep.a\n"} | dict.fromkeys(["x.a", "keep.a", "x.b"], "Text."))
    ingest(user, repository, ".")
    assert (await documents(agent)).keys() == {"keep.a", "x.b"}

    write(user.home, {".gitconfig": "[core]\nexcludesFile = ~/chosen\n"})
    write(repository, {"y.b": "Text."})
    ingest(user, repository, ".")
    assert (await documents(agent)).keys() == {"keep.a", "x.b", "x.a"}


async def test_a_worktree_leaves_out_what_its_main_checkout_excludes(user, repository, agent):
    tree = user.home / "tree"
    git(repository, "worktree", "add", tree)
    write(repository, {".git/info/exclude": "/scratch.md\n"})
    write(tree, dict.fromkeys(["scratch.md", "docs/scratch.md"], "Text."))
    ingest(user, tree, ".")
    assert (await documents(agent)).keys() == {"docs/scratch.md"}


@pytest.mark.parametrize("start", ["project", "."])
async def test_a_nested_repository_has_its_own_ignores_and_no_others(user, repository, agent, start):
    for name in ("inner", "vendored"):
        make_repository(user.folder(f"project/{name}"))
    write(repository, {".gitignore": "*.txt\nvendored/\n", ".git/info/exclude": "*.rst\n"})
    write(repository, {"inner/.git/info/exclude": "/private.md\n"})
    names = ["a.txt", "a.rst", "inner/a.txt", "inner/a.rst", "inner/private.md", "vendored/a.md"]
    write(repository, dict.fromkeys(names, "Text."))
    ingest(user, repository, user.home / start)
    assert (await documents(agent)).keys() == {"inner/a.txt", "inner/a.rst"}


async def test_unfit_and_secret_files_are_named_and_skipped_and_the_rest_goes_in(user, repository, agent):
    reasons = {
        "logo.png": (b"\x89PNG\r\n\x1a\n\0\0", "binary"),
        "latin.md": (GUIDE.encode("latin-1"), "UTF-8"),
        "huge.md": ("x" * ((10 << 20) + 1), "10 MiB"),
        "lines.md": ("x\n" * 1_000_001, "1,000,000 lines"),
        "empty.md": ("\ufeff\n", "empty"),
        ".env": ("PASSWORD=hunter2", "secrets"),
        "deploy/PROD.ENV": ("PASSWORD=hunter2", "secrets"),
        "deploy/id_ed25519": ("key", "secrets"),
        "deploy/credentials.json": ("{}", "secrets"),
    }
    write(repository, {name: content for name, (content, _) in reasons.items()} | {"secrets.md": GUIDE})
    write(user.home, {"outside.md": "Private."})
    (repository / "link.md").symlink_to(user.home / "outside.md")
    os.mkfifo(repository / "pipe")
    done = ingest(user, repository, ".")
    assert done.returncode == 0
    said = dict(line.removeprefix("Skipped ").split(": ", 1) for line in done.stderr.splitlines())
    assert said.keys() == {*reasons, "link.md", "pipe"}
    assert all(reason in said[name] for name, (_, reason) in reasons.items()), said
    assert (await documents(agent)).keys() == {"secrets.md"}
    assert ingest(user, repository, "logo.png").returncode == 1


async def test_files_as_people_save_them_give_the_same_title_outline_and_hits(user, repository, agent):
    crlf = GUIDE.replace("\n", "\r\n")
    saved = {"clean.md": GUIDE, "CRLF.MD": crlf, "bom.md": crlf.encode("utf-8-sig"), "wide.md": crlf.encode("utf-16")}
    write(repository, saved | {"front.md": f"---\nlayout: page\n# draft\n---\n{GUIDE}"})
    ingest(user, repository, ".")
    assert [found["title"] for found in (await documents(agent)).values()] == ["Café guide"] * 5
    outlines = [await agent.get_knowledge_outline(id=source) for source in saved]
    assert outlines == outlines[:1] * 4
    hits = (await agent.recall(query="nightly dumps", limit=5))["hits"]
    assert [(hit["chunk"], hit["content"]) for hit in hits] == [(1, "## Backups\n\nDumps run nightly.")] * 5


async def test_a_file_of_another_repository_replaces_nothing_and_a_missing_one_stops_the_run(user, repository, agent):
    other = make_repository(user.folder("other"))
    for folder in (repository, other):
        write(folder, {"README.md": folder.name})
    missing = ingest(user, repository, "README.md", "nowhere.md")
    assert (missing.returncode, "nowhere.md" in missing.stderr, await documents(agent)) == (1, True, {})
    ingest(user, repository, "README.md", "../other")
    assert (await documents(agent)).keys() == {"README.md", str(other / "README.md")}


async def texts(agent):
    return {source: (await agent.get_knowledge(id=source))["document"]["content"] for source in await documents(agent)}


@pytest.fixture
async def shared(user):
    """An agent in the folder `work`, whose profile the repositories under it share."""
    agent = await user.agent("work")
    await agent.create_profile(name="work")
    await agent.set_dir_profile(profile="work", dir=".")
    return agent


def ingest_readme(user, folder, text):
    write(folder, {"README.md": text})
    return ingest(user, folder, ".").stdout


async def test_repositories_that_share_a_profile_each_replace_only_their_own_files(user, shared):
    api, web, clone = (
        make_repository(user.folder(f"work/{name}"), remote)
        for name, remote in {
            "api": None,
            "web": "git@example.com:shop/web.git",
            "clone": "https://example.com/shop/web",
        }.items()
    )
    git(api, "worktree", "add", user.home / "tree")
    ingest_readme(user, api, "Django.")
    assert "Added   example.com/shop/web:README.md" in ingest_readme(user, web, "Vite.")
    assert await texts(shared) == {"README.md": "Django.", "example.com/shop/web:README.md": "Vite."}

    ingest_readme(user, user.home / "tree", "Flask.")
    ingest_readme(user, clone, "Webpack.")
    assert await texts(shared) == {"README.md": "Flask.", "example.com/shop/web:README.md": "Webpack."}

    await shared.delete_knowledge(id="README.md")
    assert "0 added, 1 updated" in ingest(user, web, ".").stdout
    git(web, "remote", "set-url", "origin", "git@example.com:bank/web.git")
    ingest_readme(user, web, "Another repository at the same path.")
    assert (await texts(shared))["example.com/shop/web:README.md"] == "Vite."


async def test_repositories_ingested_together_keep_their_documents_when_they_get_remotes(user, shared):
    folders = [make_repository(user.folder(f"work/{name}")) for name in ("api", "web")]
    for folder in folders:
        write(folder, {"README.md": folder.name})
    ingest(user, shared.folder, "api", "web")
    assert await texts(shared) == {"README.md": "api", "~/work/web:README.md": "web"}

    for folder in folders:
        git(folder, "remote", "add", "origin", f"git@example.com:{folder.name}")
        assert "0 added" in ingest(user, folder, ".").stdout
    assert await texts(shared) == {"README.md": "api", "example.com/web:README.md": "web"}


async def test_a_document_of_no_repository_goes_to_the_first_that_has_its_file(user, shared):
    api, web = (make_repository(user.folder(f"work/{name}")) for name in ("api", "web"))
    await shared.add_knowledge(title="README", source="README.md", content="Django.")
    assert "1 unchanged" in ingest_readme(user, api, "Django.")
    assert (await shared.add_knowledge(title="README", source="README.md", content="Flask."))["replaced"]
    ingest_readme(user, web, "Vite.")
    assert await texts(shared) == {"README.md": "Flask.", "~/work/web:README.md": "Vite."}

    long = {"title": "T", "content": "Text.", "source": "x" * 1000}
    await shared.add_knowledge(**long, repositoryNames=["api"])
    assert (await shared.refused("add_knowledge", **long, repositoryNames=["web"]))["field"] == "source"


async def test_an_overline_is_no_part_of_a_heading(user, repository, agent):
    write(repository, {"guide.rst": "=======\n Guide\n=======\n\nText.\n\nBackups\n-------\n\nMore."})
    ingest(user, repository, ".")
    outline = await agent.get_knowledge_outline(id="guide.rst")
    assert [chunk["heading"] for chunk in outline["chunks"]] == ["Guide", "Backups"]


@pytest.mark.parametrize(
    ("name", "text", "title"),
    [
        ("a.md", "\ufeff---\r\ntitle: Review: strict\r\n---\r\n# Other", "Review: strict"),
        ("a.md", "---\nTitle: 'It''s 1.10' # note\n---\n", "It's 1.10"),
        ("a.md", "---\ntitle: >\n  Two\n  lines\n---\n", "Two lines"),
        ("a.md", '+++\ntitle = "Hugo"\n+++\n', "Hugo"),
        ("a.MD", "---\ntitle:\n---\n```\n# code\n```\nReal\n====\n", "Real"),
        ("a.txt", "=====\nTitle\n=====\n", "Title"),
        *(("a.RST", f".. _top:\n\n{mark * 7}\n Title\n{mark * 7}\n\nPart\n----\n", "Title") for mark in "=-#*~"),
        ("a.rst", "Title\n^^^^^\n", "Title"),
        ("run.sh", "# a comment\n", "run.sh"),
    ],
)
def test_a_title_comes_from_front_matter_then_a_heading_then_the_name(name, text, title):
    assert title_of(Path(name), text) == title
