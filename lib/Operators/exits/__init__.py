"""What takes the place of a definition in an ONNX file or in plain linalg: whole operators."""
