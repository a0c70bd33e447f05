"""Converts published BERT and XLM-RoBERTa weights to CTranslate2's int8 format, without torch."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from ctranslate2.specs import TransformerEncoderModelSpec, TransformerEncoderSpec
from ctranslate2.specs.common_spec import Activation, EmbeddingsMerge
from numpy.typing import NDArray
from safetensors.numpy import save_file
from tokenizers import ByteLevelBPETokenizer
from tokenizers.processors import RobertaProcessing

from echo_notes.models.weights import WEIGHTS_FILE, Weights, save_as_int8

SOURCE_FILES = ("config.json", "tokenizer.json", WEIGHTS_FILE)
READER_FILES = ("config.json", "vocab.json", "merges.txt", WEIGHTS_FILE)


def convert(source: Path, target: Path) -> None:
    """Convert an embedding model or a reranker."""
    weights = _convert_encoder(source, target)
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
    if head := _scoring_head(weights):
        save_file(head, target / "head.safetensors")


def convert_reader(source: Path, target: Path) -> None:
    """Convert a RoBERTa model for extractive question answering."""
    weights = _convert_encoder(source, target)
    tokenizer = ByteLevelBPETokenizer(str(source / "vocab.json"), str(source / "merges.txt"))
    end, start = ((token, tokenizer.token_to_id(token)) for token in ("</s>", "<s>"))
    tokenizer.post_processor = RobertaProcessing(end, start, add_prefix_space=False)
    tokenizer.save(str(target / "tokenizer.json"))
    head = {part: weights[f"qa_outputs.{part}"] for part in ("weight", "bias")}
    save_file(head, target / "head.safetensors")


def _convert_encoder(source: Path, target: Path) -> Weights:
    config = orjson.loads((source / "config.json").read_bytes())
    if config.get("position_embedding_type", "absolute") != "absolute":
        raise ValueError("CTranslate2's encoder would pass over relative positions")
    weights = Weights(source)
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
    _fill(encoder, weights, first_position)
    spec = TransformerEncoderModelSpec(encoder)
    # Only ids are passed in, so the vocabulary needs no more than its size.
    spec.register_vocabulary(["<unk>", *map(str, range(1, config["vocab_size"]))])
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    save_as_int8(spec, target)
    return weights


def _fill(encoder: Any, weights: Weights, first_position: int) -> None:
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = weights["embeddings.word_embeddings.weight"]
    encoder.embeddings[1].weight = weights["embeddings.token_type_embeddings.weight"]
    positions = weights["embeddings.position_embeddings.weight"]
    encoder.position_encodings.encodings = positions[first_position:]
    weights.fill_norm(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for number, layer in enumerate(encoder.layer):
        name, attention = f"encoder.layer.{number}", layer.self_attention
        parts = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        weights.fill_linear(attention.linear[0], *parts)
        weights.fill_linear(attention.linear[1], f"{name}.attention.output.dense")
        weights.fill_norm(attention.layer_norm, f"{name}.attention.output.LayerNorm")
        weights.fill_linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        weights.fill_linear(layer.ffn.linear_1, f"{name}.output.dense")
        weights.fill_norm(layer.ffn.layer_norm, f"{name}.output.LayerNorm")


def _scoring_head(weights: Weights) -> dict[str, NDArray[np.float32]]:
    """Return the two layers with which a reranker scores. An embedding model has none."""
    for layers in ("pooler.dense", "classifier"), ("classifier.dense", "classifier.out_proj"):
        if f"{layers[1]}.weight" in weights:
            return {
                f"{own}.{part}": weights[f"{name}.{part}"]
                for own, name in zip(("hidden", "score"), layers, strict=True)
                for part in ("weight", "bias")
            }
    return {}
