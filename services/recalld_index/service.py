"""The index service: embedding and hybrid search."""

import asyncio
import hashlib
from dataclasses import dataclass

from recalld.v1 import index_pb2 as pb
from recalld_core.home import Home
from recalld_core.runtime import Runtime
from recalld_core.settings import Settings
from recalld_index import keywords
from recalld_index.calibration import Scale
from recalld_index.edge.adapter import EdgeStore
from recalld_index.embedder import Embedder
from recalld_index.encoder import Encoder
from recalld_index.lexicon import Lexicon
from recalld_index.models import prepare_model
from recalld_index.prompt_map import PromptMap
from recalld_index.ranking import Ranker
from recalld_index.similarity import Similarity
from recalld_index.store import Layout, Store
from recalld_index.writing import Writer


@dataclass(frozen=True, slots=True)
class Index:
    store: Store
    writer: Writer
    ranker: Ranker
    similarity: Similarity
    model: str

    async def put_records(self, request: pb.PutRecordsRequest) -> pb.PutRecordsResponse:
        await self.writer.put(request)
        return pb.PutRecordsResponse()

    async def search_records(self, request: pb.SearchRecordsRequest) -> pb.SearchRecordsResponse:
        return pb.SearchRecordsResponse(matches=await self.ranker.search(request))

    async def find_similar(self, request: pb.FindSimilarRequest) -> pb.FindSimilarResponse:
        return pb.FindSimilarResponse(matches=await self.similarity.find(request))

    async def get_generation(self, request: pb.GetGenerationRequest) -> pb.GetGenerationResponse:
        return pb.GetGenerationResponse(generation=await self.store.generation(), model=self.model)

    async def reset_index(self, request: pb.ResetIndexRequest) -> pb.ResetIndexResponse:
        return pb.ResetIndexResponse(generation=await self.store.reset())


async def start(runtime: Runtime) -> None:
    settings = runtime.settings
    folder = await asyncio.to_thread(prepare_model, settings.model, settings.cache)
    encoder = await asyncio.to_thread(Encoder, folder)
    embedder = Embedder(encoder)
    runtime.callback(embedder.close)

    scheme = hashlib.sha256(f"{folder.name} {keywords.SCHEME}".encode()).hexdigest()[:12]
    store = _open_store(settings, Layout(scheme, encoder.dimensions))
    runtime.push_async_callback(store.close)

    scale = await asyncio.to_thread(Scale.measure, encoder)
    parts = (store, embedder, Lexicon(folder, encoder.tokens))
    ranker = Ranker(*parts, scale, await asyncio.to_thread(PromptMap.load, encoder))
    runtime.host("index", Index(store, Writer(*parts), ranker, Similarity(*parts, scale), settings.model))


def _open_store(settings: Settings, layout: Layout) -> Store:
    if not settings.qdrant_url:
        return EdgeStore(Home(settings.home).index, layout)
    # qdrant-client takes over a second and 87 MiB to import.
    from recalld_index import remote

    return remote.RemoteStore(remote.connect(settings), settings, layout)
