"""Keeps compiled models under a hash of all that went into them."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import stat
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from quench._files import mapped, replace_files

MOST_BYTES = 4 << 30
_ENTRY = re.compile(r"[0-9a-f]{64}\.model")
_UNFINISHED = re.compile(r"[0-9a-f]{64}\.(model|txt)\.[0-9a-f]{8}\.tmp")
_REFUSED = b"refused"  # In place of a model.


def is_verdict(refusal: str) -> bool:
    """Whether it is about a line of the model, and so not about the memory or the disk."""
    return re.search(r"^.*:\d+: error: ", refusal, re.MULTILINE) is not None


def _folder() -> Path | None:
    chosen = os.environ.get("QUENCH_MODEL_CACHE")
    if chosen is not None:
        return Path(chosen) if chosen else None
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "quench", "models")


def _processor() -> list[str]:
    """What `--cpu native` depends on."""
    first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    return re.findall(r"^(?:vendor_id|cpu family|model|flags)\s*:.*", first, re.MULTILINE)


def _stamps(path: Path) -> Iterator[tuple[int, ...]]:
    """These change when a file is written or replaced, even if it is then put back as it was."""
    for step in (*path.absolute().parents, path):
        facts = step.lstat()
        is_folder = stat.S_ISDIR(facts.st_mode)  # Other files come and go there.
        yield facts.st_dev, facts.st_ino, 0 if is_folder else facts.st_ctime_ns
        if stat.S_ISLNK(facts.st_mode):
            yield from _stamps(step.parent / step.readlink())


class Entry:
    """A cache that cannot be read or written is no error, and only saves no time."""

    def __init__(self, program: Path, options: Sequence[str], files: Sequence[Path]) -> None:
        self._program, self._options, self._files = program, options, files
        self.path: Path | None = None
        with contextlib.suppress(OSError, RuntimeError):
            if (folder := _folder()) and all(file.is_file() for file in files):
                self._stamps = self._present_stamps()
                self.path = folder / f"{self._key()}.model"

    def _present_stamps(self) -> list[tuple[int, ...]]:
        return [stamp for path in self._files for stamp in _stamps(path)]

    def _key(self) -> str:
        compiler = [self._program, *sorted(self._program.parents[1].glob("share/quench/*"))]
        versions = [(part.stat().st_size, part.stat().st_mtime_ns) for part in compiler]
        settings = [os.environ.get(name) for name in ("QUENCH_SANITIZE", "QUENCH_GPU_SCHEDULE")]
        facts = [self._options, versions, _processor(), settings]
        key = hashlib.sha256(repr(facts).encode())
        for path in self._files:
            with open(path, "rb") as file:
                key.update(hashlib.file_digest(file, "sha256").digest())
        return key.hexdigest()

    def warnings(self) -> str | None:
        """What the compiler said, or None if the model is not there."""
        with contextlib.suppress(OSError):
            if self.path:
                os.utime(self.path)
                return self.path.with_suffix(".txt").read_bytes().decode(errors="replace")
        return None

    def is_refusal(self) -> bool:
        with contextlib.suppress(OSError):
            if self.path and self.path.stat().st_size == len(_REFUSED):
                return self.path.read_bytes() == _REFUSED
        return False

    def store(self, model: Path | None, warnings: str) -> None:
        """Takes no model for a refusal.

        Does nothing if a file has changed, as the compiler may have read either version.
        The stamps alone would miss a write through a mapping, or within one tick of the clock.
        """
        with contextlib.suppress(OSError, RuntimeError):
            if (
                self.path
                and (model is None or model.stat().st_size <= MOST_BYTES)
                and self.path.stem == self._key()
                and self._stamps == self._present_stamps()
            ):
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                contents = mapped(model) if model else _REFUSED
                replace_files(
                    {self.path: contents, self.path.with_suffix(".txt"): warnings.encode()}
                )
                _evict(self.path.parent)


def _evict(folder: Path) -> None:
    """Keeps those that were used last, and removes what a killed process was writing."""
    for path in folder.iterdir():
        if _UNFINISHED.fullmatch(path.name) and time.time() - path.stat().st_mtime > 3600:
            path.unlink()
    entries = [(path.stat(), path) for path in folder.iterdir() if _ENTRY.fullmatch(path.name)]
    total = 0
    for facts, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        total += facts.st_size
        if total > MOST_BYTES:
            path.unlink()
            path.with_suffix(".txt").unlink(missing_ok=True)
