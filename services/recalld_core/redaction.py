"""Mask unmistakable credentials before a text is stored."""

import re
from collections.abc import Iterable

import re2

# What `redact` leaves in a credential's place. Postgres reads the pattern too.
MASK = re.compile(r"\[redacted \w{1,40}\]")

# Each needs a vendor's prefix or a fixed frame, so hashes, UUIDs and prose never match.
_SECRETS = {
    "private_key": (
        r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|[A-Za-z-]+: [^\n]*\n)*[A-Za-z0-9+/]{16}"
        # Up to the closing line or, in a key that was cut short, to the last line of base64.
        r"(?:(?:[A-Za-z0-9+/=\s]|\\[rn])*-----END [A-Z ]*PRIVATE KEY(?: BLOCK)?-----"
        r"|[A-Za-z0-9+/=]*(?:(?:\s|\\[rn])+[A-Za-z0-9+/=]{40,})*)"
    ),
    "anthropic_key": r"\bsk-ant-[a-z]+\d*-[\w-]{20,}",
    "openai_key": r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{32,})",
    "github_token": r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})",
    "gitlab_token": r"\bgl(?:pat|dt|rt|ptt)-[\w-]{20,}",
    "aws_access_key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "google_key": r"\b(?:AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w-]{40,})",
    "slack_token": r"\b(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{10,}",
    "slack_webhook": r"https://hooks\.slack\.com/services/T[A-Z0-9]+/B[A-Z0-9]+/[A-Za-z0-9]{20,}",
    "stripe_key": r"\b(?:[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,})",
    "npm_token": r"\bnpm_[A-Za-z0-9]{36,}",
    "pypi_token": r"\bpypi-AgE[\w-]{40,}",
    "hugging_face_token": r"\bhf_[A-Za-z0-9]{34,}",
    "sendgrid_key": r"\bSG\.[\w-]{22}\.[\w-]{43}",
    "digitalocean_token": r"\bdo[opr]_v1_[a-f0-9]{64}",
    "vault_token": r"\bhv[sb]\.[\w-]{24,}",
    "recalld_key": r"\brecalld_[A-Za-z0-9]{40,}",
    "jwt": r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16,}",
}
# In logs a word also starts after an escaped line end, a colour code or a percent escape.
_WORD_START = r"(?:\b|\\[nrt]|\[[0-9;]*m|%[0-9A-Fa-f]{2})"


def _captured(pattern: str) -> str:
    secret = pattern.removeprefix(r"\b")
    return f"({secret})" if secret == pattern else f"{_WORD_START}({secret})"


# RE2 takes linear time, whatever a 10 MiB document holds.
_ANY_SECRET = re2.compile("|".join(map(_captured, _SECRETS.values())).encode())
_KINDS = list(_SECRETS)
_URL_WITH_PASSWORD = re2.compile(
    # Markup, or the punctuation of a script without spaces, may follow a host directly. No user's name holds it.
    rb"([a-z]{0,10})://([^\s/:\[\]\"'<>`|,?(\x{3000}-\x{303f}\x{ff00}-\x{ffef}]*)"
    # Up to the last @ before the host, since people leave one in a password unescaped.
    rb":([^\s/\"'`]+)@([\pL\w\[${<%/])"
)
_PLACEHOLDER = re.compile(r"\$\{?[A-Z_]\w*\}?|\$[{(].*|<.*>|\{.*\}|%.*%|%s|\*+|x{3,}|\.{3}|…")
# After a host's colon: a port, and then markup, a query or East Asian prose with an address in it.
_PORT_THEN_MORE = re.compile(r"(?:22|80|443|\d{4,5})(?:[,;)\]<|\\]|\?.*=)|\d{0,5}[\u2e80-\uffff]")
_PORT_OF_A_PAGE = re.compile(r"\d{1,5}[?#]")


def redact(text: str) -> tuple[str, list[str]]:
    """The text with each credential replaced by `[redacted KIND]`, and the kinds that were found."""
    kinds: dict[str, None] = {}

    def mask(kind: str) -> bytes:
        kinds[kind] = None
        return f"[redacted {kind}]".encode()

    def mask_secret(match: "re.Match[bytes]") -> bytes:
        group = match.lastindex or 0
        return match[0].removesuffix(match[group]) + mask(_KINDS[group - 1])

    def mask_password(match: "re.Match[bytes]") -> bytes:
        scheme, user, password, host = match.groups()
        if not _is_password(scheme.decode(), user.decode(), password.decode()):
            return match[0]
        return b"%b://%b:%b@%b" % (scheme, user, mask("url_password"), host)

    # Apart, so that a token is found in any part of a URL too.
    masked: bytes = _ANY_SECRET.sub(mask_secret, text.encode())
    if b"://" in masked:
        masked = _URL_WITH_PASSWORD.sub(mask_password, masked)
    return masked.decode() if kinds else text, list(kinds)


def _is_password(scheme: str, user: str, text: str) -> bool:
    # `docker://node:20@sha256:…` and `ssh://git@host:repo@v1` name versions.
    if scheme in ("docker", "oci") or user.startswith("git@"):
        return False
    is_port = _PORT_THEN_MORE.match(text) or (scheme in ("http", "https") and _PORT_OF_A_PAGE.match(text))
    return not (is_port or _PLACEHOLDER.fullmatch(text))


def redact_all(texts: Iterable[str]) -> tuple[list[str], list[str]]:
    results = [redact(text) for text in texts]
    return [text for text, _ in results], list(dict.fromkeys(kind for _, kinds in results for kind in kinds))
