"""Converts published BERT and XLM-RoBERTa weights to CTranslate2's int8 format, without torch."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from ctranslate2.specs import TransformerEncoderModelSpec, TransformerEncoderSpec
from ctranslate2.specs.common_spec import Activation, EmbeddingsMerge
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file

SOURCE_FILES = ("config.json", "tokenizer.json", "model.safetensors")


def convert(source: Path, target: Path) -> None:
    config = orjson.loads((source / "config.json").read_bytes())
    weights = _Weights(source / "model.safetensors")
    encoder = TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation={"gelu": Activation.GELU}[config["hidden_act"]],
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=EmbeddingsMerge.ADD,
    )
    # RoBERTa counts its positions from after the padding token.
    first_position = config["pad_token_id"] + 1 if "roberta" in config["model_type"] else 0
    weights.fill(encoder, first_position)
    spec = TransformerEncoderModelSpec(encoder)
    # Only ids are passed in, so the vocabulary needs no more than its size.
    spec.register_vocabulary(["<unk>", *map(str, range(1, config["vocab_size"]))])
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
    if head := weights.scoring_head():
        save_file(head, target / "head.safetensors")


class _Weights:
    def __init__(self, path: Path) -> None:
        self._path = path
        with safe_open(path, "numpy") as file:
            keys = file.keys()
        self._keys = {key.removeprefix("bert.").removeprefix("roberta."): key for key in keys}

    def fill(self, encoder: Any, first_position: int) -> None:
        encoder.scale_embeddings = False
        encoder.embeddings[0].weight = self._read("embeddings.word_embeddings.weight")
        encoder.embeddings[1].weight = self._read("embeddings.token_type_embeddings.weight")
        positions = self._read("embeddings.position_embeddings.weight")
        encoder.position_encodings.encodings = positions[first_position:]
        self._norm(encoder.layernorm_embedding, "embeddings.LayerNorm")
        for number, layer in enumerate(encoder.layer):
            name, attention = f"encoder.layer.{number}", layer.self_attention
            parts = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
            self._linear(attention.linear[0], *parts)
            self._linear(attention.linear[1], f"{name}.attention.output.dense")
            self._norm(attention.layer_norm, f"{name}.attention.output.LayerNorm")
            self._linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
            self._linear(layer.ffn.linear_1, f"{name}.output.dense")
            self._norm(layer.ffn.layer_norm, f"{name}.output.LayerNorm")

    def scoring_head(self) -> dict[str, NDArray[np.float32]]:
        """The two layers with which a reranker scores its first vector. Others have none."""
        for layers in ("pooler.dense", "classifier"), ("classifier.dense", "classifier.out_proj"):
            if f"{layers[1]}.weight" in self._keys:
                return {
                    f"{own}.{part}": self._read(f"{name}.{part}")
                    for own, name in zip(("hidden", "score"), layers, strict=True)
                    for part in ("weight", "bias")
                }
        return {}

    def _linear(self, spec: Any, *names: str) -> None:
        spec.weight = np.concatenate([self._read(f"{name}.weight") for name in names])
        spec.bias = np.concatenate([self._read(f"{name}.bias") for name in names])

    def _norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self._read(f"{name}.weight"), self._read(f"{name}.bias")

    def _read(self, name: str) -> NDArray[np.float32]:
        with safe_open(self._path, "numpy") as file:
            return np.asarray(file.get_tensor(self._keys[name]), np.float32)
