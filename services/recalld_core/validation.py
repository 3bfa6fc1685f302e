"""Check a request against the bounds in its proto, and word the first violation for its sender."""

from functools import cache
from typing import Any

import protovalidate
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from recalld.errors import RecalldError, invalid, too_large
from recalld_core.contract import camel_case, traits

_UNITS = {"string.max_len": "characters", "string.max_bytes": "bytes", "repeated.max_items": "items"}
_NOT_BLANK = r"\S"


def validate(request: Message) -> None:
    for violation in protovalidate.collect_violations(request, fail_fast=True):
        raise _refusal(violation)
    _check_enums(request)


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
