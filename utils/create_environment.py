"""Installs environment.yml with py-rattler, for machines that have no conda, mamba or micromamba.

usage: create_environment.py ENVIRONMENT.yml PREFIX CACHE
"""

import asyncio
import sys
from pathlib import Path

import rattler
import yaml


async def create(description: Path, prefix: Path, cache: Path) -> None:
    wanted = yaml.safe_load(description.read_text())
    records = await rattler.solve(
        [channel for channel in wanted["channels"] if channel != "nodefaults"],
        [rattler.MatchSpec(spec, strict=False) for spec in wanted["dependencies"]],
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=cache / "packages", show_progress=sys.stderr.isatty()
    )


if __name__ == "__main__":
    asyncio.run(create(*map(Path, sys.argv[1:4])))
