"""Callers' JSON, read exactly: the standard library keeps integers of any size, which orjson does not."""

import json
from typing import Any

from recalld.errors import invalid, too_large
from recalld_core.limits import MAX_JSON_DEPTH


def parse_json(field: str, text: str | bytes) -> Any:
    try:
        value = json.loads(text)
    except RecursionError:
        raise too_large(field, MAX_JSON_DEPTH, "levels of nesting") from None
    except ValueError as error:
        raise invalid(field, f"is not valid JSON: {error}.") from None
    check_json(field, value)
    return value


def check_json(field: str, value: Any) -> None:
    """Refuse what JSON parsers take and no store can keep: deep nesting, NaN and half a surrogate pair."""
    level = [value]
    for _ in range(MAX_JSON_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            break
        level = [item for one in containers for item in (one.values() if isinstance(one, dict) else one)]
    else:
        raise too_large(field, MAX_JSON_DEPTH, "levels of nesting")
    try:
        compact_json(value).encode()
    except ValueError:
        raise invalid(field, "must hold only finite numbers and valid Unicode.") from None


def compact_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
