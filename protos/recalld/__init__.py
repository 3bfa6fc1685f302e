"""The recalld contract: gRPC stubs in `recalld.v1`, the errors that they raise, and `recalld.client`."""

VERSION = "0.1.0"

# A 10 MiB document can grow sixfold as escaped JSON.
MAX_MESSAGE_BYTES = 64 << 20
