"""Check a request against the bounds in its proto, and word the first violation for its sender."""

from functools import cache
from typing import Any

import protovalidate
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from buf.validate import validate_pb2
from recalld.errors import RecalldError, invalid, too_large
from recalld_core.contract import bounds, camel_case, traits
from recalld_core.limits import MAX_RESULT_CHARACTERS
from recalld_core.redaction import redact
from recalld_core.text import caseless
from recalld_core.wire import LONGEST_ESCAPE, dumps

_UNITS = {"string.max_len": "characters", "string.max_bytes": "bytes", "repeated.max_items": "items"}
_NOT_BLANK = r"\S"
# Results leave a text this many times its limit, which is enough even for one of nothing but quotes and line ends.
_ROOM_FACTOR = 2


def validate(request: Message) -> None:
    if _has_bounds(request.DESCRIPTOR):
        for violation in protovalidate.collect_violations(request, fail_fast=True):
            raise _refusal(violation)
    _check_enums(request)
    _check_growth(request)


@cache
def _has_bounds(message: Descriptor) -> bool:
    """Most calls between services have none, and are spared the validator's cost."""
    described: Any = message
    return described.GetOptions().HasExtension(validate_pb2.message) or any(
        field.GetOptions().HasExtension(validate_pb2.field) or (field.message_type and _has_bounds(field.message_type))
        for field in described.fields
    )


def _refusal(violation: protovalidate.Violation) -> RecalldError:
    found: Any = violation.proto
    field = ".".join(map(_path_part, found.field.elements)) if found.field else "arguments"
    if found.rule_id in _UNITS:
        return too_large(field, violation.rule_value, _UNITS[found.rule_id])
    if found.rule_id == "required":
        return invalid(field, "is required, and must not be empty.")
    if found.rule_id == "string.pattern" and violation.rule_value == _NOT_BLANK:
        return invalid(field, "must not be blank.")
    return invalid(field, f"{found.message.removeprefix('value ')}.")


def _path_part(part: Any) -> str:
    """A field's name and, in a list of objects, which of them it is."""
    which = f"[{part.subscript.value}]" if part.subscript and part.field_type == FieldDescriptor.TYPE_MESSAGE else ""
    return camel_case(part.field_name) + which


@cache
def _fields_with_enums(message: Descriptor) -> list[FieldDescriptor]:
    return [
        field
        for field in message.fields
        if field.enum_type or (field.message_type and _fields_with_enums(field.message_type))
    ]


def _check_enums(message: Message) -> None:
    """Proto3 lets a gRPC client send any number for an enum."""
    for field in _fields_with_enums(message.DESCRIPTOR):
        value = getattr(message, field.name)
        for item in value if field.is_repeated else [value]:
            if field.message_type:
                _check_enums(item)
            elif (item or field.is_repeated) and item not in traits(field).names:
                raise invalid(field.json_name, f"must be one of: {', '.join(traits(field).numbers)}.")


@cache
def _shown_lengths(message: Descriptor) -> dict[FieldDescriptor, int]:
    """The `max_len` of each text that results show whole, and 0 for each message that holds such a text."""
    lengths = {}
    for field in message.fields:
        rules = bounds(field)
        length = rules.string.max_len or rules.repeated.items.string.max_len
        if 0 < length < MAX_RESULT_CHARACTERS or (field.message_type and _shown_lengths(field.message_type)):
            lengths[field] = length
    return lengths


def _check_growth(message: Message) -> None:
    for field, length in _shown_lengths(message.DESCRIPTOR).items():
        value = getattr(message, field.name)
        for item in value if field.is_repeated else [value]:
            if field.message_type:
                _check_growth(item)
            # Masking stretches a text by less than escapes do.
            elif len(item) * LONGEST_ESCAPE > _ROOM_FACTOR * length:
                check_room(field.json_name, redact(item)[0], length)


def check_room(name: str, text: str, max_len: int) -> None:
    """Refuse a text that, as JSON, would not fit in its place in a result."""
    if len(dumps(text)) - len('""') > (room := _ROOM_FACTOR * max_len):
        raise too_large(name, room, "characters, with each control character counted as six")


def caseless_within(field: str, text: str, limit: int) -> str:
    """Folding can lengthen a text, and an import refuses one that is over its limit."""
    if len(key := caseless(text)) > limit:
        raise too_large(field, limit, "characters, with a letter such as ß counted as two")
    return key
