"""A small BERT with random weights, and the plain float computation that the fused graph must agree with."""

import json
import math
import string

import numpy as np
from safetensors.numpy import save_file


def write_model(folder, *, size=32, seed=0, pooling="mean_tokens", **config):
    tokens = ["[UNK]", "[CLS]", "[SEP]", *string.ascii_lowercase, *(f"##{c}" for c in string.ascii_lowercase)]
    shapes = {"embeddings.word_embeddings": len(tokens), "embeddings.position_embeddings": 64}
    shapes = {name: (rows, size) for name, rows in (shapes | {"embeddings.token_type_embeddings": 2}).items()}
    shapes["embeddings.LayerNorm"] = (size,)
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            shapes[f"{layer}.attention.{name}"] = (size, size)
        shapes |= {f"{layer}.intermediate.dense": (2 * size, size), f"{layer}.output.dense": (size, 2 * size)}
        shapes |= {f"{layer}.attention.output.LayerNorm": (size,), f"{layer}.output.LayerNorm": (size,)}
    chance = np.random.default_rng(seed)
    weights = {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = chance.normal("Norm" in name, 0.15, shape).astype(np.float32)
        weights[f"{name}.bias"] = chance.normal(0, 0.1, shape[0]).astype(np.float32)

    wordpiece = {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    normalizer = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": True}
    sizes = {"hidden_size": size, "num_hidden_layers": 2, "num_attention_heads": 4, "layer_norm_eps": 1e-12}
    files = {
        "config.json": {"model_type": "bert"} | sizes | config,
        "1_Pooling/config.json": {f"pooling_mode_{pooling}": True},
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [],
            "normalizer": {"type": "BertNormalizer"} | normalizer,
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
            "model": {"type": "WordPiece", "vocab": {token: n for n, token in enumerate(tokens)}} | wordpiece,
        },
    }
    (folder / "1_Pooling").mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    save_file(weights, folder / "model.safetensors")
    return folder


def plain_states(weights, config, ids):
    """The last layer's state of each token, as the BERT paper defines it."""

    def read(name):
        return weights[name].astype(np.float32)

    def linear(values, name):
        return values @ read(f"{name}.weight").T + read(f"{name}.bias")

    def norm(values, name):
        standard = (values - values.mean(-1, keepdims=True)) / values.std(-1, keepdims=True)
        return standard * read(f"{name}.LayerNorm.weight") + read(f"{name}.LayerNorm.bias")

    states = weights["embeddings.word_embeddings.weight"][ids].astype(np.float32)
    states += read("embeddings.position_embeddings.weight")[0 if config["model_type"] == "bert" else 2 :][: len(ids)]
    states = norm(states + read("embeddings.token_type_embeddings.weight")[0], "embeddings")
    for layer in (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])):
        query, key, value = (
            linear(states, f"{layer}.attention.self.{name}").reshape(len(ids), config["num_attention_heads"], -1)
            for name in ("query", "key", "value")
        )
        attention = np.exp(np.einsum("ihd,jhd->hij", query, key, dtype=np.float64) / math.sqrt(query.shape[-1]))
        mixed = np.einsum("hij,jhd->ihd", attention / attention.sum(-1, keepdims=True), value).reshape(states.shape)
        states = norm(states + linear(mixed, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        hidden = linear(states, f"{layer}.intermediate.dense")
        hidden *= (1 + np.vectorize(math.erf)(hidden / math.sqrt(2))) / 2
        states = norm(states + linear(hidden, f"{layer}.output.dense"), f"{layer}.output")
    return states
