"""The program in a pack from gpu_pack.py. It needs PyTorch, but no Quench."""

from gpu_runner.compiled import Compiled

__all__ = ["Compiled"]
