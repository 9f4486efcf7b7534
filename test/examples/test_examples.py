"""The examples and the README's commands, with Quench installed under a prefix."""

import os
import re
import shutil
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
import torch

import chromium
from benchmarks.models.transducer import Sizes, Transducer
from commands import ROOT, output_of
from harness import script

EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    path = tmp_path_factory.mktemp("examples") / "vad.pt"
    output_of(sys.executable, EXAMPLES / "voice_detector.py", path)
    return path


def recording():
    """Three seconds of hiss, with a voiced sound in the second."""
    time = np.arange(48000) / 16000
    voice = sum(np.sin(2 * np.pi * 150 * k * time) / k for k in range(1, 9)) * (
        abs(time - 1.5) < 0.5
    )
    return (4000 * voice + np.random.default_rng(0).normal(0, 60, len(time))).astype(np.int16)


def test_a_cmake_project_compiles_its_model_with_an_installed_quench(detector, tmp_path):
    output_of(
        "cmake",
        "--install",
        Path(shutil.which("quench")).parents[1],
        "--prefix",
        tmp_path / "prefix",
    )
    installed = os.environ | {"PYTHONPATH": str(next(tmp_path.glob("prefix/lib/*/site-packages")))}
    package = output_of(sys.executable, "-m", "quench", "--cmake-dir", env=installed).strip()
    assert package == str(tmp_path / "prefix/lib/cmake/Quench")
    options = [
        f"-DMODEL={detector}",
        f"-DQuench_DIR={package}",
        "-DCMAKE_CXX_COMPILER=clang++",
        "-GNinja",
    ]
    output_of("cmake", "-S", EXAMPLES / "voice_detection", "-B", tmp_path / "build", *options)
    output_of("cmake", "--build", tmp_path / "build")
    recording().tofile(tmp_path / "samples")
    with open(tmp_path / "samples") as samples:
        start, first, end, second = output_of(tmp_path / "build/detect", stdin=samples).split()
    assert (first, second) == ("start", "end")
    assert (float(start), float(end)) == pytest.approx((1, 2), abs=0.1)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("tour.py", "ValueError: the prompt is empty"),
        ("custom_operator/run.py", "no definition of operator audio::mu_law"),
    ],
)
def test_python_examples(name, shown):
    assert shown in output_of(sys.executable, EXAMPLES / name)


def test_dask(detector):
    seconds = re.findall(
        r": (\S+) s of voice", output_of(sys.executable, EXAMPLES / "dask_batch.py", detector)
    )
    assert list(map(float, seconds)) == pytest.approx([number / 2 for number in range(8)], abs=0.1)


@pytest.mark.skipif(chromium.PROGRAM is None, reason="Chromium is not installed")
def test_the_page_plots_the_voice_in_a_file(detector, tmp_path):
    def status(start):
        return page.evaluate(f"""new Promise((resolve) => setInterval(() => {{
            const {{ textContent, className }} = document.getElementById("status");
            if (className || /{start}/.test(textContent)) resolve(textContent);
        }}, 20))""")

    shutil.copytree(EXAMPLES / "browser", tmp_path, dirs_exist_ok=True)
    output_of(
        "quench",
        "compile",
        detector,
        "-o",
        tmp_path / "vad.wasm",
        "--input=f32[1,512]",
        "--target=wasm",
    )
    with wave.open(str(tmp_path / "talk.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(recording().tobytes())
    with chromium.opened(tmp_path) as page:
        assert status("Choose") == "Choose a file"
        page.choose_file("#file", tmp_path / "talk.wav")
        assert status("of voice").startswith("1.0 s of voice in 3.0 s")
        # The curve is at the top of the plot in the middle, and not a tenth of the way along.
        red_at = "[900, 180].map((x) => plot.getContext('2d').getImageData(x, 50, 1, 1).data[0])"
        assert page.evaluate(red_at) == [0xD9, 0]
        (tmp_path / "page.png").write_bytes(page.screenshot())
        page.choose_file("#file", tmp_path / "index.html")
        assert status("cannot") == "This browser cannot decode index.html"


def test_the_readmes_commands(tmp_path):
    script(Transducer(Sizes(240, 8, 8, 8, 5))).save(tmp_path / "rnnt.pt")
    np.save(tmp_path / "audio.npy", torch.randn(6, 1, 240).numpy())
    np.save(tmp_path / "lengths.npy", np.array([6]))
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    commands = [text for kind, text in blocks if kind == "sh" and text.startswith("quench ")]
    assert "matches LibTorch" in output_of("bash", "-ec", "".join(commands), cwd=tmp_path)
