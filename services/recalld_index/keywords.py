"""Text to hashed terms, weighted for BM25. An identifier counts both whole and by its parts."""

import asyncio
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from importlib.resources import files
from itertools import chain, pairwise

from Stemmer import Stemmer

from recalld_core.text import VOWEL_MARKS, folded
from recalld_index.store import Terms

# Raise it with any change to the terms of a text: indexes are then rebuilt.
SCHEME = 4

# Scripts without spaces between words, and Korean, which joins its particles to them.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[{VOWEL_MARKS}])"
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|{_LETTER}+(?:(?:[./\\:@_-]{{1,2}}){_LETTER}+)*(?:\+\+|#(?!\w))?")
_PUNCTUATION = re.compile(r"""[][!"'(),;?{}`*“”«»¿¡。，、？！\u2019]|[.:]+(?!\S)""")
# Soft hyphens, and the vowel points that Hebrew is mostly written without.
_OPTIONAL_MARKS = re.compile("[\u00ad\u0591-\u05bd\u05bf-\u05c7]")
_ACRONYM = re.compile(r"([A-Z]{2,})s?")
_SEPARATOR = re.compile(r"[./\\:@_-]+")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_VERSION = re.compile(r"\d+(?:\.\d+)+")
_VERSION_MARK = re.compile(r"\b[vV](?=\d+\.\d)")
# A slice of text that ends between words, if there is a space within reach.
_SLICE = re.compile(r".{1,2000}\S{0,200}", re.DOTALL)
_LONGEST_CACHED = 40

# By the code points of their scripts. Other languages in Latin letters gain less from the English one.
_STEMMERS = [
    (range(0x0061, 0x0250), Stemmer("english", 0)),
    (range(0x0370, 0x0400), Stemmer("greek", 0)),
    (range(0x0400, 0x0500), Stemmer("russian", 0)),
    (range(0x0600, 0x0700), Stemmer("arabic", 0)),
    (range(0x0900, 0x0980), Stemmer("hindi", 0)),
]
_LISTED = re.sub("#.*", "", files(__package__).joinpath("stopwords.txt").read_text(encoding="utf-8"))
_STOPWORDS = frozenset(f"{_LISTED} {folded(_LISTED)}".split())

_SATURATION = 1.2
_LENGTH_WEIGHT = 0.5
_USUAL_LENGTH = 30
# A word in a long text counts as it would in a paragraph, so that all of the text stays findable.
_LONGEST_LENGTH = 120


async def record_terms(text: str) -> Terms:
    counts = await count_terms(text)
    length = min(counts.total(), _LONGEST_LENGTH) / _USUAL_LENGTH
    damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * length)
    return {term: count * (_SATURATION + 1) / (count + damping) for term, count in counts.items()}


async def count_terms(text: str) -> Counter[int]:
    """Works in slices on the event loop. A thread would hold the GIL, and other calls, for far longer at a time."""
    counts: Counter[int] = Counter()
    for piece in _SLICE.finditer(text):
        if piece.start():
            await asyncio.sleep(0)
        counts.update(chain.from_iterable(map(_hashes, piece[0].split())))
    return counts


def terms_of(word: str) -> Iterator[str]:
    """The terms of a run of characters without spaces."""
    for token in _TOKEN.finditer(_OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKC", word))):
        if run := token[1]:
            yield from map("".join, pairwise(run))
            yield from (character for character in run if len(run) == 1 or "\u3400" <= character <= "\u9fff")
            if len(run) == 2 and "\uac00" <= run[0] <= "\ud7af":
                yield run[0]  # It may be a noun of one syllable, with its particle.
        else:
            yield from _identifier_terms(token[0])


def name_terms(word: str) -> tuple[int, ...]:
    """The hashed terms of a word with a capital, which may be a name."""
    return _hashes(word) if word[0].isupper() else ()


def content_words(text: str) -> str:
    """The text without its stop words and punctuation."""
    return " ".join(word for word in _PUNCTUATION.sub(" ", text).split() if word.lower() not in _STOPWORDS)


def _identifier_terms(token: str) -> Iterator[str]:
    parts = [part for piece in _SEPARATOR.split(_VERSION_MARK.sub("", token)) for part in _HUMP.split(piece)]
    if len(parts) > 1:
        # Joined, so that `getUserById` meets `get_user_by_id`; but `2.10.1` must not meet `21.0.1`.
        yield from dict.fromkeys(_VERSION.findall(token) or [_stem("".join(parts))])
        if "/" in token and "." in (name := token.rpartition("/")[2]):
            yield _stem(_SEPARATOR.sub("", name))
    for part in parts:
        if acronym := _ACRONYM.fullmatch(part):
            # `IT` is no stop word, and the stemmer takes `PRs` for no plural.
            yield from dict.fromkeys([_stem(part), _stem(acronym[1])])
        elif folded(part) not in _STOPWORDS:
            yield _stem(part)


def _stem(word: str) -> str:
    # The English stemmer needs the accents gone, and the others need their letters as they are.
    word = folded(word) if word[0] < "\u0250" else word.casefold().replace("ё", "е")
    stemmer = next((stemmer for script, stemmer in _STEMMERS if word and ord(word[0]) in script), None)
    return folded(stemmer.stemWord(word) if stemmer else word)


def _hashes(word: str) -> tuple[int, ...]:
    return _hash_terms(word) if len(word) <= _LONGEST_CACHED else _hash_terms.__wrapped__(word)


@lru_cache(maxsize=16_384)
def _hash_terms(word: str) -> tuple[int, ...]:
    return tuple(zlib.crc32(term.encode()) for term in terms_of(word))
