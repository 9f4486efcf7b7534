"""The measured figures as data, and their file."""

import dataclasses
import enum
import json
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PUBLISHED = ROOT / "benchmarks" / "results.json"
# Why an engine has no timing.
CANNOT_CONVERT, FAILS, DIFFERS = "cannot convert", "fails", "differs"


class Group(enum.Enum):
    """What the peers that need a converted model make of one."""

    RUNS = "ONNX Runtime or OpenVINO can run these"
    CANNOT_RUN = "Neither can run these"
    DIFFERS = "They run these, but not with LibTorch's answers"


@dataclass(frozen=True)
class Timing:
    median_ms: float
    first_quartile_ms: float
    third_quartile_ms: float
    calls: int
    memory_mb: float  # How far loading the model and the first calls raised the peak resident set.

    @property
    def spread(self) -> float:
        """The interquartile range, as a share of the median."""
        return (self.third_quartile_ms - self.first_quartile_ms) / self.median_ms


@dataclass(frozen=True)
class Measurement:
    description: str
    error: float  # Quench's, over all calls.
    compile_seconds: float
    archive_mb: float
    library_mb: float
    engines: dict[str, Timing | str]  # A string says why the engine has no timing.
    suite: str = ""
    commit: str = ""

    @property
    def timings(self) -> dict[str, Timing]:
        return {name: each for name, each in self.engines.items() if isinstance(each, Timing)}

    @property
    def fastest_peer(self) -> str:
        peers = {name: each.median_ms for name, each in self.timings.items() if name != "Quench"}
        return min(peers, key=peers.__getitem__)

    @property
    def speedup(self) -> float:
        return self.timings[self.fastest_peer].median_ms / self.timings["Quench"].median_ms

    @property
    def group(self) -> Group:
        outcomes = [self.engines[peer] for peer in ("ONNX Runtime", "OpenVINO")]
        if any(isinstance(outcome, Timing) for outcome in outcomes):
            return Group.RUNS
        return Group.DIFFERS if DIFFERS in outcomes else Group.CANNOT_RUN


@dataclass(frozen=True)
class Setting:
    """What measurements must share to stand in one table."""

    cpu: str
    threads: int
    precision: str
    versions: dict[str, str]


@dataclass
class Results:
    setting: Setting | None = None
    models: dict[str, Measurement] = field(default_factory=dict)

    @staticmethod
    def load(path: Path) -> "Results":
        data = json.loads(path.read_text())
        results = Results(data["setting"] and Setting(**data["setting"]))
        for name, model in data["models"].items():
            engines = {
                engine: outcome if isinstance(outcome, str) else Timing(**outcome)
                for engine, outcome in model["engines"].items()
            }
            results.models[name] = Measurement(**model | {"engines": engines})
        return results

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(dataclasses.asdict(self), indent=1, ensure_ascii=False) + "\n")
