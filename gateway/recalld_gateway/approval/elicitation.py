"""A question for a person, and their answer, in MCP's forms. The bridge uses it, so it needs no library."""

from typing import Any, NamedTuple

Json = dict[str, Any]

# The status with which `/api/call` answers a question in place of a result.
QUESTION_STATUS = 428

_CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
_INPUT_KEY = "approval"
# Some clients accept a form with no fields unseen, so there is one.
_FORM = {"type": "object", "properties": {"approve": {"type": "boolean", "title": "Approve", "default": True}}}


class Question(NamedTuple):
    message: str
    # Sealed by the gateway, which takes it back with the answer.
    state: str

    def as_request(self) -> Json:
        """For a 2025 client, with an id, in the middle of its call."""
        return {"method": "elicitation/create", "params": {"message": self.message, "requestedSchema": _FORM}}

    def as_result(self) -> Json:
        """For a 2026 client, which then calls again with the answer."""
        requests = {_INPUT_KEY: self.as_request()}
        return {"resultType": "input_required", "inputRequests": requests, "requestState": self.state}


class QuestionError(Exception):
    """The call cannot go on until a person has answered."""

    def __init__(self, question: Question) -> None:
        self.question = question


class Answer(NamedTuple):
    state: str
    yes: bool


class Asking(NamedTuple):
    """What a call's client can do about approval, and has done. None of it comes from the tool's arguments."""

    can_ask: bool = False
    answer: Answer | None = None
    # Find the question, if there would be one, and run nothing.
    question_only: bool = False


def can_ask(capabilities: Any) -> bool:
    """Whether a client shows forms. One that names no mode does."""
    modes = capabilities.get("elicitation") if isinstance(capabilities, dict) else None
    return isinstance(modes, dict) and ("form" in modes or "url" not in modes)


def is_yes(result: Any) -> bool:
    """Read an elicitation's result. A refusal, a closed dialog and anything unreadable are all no."""
    match result:
        case {"action": "accept", "content": {"approve": approve}}:
            return approve is True
        case {"action": "accept"}:
            return True
    return False


def asking_in(params: Json) -> Asking:
    """Read the params of a 2026 `tools/call`."""
    able = can_ask(params["_meta"].get(_CAPABILITIES_KEY))
    match params:
        case {"requestState": str(state), "inputResponses": dict(responses)} if _INPUT_KEY in responses:
            return Asking(able, Answer(state, is_yes(responses[_INPUT_KEY])))
    return Asking(able)
