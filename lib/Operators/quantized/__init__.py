"""Quantised tensors and the `quantized::` operators."""
