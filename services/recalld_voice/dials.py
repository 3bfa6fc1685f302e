"""The six dials: how their values are spelled, and when a register's match a message's."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from operator import itemgetter
from typing import Any, NamedTuple

from recalld.errors import invalid
from recalld.v1.contacts_pb2 import FindContactRequest
from recalld.v1.registers_pb2 import AddRegisterRequest, VoiceRegister
from recalld_core.contract import limit_of, traits
from recalld_core.database import Row
from recalld_core.peers import Peers
from recalld_core.text import caseless
from recalld_core.validation import caseless_within
from recalld_voice.naming import as_slug

# As requests name them.
DIALS = ("direction", "audience", "act", "language", "situation", "model")

_DIRECTIONS = traits(VoiceRegister.DESCRIPTOR.fields_by_name["direction"]).numbers
_MODEL_LENGTH = limit_of(AddRegisterRequest, "model")
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}(-[a-z0-9]{1,8})*")


class Dials(NamedTuple):
    """Empty means any in a register, and not stated in a message."""

    direction: str = ""
    audience_id: str = ""
    act: str = ""
    language: str = ""
    situation: str = ""
    model: str = ""

    @classmethod
    def of(cls, register: Row) -> "Dials":
        return cls._make(_dials_in(register))

    @property
    def how_many_set(self) -> int:
        return len(self) - self.count("")

    def cover(self, message: "Dials") -> bool:
        return (
            self.direction in ("", message.direction)
            and self.audience_id in ("", message.audience_id)
            and _slug_key(self.act) in ("", _slug_key(message.act))
            and _slug_key(self.situation) in ("", _slug_key(message.situation))
            and (not self.language or f"{message.language}-".startswith(f"{self.language}-"))
            and (not self.model or _is_model(message.model, self.model))
        )


_dials_in = itemgetter(*Dials._fields)


async def read_dials(peers: Peers, given: Mapping[str, Any]) -> dict[str, str]:
    """The dials among a request's values, as fields of Dials."""
    values = {name: caseless(given[name] or "") for name in DIALS if name in given}
    if values.get("direction"):
        values["direction"] = _slug_key(values["direction"])
        if values["direction"] not in _DIRECTIONS:
            raise invalid("direction", f"must be one of: {', '.join(_DIRECTIONS)}.")
    if values.get("language"):
        values["language"] = values["language"].replace("_", "-")
        if not _LANGUAGE_TAG.fullmatch(values["language"]):
            raise invalid("language", "must be a language tag, such as fr or pt-br.")
    for name in values.keys() & {"act", "situation"}:
        values[name] = as_slug(name, values[name].replace(" ", "_"))
    if "model" in values:
        values["model"] = caseless_within("model", values["model"], _MODEL_LENGTH)
    if "audience" in values:
        values["audience_id"] = await _contact_id(peers, given["audience"]) if values.pop("audience") else ""
    return values


async def _contact_id(peers: Peers, reference: str) -> str:
    return (await peers.memory.FindContact(FindContactRequest(reference=reference))).contact.id


def _slug_key(slug: str) -> str:
    return slug.replace("-", "_").replace(" ", "_")


def _is_model(model: str, pattern: str) -> bool:
    # A name such as `opus[1m]` is not a glob that matches itself.
    return model == pattern or fnmatchcase(model, pattern)
