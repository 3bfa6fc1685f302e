"""Parse documents without holding up other calls.

The parser is pure Python. On a thread it would take the GIL for 5 ms at each of the event loop's
turns, so all but a short text goes to a process, which also gives its memory back when it ends.
"""

import asyncio
import io
import subprocess
import sys

import orjson

from recalld.errors import too_large, too_slow
from recalld_core.deadlines import time_left
from recalld_knowledge import sections
from recalld_knowledge.sections import MAX_SECTIONS, Section, Summary

# The parser keeps over 100 bytes for each line.
MAX_LINES = 1_000_000
# These take about as long as one of those turns of the GIL; a process takes twenty times that to start.
_SHORT_CHARACTERS = 16_000
_SHORT_LINES = 400
_PROCESSES = 2
_ROWS_PER_TURN = 500


class Parser:
    def __init__(self) -> None:
        self._processes = asyncio.Semaphore(_PROCESSES)

    async def parse(self, content: str) -> tuple[Summary, list[Section]]:
        lines = max(content.count("\n"), content.count("\r"))
        if lines > MAX_LINES:
            raise too_large("content", MAX_LINES, "lines")
        if len(content) <= _SHORT_CHARACTERS and lines <= _SHORT_LINES:
            return await asyncio.to_thread(sections.prepare, content)
        async with self._processes:
            rows = io.BytesIO(await asyncio.to_thread(_in_process, content))
        summary = Summary(*orjson.loads(next(rows)))
        if summary.chunk_count > MAX_SECTIONS:
            raise too_large("content", MAX_SECTIONS, "sections")
        found = []
        for row in rows:
            found.append(Section(*orjson.loads(row)))
            if len(found) % _ROWS_PER_TURN == 0:
                await asyncio.sleep(0)
        return summary, found


def _in_process(content: str) -> bytes:
    command = [sys.executable, "-P", "-m", sections.__name__]
    try:
        return subprocess.check_output(command, input=content.encode(), timeout=time_left())
    except subprocess.TimeoutExpired:
        raise too_slow("The Markdown parser") from None
