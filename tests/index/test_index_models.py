import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

from recalld_core.settings import Settings
from recalld_index import conversion
from recalld_index.embedder import Embedder
from recalld_index.encoder import Encoder
from recalld_index.models import ModelError, prepare_model
from tests.index.tiny_model import plain_states, write_model

TEXTS = [
    "ok",
    "The staging database listens on port 6433.\nSee  src/db/pool.rs",
    "数据库每晚自动备份。Ключи меняем, ﬁn du déploiement 🚀",
]


def agreement(source, converted, pool):
    """The lowest cosine between the fused int8 vectors and those of the original tokenizer and weights."""
    weights = conversion.read_weights(source / "model.safetensors")
    config = json.loads((source / "config.json").read_bytes())
    tokenizer = Tokenizer.from_file(source / "tokenizer.json").compile()
    cosines = []
    with closing(Encoder(converted)) as encoder:
        for text in TEXTS:
            ids = tokenizer.encode(text).ids
            assert encoder.tokens(text) == ids[1:-1]
            plain = pool(plain_states(weights, config, ids))
            cosines.append(
                encoder.run(encoder.words_of(encoder.tokens(text)), two_cores=True) @ plain / np.linalg.norm(plain)
            )
    return min(cosines)


def test_the_default_model_agrees_with_a_plain_float_computation():
    settings = Settings()
    source = Path(snapshot_download(settings.model, allow_patterns=["*.json", "model.safetensors"]))
    assert agreement(source, prepare_model(settings.model, settings.cache), lambda states: states[0]) > 0.99


@pytest.mark.parametrize(("pooling", "pool"), [("cls_token", lambda s: s[0]), ("mean_tokens", lambda s: s.mean(0))])
def test_a_folder_is_pooled_as_it_says(tmp_path, pooling, pool):
    source = write_model(tmp_path / "model", pooling=pooling)
    assert agreement(source, prepare_model(str(source), tmp_path / "cache"), pool) > 0.998


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model_type": "t5"}, "its type is t5"),
        ({"pooling": "max_tokens"}, "max_tokens"),
        ({"hidden_act": "relu"}, "relu"),
    ],
)
def test_a_model_that_would_give_wrong_vectors_is_refused(tmp_path, options, cause):
    with pytest.raises(ModelError, match=cause):
        prepare_model(str(write_model(tmp_path / "model", **options)), tmp_path / "cache")


def test_a_missing_folder_or_file_is_named(tmp_path):
    with pytest.raises(ModelError, match="does not exist"):
        prepare_model(str(tmp_path / "model"), tmp_path)
    (write_model(tmp_path / "model") / "tokenizer.json").unlink()
    with pytest.raises(ModelError, match=r"has no tokenizer\.json"):
        prepare_model(str(tmp_path / "model"), tmp_path)


def test_a_failed_or_interrupted_start_is_finished_once_by_racing_ones(tmp_path):
    with mock.patch("huggingface_hub.snapshot_download", side_effect=OSError("no route")) as download:
        with pytest.raises(ModelError, match="no route"):
            prepare_model("team/tiny", tmp_path)
        download.side_effect = lambda *_, local_dir, **__: write_model(local_dir)
        with (
            mock.patch.object(conversion, "_sketches", side_effect=KeyboardInterrupt),
            pytest.raises(KeyboardInterrupt),
        ):
            prepare_model("team/tiny", tmp_path)
        download.reset_mock()
        with ThreadPoolExecutor() as pool:
            [folder] = set(pool.map(prepare_model, ["team/tiny"] * 4, [tmp_path] * 4))
    assert download.call_count == 1
    with closing(Encoder(folder)) as encoder:
        assert encoder.encode(encoder.tokens("ready")).shape == (32,)


def test_a_ready_model_needs_no_heavy_import(tmp_path):
    model = str(write_model(tmp_path / "model"))
    prepare_model(model, tmp_path)
    program = f"""
import pathlib, sys, recalld_index.models
recalld_index.models.prepare_model({model!r}, pathlib.Path({str(tmp_path)!r}))
print(*sys.modules)
"""
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "onnx", "huggingface_hub"} & set(imported)


async def test_a_query_is_embedded_while_a_document_is_held_up(tmp_path):
    encoder = Encoder(prepare_model(str(write_model(tmp_path / "model")), tmp_path))
    encode, release, passages = encoder.encode, threading.Event(), []

    def held_if_long(tokens, **options):
        if len(tokens) > 10:
            release.wait(60)
            passages.append(tokens)
        return encode(tokens, **options)

    encoder.encode = held_if_long
    text = "a long document " * 40 + "xyz"
    with closing(Embedder(encoder)) as embedder:
        document = asyncio.create_task(embedder.embed_in_bulk(text))
        await asyncio.sleep(0)
        assert len(await embedder.embed("query")) == 1
        assert not passages
        release.set()
        assert len(await document) == len(passages) > 1
    assert passages[-1][-3:] == encoder.tokens("xyz")
    assert max(map(len, passages)) <= encoder.max_tokens
