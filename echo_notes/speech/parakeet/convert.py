"""Builds ONNX graphs from Parakeet's published weights, without torch."""

import shutil
from pathlib import Path

import numpy as np
import orjson

from echo_notes.models.onnx_graph import Floats, Graph, writing_graph
from echo_notes.models.weights import WEIGHTS_FILE, Weights

SOURCE_FILES = "config.json", "tokenizer.json", WEIGHTS_FILE
_MAX_STEPS = 384
"""Of the encoder, 80 ms each. Positions are projected in advance for a window of this length."""


def convert(source: Path, target: Path, weight_bits: int) -> None:
    config, weights = orjson.loads((source / "config.json").read_bytes()), Weights(source)
    with writing_graph(target / "encoder.onnx", weight_bits) as graph:
        _Encoder(graph, weights).build(config["encoder_config"])
    # These two do one small step at a time, which a processor does best.
    with writing_graph(target / "predictor.onnx", weight_bits or 7) as graph:
        _build_predictor(graph, weights, config)
    with writing_graph(target / "joint.onnx", weight_bits or 7) as graph:
        _build_joint(graph, weights, config)
    np.save(target / "embeddings.npy", weights["decoder.embedding.weight"].astype(np.float16))
    for name in "config.json", "tokenizer.json":
        shutil.copyfile(source / name, target / name)


class _Encoder:
    """A FastConformer. Its values have the shape (1, steps, width)."""

    def __init__(self, graph: Graph, weights: Weights) -> None:
        self._graph, self._weights = graph, weights

    def build(self, config: dict[str, int]) -> None:
        graph = self._graph
        value = self._subsampled(graph.input("features", 1, 1, "frames", config["num_mel_bins"]))
        positions = _position_encodings(config["hidden_size"])
        steps = graph.apply("Shape", value, start=1, end=2)
        for number in range(config["num_hidden_layers"]):
            layer = f"encoder.layers.{number}"
            value = graph.apply("Add", value, self._feed_forward(value, layer, 1))
            value = graph.apply("Add", value, self._attention(value, layer, positions, steps))
            value = graph.apply("Add", value, self._convolution(value, layer))
            value = graph.apply("Add", value, self._feed_forward(value, layer, 2))
            value = self._normalised(value, f"{layer}.norm_out")
        graph.output(
            "encoded", graph.linear(value, *_parameters(self._weights, "encoder_projector"))
        )

    def _subsampled(self, value: str) -> str:
        graph, name = self._graph, "encoder.subsampling"
        for layer in 0, 2, 3, 5, 6:
            weight, bias = _parameters(self._weights, f"{name}.layers.{layer}")
            is_depthwise, is_pointwise = layer in (2, 5), layer in (3, 6)
            halving = {} if is_pointwise else {"strides": [2, 2], "pads": [1] * 4}
            groups = len(weight) if is_depthwise else 1
            value = graph.apply("Conv", value, weight, bias, group=groups, **halving)
            value = value if is_depthwise else graph.apply("Relu", value)
        value = graph.apply("Transpose", value, perm=[0, 2, 1, 3])
        value = graph.apply("Reshape", value, [0, 0, -1])
        return graph.linear(value, *_parameters(self._weights, f"{name}.linear"))

    def _feed_forward(self, value: str, layer: str, number: int) -> str:
        graph, name = self._graph, f"{layer}.feed_forward{number}"
        value = self._normalised(value, f"{layer}.norm_feed_forward{number}")
        value = self._silu(graph.linear(value, self._weights[f"{name}.linear1.weight"]))
        return graph.linear(value, self._weights[f"{name}.linear2.weight"] / np.float32(2))

    def _attention(self, value: str, layer: str, positions: Floats, steps: str) -> str:
        """Transformer-XL's attention, in which a query also scores each key's distance."""
        graph, weights, name = self._graph, self._weights, f"{layer}.self_attn"
        content_bias, distance_bias = weights[f"{name}.bias_u"], weights[f"{name}.bias_v"]
        heads, width = content_bias.shape
        fused = np.concatenate([weights[f"{name}.{part}_proj.weight"] for part in "qkv"])
        bias = np.pad(content_bias.ravel(), (0, 2 * heads * width))
        value = graph.linear(self._normalised(value, f"{layer}.norm_self_att"), fused, bias)
        query, key, content = graph.split(value, 3)
        by_head = graph.apply("Reshape", query, [0, 0, heads, width])
        by_head = graph.apply("Add", by_head, distance_bias - content_bias)
        by_head = graph.apply("Transpose", by_head, perm=[0, 2, 1, 3])
        distances = positions @ weights[f"{name}.relative_k_proj.weight"].T / np.float32(width**0.5)
        distances = distances.reshape(-1, heads, width).transpose(1, 2, 0)
        scores = self._distance_scores(by_head, distances, steps)
        value = graph.apply(
            "MultiHeadAttention", query, key, content, "", "", scores, num_heads=heads
        )
        return graph.linear(value, weights[f"{name}.o_proj.weight"])

    def _distance_scores(self, queries: str, distances: Floats, steps: str) -> str:
        """Score all distances, then shift each row so that its columns stand for the keys."""
        apply = self._graph.apply
        edges = apply("Sub", [_MAX_STEPS], steps), apply("Add", [_MAX_STEPS], steps)
        scores = apply("MatMul", queries, apply("Slice", distances, *edges, [2]))
        flat = apply("Slice", apply("Reshape", scores, [0, 0, -1]), steps, [2**62], [2])
        rows = apply("Reshape", flat, apply("Concat", [0, 0], steps, [-1], axis=0))
        return apply("Slice", rows, [0], steps, [3])

    def _convolution(self, value: str, layer: str) -> str:
        graph, weights, name = self._graph, self._weights, f"{layer}.conv"
        value = self._normalised(value, f"{layer}.norm_conv")
        value = graph.linear(value, weights[f"{name}.pointwise_conv1.weight"][:, :, 0])
        value, gate = graph.split(value, 2)
        value = graph.apply("Mul", value, graph.apply("Sigmoid", gate))
        # The batch norm is folded in. As a picture one pixel high, it gets a much faster kernel.
        gain, shift = _parameters(weights, f"{name}.norm")
        gain = gain / np.sqrt(weights[f"{name}.norm.running_var"] + 1e-5)
        kernel = (weights[f"{name}.depthwise_conv.weight"] * gain[:, None, None])[:, :, None]
        bias, reach = shift - gain * weights[f"{name}.norm.running_mean"], kernel.shape[-1] // 2
        value = graph.apply("Transpose", graph.apply("Unsqueeze", value, [1]), perm=[0, 3, 1, 2])
        value = graph.apply("Conv", value, kernel, bias, group=len(bias), pads=[0, reach] * 2)
        value = graph.apply("Squeeze", graph.apply("Transpose", value, perm=[0, 2, 3, 1]), [1])
        return graph.linear(self._silu(value), weights[f"{name}.pointwise_conv2.weight"][:, :, 0])

    def _normalised(self, value: str, name: str) -> str:
        return self._graph.apply("LayerNormalization", value, *_parameters(self._weights, name))

    def _silu(self, value: str) -> str:
        return self._graph.apply("QuickGelu", value, alpha=1.0)


def _position_encodings(width: int) -> Floats:
    """Sines and cosines in turn, for each distance from `_MAX_STEPS` down."""
    distances = np.arange(_MAX_STEPS, -_MAX_STEPS, -1)
    angles = np.outer(distances, 10_000 ** (-np.arange(0, width, 2) / width))
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(-1, width).astype(np.float32)


def _build_predictor(graph: Graph, weights: Weights, config: dict[str, int]) -> None:
    """One step of the LSTM that reads the tokens so far. `state` is each layer's two vectors."""
    apply, width, layers = graph.apply, config["decoder_hidden_size"], config["num_decoder_layers"]
    value = graph.input("embedding", 1, width)
    before, after = graph.split(graph.input("state", 1, 2 * layers * width), 2 * layers), []
    for layer in range(layers):
        hidden, cell = before[2 * layer : 2 * layer + 2]
        sums = [
            graph.linear(
                source,
                *(weights[f"decoder.lstm.{kind}_{side}_l{layer}"] for kind in ("weight", "bias")),
            )
            for side, source in (("ih", value), ("hh", hidden))
        ]
        admit, keep, candidate, show = graph.split(apply("Add", *sums), 4)
        admitted = apply("Mul", apply("Sigmoid", admit), apply("Tanh", candidate))
        cell = apply("Add", apply("Mul", apply("Sigmoid", keep), cell), admitted)
        value = apply("Mul", apply("Sigmoid", show), apply("Tanh", cell))
        after += [value, cell]
    graph.output(
        "predicted", graph.linear(value, *_parameters(weights, "decoder.decoder_projector"))
    )
    graph.output("next_state", apply("Concat", *after, axis=-1))


def _build_joint(graph: Graph, weights: Weights, config: dict[str, int]) -> None:
    """From the sum of an encoded step and a prediction, the log odds of tokens and durations."""
    value = graph.apply("Relu", graph.input("sums", "rows", config["decoder_hidden_size"]))
    value, size = graph.linear(value, *_parameters(weights, "joint.head")), config["vocab_size"]
    for name, start, end in ("tokens", 0, size), ("durations", size, 2**62):
        graph.output(
            name, graph.apply("LogSoftmax", graph.apply("Slice", value, [start], [end], [1]))
        )


def _parameters(weights: Weights, name: str) -> tuple[Floats, Floats]:
    return weights[f"{name}.weight"], weights[f"{name}.bias"]
