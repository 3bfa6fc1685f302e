"""Hold a file's rows to the limits that the tools have for the same texts."""

from typing import Any

from google.protobuf.message import Message

from recalld.errors import too_large
from recalld_core.contract import bounds
from recalld_core.redaction import MASK
from recalld_core.validation import check_room


def check_sizes(request: type[Message], row: dict[str, Any]) -> None:
    fields: Any = request.DESCRIPTOR.fields_by_name
    for name, value in row.items():
        field = fields.get("tags" if name == "tag_ids" else name)
        if field is None:
            continue
        rules = bounds(field)
        if isinstance(value, str):
            _check_text(name, value, rules.string)
        elif isinstance(value, list):
            if 0 < rules.repeated.max_items < len(value):
                raise too_large(name, rules.repeated.max_items, "items")
            for text in value:
                _check_text(name, text, rules.repeated.items.string)


def _check_text(name: str, text: str, rules: Any) -> None:
    # Masking may have taken a stored text past its limit.
    unmasked = MASK.sub("", text)
    if 0 < rules.max_len < len(unmasked):
        raise too_large(name, rules.max_len, "characters")
    if 0 < rules.max_bytes < len(unmasked.encode()):
        raise too_large(name, rules.max_bytes, "bytes")
    if rules.max_len:
        check_room(name, text, rules.max_len)
