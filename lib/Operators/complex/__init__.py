"""Complex tensors, in terms of their real and imaginary parts."""
