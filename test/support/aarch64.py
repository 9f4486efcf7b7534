"""Builds C programs for AArch64, to run under qemu."""

import shutil
import sys
from pathlib import Path

from commands import output_of

SYSROOT = Path(sys.prefix, "aarch64-conda-linux-gnu/sysroot")


def cross_built(source, folder):
    """Links the source with the folder's model.a, and gives the command that runs it."""
    start = [SYSROOT / "usr/lib64" / name for name in ("Scrt1.o", "crti.o", "crtn.o")]
    cross = ["--target=aarch64-linux-gnu", f"--sysroot={SYSROOT}", "-fuse-ld=lld", "-nostdlib"]
    output_of("clang", *cross, *start, source, "-I.", "model.a", "-lc", "-lm", cwd=folder)
    qemu = shutil.which("qemu-execve-aarch64") or "qemu-aarch64"  # Builds of the package differ.
    return [qemu, "-L", SYSROOT, "-E", f"LD_LIBRARY_PATH={SYSROOT / 'lib64'}", folder / "a.out"]
