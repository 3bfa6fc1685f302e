"""Messages between the service and its own child, over a private socket pair."""

import pickle
import struct

LENGTH = struct.Struct("!I")


def frame(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(body)) + body
