"""Embedding off the event loop, in two lanes, so that a prompt never waits behind a document."""

import asyncio
import math
from collections import OrderedDict
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor

from recalld_index.encoder import Encoder, Vector, cores
from recalld_index.second_core import SecondCore

# More than this in one call goes to the bulk lane, whoever waits for it.
QUICK_CHARACTERS = 2000

_PASSAGE_TOKENS = 256
_OVERLAP_TOKENS = 32
_REMEMBERED = 64


class Embedder:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._quick = ThreadPoolExecutor(min(max(cores() // 2, 1), 4), "embed")
        self._bulk = ThreadPoolExecutor(1, "embed-bulk")
        self._bulk_texts = 0
        self._second_core = SecondCore()
        self._recent: OrderedDict[str, asyncio.Future[list[Vector]]] = OrderedDict()

    def close(self) -> None:
        self._quick.shutdown(cancel_futures=True)
        self._bulk.shutdown(cancel_futures=True)
        self._encoder.close()

    def embed(self, text: str) -> Awaitable[list[Vector]]:
        """Start on a vector for each passage of a text. Calls for one text, at once or soon after, share the work."""
        work = self._recent.get(text)
        if work is None or (work.done() and (work.cancelled() or work.exception())):
            if len(text) > QUICK_CHARACTERS:
                work = asyncio.ensure_future(self.embed_in_bulk(text))
            else:
                # Read here: a thread would wait for the GIL again after each token's row.
                passages = [self._encoder.words_of(passage) for passage in self._passages(text)]
                work = asyncio.get_running_loop().run_in_executor(self._quick, self._embed_quickly, passages)
            self._recent[text] = work
            if len(self._recent) > _REMEMBERED:
                self._recent.popitem(last=False)
        return asyncio.shield(work)

    def _embed_quickly(self, passages: list[Vector]) -> list[Vector]:
        vectors = []
        for words in passages:
            with self._second_core.offer(tokens=words.shape[1], busy=self._bulk_texts > 0) as two_cores:
                vectors.append(self._encoder.run(words, two_cores=two_cores))
        return vectors

    async def embed_in_bulk(self, text: str) -> list[Vector]:
        """One passage at a time, so that callers take turns."""
        run = asyncio.get_running_loop().run_in_executor
        self._bulk_texts += 1
        try:
            passages = await run(self._bulk, self._passages, text)
            return [await run(self._bulk, self._encoder.encode, passage) for passage in passages]
        finally:
            self._bulk_texts -= 1

    def _passages(self, text: str) -> list[list[int]]:
        """Overlapping runs of tokens, of equal length, that cover the text."""
        tokens = self._encoder.tokens(text)
        longest = min(_PASSAGE_TOKENS, self._encoder.max_tokens)
        if len(tokens) <= longest:
            return [tokens]
        span = len(tokens) - _OVERLAP_TOKENS
        step = math.ceil(span / math.ceil(span / (longest - _OVERLAP_TOKENS)))
        return [tokens[start : start + step + _OVERLAP_TOKENS] for start in range(0, span, step)]
