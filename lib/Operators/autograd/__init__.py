"""Gradients: of the primitives, and of the operators that have a derivative of their own."""
