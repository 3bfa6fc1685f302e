"""Limits that hold for every call. A field's own bounds are in its proto."""

# A 10 MiB document can grow sixfold as escaped JSON.
MAX_MESSAGE_BYTES = 64 << 20
MAX_RESULT_CHARACTERS = 40_000
MAX_JSON_DEPTH = 64
# A topic's or contact's summary is stale after this many changes.
STALE_AFTER_CHANGES = 3
