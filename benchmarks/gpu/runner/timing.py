"""Times calls by the host's clock, and kernels by the GPU's own. All times are in microseconds."""

import contextlib
import math
import statistics
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch

MIN_SAMPLES, MAX_SAMPLES, MAX_WARMUPS = 5, 200, 10
MARKER = "spin_kernel"
# In seconds. The profiler drops what seems, by the GPU's clock, to lie outside the trace.
CLOCK_SKEW = 0.005


class Activity(NamedTuple):
    """A kernel, a copy or a fill."""

    name: str
    time: float


def synchronize() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def elapsed(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    synchronize()
    return 1e6 * (time.perf_counter() - start)


def wall_time(call: Callable[[], object], seconds: float) -> dict[str, float]:
    """Of a call and the wait for it, once it has stopped getting quicker."""
    synchronize()
    before = math.inf
    for _ in range(MAX_WARMUPS):
        if (latest := elapsed(call)) > 0.9 * before:
            break
        before = latest
    count = min(max(int(1e6 * seconds / latest), MIN_SAMPLES), MAX_SAMPLES)
    low, median, high = statistics.quantiles([elapsed(call) for _ in range(count)])
    return {"wall_us": median, "wall_spread_us": high - low}


class Trace:
    """What the GPU did, whoever launched it, cut into spans by a kernel that serves as a marker."""

    def __init__(self) -> None:
        self.spans: list[list[Activity]] = []

    def end_span(self) -> list[Activity]:
        """Gives a list that is filled when the trace ends."""
        if torch.cuda.is_initialized():
            torch.cuda._sleep(1)
        self.spans.append([])
        return self.spans[-1]

    def span_of(self, call: Callable[[], object]) -> list[Activity]:
        self.end_span()
        call()
        return self.end_span()

    def fill(self, activities: list[Activity]) -> None:
        markers = sum(MARKER in activity.name for activity in activities)
        if markers != len(self.spans):
            raise RuntimeError(f"the profiler saw {markers} of {len(self.spans)} markers")
        index = 0
        for activity in activities:
            if MARKER in activity.name:
                index += 1
            elif index < markers:
                self.spans[index].append(activity)


@contextlib.contextmanager
def traced() -> Iterator[Trace]:
    """The profiler slows all later launches of the process. With no GPU, the spans stay empty."""
    trace = Trace()
    if not torch.cuda.is_initialized():
        yield trace
        return
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        time.sleep(CLOCK_SKEW)
        yield trace
        synchronize()
        time.sleep(CLOCK_SKEW)
    # The profiler's own `events()` builds a tree, which takes seconds for a large model.
    events = profiler.profiler.kineto_results.events()
    on_gpu = [event for event in events if event.device_type() == torch.autograd.DeviceType.CUDA]
    on_gpu.sort(key=lambda event: event.start_ns())
    trace.fill([Activity(event.name(), event.duration_ns() / 1e3) for event in on_gpu])


def total(span: list[Activity]) -> float:
    return sum(activity.time for activity in span)


def is_kernel(activity: Activity) -> bool:
    return not activity.name.startswith(("Memcpy", "Memset"))
