"""The typed stubs of all services, over one channel."""

from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recalld.v1.index_pb2_grpc import IndexServiceAsyncStub
    from recalld.v1.knowledge_pb2_grpc import KnowledgeServiceAsyncStub
    from recalld.v1.memory_pb2_grpc import MemoryServiceAsyncStub
    from recalld.v1.profiles_pb2_grpc import ProfilesServiceAsyncStub
    from recalld.v1.recall_pb2_grpc import RecallServiceAsyncStub
    from recalld.v1.rules_pb2_grpc import RulesServiceAsyncStub
    from recalld.v1.topics_pb2_grpc import TopicsServiceAsyncStub
    from recalld.v1.voice_pb2_grpc import VoiceServiceAsyncStub


def _stub_of(service: str) -> Any:
    """Made on first use, since a command that calls one service should not wait for all to load."""

    def make(stubs: "Stubs") -> Any:
        return getattr(import_module(f"recalld.v1.{service}_pb2_grpc"), f"{service.title()}ServiceStub")(
            stubs._stubs_channel
        )

    return cached_property(make)


class Stubs:
    index: "IndexServiceAsyncStub" = _stub_of("index")
    profiles: "ProfilesServiceAsyncStub" = _stub_of("profiles")
    topics: "TopicsServiceAsyncStub" = _stub_of("topics")
    rules: "RulesServiceAsyncStub" = _stub_of("rules")
    memory: "MemoryServiceAsyncStub" = _stub_of("memory")
    voice: "VoiceServiceAsyncStub" = _stub_of("voice")
    knowledge: "KnowledgeServiceAsyncStub" = _stub_of("knowledge")
    recall: "RecallServiceAsyncStub" = _stub_of("recall")

    def __init__(self, channel: object) -> None:
        self._stubs_channel = channel
