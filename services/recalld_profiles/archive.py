"""What an export holds of profiles, and how an import joins what is here."""

from typing import Any

from recalld.errors import invalid
from recalld.v1.kv_pb2 import SetValueRequest
from recalld.v1.place_pb2 import Place
from recalld.v1.profiles_pb2 import CreateProfileRequest
from recalld.v1.tags_pb2 import CreateTagRequest
from recalld_core.json_text import parse_json
from recalld_core.messages import from_row
from recalld_core.queries import Queries
from recalld_core.text import caseless
from recalld_core.transfer.archive import Archive, Table
from recalld_core.validation import validate
from recalld_profiles.kv import storable
from recalld_profiles.resolution import ROUTES_LOCK
from recalld_profiles.routing import named_dir

sql = Queries(__name__)


def _check_profile(row: dict[str, Any]) -> dict[str, str]:
    validate(CreateProfileRequest(name=row["name"]))
    if not row["name"].isprintable():
        raise invalid("name", "must be one line of printable characters.")
    return {"name_key": caseless(row["name"])}


def _check_route(row: dict[str, Any]) -> dict[str, str]:
    return {name: named_dir(row[name], Place())[0] for name in ("dir", "portable_dir")}


def _check_tag(row: dict[str, Any]) -> dict[str, str]:
    validate(from_row(CreateTagRequest, row))
    return {"name_key": caseless(row["name"])}


def _check_value(row: dict[str, Any]) -> dict[str, str]:
    validate(SetValueRequest(namespace=row["namespace"], key=row["key"], value=row["value"]))
    return {"value": storable("value", parse_json("value", row["value"]))}


ARCHIVE = Archive(
    tables=[
        Table(
            "profiles", "profile", in_profile="id = :scope", same="old.name_key = new.name_key", check=_check_profile
        ),
        Table("routes", check=_check_route),
        Table("chat_defaults", in_profile="false"),
        Table("tags", "tag", same="old.profile_id = new.profile_id AND old.name_key = new.name_key", check=_check_tag),
        Table("kv", paged=["value"], check=_check_value),
    ],
    left_out=["accounts", "keys", "apps", "grants", "access_tokens", "sign_ins", "session_profiles"],
    lock=ROUTES_LOCK,
    before=[sql.keep_namesakes_apart, sql.note_taken_routes],
)
