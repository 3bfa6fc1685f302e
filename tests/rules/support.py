"""Tests on conditions, a person at a dialog, and the rules service as the gateway and dashboard call it."""

from mcp_types import ElicitResult

from recalld.v1 import rules_pb2 as pb
from recalld.v1.keys_pb2 import FindAccountRequest
from recalld.v1.profiles_pb2 import ResolveProfileRequest
from recalld.v1.profiles_pb2_grpc import ProfilesServiceStub
from recalld.v1.rules_pb2_grpc import RulesServiceStub
from recalld_core.wire import to_wire

YES = ElicitResult(action="accept", content={"approve": True})
UNTICKED = ElicitResult(action="accept", content={"approve": False})
NO = ElicitResult(action="decline")
CLOSED = ElicitResult(action="cancel")


def match(field, op, value, **others):
    return {"type": "match", "field": field, "op": op, "value": value, **others}


def slugs(result):
    return [rule["slug"] for rule in result["rules"]]


class Person:
    """An elicitation callback. `meanwhile` runs while the dialog is open."""

    def __init__(self, answer=YES):
        self.answer = answer
        self.meanwhile = None
        self.questions = []

    async def __call__(self, context, params):
        self.questions.append(params.message)
        if self.meanwhile:
            await self.meanwhile()
        return self.answer


class Insider:
    """`await insider.ListBindingRules(known_digest=…)` calls with the service key, for a user."""

    def __init__(self, channel, user, profile="", surface="dashboard"):
        self._channel, self._user, self._profile, self._surface = channel, user, profile, surface

    def __getattr__(self, name):
        async def call(**fields):
            method = getattr(RulesServiceStub(self._channel), name)
            request_type = pb.DESCRIPTOR.services_by_name["RulesService"].methods_by_name[name].input_type
            return await method(request_type._concrete_class(**fields), metadata=await self._metadata())

        return call

    async def history(self, rule):
        changes = (await self.GetRuleHistory(id=rule)).changes
        return [(change["kind"], change.get("confirmation")) for change in map(to_wire, reversed(changes))]

    async def _metadata(self):
        profiles, metadata = ProfilesServiceStub(self._channel), self._user.server.operator_metadata
        account = await profiles.FindAccount(FindAccountRequest(name=self._user.account), metadata=metadata())
        caller = {"account_id": account.account_id, "surface": self._surface}
        if self._profile:
            request = ResolveProfileRequest(name=self._profile)
            caller["profile_id"] = (await profiles.ResolveProfile(request, metadata=metadata(**caller))).id
        return metadata(**caller)
