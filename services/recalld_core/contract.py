"""What the protos say about each RPC and field."""

import importlib
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from google.protobuf import message_factory
from google.protobuf.descriptor import FieldDescriptor, MethodDescriptor, ServiceDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import Message

from buf.validate import validate_pb2
from recalld.v1 import options_pb2

# From the bottom up: a service calls only those before it.
SERVICES = ("index", "profiles", "topics", "rules", "memory", "voice", "knowledge", "recall")


@dataclass(frozen=True, kw_only=True, slots=True)
class Rpc:
    service: str
    descriptor: MethodDescriptor
    path: str
    # The name of the servicer's method: `add_fact` for `AddFact`.
    handler_name: str
    request_type: type[Message]
    response_type: type[Message]
    read_only: bool
    idempotent: bool
    account_wide: bool
    internal: bool
    tool: options_pb2.Tool | None


def service_descriptor(service: str) -> ServiceDescriptor:
    module = importlib.import_module(f"recalld.v1.{service}_pb2")
    descriptor: ServiceDescriptor = module.DESCRIPTOR.services_by_name[f"{service.title()}Service"]
    return descriptor


def _describe(service: str, method: MethodDescriptor) -> Rpc:
    options: Any = method.GetOptions()
    return Rpc(
        service=service,
        descriptor=method,
        path=f"/{method.containing_service.full_name}/{method.name}",
        handler_name=snake_case(method.name),
        request_type=message_factory.GetMessageClass(method.input_type),
        response_type=message_factory.GetMessageClass(method.output_type),
        read_only=options.idempotency_level == MethodOptions.NO_SIDE_EFFECTS,
        idempotent=options.idempotency_level != MethodOptions.IDEMPOTENCY_UNKNOWN,
        account_wide=options.Extensions[options_pb2.account_wide],
        internal=options.Extensions[options_pb2.internal],
        tool=options.Extensions[options_pb2.tool] if options.HasExtension(options_pb2.tool) else None,
    )


@cache
def rpcs() -> dict[str, Rpc]:
    """Every RPC, by its path."""
    described = (_describe(name, method) for name in SERVICES for method in service_descriptor(name).methods)
    return {rpc.path: rpc for rpc in described}


@cache
def tools() -> dict[str, Rpc]:
    """The RPCs that are tools, by the tool's name."""
    return {rpc.tool.name: rpc for rpc in rpcs().values() if rpc.tool}


@dataclass(frozen=True, kw_only=True, slots=True)
class FieldTraits:
    hidden: bool
    json: bool
    omit_empty: bool
    nullable: bool
    required: bool
    is_time: bool
    # An enum's numbers by their lower-case names, and the reverse, without the unspecified value.
    numbers: dict[str, int]
    names: dict[int, str]


@cache
def traits(field: FieldDescriptor) -> FieldTraits:
    options: Any = field.GetOptions()
    numbers = {}
    if field.enum_type:
        prefix = len(snake_case(field.enum_type.name)) + 1
        numbers = {value.name[prefix:].lower(): value.number for value in field.enum_type.values if value.number}
    return FieldTraits(
        hidden=options.Extensions[options_pb2.hidden],
        json=options.Extensions[options_pb2.json],
        omit_empty=options.Extensions[options_pb2.omit_empty],
        nullable=options.Extensions[options_pb2.nullable],
        required=bounds(field).required,
        is_time=bool(field.message_type and field.message_type.full_name == "google.protobuf.Timestamp"),
        numbers=numbers,
        names={number: name for name, number in numbers.items()},
    )


def bounds(field: FieldDescriptor) -> validate_pb2.FieldRules:
    options: Any = field.GetOptions()
    rules: validate_pb2.FieldRules = options.Extensions[validate_pb2.field]
    return rules


def limit_of(request: type[Message], field: str) -> int:
    """A field's most items, characters or bytes, for code that holds a value to it after merging or rewriting."""
    fields: Any = request.DESCRIPTOR.fields_by_name
    rules = bounds(fields[field])
    limit = rules.repeated.max_items or rules.string.max_len or rules.string.max_bytes
    assert limit, f"{field} has no limit."
    return limit


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def camel_case(name: str) -> str:
    return re.sub(r"_(.)", lambda match: match[1].upper(), name)
