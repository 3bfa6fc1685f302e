"""The tags and topics that a record gathers from repeats and merges. It must still fit in a result."""

from collections.abc import Sequence

from recalld.errors import Code, RecalldError
from recalld.v1.memory_pb2 import AddFactRequest
from recalld_core.contract import limit_of

_MOST = {"tags": limit_of(AddFactRequest, "tags"), "topicId": 200}


def gathered(record_id: str, field: str, held: Sequence[str], more: Sequence[str], *, editor: str) -> list[str]:
    """Both lists as one. `editor` is the tool that can give the record fewer."""
    labels = list(dict.fromkeys([*held, *more]))
    if len(labels) > max(_MOST[field], len(held)):
        message = f"{record_id} would have over {_MOST[field]} in `{field}`. Give it fewer with {editor}."
        raise RecalldError(Code.TOO_LARGE, message, field=field, limit=_MOST[field])
    return labels
