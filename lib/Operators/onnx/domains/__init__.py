"""The operators of ONNX files that lie outside the standard domain."""
