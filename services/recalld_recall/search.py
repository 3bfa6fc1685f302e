"""`search`: whether a topic or a document exists, by keywords alone."""

import asyncio
import re
from collections.abc import Sequence

from recalld.v1 import index_pb2
from recalld.v1 import recall_pb2 as pb
from recalld.v1.knowledge_pb2 import LoadBestHitsRequest
from recalld.v1.records_pb2 import Hit
from recalld_core.paging import Page
from recalld_core.peers import Peers
from recalld_core.text import folded
from recalld_recall.records import describe

# Many of the matches may be sections of one document.
_MATCHES_PER_HIT = 8
_SNIPPET = 200
_STEP = 40
_TERMS = 30
# Two characters of a script without spaces, or the start of a word, which its other forms share.
_TERM = re.compile(r"[\u3040-\u9fff]{1,2}|(?<!\w)\w{2,5}")


class Search:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers

    async def search(self, request: pb.SearchRequest) -> pb.SearchResponse:
        page = Page(request, start=0)
        wanted = page.after + page.size
        only = index_pb2.RecordFilter(types=[index_pb2.RECORD_TYPE_TOPIC, index_pb2.RECORD_TYPE_SECTION])
        search = index_pb2.SearchRecordsRequest(query=request.query, filter=only, keywords_only=True, limit=wanted)
        found: list[pb.SearchHit] = []
        more = True
        while more and len(found) < wanted:
            search.limit *= _MATCHES_PER_HIT
            matches = (await self._peers.index.SearchRecords(search)).matches
            found, more = await self._load(matches), len(matches) == search.limit
        ranked = found[page.after : wanted]
        terms = set(_TERM.findall(folded(request.query[:1000]))[:_TERMS])
        for hit in ranked:
            hit.snippet = snippet(hit.snippet, terms)
        hits, cursor = page.fill(ranked, range(page.after + 1, wanted + 1))
        return pb.SearchResponse(hits=hits, next_cursor=cursor)

    async def _load(self, matches: Sequence[index_pb2.Match]) -> list[pb.SearchHit]:
        """One hit for each topic and document, in order, with the whole matching text as its snippet."""
        topics, sections = await asyncio.gather(
            describe(self._peers, (match.id for match in matches if match.type == index_pb2.RECORD_TYPE_TOPIC)),
            self._best_sections([match.id for match in matches if match.type == index_pb2.RECORD_TYPE_SECTION]),
        )
        hits = {
            topic.id: pb.SearchHit(id=topic.id, type="topic", title=topic.title, snippet=topic.text) for topic in topics
        }
        for hit in sections:
            hits[hit.id] = pb.SearchHit(
                id=hit.document_id, type="document", title=hit.title, snippet=hit.content, chunk=hit.chunk
            )
        return [hits[match.id] for match in matches if match.id in hits]

    async def _best_sections(self, ids: Sequence[str]) -> Sequence[Hit]:
        return (await self._peers.knowledge.LoadBestHits(LoadBestHitsRequest(ids=ids))).hits if ids else ()


def snippet(text: str, terms: set[str]) -> str:
    """The first stretch of a text that holds the most of the terms, on one line."""
    line = " ".join(text.split())

    def terms_in(start: int) -> int:
        # The margins keep a term clear of the ends, where half a word is dropped.
        stretch = folded(line[start + _STEP // 2 if start else 0 : start + _SNIPPET - _STEP])
        return sum(term in stretch for term in terms)

    start = max(range(0, len(line), _STEP), key=terms_in, default=0) if len(line) > _SNIPPET else 0
    stretch = line[start : start + _SNIPPET]
    if start:
        stretch = re.sub(r"^(?:\S{0,19} )?", "…", stretch, count=1)
    if start + _SNIPPET < len(line):
        stretch = re.sub(r"(?: \S{0,19})?$", "…", stretch, count=1)
    return stretch
