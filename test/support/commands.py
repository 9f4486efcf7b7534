"""Runs programs for the tests."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def output_of(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, f"status {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def compile_to(output, scripted, *options):
    scripted.save(str(output.with_suffix(".pt")))
    output_of("quench", "compile", output.with_suffix(".pt"), "-o", output, *options)
    return output
