"""ONNX's layers of neural networks."""
