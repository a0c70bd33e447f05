"""Volcengine's binary frames, to bytes and back. No I/O."""

import gzip
import struct
import zlib
from enum import IntEnum
from typing import NamedTuple

MAX_PAYLOAD_BYTES = 32_000_000
_VERSION = 1
_HAS_SEQUENCE, _IS_LAST, _HAS_EVENT = 1, 2, 4
_RAW, _JSON = 0, 1
_PLAIN, _GZIP = 0, 1


class Kind(IntEnum):
    CONFIG = 1
    AUDIO = 2
    RESULT = 9
    ERROR = 15


class Frame(NamedTuple):
    kind: Kind
    payload: bytes
    sequence: int | None = None
    is_last: bool = False
    error_code: int | None = None


class MalformedFrameError(ValueError):
    pass


def encode(frame: Frame) -> bytes:
    flags = (0 if frame.sequence is None else _HAS_SEQUENCE) | (_IS_LAST if frame.is_last else 0)
    serialisation = _RAW if frame.kind == Kind.AUDIO else _JSON
    payload = gzip.compress(frame.payload, 1, mtime=0)
    return b"".join(
        [
            bytes([_VERSION << 4 | 1, frame.kind << 4 | flags, serialisation << 4 | _GZIP, 0]),
            b"" if frame.sequence is None else struct.pack(">i", frame.sequence),
            struct.pack(">I", frame.error_code or 0) if frame.kind == Kind.ERROR else b"",
            struct.pack(">I", len(payload)),
            payload,
        ]
    )


def decode(data: bytes) -> Frame:
    if len(data) < 4 or data[0] >> 4 != _VERSION or not data[0] & 15:
        raise MalformedFrameError("an unknown header")
    flags, offset = data[1] & 15, 4 * (data[0] & 15)
    if data[1] >> 4 not in list(Kind):
        raise MalformedFrameError("an unknown type")
    kind = Kind(data[1] >> 4)

    def number(signed: bool = False) -> int:
        nonlocal offset
        if (offset := offset + 4) > len(data):
            raise MalformedFrameError("cut off")
        return int.from_bytes(data[offset - 4 : offset], "big", signed=signed)

    sequence = number(signed=True) if flags & _HAS_SEQUENCE else None
    if flags & _HAS_EVENT:
        number()
    error_code = number() if kind == Kind.ERROR else None
    if number() != len(data) - offset:
        raise MalformedFrameError("a wrong size")
    payload = _inflate(data[offset:], data[2] & 15)
    return Frame(kind, payload, sequence, bool(flags & _IS_LAST), error_code)


def _inflate(payload: bytes, compression: int) -> bytes:
    if compression == _PLAIN or not payload:
        return payload
    inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)
    try:
        inflated = inflater.decompress(payload, MAX_PAYLOAD_BYTES)
    except zlib.error:
        raise MalformedFrameError("broken compression") from None
    if compression != _GZIP or not inflater.eof:
        raise MalformedFrameError("broken compression")
    return inflated
