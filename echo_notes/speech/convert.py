"""Converts published Whisper weights to CTranslate2's int8 format, without torch."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from ctranslate2.specs import WhisperSpec
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

SOURCE_FILES = (
    "config.json",
    "generation_config.json",
    "preprocessor_config.json",
    "tokenizer.json",
    "model.safetensors",
)


def convert(source: Path, target: Path) -> None:
    config = orjson.loads((source / "config.json").read_bytes())
    generation = orjson.loads((source / "generation_config.json").read_bytes())
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    _Weights(source / "model.safetensors").fill(spec)
    spec.register_vocabulary(_vocabulary(source / "tokenizer.json", config["vocab_size"]))
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    for name in "tokenizer.json", "preprocessor_config.json":
        shutil.copyfile(source / name, target / name)


def _vocabulary(tokenizer_file: Path, size: int) -> list[str]:
    ids = Tokenizer.from_file(str(tokenizer_file)).get_vocab()
    tokens = sorted(ids, key=ids.__getitem__)
    return tokens + [f"<|{step * 0.02:.2f}|>" for step in range(size - len(tokens))]


class _Weights:
    def __init__(self, path: Path) -> None:
        self._path = path

    def fill(self, spec: WhisperSpec) -> None:
        encoder, decoder = spec.encoder, spec.decoder
        self._linear(encoder.conv1, "encoder.conv1")
        self._linear(encoder.conv2, "encoder.conv2")
        decoder.embeddings.weight = self._read("decoder.embed_tokens.weight")
        decoder.projection.weight = decoder.embeddings.weight
        for side, stack in ("encoder", encoder), ("decoder", decoder):
            stack.position_encodings.encodings = self._read(f"{side}.embed_positions.weight")
            self._norm(stack.layer_norm, f"{side}.layer_norm")
            for number, layer in enumerate(stack.layer):
                name = f"{side}.layers.{number}"
                self._attention(layer.self_attention, f"{name}.self_attn", ["qkv"])
                if side == "decoder":
                    self._attention(layer.attention, f"{name}.encoder_attn", ["q", "kv"])
                self._norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
                self._linear(layer.ffn.linear_0, f"{name}.fc1")
                self._linear(layer.ffn.linear_1, f"{name}.fc2")

    def _attention(self, spec: Any, name: str, fused: list[str]) -> None:
        for linear, parts in zip(spec.linear, fused, strict=False):
            weights = [self._read(f"{name}.{part}_proj.weight") for part in parts]
            linear.weight = np.concatenate(weights)
            linear.bias = np.concatenate(
                [
                    # Whisper's key projection has no bias.
                    np.zeros_like(weight[:, 0])
                    if part == "k"
                    else self._read(f"{name}.{part}_proj.bias")
                    for part, weight in zip(parts, weights, strict=True)
                ]
            )
        self._linear(spec.linear[-1], f"{name}.out_proj")
        self._norm(spec.layer_norm, f"{name}_layer_norm")

    def _linear(self, spec: Any, name: str) -> None:
        spec.weight, spec.bias = self._read(f"{name}.weight"), self._read(f"{name}.bias")

    def _norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self._read(f"{name}.weight"), self._read(f"{name}.bias")

    def _read(self, name: str) -> NDArray[np.float32]:
        # Opened anew each time: pages of a file that stays mapped would double the peak memory.
        with safe_open(self._path, "numpy") as file:
            return np.asarray(file.get_tensor(f"model.{name}"), np.float32)
