"""The `_backward` operators, which a graph calls if it was traced through its own backward pass."""
