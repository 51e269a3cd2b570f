"""An image's size, read from its header, and what it costs."""

import math
import struct
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple, TypeAlias

from weft_codec._json import Object
from weft_codec._values.media import bytes_at, sniffed_type

Size: TypeAlias = tuple[int, int]
_Read: TypeAlias = Callable[[int, int], bytes]


class Tier(NamedTuple):
    """The most that a model sees of an image."""

    side: int
    tokens: int


OLDER_TIER, NEWER_TIER = Tier(1568, 1568), Tier(2576, 4784)
"""Up to 4.6, and from 4.7 on."""
_PATCH = 28
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_MOST_SEGMENTS = 2000


def image_size(source: Object | bytes) -> Size | None:
    """Width and height. None unless the header is whole and well formed, so that stub data passes for small."""
    reader = _READERS.get(sniffed_type(source) or "")
    try:
        return reader(partial(bytes_at, source)) if reader else None
    except struct.error:
        return None


def _png(read: _Read) -> Size | None:
    tag, width, height = struct.unpack(">4sII", read(12, 12))
    return (width, height) if tag == b"IHDR" else None


def _gif(read: _Read) -> Size | None:
    width, height, flags = struct.unpack("<HHB", read(6, 5))
    palette = 6 << (flags & 7) if flags & 0x80 else 0
    return (width, height) if read(13 + palette, 2).startswith((b",", b"!\xf9", b"!\xfe", b"!\xff")) else None


def _webp(read: _Read) -> Size | None:
    tag, data = struct.unpack("<4s4x10s", read(12, 18))
    if tag == b"VP8X":
        return int.from_bytes(data[4:7], "little") + 1, int.from_bytes(data[7:], "little") + 1
    if tag == b"VP8L":
        bits = int.from_bytes(data[1:5], "little")
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack("<HH", data[6:])
    return (width & 0x3FFF, height & 0x3FFF) if data[3:6] == b"\x9d\x01\x2a" else None


def _jpeg(read: _Read) -> Size | None:
    at = 2
    for _ in range(_JPEG_MOST_SEGMENTS):
        lead, marker, length, height, width = struct.unpack(">BBHxHH", read(at, 9))
        if lead != 0xFF:
            break
        if marker in _JPEG_FRAMES:
            return width, height
        at += 1 if marker == 0xFF else 2 + length
    return None


_READERS = {"image/png": _png, "image/gif": _gif, "image/webp": _webp, "image/jpeg": _jpeg}


def _patches(size: Size) -> int:
    width, height = size
    return math.ceil(width / _PATCH) * math.ceil(height / _PATCH)


def fits(size: Size, tier: Tier) -> bool:
    return max(size) <= tier.side and _patches(size) <= tier.tokens


@lru_cache(maxsize=256)
def image_tokens(size: Size, tier: Tier) -> int:
    """After the image is shrunk to the largest size of its shape that fits the tier."""
    long, short = max(*size, 1), min(size)
    shrunk = ((side, max(round(short * side / long), 1)) for side in range(min(long, tier.side), 0, -1))
    return next(_patches(size) for size in shrunk if fits(size, tier))


def images_to_drop(count: int, seen: int, most: int) -> int:
    """How many of the oldest go, so that `most` remain at most. Steps of half that number spare the cache."""
    excess, step = count - most, max((most + 1) // 2, 1)
    if excess <= 0:
        return 0
    # A step does not take an image that the model has yet to see.
    return max(excess, min(math.ceil(excess / step) * step, seen))
