"""Record ids: the type, an underscore and twelve random characters."""

import hashlib
import re
import secrets

# Crockford's base 32, which leaves out the letters that are misread.
_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
_LENGTH = 12
_ID = re.compile(rf"([a-z]+)([{_ALPHABET}]{{{_LENGTH}}})")
_SEPARATORS = str.maketrans("", "", "-_")


def new_id(record_type: str) -> str:
    return _spelled(record_type, secrets.token_bytes(_LENGTH))


def derived_id(record_type: str, *parts: str) -> str:
    """An id that is the same whenever its parts are."""
    return _spelled(record_type, hashlib.blake2b("\0".join(parts).encode(), digest_size=_LENGTH).digest())


def _spelled(record_type: str, raw: bytes) -> str:
    return f"{record_type}_{''.join(_ALPHABET[byte % 32] for byte in raw)}"


def normal_id(reference: str) -> str:
    """Spell an id as it is stored, whatever its case and dashes. Other text comes back as it is."""
    match = _ID.fullmatch(reference.strip().lower().translate(_SEPARATORS)) if len(reference) < 64 else None
    return f"{match[1]}_{match[2]}" if match else reference


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text.replace("_", "", 1)))


def type_of(record_id: str) -> str:
    return record_id.partition("_")[0]
