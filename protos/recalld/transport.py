"""How gRPC connections to recalld are set up, by its clients and between its services."""

import json
from typing import Any

import grpc

from recalld import MAX_MESSAGE_BYTES

PROFILE_HEADER = "recalld-profile"
REQUEST_ID_HEADER = "recalld-request-id"
# The name under which the health service says that a process is alive, whatever its database does.
LIVENESS = "liveness"
# A service's own refusal is final. Without this, each hop would multiply the attempts of the next.
NO_RETRY_TRAILER = ("grpc-retry-pushback-ms", "-1")

# Errors carry their details in trailers.
MAX_METADATA_BYTES = 1 << 17
SIZE_OPTIONS: list[tuple[str, Any]] = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_metadata_size", MAX_METADATA_BYTES),
]

# Three quarters of a second in all: time to look up, and connect to, the replica that took a stopped one's place.
_RETRY_POLICY = {
    "maxAttempts": 5,
    "initialBackoff": "0.02s",
    "maxBackoff": "0.5s",
    "backoffMultiplier": 3,
    # A server that is stopping cancels the calls that it has not begun.
    "retryableStatusCodes": ["UNAVAILABLE", "CANCELLED"],
}
_SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "methodConfig": [{"name": [{}], "retryPolicy": _RETRY_POLICY}],
}
_CLIENT_OPTIONS = [
    *SIZE_OPTIONS,
    ("grpc.service_config", json.dumps(_SERVICE_CONFIG)),
    ("grpc.service_config_disable_resolution", 1),
    ("grpc.per_rpc_retry_buffer_size", MAX_MESSAGE_BYTES),
    ("grpc.dns_min_time_between_resolutions_ms", 100),
    # gRPC's own back-off grows to two minutes, long after a service is back. The longest pause here is shorter than
    # a call's retries, so a call that is made once the service is back reaches it.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 300),
    # Despite its name, this is how long a connection may take to open.
    ("grpc.min_reconnect_backoff_ms", 3000),
    # A frozen replica is dropped within four seconds, which leaves a call the time to try another.
    ("grpc.keepalive_time_ms", 2000),
    ("grpc.keepalive_timeout_ms", 2000),
    ("grpc.http2.ping_timeout_ms", 2000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.enable_http_proxy", 0),
]


def open_channel(target: str, credentials: grpc.ChannelCredentials | None = None) -> grpc.aio.Channel:
    """A channel that spreads calls over the target's addresses, and repeats a call whose server went away.

    So every call on it must be idempotent, or carry a request id.
    """
    if credentials:
        return grpc.aio.secure_channel(target, credentials, _CLIENT_OPTIONS)
    return grpc.aio.insecure_channel(target, _CLIENT_OPTIONS)
