"""The errors that recalld reports, and their form on the wire."""

import json
from enum import StrEnum, auto
from typing import Any

import grpc
from google.rpc import error_details_pb2, status_pb2

from recalld import MAX_MESSAGE_BYTES
from recalld.transport import MAX_METADATA_BYTES

DOMAIN = "recalld"
STATUS_TRAILER = "grpc-status-details-bin"
# gRPC gives one status for a call that is too large and for a busy server. Only its words tell them apart.
_SIZE_LIMITS = {
    "message larger than max": ("message", MAX_MESSAGE_BYTES),
    "metadata size exceeds": ("metadata", MAX_METADATA_BYTES),
}


class Code(StrEnum):
    """A stable reason: `error.code` in a tool result, and `ErrorInfo.reason` over gRPC."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name

    INVALID_ARGUMENT = auto()
    NOT_FOUND = auto()
    ALREADY_EXISTS = auto()
    ALREADY_APPLIED = auto()
    IN_USE = auto()
    TOO_LARGE = auto()
    PERMISSION_DENIED = auto()
    UNAUTHENTICATED = auto()
    UNAVAILABLE = auto()
    DEADLINE_EXCEEDED = auto()
    RESOURCE_EXHAUSTED = auto()
    INTERNAL = auto()
    PROFILE_NOT_FOUND = auto()
    PROFILE_REQUIRED = auto()
    SESSION_REQUIRED = auto()
    CONTACT_NOT_FOUND = auto()
    VERSION_CONFLICT = auto()
    CONFLICT_SUGGESTED = auto()
    CYCLE = auto()
    LAST_GROUP = auto()


# The other codes have a gRPC status of their own name.
_STATUSES = {
    Code.ALREADY_APPLIED: grpc.StatusCode.ALREADY_EXISTS,
    Code.IN_USE: grpc.StatusCode.FAILED_PRECONDITION,
    Code.TOO_LARGE: grpc.StatusCode.INVALID_ARGUMENT,
    Code.PROFILE_NOT_FOUND: grpc.StatusCode.NOT_FOUND,
    Code.PROFILE_REQUIRED: grpc.StatusCode.FAILED_PRECONDITION,
    Code.SESSION_REQUIRED: grpc.StatusCode.FAILED_PRECONDITION,
    Code.CONTACT_NOT_FOUND: grpc.StatusCode.NOT_FOUND,
    Code.VERSION_CONFLICT: grpc.StatusCode.ABORTED,
    Code.CONFLICT_SUGGESTED: grpc.StatusCode.FAILED_PRECONDITION,
    Code.CYCLE: grpc.StatusCode.FAILED_PRECONDITION,
    Code.LAST_GROUP: grpc.StatusCode.FAILED_PRECONDITION,
}


class RecalldError(Exception):
    """A refusal that is safe to show. The message says what to do next; details are JSON values."""

    def __init__(self, code: Code, message: str, /, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details

    @property
    def status(self) -> grpc.StatusCode:
        return _STATUSES.get(self.code) or grpc.StatusCode[self.code]

    @property
    def transient(self) -> bool:
        """Whether the same call may succeed later."""
        return self.code in (Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED, Code.RESOURCE_EXHAUSTED)

    def to_trailer(self) -> tuple[str, bytes]:
        details = {name: json.dumps(value, ensure_ascii=False) for name, value in self.details.items()}
        status = status_pb2.Status(code=self.status.value[0], message=self.message)
        status.details.add().Pack(error_details_pb2.ErrorInfo(reason=self.code, domain=DOMAIN, metadata=details))
        return STATUS_TRAILER, status.SerializeToString()

    @classmethod
    def from_rpc(cls, error: grpc.aio.AioRpcError, peer: str) -> "RecalldError":
        """Recover the error that a service raised, or describe the transport's own."""
        trailer = error.trailing_metadata().get(STATUS_TRAILER)
        if isinstance(trailer, bytes):
            status, info = status_pb2.Status.FromString(trailer), error_details_pb2.ErrorInfo()
            if status.details and status.details[0].Unpack(info) and info.reason in Code.__members__:
                details = {name: json.loads(value) for name, value in info.metadata.items()}
                return cls(Code(info.reason), status.message, **details)
        if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            return too_slow(peer)
        for words, (part, limit) in _SIZE_LIMITS.items():
            if words in (error.details() or ""):
                return too_large(part, limit, "bytes")
        # gRPC itself cancels a call that finds the server's backlog full.
        if error.code() in (grpc.StatusCode.RESOURCE_EXHAUSTED, grpc.StatusCode.CANCELLED):
            return cls(Code.RESOURCE_EXHAUSTED, f"{peer} has no room for this call. Try again shortly.")
        return unavailable(peer)


def quoted(text: str, limit: int = 80) -> str:
    """Quote a caller's text in a message, on one line and at a bounded length."""
    return json.dumps(text if len(text) <= limit else f"{text[:limit]}…", ensure_ascii=False)


def invalid(field: str, problem: str) -> RecalldError:
    """Refuse an argument. `field` is spelled as tools spell it, and `problem` goes on from it."""
    return RecalldError(Code.INVALID_ARGUMENT, f"`{field}` {problem}", field=field)


def too_large(field: str, limit: int, unit: str) -> RecalldError:
    message = f"`{field}` is over the limit of {limit:,} {unit}. Shorten or split it."
    return RecalldError(Code.TOO_LARGE, message, field=field, limit=limit)


def ambiguous(field: str, reference: str, ids: list[str]) -> RecalldError:
    return invalid(field, f"is ambiguous: {quoted(reference)} names {', '.join(ids[:10])}. Pass one of these ids.")


def not_found(kind: str, reference: str, finder: str) -> RecalldError:
    """Refuse a reference, and name the tool that finds the right one."""
    return RecalldError(Code.NOT_FOUND, f"There is no {kind} {quoted(reference)} here. Find it with {finder}.")


def unavailable(part: str) -> RecalldError:
    return RecalldError(Code.UNAVAILABLE, f"{part} cannot be reached. Try again shortly, or run `recalld status`.")


def too_slow(part: str) -> RecalldError:
    message = f"{part} did not answer in time. A write may still have been applied: check, then try again."
    return RecalldError(Code.DEADLINE_EXCEEDED, message)
