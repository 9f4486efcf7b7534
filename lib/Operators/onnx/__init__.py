"""The `onnx::` operators of printed graphs."""
