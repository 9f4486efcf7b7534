"""Adds up a call's time on the GPU by kernel, with the work that the model says each has done."""

from typing import Any

from .timing import Activity, is_kernel

# The source lines, the operations and the bytes of one launch, as the C interface reports them.
Work = tuple[str, int, int]
# The runtime starts these between the model's kernels, whose work is not theirs.
RUNTIME_PREFIX = "quench_"


def costliest(spans: list[tuple[Work | None, list[Activity]]]) -> list[dict[str, Any]]:
    """Each span ends with the kernels that did its work, which share a row. Longest first."""
    rows: dict[tuple[str, str], dict[str, Any]] = {}

    def add(activities: list[Activity], where: str = "", operations: int = 0, n: int = 0) -> None:
        name = "+".join(dict.fromkeys(activity.name for activity in activities))
        zeros = dict.fromkeys(["count", "gpu_us", "operations", "bytes"], 0)
        row = rows.setdefault((name, where), {"name": name, "where": where, **zeros})
        row["count"] += 1
        row["gpu_us"] += sum(activity.time for activity in activities)
        row["operations"] += operations
        row["bytes"] += n

    for work, span in spans:
        own = []
        for activity in span:
            if work and is_kernel(activity) and not activity.name.startswith(RUNTIME_PREFIX):
                own.append(activity)
            else:
                add([activity])
        if work and own:
            add(own, *work)
    return sorted(rows.values(), key=lambda row: -row["gpu_us"])
