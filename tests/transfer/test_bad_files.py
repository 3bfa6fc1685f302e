import json

import pytest

from tests.support.filled import fill

PROFILE = "profile_0123456789ab"
# A table, a change to its first row, and words of the refusal.
DAMAGE = [
    ("memory.facts", {"account_id": "account_0123456789ab"}, "no column"),
    ("memory.facts", {"kind": "rumour"}, "not allowed"),
    ("memory.facts", {"content": None}, "`content` must be a string"),
    ("memory.facts", {"content": "a\0b"}, "NUL"),
    ("memory.facts", {"content": "x" * 50_000}, "over the limit"),
    ("memory.facts", {"content": "x" * 8001}, "8,000 characters"),
    ("memory.facts", {"content": "\1" * 8000}, "control character"),
    ("memory.contacts", {"aliases": ["x" * 101]}, "100 characters"),
    ("rules.rules", {"text": "x" * 8001}, "8,000 characters"),
    ("topics.events", {"content": "é" * 600_000}, "1,048,576 bytes"),
    ("voice.atom_groups", {"exemplars": ["x"] * 51}, "50 items"),
    ("knowledge.documents", {"title": "x" * 501}, "500 characters"),
    ("memory.facts", {"tag_ids": [None]}, "list of strings"),
    ("memory.facts", {"created_at": "infinity"}, "RFC 3339"),
    ("memory.facts", {"id": "rule_0123456789ab"}, "must be an id"),
    ("memory.facts", {"profile_id": PROFILE}, "does not hold"),
    ("memory.fact_versions", {"fact_id": "fact_0123456789ab"}, "neither in the file nor here"),
    ("profiles.kv", {"value": "{"}, "not valid JSON"),
    ("topics.assets", {"files": [{"path": "../../.bashrc", "content": ""}]}, "inside the asset's folder"),
    ("topics.assets", {"files": [1]}, "nested value"),
    (
        "rules.rules",
        {"conditions": {"mode": "all", "tests": [{"field": "path", "op": "regex", "value": "("}]}},
        "regex",
    ),
    ("rules.rule_changes", {"conditions": []}, "nested value"),
    ("knowledge.documents", {"characters": 3}, "do not add up"),
    ("recall.links", {"type": "no spaces"}, "`type`"),
]


@pytest.fixture
async def lines(user, agent, command, tmp_path):
    await fill(user, agent)
    await command(user, "export", tmp_path / "export.jsonl")
    return (tmp_path / "export.jsonl").read_text(encoding="utf-8").splitlines()


@pytest.fixture
async def refusal(server, newcomer, command, tmp_path):
    """Imports lines that must be refused, and gives the message. Nothing may be left of them."""

    async def attempt(lines):
        (tmp_path / "bad.jsonl").write_text("\n".join(lines), encoding="utf-8")
        done = await command(newcomer, "import", tmp_path / "bad.jsonl", check=False)
        assert (done.returncode, done.stderr.endswith("Nothing was imported.\n")) == (1, True), done.stderr
        return done.stderr

    yield attempt
    assert "Exported 0 rows" in (await command(newcomer, "export", tmp_path / "left.jsonl")).stdout
    async with server.postgres() as postgres:
        assert not await postgres.fetch("SELECT FROM recalld_profiles.staged_rows")


def first_row(lines, table):
    return next((place, json.loads(line)) for place, line in enumerate(lines) if f'"table":"{table}"' in line)


async def test_a_bad_row_is_named_and_nothing_is_imported(lines, refusal):
    for table, change, words in DAMAGE:
        place, entry = first_row(lines, table)
        entry["row"] |= change
        message = await refusal([*lines[:place], json.dumps(entry), *lines[place + 1 :]])
        assert f"line {place + 1}: " in message, (table, change)
        assert words in message


async def test_a_cycle_of_groups_is_refused(lines, refusal):
    place, entry = first_row(lines, "voice.group_parents")
    entry["row"] |= {"group_id": entry["row"]["parent_id"], "parent_id": entry["row"]["group_id"]}
    assert "includes itself" in await refusal([*lines[:place], json.dumps(entry), *lines[place:]])


async def test_a_file_that_is_cut_short_or_too_new_is_refused(lines, refusal):
    assert "cut short" in await refusal(lines[:-1])
    assert "line 9: It is not JSON" in await refusal([*lines[:8], lines[8][:20]])
    assert "arrived" in await refusal([*lines[:-2], lines[-1]])
    assert "Upgrade recalld" in await refusal([lines[0].replace('"version":1', '"version":2'), *lines[1:]])
    assert 'line 2: An export has no table "keys"' in await refusal(
        [lines[0], '{"table":"profiles.keys","row":{}}', lines[-1]]
    )
    assert "empty" in await refusal([])


async def test_a_name_that_another_record_holds_is_refused_with_its_cure(lines, newcomer, command, tmp_path):
    there = await newcomer.agent("shop")
    await there.propose_rule(text="Something else.", slug="no-force")

    message = (await command(newcomer, "import", tmp_path / "export.jsonl", check=False)).stderr

    assert f"line {first_row(lines, 'rules.rules')[0] + 1}: " in message
    assert "Rename or delete" in message
    assert (await there.list_topics())["topics"] == []


async def test_a_bom_crlf_and_blank_lines_are_no_fault(lines, newcomer, command, tmp_path):
    (tmp_path / "saved.jsonl").write_text("\ufeff\r\n" + "\r\n\r\n".join(lines), encoding="utf-8")
    await command(newcomer, "import", tmp_path / "saved.jsonl")
    assert (await command(newcomer, "import", tmp_path / "export.jsonl")).stdout == "No new records.\n"


async def test_a_text_that_masking_took_past_its_limit_is_imported(user, agent, newcomer, command, tmp_path):
    stored = (await agent.fact_add(content="postgres://app:pw@db/shop ".ljust(8000, "x")))["fact"]["content"]
    assert len(stored) > 8000
    await command(user, "export", tmp_path / "export.jsonl")
    await command(newcomer, "import", tmp_path / "export.jsonl")
