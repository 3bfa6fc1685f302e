"""Turn a BERT-family model's weights into an int8 graph of ONNX Runtime's fused operators."""

import base64
import io
import json
import os
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import safetensors
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper
from sentencepiece import sentencepiece_model_pb2
from tokenizers import Tokenizer

from recalld_index.models import GRAPH, SHAPE, SKETCHES, TOKENIZER, WORDS

Weights = dict[str, NDArray[Any]]

_FAMILIES = ("bert", "roberta", "xlm-roberta")
_NUMBER_TYPES = {"F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16}
_FUSED = "com.microsoft"
# Seven bits: with eight, AVX2's sum of two byte products can overflow.
_LARGEST_WEIGHT = 63
_SKETCH_DIMENSIONS = 96


def convert(source: Path, target: Path) -> None:
    config = _read_json(source / "config.json")
    _require_supported(config)
    weights = read_weights(source / "model.safetensors")
    # RoBERTa's positions start after its padding token's.
    first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    positions = weights["embeddings.position_embeddings.weight"][first_position:].astype(np.float32)
    positions += weights["embeddings.token_type_embeddings.weight"][0].astype(np.float32)
    graph = _Graph(config, weights).encoder(positions, first_token=_pools_first_token(source))

    trained_length = _read_json(source / "sentence_bert_config.json").get("max_seq_length") or len(positions)
    pieces = _sentencepiece_model(_read_json(source / "tokenizer.json"))
    shape = {
        "dimensions": config["hidden_size"],
        "max_tokens": min(trained_length, len(positions)),
        "sentencepiece": bool(pieces),
        "framing": Tokenizer.from_file(source / "tokenizer.json").compile().encode("", padding=None).ids,
    }
    _write(target / TOKENIZER, pieces or (source / "tokenizer.json").read_bytes())
    _write(target / GRAPH, graph.SerializeToString())
    _write(target / WORDS, weights["embeddings.word_embeddings.weight"].astype(np.float16).data)
    _write(target / SKETCHES, _sketches(weights["embeddings.word_embeddings.weight"]))
    _write(target / SHAPE, json.dumps(shape).encode())


def read_weights(path: Path) -> Weights:
    return {
        name.removeprefix("bert.").removeprefix("roberta."): np.frombuffer(
            tensor["data"], _NUMBER_TYPES[tensor["dtype"]]
        ).reshape(tensor["shape"])
        for name, tensor in safetensors.deserialize(path.read_bytes())  # type: ignore[no-untyped-call]
        if tensor["dtype"] in _NUMBER_TYPES
    }


def _sketches(words: NDArray[Any]) -> bytes:
    """A NumPy file with each token's vector in a few bytes: centred, on the main axes, and of length 127."""
    sample = words[:: max(len(words) // 25_000, 1)].astype(np.float32)
    centre = sample.mean(axis=0)
    axes = np.linalg.eigh(np.cov(_unit(sample - centre).T))[1][:, -_SKETCH_DIMENSIONS:].astype(np.float32)
    parts = (_unit((part.astype(np.float32) - centre) @ axes) for part in np.array_split(words, 16))
    file = io.BytesIO()
    np.save(file, np.concatenate([np.round(part * 127).astype(np.int8) for part in parts]))
    return file.getvalue()


def _unit(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    unit: NDArray[np.float32] = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return unit


def _sentencepiece_model(tokenizer: dict[str, Any]) -> bytes | None:
    """The same tokenizer for SentencePiece, if it began there. XLM-RoBERTa's then takes 57 MiB instead of 295."""
    normalizer = tokenizer["normalizer"] or {"normalizers": []}
    steps = {step["type"]: step for step in normalizer.get("normalizers", [normalizer])}
    if "unk_id" not in tokenizer["model"] or steps.keys() - {"Replace", "Strip"} != {"Precompiled"}:
        return None
    model = sentencepiece_model_pb2.ModelProto()  # type: ignore[attr-defined]
    model.normalizer_spec.precompiled_charsmap = base64.b64decode(steps["Precompiled"]["precompiled_charsmap"])
    special = {token["content"] for token in tokenizer["added_tokens"]}
    for piece, score in tokenizer["model"]["vocab"]:
        model.pieces.add(piece=piece, score=score, type="CONTROL" if piece in special else "NORMAL")
    model.pieces[tokenizer["model"]["unk_id"]].type = model.SentencePiece.UNKNOWN
    return bytes(model.SerializeToString())


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _write(path: Path, content: bytes | memoryview) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _require_supported(config: dict[str, Any]) -> None:
    if config.get("model_type") not in _FAMILIES:
        raise ValueError(f"its type is {config.get('model_type')}")
    for name, supported in (("hidden_act", "gelu"), ("position_embedding_type", "absolute")):
        if config.get(name, supported) != supported:
            raise ValueError(f"its {name} is {config[name]}, not {supported}")


def _pools_first_token(source: Path) -> bool:
    """Whether a text's vector is its first token's. Otherwise it is the mean of all."""
    if any(module["type"].endswith("Dense") for module in _read_json(source / "modules.json")):
        raise ValueError("it has a dense layer after pooling")
    pooling = _read_json(source / "1_Pooling/config.json")
    modes = [value if name == "pooling_mode" else name for name, value in pooling.items() if "mode" in name and value]
    if modes in (["cls"], ["pooling_mode_cls_token"]):
        return True
    if modes in ([], ["mean"], ["pooling_mode_mean_tokens"]):
        return False
    raise ValueError(f"it pools by {modes}, not by the first token or the mean")


class _Graph:
    """Builds the graph. Each method adds nodes, and returns the name of their result."""

    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        self._config = config
        self._weights = weights
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def encoder(self, positions: NDArray[np.float32], *, first_token: bool) -> ModelProto:
        """From one text's word vectors to its pooled vector."""
        length = self._node("Shape", "words", start=1, end=2)
        states = self._add_and_norm("words", self._first(self._constant(positions[None]), length), "embeddings")
        layers = self._config["num_hidden_layers"]
        for number in range(layers):
            states = self._layer(states, f"encoder.layer.{number}", first_token and number == layers - 1)
        pooled = self._node("ReduceMean", states, axes=[0, 1], keepdims=0)

        size = self._config["hidden_size"]
        inputs = [helper.make_tensor_value_info("words", TensorProto.FLOAT, [1, "tokens", size])]
        outputs = [helper.make_tensor_value_info(pooled, TensorProto.FLOAT, [size])]
        graph = helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants)
        operator_sets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=operator_sets, ir_version=8)

    def _layer(self, states: str, name: str, first_token_only: bool) -> str:
        if first_token_only:
            wanted = self._first(states, self._constant(np.array([1])))
            attended = self._attention_of(wanted, states, f"{name}.attention.self")
        else:
            wanted, attended = states, self._attention(states, f"{name}.attention.self")
        states = self._residual(attended, wanted, f"{name}.attention.output")
        # That norm stretches a few channels tenfold. Rounded to one scale with them, the rest would lose their detail.
        gains = np.abs(self._floats(f"{name}.attention.output.LayerNorm.weight"))
        stretch = np.maximum(gains / np.median(gains), 1)
        evened = self._node("Mul", states, self._constant(1 / stretch))
        hidden = self._node("FastGelu", self._linear(evened, f"{name}.intermediate.dense", stretch), domain=_FUSED)
        return self._residual(hidden, states, f"{name}.output")

    def _residual(self, values: str, skipped: str, name: str) -> str:
        return self._add_and_norm(self._linear(values, f"{name}.dense"), skipped, name)

    def _attention(self, states: str, name: str) -> str:
        """One operator, which shares its work between threads far better than the four of `_attention_of`."""
        matrix, bias = (
            np.concatenate([self._floats(f"{name}.{role}.{part}") for role in ("query", "key", "value")])
            for part in ("weight", "bias")
        )
        whole, scales = self._rounded(matrix)
        rounded = [f"{states}.{part}" for part in ("bytes", "scale", "zero")]
        self._nodes.append(helper.make_node("DynamicQuantizeLinear", [states], rounded))
        inputs = (rounded[0], whole, self._constant(bias), rounded[1], scales, "", rounded[2])
        return self._node("QAttention", *inputs, domain=_FUSED, num_heads=self._config["num_attention_heads"])

    def _attention_of(self, wanted: str, states: str, name: str) -> str:
        roles = {"query": wanted, "key": states, "value": states}
        inputs = [self._linear(values, f"{name}.{role}") for role, values in roles.items()]
        return self._node("MultiHeadAttention", *inputs, domain=_FUSED, num_heads=self._config["num_attention_heads"])

    def _linear(self, values: str, name: str, input_scales: NDArray[np.float32] | float = 1.0) -> str:
        whole, scales = self._rounded(self._floats(f"{name}.weight") * input_scales)
        bias = self._constant(self._floats(f"{name}.bias"))
        return self._node("DynamicQuantizeMatMul", values, whole, scales, "", bias, domain=_FUSED)

    def _rounded(self, weights: NDArray[Any]) -> tuple[str, str]:
        """Whole numbers with a column for each output, and each column's scale."""
        scales = np.maximum(np.abs(weights).max(axis=1), 1e-12) / _LARGEST_WEIGHT
        return self._constant(np.round(weights.T / scales).astype(np.int8)), self._constant(scales)

    def _add_and_norm(self, values: str, added: str, name: str) -> str:
        scale, bias = (self._constant(self._floats(f"{name}.LayerNorm.{part}")) for part in ("weight", "bias"))
        epsilon = self._config["layer_norm_eps"]
        # These two take half the time of the fused SkipLayerNormalization.
        return self._node("LayerNormalization", self._node("Add", values, added), scale, bias, epsilon=epsilon)

    def _first(self, states: str, count: str) -> str:
        return self._node("Slice", states, self._constant(np.array([0])), count, self._constant(np.array([1])))

    def _floats(self, name: str) -> NDArray[np.float32]:
        return self._weights[name].astype(np.float32)

    def _constant(self, values: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(values, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output
