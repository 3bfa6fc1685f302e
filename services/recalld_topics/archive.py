"""What an export holds of topics, actions, assets and runs, and how an import joins what is here."""

from typing import Any

from recalld.v1.actions_pb2 import AddEventRequest, LogActionRequest
from recalld.v1.assets_pb2 import AddAssetRequest
from recalld.v1.topics_pb2 import CreateTopicRequest
from recalld_core.messages import from_row
from recalld_core.queries import Queries
from recalld_core.text import caseless
from recalld_core.transfer.archive import Archive, Table
from recalld_core.validation import validate
from recalld_topics.asset_files import checked_columns
from recalld_topics.assets import MAX_SCOPE_BYTES
from recalld_topics.pieces import check_pageable
from recalld_topics.store import check_texts_fit

sql = Queries(__name__)

# A run and one of its steps share a result.
_ROOM_FOR_HALF = 15_000


def _check_action(row: dict[str, Any]) -> dict[str, Any]:
    check_texts_fit(row)
    return {}


def _check_asset(row: dict[str, Any]) -> dict[str, Any]:
    validate(from_row(AddAssetRequest, row))
    return checked_columns(row)


def _check_event(row: dict[str, Any]) -> dict[str, Any]:
    check_pageable("content", row["content"])
    return {}


ARCHIVE = Archive(
    tables=[
        Table(
            "topics",
            "topic",
            check=lambda row: {"title_key": caseless(row["title"])},
            tasks=["index"],
            written_by=CreateTopicRequest,
        ),
        Table("filings", parent=("topic_id", "topics"), grows=True, bookkeeping=True),
        Table("actions", "action", check=_check_action, tasks=["index"], written_by=LogActionRequest),
        Table(
            "events",
            "event",
            parent=("action_id", "actions"),
            grows=True,
            paged=["content"],
            check=_check_event,
            written_by=AddEventRequest,
        ),
        Table(
            "assets",
            "asset",
            same="old.profile_id IS NOT DISTINCT FROM new.profile_id"
            " AND (old.kind, old.name_key, old.body, old.files) = (new.kind, new.name_key, new.body, new.files)",
            paged=["body", "files"],
            check=_check_asset,
        ),
        Table("runs", "run", room=_ROOM_FOR_HALF),
        Table("run_steps", parent=("run_id", "runs"), room=_ROOM_FOR_HALF),
    ],
    left_out=["topic_sessions"],
    lock="assets",
    faults={f"The assets of its profile, or the global ones, would pass {MAX_SCOPE_BYTES >> 20} MiB.": sql.full_scopes},
    fault_values={"bytes": MAX_SCOPE_BYTES},
)
