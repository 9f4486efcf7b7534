"""Draws random TorchScript programs, and compares Quench's results for them with LibTorch's."""
