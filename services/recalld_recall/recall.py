"""The searches by meaning: `recall`, `fact_search` and the automatic recall for a prompt."""

from collections.abc import Iterable, Sequence
from typing import Any

from recalld.errors import invalid
from recalld.v1 import index_pb2, records_pb2
from recalld.v1 import recall_pb2 as pb
from recalld.v1.contacts_pb2 import FindContactRequest
from recalld_core.filing import topic_ids
from recalld_core.messages import value_of
from recalld_core.paging import Page
from recalld_core.peers import Peers
from recalld_core.tagging import tag_filter
from recalld_recall.hits import find_hits

_DEFAULT_LIMIT = 10
_PROMPT_LIMIT = 5
_RECORD_TYPES = {
    records_pb2.HIT_TYPE_FACT: [index_pb2.RECORD_TYPE_FACT, index_pb2.RECORD_TYPE_DISPUTED_FACT],
    records_pb2.HIT_TYPE_ACTION: [index_pb2.RECORD_TYPE_ACTION],
    records_pb2.HIT_TYPE_KNOWLEDGE: [index_pb2.RECORD_TYPE_SECTION],
}


class Recall:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers

    async def recall(self, request: pb.RecallRequest) -> pb.RecallResponse:
        return pb.RecallResponse(**await self._search(request, request.types or _RECORD_TYPES, labels=[]))

    async def search_facts(self, request: pb.SearchFactsRequest) -> pb.SearchFactsResponse:
        if request.types and records_pb2.HIT_TYPE_FACT not in request.types:
            raise invalid("types", "leaves out facts, which are all that fact_search finds. Use recall.")
        labels = [f"kind:{value_of(request, 'kind')}"] if request.kind else []
        if request.subject:
            found = await self._peers.memory.FindContact(FindContactRequest(reference=request.subject))
            labels.append(found.contact.id)
        return pb.SearchFactsResponse(**await self._search(request, [records_pb2.HIT_TYPE_FACT], labels))

    async def recall_for_prompt(self, request: pb.RecallForPromptRequest) -> pb.RecallForPromptResponse:
        if not request.prompt.strip():
            return pb.RecallForPromptResponse()
        only = index_pb2.RecordFilter(types=_record_types(_RECORD_TYPES))
        search = index_pb2.SearchRecordsRequest(query=request.prompt, filter=only, relevant_only=True)
        hits = await find_hits(self._peers, search, min(request.limit or _PROMPT_LIMIT, _DEFAULT_LIMIT))
        return pb.RecallForPromptResponse(hits=_undisputed(hits), conflicts=_conflicts(hits))

    async def _search(
        self,
        request: pb.RecallRequest | pb.SearchFactsRequest,
        types: Iterable[records_pb2.HitType.ValueType],
        labels: list[str],
    ) -> dict[str, Any]:
        page = Page(request, start=0, default_limit=_DEFAULT_LIMIT)
        only = index_pb2.RecordFilter(
            types=_record_types(types),
            labels=[*labels, *await tag_filter(self._peers, request.tags)],
            any_labels=await topic_ids(self._peers, request.topic_id),
            since=value_of(request, "since"),
            until=value_of(request, "until"),
        )
        search = index_pb2.SearchRecordsRequest(query=request.query, filter=only)
        found = await find_hits(self._peers, search, page.after + page.size)
        ranked = _undisputed(found)[page.after :]
        hits, cursor = page.fill(ranked, range(page.after + 1, page.after + len(ranked) + 1))
        floor = hits[-1].score if cursor else float("-inf")
        return {"hits": hits, "conflicts": _conflicts([h for h in found if h.score >= floor]), "next_cursor": cursor}


def _record_types(types: Iterable[records_pb2.HitType.ValueType]) -> list[index_pb2.RecordType.ValueType]:
    return [record_type for hit_type in types for record_type in _RECORD_TYPES[hit_type]]


def _undisputed(hits: Sequence[records_pb2.Hit]) -> list[records_pb2.Hit]:
    return [hit for hit in hits if not hit.conflict_group]


def _conflicts(hits: Sequence[records_pb2.Hit]) -> list[str]:
    return list(dict.fromkeys(hit.conflict_group for hit in hits if hit.conflict_group))[:_DEFAULT_LIMIT]
