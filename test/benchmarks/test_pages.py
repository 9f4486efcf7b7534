"""The tables and the plot say what the data says."""

from xml.etree import ElementTree

import pytest

from benchmarks import pages
from benchmarks.models.catalog import FACTORIES
from benchmarks.plot import plot
from benchmarks.results import (
    CANNOT_CONVERT,
    DIFFERS,
    PUBLISHED,
    Measurement,
    Results,
    Setting,
    Timing,
)


def measurement(*outcomes, suite="workloads"):
    names = "LibTorch", "frozen", "ONNX Runtime", "OpenVINO", "Quench"
    timings = [x if isinstance(x, str) else Timing(x, 0.9 * x, 1.1 * x, 5, 12) for x in outcomes]
    engines = dict(zip(names, timings))
    return Measurement("A model", 2e-6, 1.5, 3, 4, engines, suite, "abc1234")


MODELS = {
    "gain": measurement(1600, 120, 90, 80, 10),
    "loss": measurement(9, 8, 1, CANNOT_CONVERT, 2),
    "loop": measurement(40, 30, CANNOT_CONVERT, CANNOT_CONVERT, 10, suite="gallery"),
    "int8": measurement(7, 9, DIFFERS, CANNOT_CONVERT, 1, suite="gallery"),
}
VERSIONS = {"torch": "1", "onnxruntime": "2", "openvino": "3"}
RESULTS = Results(Setting("a CPU", 2, "full", VERSIONS), MODELS)


def test_the_pages_are_those_of_the_committed_data():
    results = Results.load(PUBLISHED)
    for path, text in pages.pages(results).items():
        assert path.read_text() == text, "run python -m benchmarks.pages"
    assert set(results.models) <= set(FACTORIES)


def test_a_speedup_is_over_the_fastest_peer():
    row = "| `gain` | A model | 1600 ±10% | 120 ±10% | 90.0 ±10% | 80.0 ±10% | 10.0 ±10% | 8.00 |"
    assert row in pages.times(MODELS).splitlines()


def test_the_means_keep_apart_what_the_peers_can_run_and_leave_out_where_they_differ():
    can, cannot = pages.means(MODELS).splitlines()[2:]
    assert can.startswith("| 2 that ONNX") and can.endswith("| **2.00** | 0.50 to 8.00 |")
    assert cannot.startswith("| 1 that neither") and cannot.endswith("| **3.00** | 3.00 to 3.00 |")


def test_each_page_gets_its_own_models():
    texts = {path.name: text for path, text in pages.pages(RESULTS).items()}
    assert "`gain`" in texts["performance.md"] and "`gain`" not in texts["gallery.md"]
    assert "`loop`" in texts["gallery.md"] and "`loop`" not in texts["performance.md"]
    assert "**2.00**" in texts["README.md"] and "abc1234" in texts["performance.md"]


def test_a_page_that_has_lost_its_markers_is_an_error(tmp_path):
    (tmp_path / "README.md").write_text("<!-- begin speed -->")
    with pytest.raises(LookupError, match="README.md has no passage"):
        pages.pages(RESULTS, tmp_path)


def test_bars_go_either_way_from_one_on_a_logarithmic_scale():
    svg = ElementTree.fromstring(plot({name: MODELS[name] for name in ("gain", "loss")}))
    gain, loss = (bar for bar in svg.findall("{*}rect") if bar.get("x"))
    assert float(loss.get("x")) + float(loss.get("width")) == float(gain.get("x"))
    assert float(gain.get("width")) == 3 * float(loss.get("width"))


def test_results_survive_their_file(tmp_path):
    RESULTS.save(tmp_path / "results.json")
    assert Results.load(tmp_path / "results.json") == RESULTS
