"""A candidate's score: its cosine, plus a few kinds of further evidence. Scores compare between queries."""

from collections.abc import Set

import numpy as np

from recalld_index.candidates import DEPTH, Candidates
from recalld_index.context import Context, writing_order
from recalld_index.lexicon import Bag, Bags, Floats, Lexicon, salience
from recalld_index.names import prominence

_KEYWORDS = 0.003
_SOFT_WORDS = 0.06
_SHARED_NAME = 0.08
_STATEMENT = 0.02
# The shares of what a related neighbour has more of.
_NEIGHBOURS_WORDS = 0.75
_NEIGHBOURS_MEANING = 0.6
# The share of a question's lead over other candidates that goes to the record after it.
_ANSWER = 0.3


def score(candidates: Candidates, lexicon: Lexicon, bag: Bag, names: Set[int]) -> dict[int, float]:
    waiting = candidates.keyword_scores.keys() - candidates.cosines.keys()
    scores = {key: _without_vectors(candidates.keyword_scores[key]) for key in waiting}
    if keys := sorted(candidates.cosines, key=lambda key: writing_order(candidates.payloads[key])):
        scores.update(zip(keys, _embedded(keys, candidates, lexicon, bag, names).tolist(), strict=True))
    return scores


def _without_vectors(keyword_score: float) -> float:
    """From the score of an unrelated record up to that of a good hit."""
    return 0.55 + 0.35 * keyword_score / (keyword_score + 5)


def _embedded(keys: list[int], candidates: Candidates, lexicon: Lexicon, bag: Bag, names: Set[int]) -> Floats:
    payloads = [candidates.payloads[key] for key in keys]
    # A record outside a full list of keyword hits may have only just missed it.
    unlisted = min(candidates.keyword_scores.values()) if len(candidates.keyword_scores) == DEPTH else 0
    cosines = np.array([candidates.cosines[key] for key in keys], np.float32)
    keywords = np.array([candidates.keyword_scores.get(key, unlisted) for key in keys], np.float32)
    asks = np.array([payload["asks"] for payload in payloads])
    bags = Bags.unpack([payload["bag"] for payload in payloads])
    matches = lexicon.matches(bag, bags)
    weights = _token_weights(bag, matches)
    own = cosines + _KEYWORDS * keywords + matches @ weights

    context = Context(payloads, bags, candidates.stride)
    gains = context.gain(np.column_stack([cosines, matches]))
    lead = np.maximum(own - np.sort(own)[-DEPTH:][0], 0)
    scores: Floats = own + _NEIGHBOURS_MEANING * gains[:, 0] + _NEIGHBOURS_WORDS * gains[:, 1:] @ weights
    scores += _ANSWER * context.from_previous(lead * asks) + _STATEMENT * ~asks
    if names:
        scores += _SHARED_NAME * np.array([prominence(names, payload["names"]) for payload in payloads])
    return scores


def _token_weights(bag: Bag, matches: Floats) -> Floats:
    """A token that few candidates match tells them apart. Their sum grows only as the root of the query's length."""
    weights = salience(bag) * np.log1p(200 / (1 + (matches * matches).sum(axis=0)))
    scaled: Floats = weights * (_SOFT_WORDS / np.sqrt(max(weights.sum(), 4)))
    return scaled
