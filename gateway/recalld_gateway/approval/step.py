"""The step that has a person approve a change to a rule, where the client can ask one.

The rules service says whether a call needs a person. The gateway keeps nothing while they think: the
question carries a sealed state, and any replica takes the answer.
"""

import hmac
import time

from recalld.v1 import rules_pb2 as pb
from recalld_core.caller import caller
from recalld_core.contract import Rpc
from recalld_gateway.approval.elicitation import Question, QuestionError
from recalld_gateway.approval.wording import question_about
from recalld_gateway.tool_calls import Proceed, ToolCall

ANSWER_SECONDS = 15 * 60


def takes_approval(rpc: Rpc | None) -> bool:
    return rpc is not None and "approval" in rpc.request_type.DESCRIPTOR.fields_by_name


class ApprovalStep:
    def __init__(self, service_key: str) -> None:
        self._key = hmac.digest(service_key.encode(), b"approval", "sha256")

    async def __call__(self, call: ToolCall, proceed: Proceed) -> object:
        if not takes_approval(call.rpc):
            return await proceed()
        # A first write runs twice, before and after its profile is made.
        call.request.ClearField("approval")
        asked = call.request.SerializeToString(deterministic=True)
        call.request.approval.CopyFrom(self._approval(call, asked))
        response = await proceed()
        if response.HasField("preview"):
            shown = response.preview.before
            claim = f"{int(time.time()) + ANSWER_SECONDS}.{shown.version}.{shown.id}"
            raise QuestionError(Question(question_about(response.preview), self._sealed(call, asked, claim)))
        return response

    def _approval(self, call: ToolCall, asked: bytes) -> pb.Approval:
        can_ask, answer, question_only = call.asking
        if question_only:
            return pb.Approval(stage=pb.APPROVAL_STAGE_PREVIEW)
        if answer is None:
            return pb.Approval(stage=pb.APPROVAL_STAGE_UNASKED if can_ask else pb.APPROVAL_STAGE_UNSPECIFIED)
        if not answer.yes:
            return pb.Approval(stage=pb.APPROVAL_STAGE_WITHHELD)
        claim = answer.state.rpartition(".")[0]
        if answer.state.isascii() and hmac.compare_digest(answer.state, self._sealed(call, asked, claim)):
            expiry, version, rule_id = claim.split(".")
            if time.time() < int(expiry):
                return pb.Approval(stage=pb.APPROVAL_STAGE_GIVEN, shown_version=int(version), shown_id=rule_id)
        # The yes came too late, or was for another call.
        return pb.Approval(stage=pb.APPROVAL_STAGE_UNASKED if can_ask else pb.APPROVAL_STAGE_WITHHELD)

    def _sealed(self, call: ToolCall, asked: bytes, claim: str) -> str:
        bound = repr((caller().account_id, call.name, call.profile, asked, claim)).encode()
        return f"{claim}.{hmac.digest(self._key, bound, 'sha256').hex()}"
