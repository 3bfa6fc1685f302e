"""Typed links between records, and the walk along them."""

import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from recalld.errors import invalid
from recalld.v1 import recall_pb2 as pb
from recalld.v1.records_pb2 import RecordSummary
from recalld_core.contract import limit_of
from recalld_core.database import Database, Row
from recalld_core.ids import normal_id
from recalld_core.messages import from_row
from recalld_core.paging import MAX_LIMIT, Page
from recalld_core.peers import Peers
from recalld_core.queries import Queries
from recalld_core.text import VOWEL_MARKS
from recalld_core.validation import caseless_within
from recalld_recall.records import all_ids, describe, find_records

sql = Queries(__name__)

_SLUG = re.compile(rf"\w[\w{VOWEL_MARKS}-]*")
_TYPE_LENGTH = limit_of(pb.LinkRequest, "type")
# A step's position is its depth and then its link's `seq`, so a link that is removed shifts no page.
_DEPTH = 1 << 56


class Graph:
    def __init__(self, peers: Peers, database: Database) -> None:
        self._peers = peers
        self._db = database

    async def link(self, request: pb.LinkRequest) -> pb.LinkResponse:
        link_type, start, end = await self._read(request)
        created = await self._db.first(
            sql.link, from_id=start.id, to_id=end.id, type=link_type, from_ids=all_ids(start), to_ids=all_ids(end)
        )
        return pb.LinkResponse(edge=_edge(start.id, end.id, link_type), created=created is not None)

    async def unlink(self, request: pb.UnlinkRequest) -> pb.UnlinkResponse:
        link_type, start, end = await self._read(request)
        removed = await self._db.all(sql.unlink, from_ids=all_ids(start), to_ids=all_ids(end), type=link_type)
        return pb.UnlinkResponse(removed=bool(removed))

    async def unlink_all(self, request: pb.UnlinkAllRequest) -> pb.UnlinkAllResponse:
        return pb.UnlinkAllResponse(removed=len(await self._db.all(sql.unlink_all, id=normal_id(request.id))))

    async def expand(self, request: pb.ExpandRequest) -> pb.ExpandResponse:
        page = Page(request, start=-1)
        walk = _Walk(self._peers, self._db, request, first_batch=page.size)
        [root] = await find_records(self._peers, {"id": request.id})
        steps: dict[int, pb.ExpandResponse] = {}
        async with aclosing(walk.steps(root)) as found:
            async for position, step in found:
                if position > page.after:
                    steps[position] = step
                if len(steps) == page.size:
                    break
        shown, cursor = page.fill(list(steps.values()), list(steps))
        response = pb.ExpandResponse(next_cursor=cursor)
        for step in shown:
            response.MergeFrom(step)
        return response

    async def _read(self, request: pb.LinkRequest | pb.UnlinkRequest) -> tuple[str, RecordSummary, RecordSummary]:
        link_type = checked_link_type("type", request.type)
        start, end = await find_records(self._peers, {name: getattr(request, name) for name in ("from", "to")})
        return link_type, start, end


class _Walk:
    """Breadth first, in the order that links were made. A step is an edge, with its far node if that is new."""

    def __init__(self, peers: Peers, database: Database, request: pb.ExpandRequest, first_batch: int) -> None:
        self._peers = peers
        self._db = database
        self._request = request
        self._types = [checked_link_type("types", name) for name in request.types]
        self._batch = first_batch
        # By each id that links may hold; None for a record that is gone.
        self._records: dict[str, RecordSummary | None] = {}

    async def steps(self, root: RecordSummary) -> AsyncGenerator[tuple[int, pb.ExpandResponse]]:
        yield 0, pb.ExpandResponse(nodes=[_node(root, 0)])
        self._learn([root])
        nodes, edges, frontier = {root.id}, set(), [root]
        for depth in range(1, (self._request.depth or 1) + 1):
            ids, frontier = [one for record in frontier for one in all_ids(record)], []
            async for link, start, end in self._links(ids):
                if (key := (start.id, end.id, link["type"])) not in edges:
                    new = [record for record in (start, end) if record.id not in nodes]
                    edges.add(key)
                    nodes.update(key[:2])
                    frontier += new
                    step = pb.ExpandResponse(nodes=[_node(record, depth) for record in new], edges=[_edge(*key)])
                    yield depth * _DEPTH + link["seq"], step

    async def _links(self, ids: Sequence[str]) -> AsyncGenerator[tuple[Row, RecordSummary, RecordSummary]]:
        """The links of these records that still have both ends."""
        after, more = 0, bool(ids)
        while more:
            links = await self._db.all(
                sql.links,
                from_ids=() if self._request.direction == pb.LINK_DIRECTION_IN else ids,
                to_ids=() if self._request.direction == pb.LINK_DIRECTION_OUT else ids,
                types=self._types,
                after=after,
                limit=self._batch,
            )
            more, self._batch = len(links) == self._batch, MAX_LIMIT
            unknown = {link[end] for link in links for end in ("from_id", "to_id")} - self._records.keys()
            self._records.update(dict.fromkeys(unknown))
            self._learn(await describe(self._peers, unknown))
            for link in links:
                after, start, end = link["seq"], self._records[link["from_id"]], self._records[link["to_id"]]
                # A link between a fact and the one that replaced it has lost its meaning.
                if start and end and (start.id != end.id or link["from_id"] == link["to_id"]):
                    yield link, start, end

    def _learn(self, records: Sequence[RecordSummary]) -> None:
        self._records.update((one, record) for record in records for one in all_ids(record))


def checked_link_type(field: str, name: str) -> str:
    link_type = caseless_within(field, name, _TYPE_LENGTH)
    if not _SLUG.fullmatch(link_type):
        raise invalid(field, "must be a slug of letters, digits, `_` and `-`, such as caused_by.")
    return link_type


def _node(record: RecordSummary, depth: int) -> pb.Node:
    return pb.Node(id=record.id, type=record.type, summary=record.summary, depth=depth)


def _edge(from_id: str, to_id: str, link_type: str) -> pb.Edge:
    # `from` cannot be a keyword argument.
    return from_row(pb.Edge, {"from": from_id, "to": to_id, "type": link_type})
