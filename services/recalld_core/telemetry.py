"""Where calls are reported to tracing and metrics. With neither turned on, it does and imports nothing."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Literal

from recalld.errors import Code, RecalldError

OK = "OK"


@dataclass(slots=True)
class Observed:
    """All that is reported of a call. Nothing in it but the trace's headers comes from a user."""

    # An HTTP request, an RPC that is answered here, or one that is sent to another process.
    kind: Literal["http", "server", "client"]
    # The route or the RPC.
    name: str
    received_headers: Mapping[str, str | bytes] = field(default_factory=dict)
    headers_to_send: dict[str, str] = field(default_factory=dict)
    # Services poll each other with such calls, which would crowd out the traces of users' calls.
    internal: bool = False
    code: str = OK


Observer = Callable[[Observed], AbstractContextManager[None]]

observers: list[Observer] = []


def observe(call: Observed) -> AbstractContextManager[Observed]:
    return _observe(call) if observers else nullcontext(call)


@contextmanager
def _observe(call: Observed) -> Iterator[Observed]:
    with ExitStack() as stack:
        for observer in observers:
            stack.enter_context(observer(call))
        try:
            yield call
        except RecalldError as error:
            call.code = error.code
            raise
        except BaseException as error:
            call.code = Code.INTERNAL if isinstance(error, Exception) else "CANCELLED"
            raise
