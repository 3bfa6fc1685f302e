"""What an export holds of the graph."""

from typing import Any

from recalld.v1.recall_pb2 import LinkRequest
from recalld_core.messages import from_row
from recalld_core.transfer.archive import Archive, Table
from recalld_core.validation import validate
from recalld_recall.graph import checked_link_type


def _check_link(row: dict[str, Any]) -> dict[str, str]:
    validate(from_row(LinkRequest, {"from": row["from_id"], "to": row["to_id"], "type": row["type"]}))
    return {"type": checked_link_type("type", row["type"])}


ARCHIVE = Archive(tables=[Table("links", check=_check_link)])
