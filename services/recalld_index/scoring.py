"""A candidate's score: its cosine, plus a few kinds of further evidence. Scores compare between queries."""

from collections.abc import Sequence

import numpy as np

from recalld_index.calibration import Scale
from recalld_index.candidates import DEPTH, Candidates
from recalld_index.context import Context
from recalld_index.lexicon import Bag, Bags, Floats, Lexicon, salience
from recalld_index.names import prominence
from recalld_index.store import Card

_KEYWORDS = 0.003
_SOFT_WORDS = 0.06
_SHARED_NAME = 0.08
_STATEMENT = 0.02
# The shares of what a related neighbour has more of.
_NEIGHBOURS_WORDS = 0.75
_NEIGHBOURS_MEANING = 0.6
# The share of a question's lead over other candidates that goes to the record after it.
_ANSWER = 0.3
# What a good hit's score has beyond its cosine.
_USUAL_EVIDENCE = 0.1

# A record's score, the record, and its cosine. They sort from the worst, and of equals the earlier, to the best.
Scored = tuple[float, Card, float]


def score(candidates: Candidates, scale: Scale, lexicon: Lexicon, bag: Bag, names: frozenset[int]) -> list[Scored]:
    scored = [(level := scale.level(cosine), card, level) for card, cosine in candidates.reserve]
    for card, keyword_score in candidates.by_terms:
        if not card.bag:
            scored.append((guess := _without_vectors(keyword_score), card, guess - _USUAL_EVIDENCE))
    if candidates.embedded:
        cards, found = zip(*candidates.embedded, strict=True)
        cosines = scale.level(np.array(found, np.float32))
        scores = _embedded(cards, cosines, candidates, lexicon, bag, names)
        scored += zip(scores.tolist(), cards, cosines.tolist(), strict=True)
    return scored


def _without_vectors(keyword_score: float) -> float:
    """From the score of an unrelated record up to that of a good hit."""
    return 0.55 + 0.35 * keyword_score / (keyword_score + 5)


def _embedded(
    cards: Sequence[Card], cosines: Floats, candidates: Candidates, lexicon: Lexicon, bag: Bag, names: frozenset[int]
) -> Floats:
    # A record outside a full list of keyword hits may have only just missed it.
    unlisted = candidates.by_terms[-1][1] if len(candidates.by_terms) == DEPTH else 0
    listed = {card.key: keyword_score for card, keyword_score in candidates.by_terms}
    keywords = np.array([listed.get(card.key, unlisted) for card in cards], np.float32)
    asks = np.array([card.asks for card in cards])
    bags = Bags.unpack([card.bag for card in cards])
    matches = lexicon.matches(bag, bags)
    weights = _token_weights(bag, matches)
    own = cosines + _KEYWORDS * keywords + matches @ weights

    context = Context(cards, bags, candidates.stride)
    gains = context.gain(np.column_stack([cosines, matches]))
    lead = np.maximum(own - np.sort(own)[-DEPTH:][0], 0)
    scores: Floats = own + _NEIGHBOURS_MEANING * gains[:, 0] + _NEIGHBOURS_WORDS * gains[:, 1:] @ weights
    scores += _ANSWER * context.from_previous(lead * asks) + _STATEMENT * ~asks
    if names:
        scores += _SHARED_NAME * np.array([prominence(names, card.names) for card in cards])
    return scores


def _token_weights(bag: Bag, matches: Floats) -> Floats:
    """A token that few candidates match tells them apart. Their sum grows only as the root of the query's length."""
    weights = salience(bag) * np.log1p(200 / (1 + (matches * matches).sum(axis=0)))
    scaled: Floats = weights * (_SOFT_WORDS / np.sqrt(max(weights.sum(), 4)))
    return scaled
