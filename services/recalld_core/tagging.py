"""Records hold tag ids, so that a rename shows everywhere at once. These calls translate."""

from collections.abc import Iterable, Sequence

from recalld.v1.tags_pb2 import IdentifyTagsRequest, NameTagsRequest
from recalld_core.database import Row
from recalld_core.peers import Peers
from recalld_core.redaction import redact_all

# No record has it, so a filter on an unknown tag matches nothing.
_UNKNOWN = "tag_unknown"


async def register_tags(peers: Peers, names: Sequence[str]) -> list[str]:
    """The ids to store on a record. Check the rest of the call first: a refused call registers nothing."""
    return await _identify(peers, names, register=True)


async def tag_filter(peers: Peers, names: Sequence[str]) -> list[str]:
    """The ids that a record must all have."""
    return await _identify(peers, names, register=False)


async def tag_names(peers: Peers, rows: Sequence[Row]) -> list[list[str]]:
    """The names for each row's `tag_ids`, without tags that were deleted."""
    ids = {tag_id for row in rows for tag_id in row["tag_ids"]}
    names = dict((await peers.profiles.NameTags(NameTagsRequest(ids=ids))).names) if ids else {}
    return [[names[tag_id] for tag_id in row["tag_ids"] if tag_id in names] for row in rows]


async def _identify(peers: Peers, names: Iterable[str], *, register: bool) -> list[str]:
    request = IdentifyTagsRequest(tags=redact_all(names)[0], register=register)
    ids = (await peers.profiles.IdentifyTags(request)).ids if request.tags else ()
    return list(dict.fromkeys(tag_id or _UNKNOWN for tag_id in ids))
