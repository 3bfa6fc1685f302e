"""The recalld contract: gRPC stubs in `recalld.v1`, and the errors that they raise."""

VERSION = "0.1.0"
