import asyncio
import time


async def eventually(check, seconds=120):
    """Repeat an async check until it returns something true, and return that."""
    give_up = time.monotonic() + seconds
    while not (result := await check()):
        assert time.monotonic() < give_up, "The condition never came true."
        await asyncio.sleep(0.1)
    return result
