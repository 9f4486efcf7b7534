"""Writes files so that a failure leaves the earlier ones whole."""

import mmap
import os
import secrets
from collections.abc import Mapping
from pathlib import Path

PathLike = str | os.PathLike[str]


def replace_files(files: Mapping[PathLike, bytes | mmap.mmap]) -> None:
    """None takes its place until all are written."""
    temporaries = {path: Path(f"{os.fspath(path)}.{secrets.token_hex(4)}.tmp") for path in files}
    try:
        for path, contents in files.items():
            temporaries[path].write_bytes(contents)
        for path, temporary in temporaries.items():
            temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        for temporary in temporaries.values():
            if os.path.lexists(temporary):
                temporary.unlink()


def mapped(path: PathLike) -> mmap.mmap:
    """The bytes stay readable if the file is replaced or removed."""
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
