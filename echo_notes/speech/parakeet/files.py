"""Finds Parakeet's weights, downloading and converting them on first use."""

import zlib
from pathlib import Path

from echo_notes.models.conversion import converted
from echo_notes.models.store import cached_model

REPOSITORY = "nvidia/parakeet-tdt-0.6b-v3"
_CHECKSUM_FILE = "weights.crc32"
_WEIGHT_BITS = 7
"""With 8, sums can overflow on processors without VNNI, and the errors are no fewer."""


def holds_parakeet(folder: Path) -> bool:
    config = folder / "config.json"
    return config.is_absolute() and config.is_file() and b'"parakeet_tdt"' in config.read_bytes()


def parakeet_folder(model: str, for_gpu: bool = False) -> Path:
    """Return a folder of ONNX graphs, preparing it first if need be."""
    source, form = parakeet_source(model), "float32" if for_gpu else "int8"
    if (target := cached_model(source, form)).exists():
        return target
    from echo_notes.speech.parakeet.convert import SOURCE_FILES, convert

    def convert_and_sum(weights: Path, staged: Path) -> None:
        convert(weights, staged, 0 if for_gpu else _WEIGHT_BITS)
        (staged / _CHECKSUM_FILE).write_bytes(_checksum(staged))

    return converted(source, SOURCE_FILES, convert_and_sum, "speech model", form)


def is_whole(folder: Path) -> bool:
    """Any bytes are valid weights, so damage would otherwise show only as wrong words."""
    return (folder / _CHECKSUM_FILE).read_bytes() == _checksum(folder)


def _checksum(folder: Path) -> bytes:
    value = 0
    for path in sorted(folder.glob("*.weights")):
        with path.open("rb") as file:
            while block := file.read(2**20):
                value = zlib.crc32(block, value)
    return b"%08x" % value


def is_converted(model: str) -> bool:
    return cached_model(parakeet_source(model)).exists()


def parakeet_source(model: str) -> Path | str:
    return Path(model) if Path(model).is_absolute() else model
