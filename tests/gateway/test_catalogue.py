"""The tools as clients see them. After a change that is meant, `make reference` rewrites what is compared."""

import json
import os
from pathlib import Path

import jsonschema
import pytest

from recalld_gateway import read_catalogue
from recalld_gateway.reference import reference

TOOLS = {tool["name"]: tool for tool in read_catalogue()["tools"]}
SNAPSHOTS = Path(__file__).with_name("snapshots")
REFERENCE = Path(__file__).parents[2] / "docs/tools.md"


def assert_unchanged(path, text):
    if os.environ.get("REWRITE_REFERENCE"):
        path.write_text(text, encoding="utf-8")
    assert path.read_text(encoding="utf-8") == text


def schemas_in(schema):
    yield schema
    for child in [*schema.get("properties", {}).values(), *schema.get("anyOf", []), schema.get("items")]:
        yield from schemas_in(child) if child else ()


def test_the_reference_is_current():
    assert_unchanged(REFERENCE, reference())


@pytest.mark.parametrize("name", sorted(TOOLS.keys() | {path.stem for path in SNAPSHOTS.glob("*.json")}))
def test_a_tool_matches_its_snapshot(name):
    assert_unchanged(SNAPSHOTS / f"{name}.json", json.dumps(TOOLS[name], indent=2, ensure_ascii=False) + "\n")


def test_all_90_tools_are_listed_in_50000_characters():
    assert len(TOOLS) == 90
    assert len(json.dumps(list(TOOLS.values()), separators=(",", ":"))) <= 50_000


def test_schemas_are_flat_objects_that_strict_clients_accept():
    for name, tool in TOOLS.items():
        root = tool["inputSchema"]
        jsonschema.Draft202012Validator.check_schema(root)
        assert root["type"] == "object", name
        assert not root.keys() & {"oneOf", "anyOf", "allOf"}, name
        for schema in schemas_in(root):
            assert "$ref" not in schema, name
            assert schema.get("type") != "array" or schema["items"], name


def test_hints_follow_what_a_tool_does():
    for name, tool in TOOLS.items():
        hints, words = tool["annotations"], set(name.split("_"))
        reads = {"get", "list", "read", "recall", "search", "expand", "current", "namespaces", "switch"}
        assert hints["readOnlyHint"] == bool(words & reads), name
        if words & {"delete", "update", "unlink", "unset", "remove", "unbind"}:
            assert hints["destructiveHint"], name


def test_the_five_tools_that_every_session_needs_load_up_front():
    eager = {name for name, tool in TOOLS.items() if "_meta" in tool and tool["_meta"].get("anthropic/alwaysLoad")}

    assert eager == {"recall", "fact_add", "read_rules", "get_resolved_voice", "get_persona"}


def test_the_instructions_fit_what_clients_show():
    assert len(read_catalogue()["instructions"]) <= 4000
