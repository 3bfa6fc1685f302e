"""Read a tool's JSON arguments into its request message, forgiving what models often get wrong."""

import json
from datetime import UTC, date, datetime, time
from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from recalld.errors import Code, RecalldError, invalid, quoted
from recalld_core.contract import Rpc, traits
from recalld_core.json_text import check_json, compact_json, parse_json
from recalld_core.text import nearest
from recalld_gateway.catalogue import arguments_of

_INTEGER_BITS = {FieldDescriptor.CPPTYPE_INT32: 31, FieldDescriptor.CPPTYPE_INT64: 63}


def read_arguments(rpc: Rpc, arguments: Any) -> tuple[Message, str]:
    """The request, and the `profile` argument that every tool on a profile takes beside it."""
    given = dict(_as_object("arguments", {} if arguments is None else arguments))
    profile = ""
    # A chat is told to pass `profile` on every call, so tools that need none let it pass.
    if "profile" not in rpc.descriptor.input_type.fields_by_name:
        names = [name for name in given if _loose(name) == "profile"]
        profile = next((_text("profile", value) for value in map(given.pop, names) if value is not None), "")
    message: Any = rpc.descriptor.input_type
    values = _read_object(message, given, "", extra_names=() if rpc.account_wide else ("profile",))
    if "update_mask" in message.fields_by_name:
        values["update_mask"] = {"paths": list(values)}
    return rpc.request_type(**values), profile.strip()


def _loose(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()


@cache
def _fields(message: Descriptor) -> dict[str, FieldDescriptor]:
    return {_loose(field.json_name): field for field in arguments_of(message)}


def _read_object(
    message: Descriptor, given: dict[str, Any], path: str, extra_names: tuple[str, ...] = ()
) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in given.items():
        field = _fields(message).get(_loose(name))
        if field is None:
            raise _unknown(path, name, [*(field.json_name for field in arguments_of(message)), *extra_names])
        if _is_left_out(field, value):
            continue
        if field.name in values:
            raise invalid(path + field.json_name, "is given twice, in two spellings. Give it once.")
        read = _read_list if field.is_repeated else _read_value
        values[field.name] = read(field, value, path + field.json_name)
    return values


def _is_left_out(field: FieldDescriptor, value: Any) -> bool:
    """Models send null and "" for what they mean to leave out. It takes `[]` to empty a list."""
    if value == "":
        return field.is_repeated or (bool(field.message_type) and not traits(field).is_time)
    return value is None and not traits(field).json


def _unknown(path: str, name: str, known: list[str]) -> RecalldError:
    shown = path + name[:80].encode(errors="replace").decode()
    if not known:
        return invalid(shown, "is not an argument: this tool takes none.")
    [suggestion] = nearest(name, known, 1)
    message = f"`{shown}` is not an argument. Did you mean `{suggestion}`? The valid ones are {', '.join(known)}."
    return RecalldError(Code.INVALID_ARGUMENT, message, field=shown, nearest=suggestion)


def _read_list(field: FieldDescriptor, value: Any, path: str) -> list[Any]:
    if isinstance(value, str) and value.lstrip().startswith("["):
        try:
            value = parse_json(path, value)
        except RecalldError:
            # It may be a single value that starts with a bracket, such as "[wip]".
            if field.message_type or value.lstrip().startswith('["'):
                raise
    items = value if isinstance(value, list) else [value]
    return [_read_value(field, item, f"{path}[{n}]" if field.message_type else path) for n, item in enumerate(items)]


def _read_value(field: FieldDescriptor, value: Any, path: str) -> Any:
    if traits(field).json:
        check_json(path, value)
        return compact_json(value)
    if traits(field).is_time:
        return _time(path, value, end_of_day=field.name != "since")
    if field.message_type:
        return _read_object(field.message_type, _as_object(path, _widened(field.message_type, path, value)), f"{path}.")
    if field.enum_type:
        return _enum(path, value, traits(field).numbers)
    if field.cpp_type == FieldDescriptor.CPPTYPE_STRING:
        return _text(path, value)
    if field.cpp_type == FieldDescriptor.CPPTYPE_BOOL:
        return _boolean(path, value)
    return _integer(path, value, _INTEGER_BITS[field.cpp_type])


def _widened(message: Descriptor, path: str, value: Any) -> Any:
    """Let a message's one list, one item of that list, or its one required text, stand for the message."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        value = parse_json(path, value)
    lists = [field for field in arguments_of(message) if field.is_repeated]
    required = [field for field in arguments_of(message) if traits(field).required]
    is_item = isinstance(value, dict) and value and not _fields(message).keys() & set(map(_loose, value))
    if len(lists) == 1 and (isinstance(value, list) or (is_item and lists[0].message_type)):
        return {lists[0].name: value}
    if isinstance(value, str) and len(required) == 1 and not required[0].enum_type:
        return {required[0].name: value}
    return value


def _as_object(path: str, value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        value = parse_json(path, value)
    if not isinstance(value, dict):
        raise invalid(path, "must be a JSON object.")
    return value


def _text(path: str, value: Any) -> str:
    if isinstance(value, int | float):
        return json.dumps(value)
    if not isinstance(value, str):
        raise invalid(path, "must be a string.")
    if "\0" in value:
        raise invalid(path, "must not hold the NUL character. Remove it.")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise invalid(path, "is not valid Unicode: it holds half of a surrogate pair.") from None
    return value


def _enum(path: str, value: Any, numbers: dict[str, int]) -> int:
    for name, number in numbers.items():
        if isinstance(value, str) and _loose(name) == _loose(value.strip()):
            return number
    if value == "":
        return 0
    raise invalid(path, f"must be one of: {', '.join(numbers)}.")


def _boolean(path: str, value: Any) -> bool:
    word = str(value).strip().lower() if isinstance(value, str | int) else ""
    if word not in ("true", "false", "1", "0"):
        raise invalid(path, "must be true or false.")
    return word in ("true", "1")


def _integer(path: str, value: Any, bits: int) -> int:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        raise invalid(path, "must be a whole number.") from None
    if isinstance(value, bool) or not number.is_integer():
        raise invalid(path, "must be a whole number.")
    if abs(number) >= 2**bits:
        raise invalid(path, f"must be smaller than {2**bits:,}.")
    return int(number)


def _time(path: str, value: Any, *, end_of_day: bool) -> datetime | None:
    """An RFC 3339 time; UTC if it has no offset. A bare date takes in its whole day. "" is no time."""
    text = _text(path, value).strip().upper()
    try:
        if len(text) == len("2027-01-31"):
            return datetime.combine(date.fromisoformat(text), time.max if end_of_day else time.min, UTC)
        if text:
            moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise invalid(path, f"must be an RFC 3339 time such as 2027-01-31T09:00:00Z, not {quoted(text)}.") from None
    return None
