"""The tool reference, docs/tools.md, as the protos give it."""

from itertools import groupby
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from recalld_core.contract import Rpc, bounds, tools, traits
from recalld_gateway.catalogue import JSON_TYPES, arguments_of, comments

_INTRODUCTION = """\
# Tools

Generated from the protos by `make reference`. [calls.md](calls.md) has what all tools share: the `profile` argument,
errors, paging and limits. Required arguments are in bold.
"""


def _type(field: FieldDescriptor) -> str:
    if traits(field).json:
        name = "any JSON"
    elif traits(field).is_time:
        name = "time"
    elif field.message_type:
        name = "object"
    elif field.enum_type:
        name = ", ".join(f"`{value}`" for value in traits(field).numbers)
    else:
        name = JSON_TYPES[field.cpp_type]
    return f"list of {name}" if field.is_repeated else name


def _worded_bounds(field: FieldDescriptor) -> str:
    rules = bounds(field)
    limits = {"characters": rules.string.max_len, "bytes": rules.string.max_bytes, "items": rules.repeated.max_items}
    return " ".join(f"At most {limit:,} {unit}." for unit, limit in limits.items() if limit)


def _rows(message: Any, prefix: str = "") -> list[str]:
    rows = []
    for field in arguments_of(message):
        name = f"`{prefix}{field.json_name}`"
        paragraphs, trailing = comments()[field.full_name]
        notes = " ".join(filter(None, [*paragraphs, trailing, _worded_bounds(field)]))
        rows.append(f"| {f'**{name}**' if traits(field).required else name} | {_type(field)} | {notes} |")
        if field.message_type and not traits(field).is_time:
            rows += _rows(field.message_type, f"{prefix}{field.json_name}.")
    return rows


def _section(name: str, rpc: Rpc) -> str:
    assert rpc.tool
    facts = {
        "read-only": rpc.read_only,
        "destructive": rpc.tool.destructive,
        "safe to repeat": rpc.idempotent and not rpc.read_only,
        "account-wide": rpc.account_wide,
        "not offered to agents": rpc.tool.human_only,
    }
    call = f"`{rpc.descriptor.containing_service.name}.{rpc.descriptor.name}`"
    parts = [f"### {name}", *comments()[rpc.descriptor.full_name][0]]
    if rows := _rows(rpc.descriptor.input_type):
        parts.append("\n".join(["| Argument | Type | Notes |", "|---|---|---|", *rows]))
    keys = ", ".join(f"`{field.json_name}`" for field in arguments_of(rpc.descriptor.output_type))
    parts.append(f"Returns {keys or '`{}`'}. {', '.join([call, *(fact for fact, holds in facts.items() if holds)])}.")
    return "\n\n".join(parts)


def reference() -> str:
    def toolset(item: tuple[str, Rpc]) -> str:
        return item[1].tool.toolset if item[1].tool else ""

    sections = [
        "\n\n".join([f"## Toolset `{name}`", *(_section(*item) for item in items)])
        for name, items in groupby(sorted(tools().items(), key=toolset), toolset)
    ]
    return "\n".join([_INTRODUCTION, "\n\n".join(sections), ""])
