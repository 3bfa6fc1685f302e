"""A message as tools show it: compact JSON, camelCase keys and lower-case enum values."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from types import NoneType
from typing import Any, NamedTuple

import orjson
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from recalld_core.contract import traits

# JSON spells a control character in this many characters.
LONGEST_ESCAPE = len(r"\u0000")

_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001
_SCORE_DIGITS = 4


class _Layout(NamedTuple):
    # For each field that is shown: its key, its converter, and whether an empty value is shown too.
    fields: dict[FieldDescriptor, tuple[str, Callable[[Any], Any] | None, bool]]
    # The keys that are there even when their field is unset, each with the type that makes its empty value.
    blanks: list[tuple[str, type]]


def to_json(message: Message) -> str:
    return dumps(to_wire(message))


def dumps(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z).decode()


def to_wire(message: Message) -> dict[str, Any]:
    """Every field, even when empty, except hidden ones, unset optional ones and those marked `omit_empty`."""
    fields, blanks = _layout(message.DESCRIPTOR)
    result: dict[str, Any] = {}
    # One call for the fields that are set costs less than asking for each.
    for field, value in message.ListFields():
        if shown := fields.get(field):
            key, convert, even_empty = shown
            if even_empty or value:
                result[key] = convert(value) if convert else value
    for key, blank in blanks:
        if key not in result:
            result[key] = blank()
    return result


@cache
def _layout(message: Descriptor) -> _Layout:
    shown = [field for field in message.fields if not traits(field).hidden]
    return _Layout(
        {field: (field.json_name, _converter(field), not _omits_empty(field)) for field in shown},
        [(field.json_name, blank) for field in shown if (blank := _blank(field))],
    )


def _omits_empty(field: FieldDescriptor) -> bool:
    return traits(field).omit_empty or bool(field.enum_type and not field.is_repeated)


def _blank(field: FieldDescriptor) -> type | None:
    if field.has_presence:
        return NoneType if traits(field).nullable else None
    if _omits_empty(field):
        return None
    return dict if _is_map(field) else list if field.is_repeated else type(field.default_value)


def _is_map(field: FieldDescriptor) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _converter(field: FieldDescriptor) -> Callable[[Any], Any] | None:
    if _is_map(field):
        return dict
    convert = _item_converter(field)
    if not field.is_repeated:
        return convert
    return (lambda items: [convert(item) for item in items]) if convert else list


def _item_converter(field: FieldDescriptor) -> Callable[[Any], Any] | None:
    if traits(field).is_time:
        # Arithmetic takes a fifth of the time of `ToDatetime`.
        return lambda time: _EPOCH + timedelta(0, time.seconds, time.nanos // 1000)
    if field.message_type:
        return to_wire
    if field.enum_type:
        return traits(field).names.get
    if traits(field).json:
        return orjson.Fragment
    if field.type == FieldDescriptor.TYPE_DOUBLE:
        return lambda number: round(number, _SCORE_DIGITS)
    return None
