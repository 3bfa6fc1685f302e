"""The log: lines of text or JSON, which never hold users' text or keys."""

import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

from recalld.errors import RecalldError
from recalld_core.settings import Settings

trace_id: ContextVar[str] = ContextVar("trace_id", default="")

# What a driver's error says of the schema. Its message and detail quote the row.
_SAFE_ATTRIBUTES = ("sqlstate", "table_name", "column_name", "constraint_name", "strerror")


def start_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=settings.log_format == "json"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("recalld_cli").setLevel(logging.INFO)


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": _message(record),
            "trace_id": trace_id.get(),
            "error": _describe(error) if error else "",
        }
        if self._as_json:
            return orjson.dumps({name: value for name, value in fields.items() if value}).decode()
        return " ".join(filter(None, fields.values()))


def _message(record: logging.LogRecord) -> str:
    if record.name.startswith(("recalld", "opentelemetry")):
        return record.getMessage()
    if record.name.startswith(("asyncio", "uvicorn")):
        # Their values come as arguments, or on later lines.
        return str(record.msg).partition("\n")[0].partition("(")[0]
    # Other libraries may quote a request anywhere, so only the place is given.
    return f"See {record.filename}, line {record.lineno}."


def _describe(error: BaseException) -> str:
    """The type and stack of an error and of its causes, without their messages."""
    lines: list[str] = []
    chain = [error]
    for link in chain:
        facts = [link.code] if isinstance(link, RecalldError) else [getattr(link, n, None) for n in _SAFE_ATTRIBUTES]
        lines.append(" ".join([type(link).__name__, *(str(fact) for fact in facts if fact)]))
        lines += [
            f"  {frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(link.__traceback__)
        ]
        members = link.exceptions if isinstance(link, BaseExceptionGroup) else ()
        chain += [cause for cause in (link.__cause__ or link.__context__, *members) if cause and cause not in chain]
    return "\n".join(lines)
