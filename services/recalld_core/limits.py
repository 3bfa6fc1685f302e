"""Limits that hold for every call. A field's own bounds are in its proto."""

import recalld

MAX_MESSAGE_BYTES = recalld.MAX_MESSAGE_BYTES
# How long calls in hand may go on once a listener has closed.
DRAIN_SECONDS = 10
MAX_RESULT_CHARACTERS = 40_000
MAX_JSON_DEPTH = 64
# A topic's or contact's summary is stale after this many changes.
STALE_AFTER_CHANGES = 3
