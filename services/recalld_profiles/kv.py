"""The key-value store: an agent's own bookkeeping, which comes back exactly as it went in."""

import asyncio
import json
from contextlib import suppress
from typing import Any

from recalld.errors import RecalldError, invalid, quoted, too_large
from recalld.v1 import kv_pb2 as pb
from recalld_core.caller import caller
from recalld_core.database import Database, Transaction
from recalld_core.json_text import compact_json, parse_json
from recalld_core.messages import from_row, value_of
from recalld_core.paging import Page
from recalld_core.queries import Queries

Keyed = pb.SetValueRequest | pb.GetValueRequest | pb.AppendValueRequest | pb.DeleteValueRequest

sql = Queries(__name__)

MAX_VALUE_BYTES = 1 << 20
_LONGEST_WHOLE = 35_000
_LONGEST_LISTED = 8_000
_SWEEP_SECONDS = 600


class KeyValues:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def set_value(self, request: pb.SetValueRequest) -> pb.SetValueResponse:
        value = storable("value", parse_json("value", request.value))
        async with self._db.transaction() as tx:
            await _lock(tx, request)
            row = await tx.one(
                sql.set, **_key(request), value=value, ttl=value_of(request, "ttl_seconds"), expires_at=None
            )
        return from_row(pb.SetValueResponse, row)

    async def get_value(self, request: pb.GetValueRequest) -> pb.GetValueResponse:
        row = await self._db.first(sql.get, **_key(request))
        if row is None:
            return pb.GetValueResponse(found=False)
        page = Page(request, start=0, version=row["updated_at"])
        if len(row["value"]) <= _LONGEST_WHOLE:
            return from_row(pb.GetValueResponse, row, found=True)
        part, cursor = page.cut(row["value"])
        return pb.GetValueResponse(found=True, value_part=part, expires_at=row["expires_at"], next_cursor=cursor)

    async def append_value(self, request: pb.AppendValueRequest) -> pb.AppendValueResponse:
        item = parse_json("item", request.item)
        async with self._db.transaction() as tx:
            await _lock(tx, request)
            row = await tx.first(sql.get, **_key(request))
            items = json.loads(row["value"]) if row else []
            if not isinstance(items, list):
                raise invalid("key", f"{quoted(request.key)} holds a value that is no list. Replace it with kv_set.")
            added = not (request.unique and any(_same(item, other) for other in items))
            if added:
                items.append(item)
            await tx.run(
                sql.set,
                **_key(request),
                value=storable("item", items),
                ttl=value_of(request, "ttl_seconds"),
                expires_at=row["expires_at"] if row else None,
            )
        return pb.AppendValueResponse(length=len(items), added=added)

    async def delete_value(self, request: pb.DeleteValueRequest) -> pb.DeleteValueResponse:
        async with self._db.transaction() as tx:
            await _lock(tx, request)
            return pb.DeleteValueResponse(deleted=any(await tx.column(sql.delete, **_key(request))))

    async def list_values(self, request: pb.ListValuesRequest) -> pb.ListValuesResponse:
        page = Page(request, start="")
        rows = await self._db.all(
            sql.list,
            namespace=request.namespace,
            prefix=request.prefix,
            longest=_LONGEST_LISTED,
            after=page.after,
            limit=page.size,
        )
        entries, cursor = page.fill([from_row(pb.Entry, row) for row in rows], [row["key"] for row in rows])
        return pb.ListValuesResponse(entries=entries, next_cursor=cursor)

    async def list_namespaces(self, request: pb.ListNamespacesRequest) -> pb.ListNamespacesResponse:
        page = Page(request, start="")
        rows = await self._db.all(sql.namespaces, after=page.after, limit=page.size)
        namespaces, cursor = page.fill([from_row(pb.Namespace, row) for row in rows], [row["name"] for row in rows])
        return pb.ListNamespacesResponse(namespaces=namespaces, next_cursor=cursor)

    async def sweep(self) -> None:
        """Free the room of expired values, which reads already pass over."""
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            with suppress(RecalldError):
                await self._db.run(sql.delete_expired)


def _key(request: Keyed) -> dict[str, str]:
    return {"namespace": request.namespace, "key": request.key}


async def _lock(tx: Transaction, request: Keyed) -> None:
    # A row lock would not cover a list's first item.
    await tx.lock(f"kv/{caller().profile_id}/{request.namespace}/{request.key}")


def storable(field: str, value: Any) -> str:
    text = compact_json(value)
    # A string is measured without its quotes and escapes.
    if len((value if isinstance(value, str) else text).encode()) > MAX_VALUE_BYTES:
        raise too_large(field, MAX_VALUE_BYTES, "bytes in one value")
    return text


def _same(one: Any, other: Any) -> bool:
    # Python holds 1, 1.0 and true equal; JSON text tells them apart.
    return one == other and json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
