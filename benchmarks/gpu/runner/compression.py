"""Zstandard, from the system's library. Unlike zip's own methods, it is quick on long repeats."""

import ctypes as c
import functools
import mmap
from typing import Any

# By their numbers in zstd.h: the level, and a window of 32 MiB, which spans a model's layer.
PARAMETERS = {100: 9, 101: 25}


@functools.cache
def library() -> Any:
    zstd = c.CDLL("libzstd.so.1")
    for name in ("createCCtx", "compressBound", "compress2", "decompress", "getFrameContentSize"):
        getattr(zstd, f"ZSTD_{name}").restype = c.c_size_t
    return zstd


def checked(size: int) -> int:
    if library().ZSTD_isError(c.c_size_t(size)):
        raise ValueError("Zstandard failed: the data is damaged, or memory is short")
    return size


def compress(contents: bytes) -> bytes:
    zstd, size = library(), c.c_size_t(len(contents))
    packed = mmap.mmap(-1, zstd.ZSTD_compressBound(size))  # Only the pages in use cost anything.
    target = (c.c_char * len(packed)).from_buffer(packed)
    context = c.c_void_p(zstd.ZSTD_createCCtx())
    for number, setting in PARAMETERS.items():
        zstd.ZSTD_CCtx_setParameter(context, number, setting)
    used = zstd.ZSTD_compress2(context, target, c.c_size_t(len(packed)), contents, size)
    zstd.ZSTD_freeCCtx(context)
    return packed[: checked(used)]


def expand(packed: bytes) -> bytearray:
    size = c.c_size_t(len(packed))
    contents = bytearray(checked(library().ZSTD_getFrameContentSize(packed, size)))
    target = (c.c_char * len(contents)).from_buffer(contents)
    checked(library().ZSTD_decompress(target, c.c_size_t(len(contents)), packed, size))
    return contents
