"""The tools on assets: skills, commands and subagents that are handed to every session."""

import asyncio
import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

from recalld import VERSION
from recalld.errors import Code, RecalldError, invalid, not_found, quoted
from recalld.v1 import assets_pb2 as pb
from recalld_core.database import Database, Querier, Row, Transaction, on_violation
from recalld_core.ids import new_id, normal_id
from recalld_core.messages import from_row, updates, value_of
from recalld_core.paging import MAX_LIMIT, NEWEST, Page
from recalld_core.queries import Queries, Query
from recalld_core.text import caseless
from recalld_topics.asset_files import checked_columns, files_of
from recalld_topics.pieces import fill_with_pieces, resume_at

sql = Queries(__name__)

# A profile's assets and the global ones reach a session in one message.
MAX_SCOPE_BYTES = 24 << 20
_ECHOED_BYTES = 2000
_ECHOED_FILES = 10


class Assets:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def add_asset(self, request: pb.AddAssetRequest) -> pb.AddAssetResponse:
        given = {name: value_of(request, name) for name in ("kind", "name", "body", "description", "global")}
        columns = await asyncio.to_thread(checked_columns, given | {"files": _file_rows(request.files)})
        async with self._db.transaction(lock="assets") as tx:
            asset = await _save(tx, sql.add, columns | {"id": new_id("asset")})
        return pb.AddAssetResponse(asset=_show_written(asset))

    async def list_assets(self, request: pb.ListAssetsRequest) -> pb.ListAssetsResponse:
        page = Page(request, start=NEWEST)
        rows = await self._db.all(sql.list, kind=value_of(request, "kind"), after=page.after, limit=page.size)
        assets, cursor = page.fill([_show(row) for row in rows], [row["seq"] for row in rows])
        return pb.ListAssetsResponse(assets=assets, next_cursor=cursor)

    async def get_asset(self, request: pb.GetAssetRequest) -> pb.GetAssetResponse:
        row = await _load(self._db, request.id)
        asset = _show(row)
        page = Page(request, start=0, default_limit=MAX_LIMIT, version=(asset.id, asset.version))
        # The body is paged as a first file, which has no path.
        texts = [pb.AssetFile(content=row["body"]), *(pb.AssetFile(**file) for file in row["files"])]
        number, offset = resume_at(page)
        remaining = {place: text for place, text in enumerate(texts) if place >= number}
        if number in remaining:
            remaining[number].content = remaining[number].content[offset:]
        pieces, cursor = fill_with_pieces(page, remaining, asset)
        asset.body = "".join(piece.content for piece in pieces if not piece.path)
        asset.files.extend(piece for piece in pieces if piece.path)
        return pb.GetAssetResponse(asset=asset, next_cursor=cursor)

    async def update_asset(self, request: pb.UpdateAssetRequest) -> pb.UpdateAssetResponse:
        given = updates(request, "kind", "name", "body", "description", "files", "global")
        if "files" in given:
            given["files"] = _file_rows(given["files"])
        async with self._db.transaction(lock="assets") as tx:
            asset = await _load(tx, request.id)
            columns = await asyncio.to_thread(checked_columns, dict(asset) | given)
            if columns != dict(asset):
                asset = await _save(tx, sql.update, columns)
        return pb.UpdateAssetResponse(asset=_show_written(asset))

    async def delete_asset(self, request: pb.DeleteAssetRequest) -> pb.DeleteAssetResponse:
        async with self._db.transaction(lock="assets") as tx:
            asset = await find_asset(tx, request.id)
            await tx.run(sql.delete, id=asset["id"])
        return pb.DeleteAssetResponse(asset=_show(asset))

    async def sync_assets(self, request: pb.SyncAssetsRequest) -> pb.SyncAssetsResponse:
        in_force = await self._db.all(sql.in_force)
        digest = hashlib.sha256(repr([VERSION, *map(tuple, in_force)]).encode()).hexdigest()[:32]
        if digest == request.known_digest:
            return pb.SyncAssetsResponse(digest=digest, unchanged=True)
        assets = await self._db.all(sql.load, ids=[asset["id"] for asset in in_force])
        files = await asyncio.to_thread(lambda: [file for asset in assets for file in files_of(asset)])
        return pb.SyncAssetsResponse(digest=digest, files=files)


async def lookup_assets(db: Querier, references: Iterable[str]) -> dict[str, list[Row]]:
    """For each id, name or `kind/name`, the assets that it stands for: at most one of each kind, without texts."""
    asked = list(references)
    names = [caseless(reference).rpartition("/") for reference in asked]
    found: dict[str, list[Row]] = {reference: [] for reference in asked}
    for row in await db.all(
        sql.named,
        ids=list(map(normal_id, asked)),
        kinds=[kind for kind, _, _ in names],
        name_keys=[name for _, _, name in names],
    ):
        found[asked[row["place"] - 1]].append(row)
    return found


async def find_asset(db: Querier, reference: str) -> Row:
    [assets] = (await lookup_assets(db, [reference])).values()
    if not assets:
        raise not_found("asset", reference, "list_assets")
    if len(assets) > 1:
        choices = " or ".join(f"{asset['kind']}/{asset['name']}" for asset in assets)
        raise invalid("id", f"names assets of several kinds. Use {choices}.")
    return assets[0]


async def _load(db: Querier, reference: str) -> Row:
    if asset := await db.first(sql.load, ids=[(await find_asset(db, reference))["id"]]):
        return asset
    raise not_found("asset", reference, "list_assets")


async def _save(tx: Transaction, query: Query, columns: dict[str, Any]) -> Row:
    message = f"There is a {columns['kind']} named {quoted(columns['name'])} already. Change it with update_asset."
    with on_violation("asset_name_is_free", RecalldError(Code.ALREADY_EXISTS, message)):
        asset = await tx.one(query, **columns)
    if (await tx.one(sql.scope_bytes, scope=asset["profile_id"]))[0] > MAX_SCOPE_BYTES:
        message = f"These assets together are over the limit of {MAX_SCOPE_BYTES:,} bytes. Delete or shorten some."
        raise RecalldError(Code.TOO_LARGE, message, limit=MAX_SCOPE_BYTES)
    return asset


def _file_rows(files: Sequence[pb.AssetFile]) -> list[dict[str, str]]:
    return [{"path": file.path, "content": file.content} for file in files]


def _show(row: Row) -> pb.Asset:
    return from_row(pb.Asset, row, description=row["description"] or row["own_description"], body="", files=[])


def _show_written(row: Row) -> pb.Asset:
    """With its texts if they are short: the writer has no use for a long echo."""
    asset = _show(row)
    if row["bytes"] <= _ECHOED_BYTES and len(row["files"]) <= _ECHOED_FILES:
        asset.MergeFrom(pb.Asset(body=row["body"], files=row["files"]))
    return asset
