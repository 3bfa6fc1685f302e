import asyncio
import random
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recalld_index.keywords import count_terms, terms_of
from recalld_index.queries import parts_of
from tests.index.support import IGNORE_LOCAL_MODE, RULE, record

pytestmark = IGNORE_LOCAL_MODE

CHORES = ["watered the garden", "painted the fence", "repaired a bicycle", "baked bread", "sorted old photographs"]


def diary(count):
    return [f"Diary, week {n // 5}: {('Ana', 'Ben')[n % 2]} {CHORES[n % 5]} on day {n}." for n in range(count)]


@pytest.mark.parametrize("stride", [1, 20])
async def test_a_reply_is_found_through_the_question_before_it(index, stride):
    texts = diary(60)
    texts[30:32] = ["Diary, week 6: How long have you kept tortoises?", "Diary, week 6: About three years now."]
    await index.put(*(record(f"r{n}", text, position=n * stride) for n, text in enumerate(texts)))
    assert set(await index.search("since when has she had tortoises", limit=2)) == {"r30", "r31"}


async def test_an_unrelated_neighbour_gains_nothing(index):
    texts = {"port": "Staging listens on port 6433.", "cat": "The office cat is called Biscuit."}
    scores = []
    for gap in (1, 1000):
        await index.put(*(record(name, text, position=n * gap) for n, (name, text) in enumerate(texts.items())))
        scores.append(await index.matches("staging port"))
    assert scores[0] == scores[1]


async def test_a_name_that_most_records_share_does_not_drown_the_question(index):
    texts = [*diary(60), "Ana is allergic to shellfish and peanuts.", "Ben is allergic to shellfish and peanuts."]
    await index.put(*(record(f"r{n}", text, position=n * 100) for n, text in enumerate(texts)))
    assert (await index.search("What food must Ana avoid?"))[0] == "r60"
    assert (await index.search("What food must Ben avoid?"))[0] == "r61"


async def test_a_longer_page_starts_with_the_shorter_one(index):
    await index.put(*(record(f"r{n}", text, position=n) for n, text in enumerate(diary(120))))
    everything = await index.search("who mended the bike in week 3?", limit=500)
    assert len(set(everything)) == len(everything) == 120
    for limit in (1, 12, 25, 70):
        assert await index.search("who mended the bike in week 3?", limit=limit) == everything[:limit]


async def test_a_rule_that_differs_in_its_subject_is_not_refused(index):
    await index.put(record("tests", "Always update the tests before merging.", type=RULE))
    assert await index.similar("Always update the translations before merging.", RULE) == []
    assert await index.similar("Mets toujours les tests à jour avant de fusionner.", RULE) == ["tests"]


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("getUserById", "get_user_by_id"),
        ("getUserById()", "users"),
        ("src/db/pool.rs", "pool.rs"),
        ("v2.10.1,", "2.10.1"),
        ("ERR_POOL_4471", "4471"),
        ("(C++)", "c++"),
        ("Déploiements", "deploiement"),
        ("Ключи", "ключей"),
        ("数据库连接池超时", "连接"),
        ("使用Redis缓存", "redis"),
        ("ＡＰＩ", "api"),
        ("किताबें", "किताब"),
        ("IT", "IT"),
        ("DOS", "DOS"),
        ("PRs", "pr"),
        ("PRs", "prs"),
        ("앱이", "앱"),
        ("שָׁלוֹם", "שלום"),
        ("Daten\u00adbank", "Datenbank"),
    ],
)
def test_every_term_of_a_spelling_is_found_in_its_variant(written, asked):
    assert set() < set(terms_of(asked)) <= set(terms_of(written))


async def test_slicing_a_long_text_loses_no_word_and_lets_other_calls_run():
    words = [f"w{random.Random(n).getrandbits(n % 60 + 8)}" for n in range(5000)]
    counting = asyncio.create_task(count_terms(" ".join(words)))
    await asyncio.sleep(0)
    assert not counting.done()
    assert (await counting).total() == len(words)
    assert len(counting.result()) == len(set(words))


@given(st.lists(st.tuples(st.text(max_size=30), st.integers(1, 400)), max_size=6))
def test_any_query_has_a_few_short_parts(pieces):
    parts = parts_of("".join(text * count for text, count in pieces))
    assert 1 <= len(parts) <= 3
    assert all(len(part.meaning) <= 400 for part in parts)


@given(st.text(max_size=40))
async def test_any_text_has_no_more_terms_than_twice_its_letters(text):
    assert (await count_terms(text)).total() <= 2 * len(unicodedata.normalize("NFKC", text))
