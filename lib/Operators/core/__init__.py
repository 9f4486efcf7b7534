"""The primitives, and what all operators share: dtypes, sizes, layouts and checks."""
