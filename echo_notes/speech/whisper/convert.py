"""Converts published Whisper weights to CTranslate2's int8 format, without torch."""

import shutil
from pathlib import Path
from typing import Any

import orjson
from ctranslate2.specs import WhisperSpec
from tokenizers import Tokenizer

from echo_notes.models.weights import WEIGHTS_FILE, Weights, save_as_int8

SOURCE_FILES = (
    "config.json",
    "generation_config.json",
    "preprocessor_config.json",
    "tokenizer.json",
    WEIGHTS_FILE,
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
    _fill(spec, Weights(source))
    spec.register_vocabulary(_vocabulary(source / "tokenizer.json", config["vocab_size"]))
    spec.config.suppress_ids = generation.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = generation.get("begin_suppress_tokens") or []
    # A fine-tuned model often names none. CTranslate2's own converter then takes the upper half's.
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    spec.config.alignment_heads = generation.get("alignment_heads") or [
        (layer, head) for layer in range(layers // 2, layers) for head in range(heads)
    ]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    save_as_int8(spec, target)
    for name in "tokenizer.json", "preprocessor_config.json":
        shutil.copyfile(source / name, target / name)


def _vocabulary(tokenizer_file: Path, size: int) -> list[str]:
    ids = Tokenizer.from_file(str(tokenizer_file)).get_vocab()
    tokens = sorted(ids, key=ids.__getitem__)
    return tokens + [f"<|{step * 0.02:.2f}|>" for step in range(size - len(tokens))]


def _fill(spec: WhisperSpec, weights: Weights) -> None:
    encoder, decoder = spec.encoder, spec.decoder
    weights.fill_linear(encoder.conv1, "encoder.conv1")
    weights.fill_linear(encoder.conv2, "encoder.conv2")
    decoder.embeddings.weight = embeddings = weights["decoder.embed_tokens.weight"]
    is_tied = "proj_out.weight" not in weights
    decoder.projection.weight = embeddings if is_tied else weights["proj_out.weight"]
    for side, stack in ("encoder", encoder), ("decoder", decoder):
        stack.position_encodings.encodings = weights[f"{side}.embed_positions.weight"]
        weights.fill_norm(stack.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            name = f"{side}.layers.{number}"
            _fill_attention(layer.self_attention, weights, f"{name}.self_attn", ["qkv"])
            if side == "decoder":
                _fill_attention(layer.attention, weights, f"{name}.encoder_attn", ["q", "kv"])
            weights.fill_norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            weights.fill_linear(layer.ffn.linear_0, f"{name}.fc1")
            weights.fill_linear(layer.ffn.linear_1, f"{name}.fc2")


def _fill_attention(spec: Any, weights: Weights, name: str, fused: list[str]) -> None:
    for linear, parts in zip(spec.linear, fused, strict=False):
        weights.fill_linear(linear, *(f"{name}.{part}_proj" for part in parts))
    weights.fill_linear(spec.linear[-1], f"{name}.out_proj")
    weights.fill_norm(spec.layer_norm, f"{name}_layer_norm")
