"""Finds the voice in many recordings on a local Dask cluster: `python dask_batch.py MODEL.pt`.

The workers get the model by pickling, and import neither torch nor the compiler.
"""

import sys

import numpy as np
from distributed import Client, LocalCluster

import quench

RATE, CHUNK = 16000, 512


def recording(number: int) -> np.ndarray:
    """Four seconds of hiss, of which `number` halves have a tone in them."""
    samples = np.random.default_rng(number).normal(0, 0.001, 4 * RATE)
    samples[: number * RATE // 2] += 0.2 * np.sin(np.arange(number * RATE // 2) * 0.1)
    return samples.astype(np.float32)


def voiced_seconds(model: quench.Model, number: int) -> float:
    own = model.instance()  # A worker's tasks share the weights, but must not share the state.
    chunks = recording(number).reshape(-1, 1, CHUNK)
    return sum(own(chunk, RATE).item() > 0.5 for chunk in chunks) * CHUNK / RATE


def main() -> None:
    # The workers may have other CPUs than this machine.
    model = quench.compile(sys.argv[1], ["f32[1,512]"], cpu=["x86-64-v2", "x86-64-v3", "x86-64-v4"])
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        shared = client.scatter(model, broadcast=True, hash=False)
        tasks = [client.submit(voiced_seconds, shared, number) for number in range(8)]
        for number, seconds in enumerate(client.gather(tasks)):
            print(f"recording {number}: {seconds:.2f} s of voice")


if __name__ == "__main__":
    main()
