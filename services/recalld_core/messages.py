"""Between messages and database rows, where enums are lower-case text and times are datetimes."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message

from recalld.errors import invalid
from recalld_core.contract import traits
from recalld_core.database import Row

M = TypeVar("M", bound=Message)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _timestamp(time: datetime) -> dict[str, int]:
    """In a fifth of the time that protobuf takes for a datetime."""
    since = time - _EPOCH
    return {"seconds": since.days * 86_400 + since.seconds, "nanos": since.microseconds * 1000}


@cache
def _converters(message: Descriptor) -> dict[str, Callable[[Any], Any] | None]:
    return {
        field.name: _timestamp if traits(field).is_time else traits(field).numbers.get if field.enum_type else None
        for field in message.fields
    }


def from_row(message_type: type[M], row: Row | Mapping[str, Any], /, **others: Any) -> M:
    """Build a message from the columns that are named as its fields, and from `others`."""
    converters = _converters(message_type.DESCRIPTOR)
    columns = {
        name: convert(value) if (convert := converters[name]) else value
        for name, value in row.items()
        if value is not None and name in converters
    }
    return message_type(**columns | others)


def value_of(message: Message, name: str) -> Any:
    """A field as a query takes it. An unset enum, time or optional field is None."""
    field: Any = message.DESCRIPTOR.fields_by_name[name]
    value = getattr(message, name)
    if field.is_repeated:
        return [traits(field).names[item] for item in value] if field.enum_type else list(value)
    if field.has_presence and not message.HasField(name):
        return None
    if field.enum_type:
        return traits(field).names.get(value)
    if traits(field).is_time:
        try:
            return value.ToDatetime(UTC)
        except (ValueError, OverflowError):
            raise invalid(field.json_name, "must be a time between the years 1 and 9999.") from None
    return value


def updates(request: Any, *names: str) -> dict[str, Any]:
    """The new values, among these fields, that an update request gives.

    They are those in its `update_mask` or, without one, those that are set. Only a mask can empty a
    field; an enum or an optional field cannot be emptied.
    """
    fields = request.DESCRIPTOR.fields_by_name
    given = set(request.update_mask.paths) or {field.name for field, _ in request.ListFields()}
    if unknown := given - set(fields):
        raise invalid("updateMask", f"names a field that does not exist: {min(unknown)[:80]}.")
    values = {name: value_of(request, name) for name in names if name in given}
    return {name: value for name, value in values.items() if value is not None or traits(fields[name]).is_time}
