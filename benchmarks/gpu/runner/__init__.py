"""The program in a pack from ../pack.py. It needs PyTorch, but no Quench."""

from .compiled import Compiled

__all__ = ["Compiled"]
