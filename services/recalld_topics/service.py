"""Put the topics service together."""

from recalld_core.runtime import Runtime


async def start(runtime: Runtime) -> None:
    """This service has no calls yet."""
