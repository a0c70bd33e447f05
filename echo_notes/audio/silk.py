"""Reads SILK, the codec of WeChat's and QQ's voice notes, which FFmpeg lacks."""

import io
import wave
from pathlib import Path

_MAGIC, _WECHAT_PREFIX = b"#!SILK_V3", b"\x02"
_RATE = 16_000
_MAX_PACKET_BYTES = 1024
_END = b"\xff\xff"


def is_silk(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MAGIC) + 1).removeprefix(_WECHAT_PREFIX).startswith(_MAGIC)


def is_silk_cut_off(path: Path) -> bool:
    return _packets(path)[1]


def silk_as_wav(path: Path) -> io.BytesIO:
    """Decode it in memory, since a voice note is short. Raises ValueError if that fails."""
    import pysilk

    packets, samples, wav = _packets(path)[0], io.BytesIO(), io.BytesIO()
    try:
        pysilk.decode(io.BytesIO(_MAGIC + packets), samples, _RATE)
    except pysilk.SilkError:
        raise ValueError("Not SILK.") from None
    with wave.open(wav, "wb") as writer:
        writer.setparams((1, 2, _RATE, 0, "NONE", ""))
        writer.writeframes(samples.getvalue())
    wav.seek(0)
    return wav


def _packets(path: Path) -> tuple[bytes, bool]:
    """The whole packets, each after its length, and whether anything else follows them."""
    data, end = path.read_bytes().removeprefix(_WECHAT_PREFIX).removeprefix(_MAGIC), 0
    while end < len(data):
        size = int.from_bytes(data[end : end + 2], "little")
        if size > _MAX_PACKET_BYTES or end + 2 + size > len(data):
            break
        end += 2 + size
    return data[:end], data[end:] not in (b"", _END)
