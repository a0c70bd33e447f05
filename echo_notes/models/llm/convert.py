"""Converts a SmolLM model's published weights to a GGUF file, one tensor at a time."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 - teaches NumPy bfloat16
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from echo_notes.models.conversion import GGUF_FILE

_Type = gguf.GGMLQuantizationType
_PRE_TOKENIZERS = {"smollm3": "smaug-bpe", "llama": "smollm"}
_ROWS_AT_ONCE = 4096
_BLOCK = 32
# Plain Q4_0 divides a block's largest weight by 8. Another divisor often loses less.
_DIVISORS = (7.0, 7.5, 8.0, 8.5, 9.0)


def convert(source: Path, target: Path) -> None:
    config, tokenizer, chat = (
        json.loads((source / f"{name}.json").read_text("utf-8"))
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    writer = gguf.GGUFWriter(target / GGUF_FILE, config["model_type"])
    _describe_network(writer, config)
    _describe_tokens(writer, config, tokenizer)
    writer.add_chat_template(
        chat.get("chat_template") or (source / "chat_template.jinja").read_text("utf-8")
    )
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = list(_tensors(source))
    for _, name, shape in tensors:
        kind = _quantization(name, shape)
        in_bytes = gguf.quant_shape_to_byte_shape(shape, kind)
        own_name = names.get_name(name, try_suffixes=(".weight",))
        assert own_name
        writer.add_tensor_info(own_name, in_bytes, np.dtype(np.uint8), math.prod(in_bytes), kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for file, name, shape in tensors:
        # Opened anew each time: pages of a file that stays mapped would count as memory.
        with safe_open(file, "numpy") as weights:
            tensor = weights.get_tensor(name)
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring pairs, where transformers rotates halves.
            tensor = tensor.reshape(-1, 2, head_size // 2, shape[1]).swapaxes(1, 2).reshape(shape)
        writer.write_tensor_data(_quantized(tensor, _quantization(name, shape)))
    writer.close()


def _tensors(source: Path) -> Iterator[tuple[Path, str, list[int]]]:
    for file in sorted(source.glob("*.safetensors")):
        with safe_open(file, "numpy") as weights:
            for name in weights.offset_keys():
                yield file, name, weights.get_slice(name).get_shape()


def _quantization(name: str, shape: list[int]) -> _Type:
    if len(shape) == 1:
        return _Type.F32
    is_sensitive = name.endswith(("embed_tokens.weight", "v_proj.weight", "k_proj.weight"))
    return _Type.Q8_0 if is_sensitive else _Type.Q4_0


def _quantized(tensor: NDArray[Any], kind: _Type) -> NDArray[Any]:
    if kind == _Type.F32:
        return tensor.astype(np.float32)
    parts = (
        tensor[start : start + _ROWS_AT_ONCE].astype(np.float32)
        for start in range(0, len(tensor), _ROWS_AT_ONCE)
    )
    return np.concatenate(
        [_four_bits(part) if kind == _Type.Q4_0 else gguf.quantize(part, kind) for part in parts]
    )


def _four_bits(rows: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Q4_0 blocks, each with the scale that has the least squared error."""
    packed = []
    for blocks in np.array_split(rows.reshape(-1, _BLOCK), max(1, rows.size >> 17)):
        peaks = np.take_along_axis(blocks, np.abs(blocks).argmax(1, keepdims=True), 1)
        unit = blocks / np.where(peaks, -peaks, 1)
        levels = np.stack([np.rint(unit * divisor).clip(-8, 7) for divisor in _DIVISORS])
        products = np.einsum("dbw,bw->db", levels, blocks)
        scales = products / np.einsum("dbw,dbw->db", levels, levels).clip(1)
        best = (products * scales).argmax(0), np.arange(len(blocks))
        nibbles = (levels[best] + 8).astype(np.uint8)
        scale_bytes = scales[best].astype(np.float16)[:, None].view(np.uint8)
        packed.append(np.hstack([scale_bytes, nibbles[:, :16] | nibbles[:, 16:] << 4]))
    return np.concatenate(packed).reshape(len(rows), -1)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _describe_tokens(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
    tokens = sorted(ids, key=ids.__getitem__)
    kinds = {text: "CONTROL" if own["special"] else "USER_DEFINED" for text, own in added.items()}
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_PRE_TOKENIZERS[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType[kinds.get(token, "NORMAL")] for token in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
