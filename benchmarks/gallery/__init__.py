"""Published kinds of model, compiled, compared with LibTorch, and timed beside their peers."""
