"""Passes the compiler's line of progress on to a terminal or a notebook."""

from __future__ import annotations

import contextlib
import os
import selectors
import subprocess
import sys


def environment() -> dict[str, str]:
    """Has the compiler write the line to its standard output, if someone would see it."""
    is_watched = sys.stderr is not sys.__stderr__ and "ipykernel" in sys.modules
    with contextlib.suppress(AttributeError, ValueError):  # It may be None, or closed.
        is_watched = is_watched or (sys.stderr.isatty() and os.environ.get("TERM") != "dumb")
    return {**os.environ, "QUENCH_PROGRESS_FD": "1" if is_watched else ""}


def _show(text: str) -> None:
    with contextlib.suppress(OSError, ValueError):
        sys.stderr.write(text)
        sys.stderr.flush()


def relay(compiler: subprocess.Popen[bytes]) -> bytes:
    """Shows its standard output until it ends, and gives its standard error."""
    assert compiler.stdout and compiler.stderr
    errors, line = b"", ""
    try:
        with selectors.DefaultSelector() as pipes:
            pipes.register(compiler.stdout, selectors.EVENT_READ)
            pipes.register(compiler.stderr, selectors.EVENT_READ)
            while pipes.get_map():
                for pipe, _ in pipes.select():
                    if not (chunk := os.read(pipe.fd, 1 << 16)):
                        pipes.unregister(pipe.fileobj)
                    elif pipe.fileobj is compiler.stderr:
                        errors += chunk
                    else:
                        text = chunk.decode(errors="replace")
                        line = (line + text).rpartition("\r")[2]
                        _show(text)
    finally:
        if line:  # The compiler has had no chance to clear it.
            _show(f"\r{' ' * len(line)}\r")
    return errors
