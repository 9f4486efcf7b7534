"""Zstandard, from the system's library. Unlike zip's own methods, it is quick on long repeats."""

import ctypes as c
import functools
from typing import Any

LEVEL = 9


@functools.cache
def library() -> Any:
    zstd = c.CDLL("libzstd.so.1")
    for name in ("compressBound", "compress", "decompress", "getFrameContentSize"):
        getattr(zstd, f"ZSTD_{name}").restype = c.c_size_t
    return zstd


def checked(size: int) -> int:
    if library().ZSTD_isError(c.c_size_t(size)):
        raise ValueError("Zstandard failed: the data is damaged, or memory is short")
    return size


def compress(contents: bytes) -> bytes:
    size = c.c_size_t(len(contents))
    room = c.c_size_t(library().ZSTD_compressBound(size))
    packed = c.create_string_buffer(room.value)
    return c.string_at(
        packed, checked(library().ZSTD_compress(packed, room, contents, size, LEVEL))
    )


def expand(packed: bytes) -> bytearray:
    size = c.c_size_t(len(packed))
    contents = bytearray(checked(library().ZSTD_getFrameContentSize(packed, size)))
    target = (c.c_char * len(contents)).from_buffer(contents)
    checked(library().ZSTD_decompress(target, c.c_size_t(len(contents)), packed, size))
    return contents
