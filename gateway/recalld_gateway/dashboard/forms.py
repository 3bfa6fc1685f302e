"""What a form does: one RPC, whose arguments are the form's fields.

A field named `tags` holds a whole list, separated by commas. An update gets only the fields that were edited.
"""

import csv
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from starlette.datastructures import QueryParams

from recalld.errors import Code, RecalldError, invalid
from recalld.v1.recall_pb2 import UnlinkAllRequest
from recalld_core.contract import Rpc, traits
from recalld_core.json_text import parse_json
from recalld_core.wire import to_wire
from recalld_gateway.arguments import read_arguments
from recalld_gateway.catalogue import arguments_of
from recalld_gateway.dashboard.edits import is_edited
from recalld_gateway.dashboard.visit import Json, Visit, rpc_named
from recalld_gateway.transfer.api import discard_staged


@dataclass(frozen=True, slots=True)
class Action:
    rpc: str
    # What the next page says.
    done: str
    # Where to go on to, under the profile's root. The result fills it in. None stays on the page.
    then: str | None = None
    # Arguments that are not plain fields of the form.
    more: Callable[[QueryParams], Json] | None = None
    # Arguments that the RPC replaces whole, so that what the person left alone has to be read again.
    reread: Callable[[Visit], Awaitable[Json]] | None = None
    # It runs once for each `id` that was ticked.
    in_bulk: bool = False
    # The record's links go with it.
    erases: bool = False
    # The result holds a secret, so the answer to the post shows it and no URL does.
    shows_result: bool = False

    async def run(self, visit: Visit) -> Json:
        # The services check this too, except on their internal calls.
        if visit.visitor.caller.read_only:
            raise RecalldError(Code.PERMISSION_DENIED, "You signed in with a read-only key, which changes nothing.")
        rpc, form = rpc_named(self.rpc), visit.visitor.form
        arguments = arguments_from(form, rpc) | (self.more(form) if self.more else {})
        if self.reread:
            arguments |= await self.reread(visit)
        if not self.in_bulk:
            return await self._call(visit, rpc, arguments)
        results = [await self._call(visit, rpc, {"id": ticked}) for ticked in form.getlist("id")]
        if not results:
            raise RecalldError(Code.INVALID_ARGUMENT, "Tick at least one first.")
        return results[-1]

    async def _call(self, visit: Visit, rpc: Rpc, arguments: Json) -> Json:
        request: Any = read_arguments(rpc, arguments)[0]
        if "approval" in request.DESCRIPTOR.fields_by_name:
            # A person approves the version that their page showed, whatever an agent has made of it since.
            request.approval.shown_version = _version(visit.visitor.form.get("shown", "0"))
        response = await visit.runtime.channel.call(rpc, request)
        if self.erases:
            await visit.runtime.peers.recall.UnlinkAll(UnlinkAllRequest(id=request.id))
            await discard_staged(visit.runtime.peers)
        return to_wire(response)


def _version(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10):
        raise invalid("shown", "must be a version's number.")
    return int(text)


def arguments_from(form: QueryParams, rpc: Rpc) -> Json:
    message: Any = rpc.descriptor.input_type
    is_update = "update_mask" in message.fields_by_name
    return {
        field.json_name: _value(field, form[field.json_name])
        for field in arguments_of(message)
        if (is_edited(form, field.json_name) if is_update else field.json_name in form)
    }


def _value(field: FieldDescriptor, text: str) -> Any:
    if field.is_repeated:
        return names(field.json_name, text)
    if traits(field).json:
        return parse_json(field.json_name, text)
    return None if field.cpp_type == FieldDescriptor.CPPTYPE_INT32 and not text.strip() else text


def names(field: str, text: str) -> list[str]:
    try:
        return [item.strip() for line in csv.reader([text], skipinitialspace=True) for item in line if item.strip()]
    except csv.Error:
        raise invalid(field, "must be one line of names, separated by commas.") from None


def outgrown() -> RecalldError:
    """Refuse to save a part of a record that has become too long to read at once."""
    return RecalldError(Code.VERSION_CONFLICT, "The record has grown since its page was opened.")


def rows(form: QueryParams, prefix: str, *columns: str) -> list[dict[str, str]]:
    """The rows of a table of fields, such as `file.path` and `file.content`."""
    cells = zip(*(form.getlist(f"{prefix}.{column}") for column in columns), strict=False)
    return [dict(zip(columns, row, strict=True)) for row in cells]
