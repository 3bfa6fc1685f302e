"""The typed stubs of all services, over one channel."""

from typing import cast

import grpc

from recalld.v1.index_pb2_grpc import IndexServiceStub
from recalld.v1.knowledge_pb2_grpc import KnowledgeServiceStub
from recalld.v1.memory_pb2_grpc import MemoryServiceStub
from recalld.v1.profiles_pb2_grpc import ProfilesServiceStub
from recalld.v1.recall_pb2_grpc import RecallServiceStub
from recalld.v1.rules_pb2_grpc import RulesServiceStub
from recalld.v1.topics_pb2_grpc import TopicsServiceStub
from recalld.v1.voice_pb2_grpc import VoiceServiceStub


class Stubs:
    def __init__(self, channel: object) -> None:
        # The cast picks the stubs' async types.
        aio = cast("grpc.aio.Channel", channel)
        self.index = IndexServiceStub(aio)
        self.profiles = ProfilesServiceStub(aio)
        self.topics = TopicsServiceStub(aio)
        self.rules = RulesServiceStub(aio)
        self.memory = MemoryServiceStub(aio)
        self.voice = VoiceServiceStub(aio)
        self.knowledge = KnowledgeServiceStub(aio)
        self.recall = RecallServiceStub(aio)
