"""A message as tools show it: compact JSON, camelCase keys and lower-case enum values."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

import orjson
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from recalld_core.contract import traits

_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001
_SCORE_DIGITS = 4


class _Column(NamedTuple):
    name: str
    key: str
    convert: Callable[[Any], Any] | None
    optional: bool
    omit_empty: bool
    nullable: bool


def to_json(message: Message) -> str:
    return dumps(to_wire(message))


def dumps(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z).decode()


def to_wire(message: Message) -> dict[str, Any]:
    """Every field, even when empty, except hidden ones, unset optional ones and those marked `omit_empty`."""
    result: dict[str, Any] = {}
    for name, key, convert, optional, omit_empty, nullable in _columns(message.DESCRIPTOR):
        if optional and not message.HasField(name):
            if nullable:
                result[key] = None
            continue
        value = getattr(message, name)
        if value or not omit_empty:
            result[key] = convert(value) if convert else value
    return result


@cache
def _columns(message: Descriptor) -> list[_Column]:
    return [
        _Column(
            field.name,
            field.json_name,
            _converter(field),
            optional=field.has_presence,
            nullable=traits(field).nullable,
            omit_empty=traits(field).omit_empty or bool(field.enum_type and not field.is_repeated),
        )
        for field in message.fields
        if not traits(field).hidden
    ]


def _converter(field: FieldDescriptor) -> Callable[[Any], Any] | None:
    if field.message_type and field.message_type.GetOptions().map_entry:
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
