"""Writes files so that a failure or a signal leaves the earlier ones whole, and nothing else."""

import contextlib
import functools
import mmap
import os
import re
import secrets
import signal
import stat
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

PathLike = str | os.PathLike[str]


class _Terminated(BaseException):
    pass


def _dies_of_sigterm() -> bool:
    """Asks the kernel, as Python does not know of a handler that an extension has set."""
    masks = re.findall(rb"^Sig(?:Ign|Cgt):\s*(\w+)", Path("/proc/self/status").read_bytes(), re.M)
    return bool(masks) and not any(int(mask, 16) >> (signal.SIGTERM - 1) & 1 for mask in masks)


@contextlib.contextmanager
def tidy_on_sigterm() -> Iterator[None]:
    """Lets `finally` and `with` run before a SIGTERM that nobody handles ends the process."""

    def unwind(*_: object) -> None:
        raise _Terminated

    is_ours = False
    with contextlib.suppress(OSError):
        is_ours = threading.current_thread() is threading.main_thread() and _dies_of_sigterm()
    if not is_ours:
        yield
        return
    try:
        signal.signal(signal.SIGTERM, unwind)
        yield
    except _Terminated:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
        raise SystemExit(128 + signal.SIGTERM) from None  # A container's first process lives on.
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _create_in_place_of(path: PathLike, name: str, flags: int) -> int:
    """Opens a new file to those who could use the one at `path`, and at no time to others.

    What the file system or the user's rights do not allow stays private.
    """
    try:
        earlier = os.stat(path)
    except FileNotFoundError:
        return os.open(name, flags, 0o666)
    descriptor = os.open(name, flags, 0o600)
    mode = earlier.st_mode & 0o777
    try:
        os.fchown(descriptor, -1, earlier.st_gid)
    except OSError:
        mode &= ~stat.S_IRWXG
    with contextlib.suppress(OSError):
        os.fchmod(descriptor, mode)
        os.fchown(descriptor, earlier.st_uid, -1)
    return descriptor


@tidy_on_sigterm()
def replace_files(files: Mapping[PathLike, bytes | mmap.mmap]) -> None:
    """None takes its place until all are written. A device or a pipe is written directly."""
    temporaries = {
        path: Path(f"{os.fspath(path)}.{secrets.token_hex(4)}.tmp")
        for path in files
        if os.path.isfile(path) or not os.path.exists(path)
    }
    try:
        for path, contents in files.items():
            if path not in temporaries:
                Path(path).write_bytes(contents)
                continue
            opener = functools.partial(_create_in_place_of, path)
            with open(temporaries[path], "xb", opener=opener) as file:
                file.write(contents)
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
