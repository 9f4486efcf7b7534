"""Runs a WebAssembly model in Node, through the loader that browsers use.

Each message is the length of a JSON object, the object, and the blobs whose lengths it lists.
"""

from __future__ import annotations

import json
import mmap
import os
import shutil
import socket
import subprocess
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from quench._native import RunError
from quench._wasm_values import Arguments

HERE = Path(__file__).absolute().parent


def _number(contents: mmap.mmap, place: int) -> tuple[int, int]:
    """A LEB128 number, and the place after it."""
    if contents[place] < 128:
        return contents[place], place + 1
    rest, end = _number(contents, place + 1)
    return contents[place] - 128 + 128 * rest, end


class Library:
    def __init__(self, path: str, contents: mmap.mmap) -> None:
        self.path, self.contents = path, contents
        self.description: dict[str, Any] = {}
        place = 8
        try:
            while place < len(contents):
                size, start = _number(contents, place + 1)
                if contents[place] == 0 and contents[start : start + 7] == b"\x06quench":
                    self.description = json.loads(contents[start + 7 : start + size])
                place = start + size
        except (IndexError, ValueError, RecursionError):
            place = -1
        if place != len(contents):
            raise RunError(f"{path} is cut off or damaged")
        if not self.description:
            raise RunError(f"{path} is WebAssembly, but not a model that Quench compiled")

    def methods(self) -> list[tuple[str, dict[str, str]]]:
        return [
            (method["name"], {each["name"]: each["type"] for each in method["parameters"]})
            for method in self.description["methods"]
        ]

    def companions(self) -> dict[str, bytes]:
        """The files that belong beside the module, by their suffixes."""
        declarations = (HERE / "loader.d.mts").read_text() + self.description["declarations"]
        return {".mjs": (HERE / "loader.mjs").read_bytes(), ".d.mts": declarations.encode()}


def _stop(process: subprocess.Popen[bytes], channel: socket.socket, owner: int) -> None:
    channel.close()
    if os.getpid() == owner:
        process.kill()
        process.wait()


class Instance:
    """Node starts with the first use, so that a model can be compiled and saved without it."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._methods = library.methods()
        self._locks: dict[int, threading.Lock] = {}  # By process, as a fork may copy a held one.
        self._owner: int | None = None
        self._is_calling = self._is_cancelled = self._has_lost_state = False

    def call(self, method: int, positional: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        name, parameters = self._methods[method]
        arguments = Arguments(name, parameters, positional, keywords)
        reply, blobs = self._ask(
            "call",
            arguments.blobs(),
            method=name,
            args=arguments.encoded,
            records=arguments.records,
        )
        arguments.write_back(blobs)
        arguments.apply_records(reply["records"], blobs)
        arguments.apply_changes(reply["changes"], blobs)
        return arguments.decode(self._result(reply), blobs)

    def attribute(self, path: str) -> Any:
        return self._read_value("attribute", path)

    def attribute_names(self, path: str) -> Any:
        return self._read_value("names", path)

    def extra_files(self) -> dict[str, bytes]:
        reply, blobs = self._ask("files")
        return {
            name[1]: bytes(blobs[file[1]["blob"]]) for _, (name, file) in self._result(reply)[1]
        }

    def _read_value(self, command: str, path: str) -> Any:
        reply, blobs = self._ask(command, path=path)
        return Arguments(command, {}, (), {}).decode(self._result(reply), blobs, is_saved=True)

    def cancel(self) -> None:
        if self._is_calling and self._owner == os.getpid():
            self._is_cancelled = True
            self._process.kill()

    def reset(self) -> None:
        self._result(self._ask("reset")[0])
        self._has_lost_state = False

    def save(self) -> bytes:
        reply, blobs = self._ask("save")
        self._result(reply)
        return bytes(blobs[0])

    def load(self, saved: bytes) -> None:
        self._result(self._ask("load", [saved])[0])
        self._has_lost_state = False

    def seed(self, seed: int) -> None:
        self._result(self._ask("seed", seed=str(seed))[0])

    def memory_in_use(self) -> int:
        return int(self._result(self._ask("memory")[0])[1])

    def release_memory(self) -> None:
        raise RunError("WebAssembly's memory cannot shrink; drop the model to release it")

    @staticmethod
    def _result(reply: dict[str, Any]) -> Any:
        if "error" in reply:
            raise RunError(reply["error"])
        return reply["result"]

    def _start(self) -> None:
        node = shutil.which("node")
        if node is None:
            raise RunError("running WebAssembly from Python needs Node.js 20 or later on the path")
        self._channel, theirs = socket.socketpair()
        with theirs:
            # V8 would run a whole first call of each kernel in its quick, slow translation.
            command = [node, "--no-liftoff", str(HERE / "wasm_host.mjs"), str(theirs.fileno())]
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._owner = os.getpid()
        self._stop = weakref.finalize(self, _stop, self._process, self._channel, self._owner)
        reply, _ = self._exchange({"command": "open"}, [self._library.contents])
        if "error" in reply:
            raise RunError(f"{self._library.path}: {reply['error']}")

    def _ask(
        self, command: str, blobs: Sequence[Any] = (), **details: Any
    ) -> tuple[dict[str, Any], list[bytearray]]:
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if self._owner not in (None, os.getpid()):
                raise RunError("a WebAssembly model that has run stays in its process; pickle it")
            if self._has_lost_state and command in ("call", "save", "attribute"):
                raise RunError("the state was lost with an interrupted call; reset or load it")
            try:
                if self._owner is None:
                    self._start()
                self._is_calling = command == "call"
                answer = self._exchange({"command": command, **details}, blobs)
                self._is_calling = False
                if self._is_cancelled:  # Too late to matter, but Node is gone.
                    raise InterruptedError
                return answer
            except BaseException:  # Node may be in the middle of a message, or of an endless loop.
                if self._owner is not None:
                    self._stop()
                    self._has_lost_state = True
                was_cancelled = self._is_cancelled
                self._owner, self._is_calling, self._is_cancelled = None, False, False
                if was_cancelled:
                    raise RunError("the call was cancelled") from None
                raise

    def _exchange(
        self, message: dict[str, Any], blobs: Sequence[Any]
    ) -> tuple[dict[str, Any], list[bytearray]]:
        text = json.dumps({**message, "blobs": [len(blob) for blob in blobs]}).encode()
        for part in (len(text).to_bytes(4, "little") + text, *blobs):
            self._channel.sendall(part)
        reply = json.loads(self._read(int.from_bytes(self._read(4), "little")))
        return reply, [self._read(count) for count in reply["blobs"]]

    def _read(self, count: int) -> bytearray:
        received = bytearray(count)
        rest = memoryview(received)
        while rest:
            got = self._channel.recv_into(rest)
            if got == 0:
                raise RuntimeError("Node has crashed, and the model's state is lost")
            rest = rest[got:]
        return received
