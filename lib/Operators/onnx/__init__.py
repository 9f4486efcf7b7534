"""The operators of ONNX, for its files and for printed graphs."""
