"""What an import stores, every tool can give back within the limit on a result."""

import json

import pytest

from recalld_core.limits import MAX_RESULT_CHARACTERS
from recalld_core.transfer.file_format import trailer
from recalld_core.wire import dumps
from tests.support.filled import fill

# A table, a change to its first row, and words of the refusal.
TOO_MUCH = [
    ("profiles.routes", {"dir": "/" + "x" * 1024}, "1,024 bytes"),
    ("profiles.routes", {"dir": "shop"}, "absolute path"),
    ("knowledge.sections", {"heading": '"' * 20_000}, "characters of JSON"),
    ("memory.facts", {"tag_ids": ["tag_0123456789ab"] * 51}, "50 items"),
    ("topics.actions", {"summary": '"' * 7000, "why": '"' * 7000}, "texts together"),
    ("topics.run_steps", {"input": "x" * 25_000}, "characters of JSON"),
    ("voice.atom_groups", {"exemplars": ["x" * 6000] * 3}, "16,000 characters"),
]


@pytest.fixture
async def export(user, agent, command, tmp_path):
    """An export's header, and its rows by table."""
    await fill(user, agent)
    await command(user, "export", tmp_path / "export.jsonl")
    header, *lines, _ = (tmp_path / "export.jsonl").read_text(encoding="utf-8").splitlines()
    tables = {}
    for entry in map(json.loads, lines):
        tables.setdefault(entry["table"], []).append(entry["row"])
    return header, tables


@pytest.fixture
def import_with(export, newcomer, command, tmp_path):
    """Imports the export with other rows in some tables, and gives what the command said on stderr."""

    async def run(changed):
        header, tables = export
        lines = [json.dumps({"table": name, "row": row}) for name, rows in (tables | changed).items() for row in rows]
        (tmp_path / "changed.jsonl").write_text("\n".join([header, *lines, trailer(len(lines))]), encoding="utf-8")
        return (await command(newcomer, "import", tmp_path / "changed.jsonl", "--wait", 0, check=False)).stderr

    return run


async def test_a_row_that_no_tool_could_have_written_is_refused(export, import_with):
    for table, change, words in TOO_MUCH:
        first, *rest = export[1][table]
        assert words in await import_with({table: [first | change, *rest]}), table


async def test_a_document_over_the_limit_is_refused(export, import_with):
    [document], [section, *_] = export[1]["knowledge.documents"], export[1]["knowledge.sections"]
    text, count = "é" * 20_000, 263
    sections = [
        section | {"id": f"sec_{n:012}", "chunk": n, "start": n * len(text), "content": text} for n in range(count)
    ]
    documents = [document | {"chunk_count": count, "characters": count * len(text)}]
    said = await import_with({"knowledge.documents": documents, "knowledge.sections": sections})
    assert "over the limit of 10,485,760 bytes" in said


async def test_assets_over_their_limit_together_are_refused(export, import_with):
    asset = export[1]["topics.assets"][0] | {"body": "x" * 1_000_000}
    more = [asset | {"id": f"asset_{n:012}", "name": f"a{n}"} for n in range(26)]
    assert "24 MiB" in await import_with({"topics.assets": [*export[1]["topics.assets"], *more]})


async def test_an_atom_in_too_many_groups_is_refused(export, import_with):
    groups, bindings = export[1]["voice.atom_groups"], export[1]["voice.atom_bindings"]
    more = [groups[0] | {"id": f"group_{n:012}", "name": f"g{n}", "slug": f"g{n}"} for n in range(50)]
    bound = [bindings[0] | {"group_id": group["id"]} for group in more]
    said = await import_with({"voice.atom_groups": groups + more, "voice.atom_bindings": bindings + bound})
    assert "over 50 groups" in said


async def test_hundreds_of_the_longest_routes_are_listed_in_pages_that_fit(export, import_with, newcomer):
    folders = [f"/{n:03}" + "\1" * 1020 for n in range(300)]
    routes = [export[1]["profiles.routes"][0] | {"dir": folder, "portable_dir": folder} for folder in folders]
    await import_with({"profiles.routes": routes})

    pages = await (await newcomer.agent("shop")).pages("list_profiles")

    assert max(len(dumps(page)) for page in pages) <= MAX_RESULT_CHARACTERS
    assert [route["dir"] for page in pages for profile in page["profiles"] for route in profile["routes"]] == folders
