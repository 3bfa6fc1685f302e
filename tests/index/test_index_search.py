import asyncio
import random
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest

from recalld.v1.index_pb2 import RecordFilter
from recalld_index.encoder import Encoder
from tests.index.support import FACT, IGNORE_LOCAL_MODE, RULE, SECTION, record

pytestmark = IGNORE_LOCAL_MODE

FACTS = {
    "staging": "The staging database listens on port 6433.",
    "deploy": "We deploy on Fridays",
    "money": "Prices are stored as whole cents, never as floats.",
    "cat": "The office cat is called Biscuit.",
}
LOG = "".join(f"12:{n % 60:02}:07 INFO worker-{n % 9} finished job {n} in {n % 97} ms\n" for n in range(2200))[:99_000]
NOW = datetime.now(UTC)


@pytest.fixture
def encodings():
    with mock.patch.object(Encoder, "run", autospec=True, side_effect=Encoder.run) as spy:
        yield spy


@pytest.mark.parametrize("query", ["what is our pet's name?", "Wie heißt die Katze?", "办公室的猫叫什么名字"])
async def test_a_record_is_found_by_meaning_in_any_language(index, query):
    await index.put_texts(**FACTS)
    assert (await index.search(query))[0] == "cat"


async def test_words_of_other_scripts_come_first_among_english_facts(index):
    subjects = [
        "backups",
        "keys",
        "deployments",
        "databases",
        "invoices",
        "alerts",
        "releases",
        "logs",
        "tests",
        "VPNs",
    ]
    await index.put_texts(**{f"n{n}": f"Team {n // 10} reviews its {subjects[n % 10]} weekly" for n in range(200)})
    await index.put_texts(
        zh="数据库每晚自动备份", ru="Ключи меняем каждый квартал", fr="Le déploiement se fait le mardi"
    )
    assert [(await index.search(query))[0] for query in ("备份", "ключи", "deploiement")] == ["zh", "ru", "fr"]


async def test_identifiers_are_told_from_their_lookalikes(index):
    names = ["src/db/pool.rs", "src/pool/db.rs", "C++", "C#", "C", "v2.10.1", "v2.1.10", "getUserById", "getIdByUser"]
    await index.put_texts(**{name: f"The bug was in {name}, as usual." for name in names})
    for keywords_only in (True, False):
        assert [(await index.search(name, keywords_only=keywords_only))[0] for name in names] == names


async def test_a_caller_sees_its_own_profile_and_its_accounts_global_records(index):
    stranger = index.but(account="stranger")
    await index.put(*(record(name or "all", "Backups run nightly", profile_id=name) for name in ("shop", "bank", "")))
    await stranger.put(record("shop", "Backups run nightly"), record("theirs", "Backups run nightly", profile_id=""))
    await stranger.put(removed_ids=["shop", "all"])

    assert sorted(await index.search("backups")) == ["all", "shop"]
    assert sorted(await index.similar("Backups run nightly")) == ["all", "shop"]
    assert await index.but(profile="").search("backups") == ["all"]
    assert await stranger.search("backups") == ["theirs"]


async def test_another_profiles_words_leave_scores_alone(index):
    await index.put_texts(**FACTS)
    before = await index.matches("staging port")
    await index.put(*(record(f"n{n}", f"staging port {n}", profile_id="bank") for n in range(30)), keywords_only=True)
    assert await index.matches("staging port") == before


async def test_filters_select_what_a_plain_model_selects(index):
    chance = random.Random(1)
    records = [
        record(
            f"r{n}",
            f"Release note {n % 5}",
            type=chance.choice([FACT, RULE, SECTION]),
            labels=chance.sample("abcd", chance.randrange(4)),
            created_at=NOW - timedelta(days=chance.randrange(10)),
            expires_at=chance.choice([None, None, NOW - timedelta(seconds=1), NOW + timedelta(days=1)]),
            position=n,
        )
        for n in range(150)
    ]
    await index.put(*records)
    for _ in range(25):
        wanted = RecordFilter(
            types=chance.sample([FACT, RULE, SECTION], chance.randrange(3)),
            labels=chance.sample("abcd", chance.randrange(3)),
            any_labels=chance.sample("abcd", chance.randrange(3)),
            since=NOW - timedelta(days=chance.randrange(4, 12)),
            until=NOW - timedelta(days=chance.randrange(5)),
        )
        expected = {
            r.id
            for r in records
            if (not wanted.types or r.type in wanted.types)
            and set(wanted.labels) <= set(r.labels)
            and (not wanted.any_labels or set(wanted.any_labels) & set(r.labels))
            and wanted.since.ToDatetime() <= r.created_at.ToDatetime() <= wanted.until.ToDatetime()
            and (not r.HasField("expires_at") or r.expires_at.ToDatetime(UTC) > NOW)
        }
        assert set(await index.search("release", filter=wanted, limit=200)) == expected
        few = await index.search("release", filter=wanted, limit=3)
        assert len(few) == min(3, len(expected))
        assert set(few) <= expected


async def test_a_replaced_or_removed_record_leaves_no_trace(index):
    await index.put_texts(host="The staging host is heron", cat=FACTS["cat"])
    await index.put(record("host", "Invoices go out monthly"), removed_ids=["cat", "never-stored"])
    assert await index.search("heron biscuit", keywords_only=True) == []
    assert await index.similar("The staging host is heron") == []
    assert await index.search("bills") == ["host"]


async def test_an_unchanged_text_keeps_its_vectors_and_takes_new_labels(index, encodings):
    await index.put(record("cat", FACTS["cat"]), background=True)
    await index.put(record("cat", FACTS["cat"], labels=["old"]), background=True)
    await index.put(record("cat", FACTS["cat"], labels=["pets"]), keywords_only=True)
    assert encodings.call_count == 1
    assert await index.search("feline", filter=RecordFilter(labels=["pets"])) == ["cat"]
    assert await index.search("feline", filter=RecordFilter(labels=["old"])) == []


async def test_a_record_is_found_by_keyword_until_it_is_embedded(index, encodings):
    await index.put(record("note", FACTS["money"]), background=True)
    await index.put(record("note", FACTS["cat"]), keywords_only=True)
    assert encodings.call_count == 1
    assert await index.search("biscuit") == ["note"]
    assert await index.search("feline") == []
    await index.put(record("note", FACTS["cat"]))
    assert await index.search("feline") == ["note"]


async def test_a_text_that_is_checked_and_stored_at_once_is_embedded_once(index, encodings):
    text = f"Account {index.account} pays yearly"
    await asyncio.gather(index.similar(text), index.put(record("new", text)))
    assert encodings.call_count == 1


async def test_the_end_of_a_long_text_is_found_by_keyword_and_by_meaning(index):
    ending = "The lighthouse keeper feeds herring to the puffins at dawn. Seabirds nest on the cliffs below him. " * 6
    await index.put_texts(**FACTS, long=LOG[:7000] + ending)
    assert await index.search("puffin", keywords_only=True) == ["long"]
    assert (await index.search("Wer füttert die Seevögel am Leuchtturm?"))[0] == "long"


@pytest.mark.parametrize("layout", ["{log}\n{question}", "{question}\n{log}"])
async def test_a_question_beside_a_long_log_counts_at_a_bounded_cost(index, encodings, layout):
    await index.put_texts(**FACTS)
    encodings.reset_mock()
    assert "money" in (await index.search(layout.format(log=LOG, question="How do we store prices?")))[:1]
    assert sum(len(call.args[1]) for call in encodings.call_args_list) < 600


@pytest.mark.parametrize("query", ["", " ", "?!", "the", "\0", "🚀", "<s></s>", "x" * 100_000, "备" * 100_000], ids=len)
async def test_odd_texts_are_stored_and_searched(index, query):
    await index.put(record("odd", query[:3000]))
    assert await index.search(query + ".") == ["odd"]
    assert set(await index.search(query, keywords_only=True)) <= {"odd"}


async def test_a_prompt_gets_only_records_that_bear_on_it(index):
    await index.put_texts(**FACTS)
    assert await index.search("which port does staging use?", relevant_only=True) == ["staging"]
    for prompt in ("thanks", "go on", "", "what about that?", "explain merge sort"):
        assert await index.search(prompt, relevant_only=True) == []


@pytest.mark.parametrize("record_type", [FACT, RULE])
async def test_a_contradiction_is_similar_and_another_subject_is_not(index, record_type):
    await index.put(*(record(name, text, type=record_type) for name, text in FACTS.items()))
    assert await index.similar("We never deploy on Fridays", record_type) == ["deploy"]
    assert await index.similar("We never deploy on Fridays", SECTION) == []
    assert await index.similar("Lunch is at noon", record_type) == []


async def test_a_reset_empties_the_index_and_starts_a_generation(index):
    await index.put_texts(**FACTS)
    before = await index.generation()
    after = (await index.call("ResetIndex")).generation
    assert before != after == await index.generation()
    assert await index.search("staging") == []
